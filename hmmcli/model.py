"""A model: names and probabilities, validated once, immutable."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hmmcli import spelling
from hmmcli.arrays import Floats
from hmmcli.errors import Notify, UserError, counted, quoted

FORMAT_VERSION = 1
PARTS = ("start", "transitions", "emissions")
_UNTOUCHED = 1e-9
_RESCALED = 0.01 + 1e-12  # inclusive, whatever the rounding

Locate = Callable[[str, int], str]  # from a key and a row to `file:line`


@dataclass(frozen=True, eq=False)
class Model:
    states: tuple[str, ...]
    symbols: tuple[str, ...]
    start: Floats
    transitions: Floats  # from × to
    emissions: Floats  # state × outcome: the symbols, then the spelling classes
    end: Floats | None = None
    classes: tuple[str, ...] = ()
    reads_characters: bool = False
    training: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for array in self.start, self.transitions, self.emissions, self.end:
            if array is not None:
                array.flags.writeable = False

    def rows(self) -> dict[str, Floats]:
        """Each part as rows that sum to 1: the end, if any, is the transitions' last column."""
        leaving = self.transitions
        if self.end is not None:
            leaving = np.concatenate([leaving, self.end[:, None]], axis=1)
        return {"start": self.start[None], "transitions": leaving, "emissions": self.emissions}

    def with_rows(self, rows: Mapping[str, Floats]) -> "Model":
        size, leaving = len(self.states), rows["transitions"]
        return replace(
            self,
            start=rows["start"][0],
            transitions=np.ascontiguousarray(leaving[:, :size]),
            end=leaving[:, size] if leaving.shape[1] > size else None,
            emissions=rows["emissions"],
        )

    def free_parameters(self, frozen: frozenset[str] = frozenset()) -> int:
        """The entries that training could move, less one a row. Zeros stay zeros."""
        free = (rows for part, rows in self.rows().items() if part not in frozen)
        return sum(int(np.count_nonzero(rows)) - len(rows) for rows in free)


def information_criteria(log_likelihood: float, parameters: int, tokens: int) -> dict[str, float]:
    return {
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": parameters * float(np.log(max(tokens, 1))) - 2 * log_likelihood,
    }


def check_version(version: str, where: str) -> None:
    if version == str(FORMAT_VERSION):
        return
    if version.isdecimal() and float(version) > FORMAT_VERSION:
        problem = f"format version {version[:20]} is newer than this hmmcli reads"
        raise UserError(problem, "Upgrade hmmcli.", where)
    problem = f"{quoted(version)} is not a format version"
    raise UserError(problem, f"Write `version: {FORMAT_VERSION}`, or leave it out.", where)


def check_names(key: str, names: Sequence[str], locate: Locate) -> None:
    if not names:
        raise UserError(f"there are no {key}", "List at least one.", locate(key, 0))
    if "" in names:
        raise UserError(f"{key} has an empty name", "Name it.", locate(key, names.index("")))
    if len(set(names)) < len(names):
        name = Counter(names).most_common(1)[0][0]
        where = locate(key, names.index(name, names.index(name) + 1))
        raise UserError(f"{key} has {quoted(name)} twice", "Remove or rename one.", where)


def validated(model: Model, locate: Locate, notify: Notify) -> Model:
    """The model with nearly right rows rescaled, or an error. Shapes are the reader's to check."""
    check_names("states", model.states, locate)
    check_names("symbols", model.symbols, locate)
    if model.classes:
        _check_classes(model.classes, locate)
    rows = model.rows()
    return model.with_rows({part: _summing_to_one(model, part, locate, notify) for part in rows})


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


def _summing_to_one(model: Model, part: str, locate: Locate, notify: Notify) -> Floats:
    rows = model.rows()[part]

    def subject(row: int) -> str:
        if part == "start":
            return "the start probabilities"
        with_end = part == "transitions" and model.end is not None
        with_classes = part == "emissions" and model.classes
        extra = " and end" if with_end else " and unknown classes" if with_classes else ""
        return f"the {part}{extra} of state {quoted(model.states[row])}"

    for row in np.flatnonzero(~((rows.min(axis=1) >= 0) & (rows.max(axis=1) < np.inf))).tolist():
        problem = f"{subject(row)} include a negative value or one that is not a number"
        raise UserError(problem, "A probability lies between 0 and 1.", locate(part, row))
    with np.errstate(over="ignore"):
        sums = rows.sum(axis=1)
    for row in np.flatnonzero(abs(sums - 1) > _RESCALED).tolist():
        remedy = "Correct them, or use fractions such as 1/3."
        if part != "start" and np.allclose(rows.sum(axis=0), 1, atol=_RESCALED):
            remedy = "The columns do: transpose the matrix, so that each row is one state's."
        raise UserError(f"{subject(row)} sum to {sums[row]:.6g}, not 1", remedy, locate(part, row))
    off = abs(sums - 1) > _UNTOUCHED
    if not off.any():
        return rows
    row, others = int(off.argmax()), int(off.sum()) - 1
    also = f", as were {counted(others, 'more row')}" if others else ""
    notify(f"{locate(part, row)}: {subject(row)} sum to {sums[row]:.10g} and were rescaled{also}")
    return rows / np.where(off, sums, 1)[:, None]
