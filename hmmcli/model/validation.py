"""Checks a model that came from outside, and says where it is wrong."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import spelling
from hmmcli.alphabets.bins import are_edges
from hmmcli.alphabets.numerals import numbers_in
from hmmcli.arrays import sums_by
from hmmcli.errors import Notify, UserError, counted, quoted, suggestion
from hmmcli.model import SECOND_ORDER, START, WIDER, Channel, Key, Model
from hmmcli.model.constraints import fixed_by, unequally_tied_state
from hmmcli.model.effects_validation import check_effects
from hmmcli.model.tables import Table

_UNTOUCHED = 1e-9  # a row whose sum is this near to 1 is left as it is
_RESCALED = 0.01 + 1e-12  # and one this near is rescaled; inclusive, whatever the rounding

# From a file's key and an item of it, or from a table and a row of it, to `file:line`.
Locate = Callable[[str | Key, int], str]


def check_names(key: str, names: Sequence[str], locate: Locate) -> None:
    if not names:
        raise UserError(f"there are no {key}", "List at least one.", locate(key, 0))
    if "" in names:
        raise UserError(f"{key} has an empty name", "Name it.", locate(key, names.index("")))
    if len(set(names)) < len(names):
        name = Counter(names).most_common(1)[0][0]
        where = locate(key, names.index(name, names.index(name) + 1))
        raise UserError(f"{key} has {quoted(name)} twice", "Remove or rename one.", where)


def validated(model: Model, locate: Locate, notify: Notify, *, if_short: str = "") -> Model:
    """The model with nearly right rows rescaled, or an error. Shapes are the reader's to check.

    `if_short` is a further remedy, for a table whose rows sum to 1 or less.
    """
    check_names("states", model.states, locate)
    for channel in model.channels:
        check_names("symbols", channel.symbols, locate)
        if channel.tables[0].cells.is_dense:  # listed entries are held in full if they are many
            where = locate("symbols", 0)
            limits.check_model_size(len(model.states), channel.outcomes, where, is_dense=False)
        if channel.classes:
            _check_classes(channel.classes, locate)
        if channel.bin_edges:
            check_bin_edges(channel.bin_edges, locate("bin_edges", 0))
            _check_bins(channel, locate("bin_edges", 0))
    _check_stays(model, locate)
    _check_expandable(model, locate)
    tables = {key: _summing_to_one(model, key, locate, notify, if_short) for key in model.tables}
    model = model.with_tables(tables)
    _check_fixed(model, locate)
    _check_tied(model, locate)
    check_effects(model, locate)
    return model


def check_bin_edges(edges: Sequence[float], where: str) -> None:
    if not are_edges(edges):
        problem = "bin_edges is not a list of rising numbers"
        raise UserError(problem, "Write it like [-1, 0, 1.5].", where)


def _check_bins(channel: Channel, where: str) -> None:
    edges = len(channel.bin_edges)
    if len(channel.symbols) != edges + 1:
        problem = (
            f"bin_edges makes {edges + 1:,} bins for {counted(len(channel.symbols), 'symbol')}"
        )
        raise UserError(problem, "Give a symbol for each bin, from the lowest up.", where)
    if channel.classes:
        problem = "every number has a bin, so there is nothing for unknown to guess"
        raise UserError(problem, "Remove unknown or bin_edges.", where)
    is_number = ~np.isnan(numbers_in(channel.symbols, decimal_comma=True))
    if is_number.any():
        name = quoted(channel.symbols[is_number.argmax()])
        problem = f"a bin cannot be called {name}, which would be read as a number"
        raise UserError(problem, "Give it a name such as low.", where)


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
        raise UserError(*error.for_command._replace(where=where)) from None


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


def _check_expandable(model: Model, locate: Locate) -> None:
    is_full = WIDER not in model.state_tables and len(model.states) <= limits.DENSE_STATES
    if not is_full and (model.min_stay or model.order > 1):
        problem = "min_stay and second_order need a full matrix of transitions"
        remedy = f"Use up to {limits.DENSE_STATES:,} states, and leave out `wider`."
        raise UserError(problem, remedy, locate("transitions", 0))


def _check_fixed(model: Model, locate: Locate) -> None:
    for row, address in enumerate(model.fixed):
        with _at(locate("fixed", row)):
            fixed_by(model, address)


def _check_tied(model: Model, locate: Locate) -> None:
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
        state = unequally_tied_state(model)
    if state is not None:
        name = model.states[state]
        problem = f"the emissions of {quoted(name)} differ from those of the states tied to it"
        raise UserError(problem, "Give them the same row.", locate("tied", groups[name]))


def _summing_to_one(model: Model, key: Key, locate: Locate, notify: Notify, if_short: str) -> Table:
    table = model.tables[key]
    cells = table.cells
    with np.errstate(over="ignore", invalid="ignore"):
        sums = cells.row_totals(table.numbers)
        negatives = cells.row_totals(table.numbers.clip(max=0))
    is_improper = ~np.isfinite(sums) | (negatives < 0)
    is_far = abs(sums - 1) > _RESCALED
    is_off = abs(sums - 1) > _UNTOUCHED

    def error(row: int, fault: str, remedy: str) -> UserError:
        subject = _subject(model, key, cells.row_states[row])
        return UserError(f"{subject} {fault}", remedy, locate(key, row))

    if key == WIDER and (is_improper | is_far).any():
        raise UserError(f"wider sums to {sums[0]:.6g}, not 1", "Correct it.", locate("wider", 0))
    if is_improper.any():
        fault = "include a negative value or one that is not a number"
        raise error(int(is_improper.argmax()), fault, "A probability lies between 0 and 1.")
    if is_far.any():
        row = int(is_far.argmax())
        all_are_short = sums.max() <= 1 + _RESCALED
        remedy = _remedy_for_sum(key, table, sums[row], further=if_short if all_are_short else "")
        raise error(row, f"sum to {sums[row]:.6g}, not 1", remedy)
    if not is_off.any():
        return table

    if key != WIDER:
        row = int(is_off.argmax())
        others = int(is_off.sum()) - 1
        also = f", as were {counted(others, 'more row')}" if others else ""
        notify(str(error(row, f"sum to {sums[row]:.10g} and were rescaled{also}", "")))
    divisors = np.where(is_off, sums, 1).repeat(cells.lengths)
    return table.with_numbers(table.numbers / divisors)


def _remedy_for_sum(key: Key, table: Table, total: float, further: str) -> str:
    if key.part == "emissions" and total == 0:
        return (
            "Every state must emit. A silent begin state "
            "belongs in `start`, and a silent end state in `end`."
        )
    if key.is_by_state and not table.shape.backs_off:
        column_sums = sums_by(table.cells.columns, table.numbers, table.shape.width)
        if np.allclose(column_sums, 1, atol=_RESCALED):
            return "The columns do: transpose the matrix, so that each row is one state's."
    return f"Correct them, or use fractions such as 1/3. {further}".rstrip()


def _subject(model: Model, key: Key, state: int) -> str:
    """What a message calls one of a table's rows."""
    if key == START:
        return "the start probabilities"
    owner = f"of state {quoted(model.states[state])}"
    if key.part == "transitions":
        kind = "second-order transitions" if key == SECOND_ORDER else "transitions"
        return f"the {kind} and end {owner}" if model.has_end else f"the {kind} {owner}"
    channel = model.channels[key.channel]
    if channel.name:
        owner += f" in {quoted(channel.name)}"
    if key.depth:
        return f"the emissions after a context {owner}"
    if channel.classes:
        return f"the emissions and unknown classes {owner}"
    return f"the emissions {owner}"
