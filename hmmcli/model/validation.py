"""Checks a model that came from outside, and says where it is wrong."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from hmmcli import limits
from hmmcli.alphabets import spelling
from hmmcli.arrays import Floats
from hmmcli.errors import Notify, UserError, counted, quoted, suggestion
from hmmcli.model import SECOND_ORDER, START, Channel, Model, Part, SparseTransitions
from hmmcli.model.constraints import Constraints, fixed_by

_UNTOUCHED = 1e-9
_RESCALED = 0.01 + 1e-12  # inclusive, whatever the rounding

Locate = Callable[[str | Part, int], str]  # from a key or a part, and a row, to `file:line`


def check_names(key: str, names: Sequence[str], locate: Locate) -> None:
    if not names:
        raise UserError(f"there are no {key}", "List at least one.", locate(key, 0))
    if "" in names:
        raise UserError(f"{key} has an empty name", "Name it.", locate(key, names.index("")))
    if len(set(names)) < len(names):
        name = Counter(names).most_common(1)[0][0]
        where = locate(key, names.index(name, names.index(name) + 1))
        raise UserError(f"{key} has {quoted(name)} twice", "Remove or rename one.", where)


def make_model(
    states: Sequence[str],
    symbols: Sequence[str],
    start: ArrayLike,
    transitions: ArrayLike,
    emissions: ArrayLike,
    end: ArrayLike | None = None,
) -> Model:
    """A plain model from arrays, which are copied and checked as a file's would be."""

    def numbers(key: str, values: ArrayLike, *shape: int) -> Floats:
        try:
            array = np.array(values, np.float64, order="C")
        except (TypeError, ValueError):
            array = np.empty(0)
        if array.shape != shape:
            raise UserError(
                f"{key} is not an array of numbers of shape {shape}", "Give a row for each state."
            )
        return array

    size = len(states)
    limits.check_model_size(size, len(symbols))
    model = Model(
        tuple(map(str, states)),
        numbers("start", start, size),
        numbers("transitions", transitions, size, size),
        (Channel(tuple(map(str, symbols)), numbers("emissions", emissions, size, len(symbols))),),
        end=None if end is None else numbers("end", end, size),
    )
    return validated(model, lambda key, row: "", warnings.warn)


def validated(model: Model, locate: Locate, notify: Notify) -> Model:
    """The model with nearly right rows rescaled, or an error. Shapes are the reader's to check."""
    check_names("states", model.states, locate)
    for channel in model.channels:
        check_names("symbols", channel.symbols, locate)
        if channel.classes:
            _check_classes(channel.classes, locate)
    _check_stays(model, locate)
    if isinstance(moves := model.transitions, SparseTransitions):
        model = replace(model, transitions=_checked_sparse(model, moves, locate))
    parts = model.parts()
    parts = {part: _summing_to_one(model, part, parts[part], locate, notify) for part in parts}
    model = model.with_parts(parts)
    _check_constraints(model, locate)
    return read_only(model)


def read_only(model: Model) -> Model:
    """An edit in place would not reach `model.cache`."""
    for numbers in (*model.parts().values(), model.start, model.end, model.transitions):
        if isinstance(numbers, np.ndarray):
            numbers.flags.writeable = False
    return model


def _check_classes(classes: Sequence[str], locate: Locate) -> None:
    check_names("unknown", classes, locate)
    for index, name in enumerate(classes):
        if not spelling.is_class(name):
            remedy = "Classes look like `any`, `capital`, `lower *ing` or `like word`."
            problem = f"{quoted(name)} is not a spelling class"
            raise UserError(problem, remedy, locate("unknown", index))
    if spelling.ANY not in classes:
        problem = "unknown has no class for tokens that fit no other"
        raise UserError(problem, f"Add the class `{spelling.ANY}`.", locate("unknown", 0))


@contextmanager
def _at(where: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(error.problem, error.remedy, where) from None


def _check_state(name: str, model: Model, key: str, where: str) -> None:
    if name not in model.states:
        raise UserError(
            f"{key} names {quoted(name)}, not a state", suggestion(name, model.states), where
        )


def _check_stays(model: Model, locate: Locate) -> None:
    for row, (name, stay) in enumerate(model.min_stay.items()):
        _check_state(name, model, "min_stay", locate("min_stay", row))
        if stay < 1:
            raise UserError(f"a stay cannot be {stay}", "Give 1 or more.", locate("min_stay", row))
    if sum(model.min_stay.values()) > limits.MINIMUM_STAYS:
        problem = f"the minimum stays add up to more than the limit of {limits.MINIMUM_STAYS:,}"
        raise UserError(problem, "Shorten them, or bin the data.", locate("min_stay", 0))


def _checked_sparse(model: Model, moves: SparseTransitions, locate: Locate) -> SparseTransitions:
    if model.min_stay or model.second_order is not None:
        problem = "min_stay and second_order need a full matrix of transitions"
        remedy = f"Use up to {limits.DENSE_STATES:,} states, and leave out `wider`."
        raise UserError(problem, remedy, locate("transitions", 0))
    if moves.wider is None:
        return moves
    total = moves.wider.sum()
    if not (moves.wider.min() >= 0 and abs(total - 1) <= _RESCALED):
        raise UserError(f"wider sums to {total:.6g}, not 1", "Correct it.", locate("wider", 0))
    return moves if abs(total - 1) <= _UNTOUCHED else replace(moves, wider=moves.wider / total)


def _check_constraints(model: Model, locate: Locate) -> None:
    for row, address in enumerate(model.fixed):
        with _at(locate("fixed", row)):
            fixed_by(model, address)
    groups: dict[str, int] = {}
    for row, group in enumerate(model.tied):
        for name in group:
            _check_state(name, model, "tied", locate("tied", row))
            if groups.setdefault(name, row) != row:
                problem = f"{quoted(name)} is in two groups of tied states"
                raise UserError(problem, "Make them one group.", locate("tied", row))
    if not groups:
        return
    with _at(locate("tied", 0)):
        state = Constraints(model).unequal_tie()
    if state is not None:
        name = model.states[state]
        problem = f"the emissions of {quoted(name)} differ from those of the states tied to it"
        raise UserError(problem, "Give them the same row.", locate("tied", groups[name]))


def _summing_to_one(
    model: Model, part: Part, numbers: Floats, locate: Locate, notify: Notify
) -> Floats:
    entries = model.entries(part)
    with np.errstate(over="ignore", invalid="ignore"):
        totals = entries.totals(numbers)
    sums, states = totals.ravel(), entries.states.ravel()

    def error(at: int, fault: str, remedy: str) -> UserError:
        return UserError(f"{_subject(model, part, states[at])} {fault}", remedy, locate(part, at))

    least = numbers.min(axis=1) if entries.rows is None else numbers
    for at in np.flatnonzero(~((least >= 0) & (sums < np.inf))).tolist():
        fault = "include a negative value or one that is not a number"
        raise error(at, fault, "A probability lies between 0 and 1.")
    for at in np.flatnonzero(abs(sums - 1) > _RESCALED).tolist():
        remedy = "Correct them, or use fractions such as 1/3."
        if part.kind == "emissions" and not sums[at]:
            remedy = (
                "Every state must emit. A silent begin state "
                "belongs in `start`, and a silent end state in `end`."
            )
        elif (
            part != START
            and numbers.ndim == 2
            and np.allclose(numbers.sum(axis=0), 1, atol=_RESCALED)
        ):
            remedy = "The columns do: transpose the matrix, so that each row is one state's."
        raise error(at, f"sum to {sums[at]:.6g}, not 1", remedy)
    off = abs(totals - 1) > _UNTOUCHED
    if not off.any():
        return numbers
    at = int(off.argmax())
    others = (int(off.sum()) if entries.rows is None else len(set(entries.rows[off]))) - 1
    also = f", as were {counted(others, 'more row')}" if others else ""
    notify(str(error(at, f"sum to {sums[at]:.10g} and were rescaled{also}", "")))
    return numbers / np.where(off, totals, 1)


def _subject(model: Model, part: Part, state: int) -> str:
    if part == START:
        return "the start probabilities"
    owner = f"of state {quoted(model.states[state])}"
    if part.kind == "transitions":
        order = "second-order " * (part == SECOND_ORDER)
        return f"the {order}transitions{' and end' * (model.end is not None)} {owner}"
    channel = model.channels[part.channel]
    extra = " after a context" if part.history else " and unknown classes" * bool(channel.classes)
    return f"the emissions{extra} {owner}" + f" in {quoted(channel.name)}" * bool(channel.name)
