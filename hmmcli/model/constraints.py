"""What training may move. Every update, start and count of parameters goes through here."""

from collections.abc import Collection, Sequence

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints, sums_by
from hmmcli.errors import UserError, quoted, suggestion
from hmmcli.model import PARTS, Entries, Model, Part, Parts


class Constraints:
    """A model's `fixed` entries and `tied` states, and any parts that are frozen for one run."""

    def __init__(self, model: Model, frozen: Collection[str] = ()) -> None:
        self._parts = model.parts()
        self._entries = {part: model.entries(part) for part in self._parts}
        self._ties = _ties(model, self._entries) if model.tied else {}
        self._fixed: dict[Part, Flags] = {}
        for address in (*model.fixed, *((kind,) for kind in frozen)):
            for part, mask in fixed_by(model, address).items():
                held = self._fixed.setdefault(part, np.zeros(self._parts[part].shape, bool))
                held |= mask
        for part in self._fixed.keys() & self._ties.keys():
            self._fixed[part] = self._pooled(part, self._fixed[part]) > 0

    def movable(self, part: Part) -> Flags:
        """Zeros stay zeros."""
        return (self._parts[part] > 0) & ~self._fixed.get(part, np.False_)

    def normalised(self, counts: Parts, model: Model) -> Model:
        """The M-step: relative frequencies. A row with no counts stays as it is in `model`."""
        parts = model.parts()
        for part, found in counts.items():
            old, entries, fixed = parts[part], self._entries[part], self._fixed.get(part)
            if part in self._ties:
                found = self._pooled(part, found)
            found = np.where(old > 0, found, 0)  # zeros stay zeros
            if fixed is not None:
                found = np.where(fixed, 0, found)
            totals = entries.totals(found)
            new = (
                found / totals
                if totals.all()
                else np.divide(found, totals, old.copy(), where=totals > 0)
            )
            if fixed is not None:
                room = entries.totals(old * ~fixed)  # 1 less the rest would lose a tiny share
                new = np.where(fixed | (totals == 0), old, new * room)
            parts[part] = new
        return model.with_parts(parts)

    def free_parameters(self) -> int:
        """The entries that training could move, less one a row. Tied rows count once."""
        count = 0
        for part, entries in self._entries.items():
            movable = self.movable(part)
            if part in self._ties:
                movable &= self._ties[part] == np.arange(movable.size).reshape(movable.shape)
            rows = movable.any(axis=1) if entries.rows is None else sums_by(entries.rows, movable)
            count += int(np.count_nonzero(movable) - np.count_nonzero(rows))
        return count

    def unequal_tie(self) -> int | None:
        """A state whose emissions differ from those that it is tied to."""
        for part, leaders in self._ties.items():
            numbers = self._parts[part]
            differs = abs(numbers - numbers.ravel()[leaders]) > 1e-9
            if differs.any():
                return int(np.broadcast_to(self._entries[part].states, differs.shape)[differs][0])
        return None

    def _pooled(self, part: Part, counts: Floats | Flags) -> Floats:
        leaders = self._ties[part]
        return sums_by(leaders.ravel(), counts.ravel())[leaders]


def _ties(model: Model, entries: dict[Part, Entries]) -> dict[Part, Ints]:
    """For each emission, the first one that it is tied to, which may be itself."""
    leaders = np.arange(len(model.states))
    for group in model.tied:
        members = [model.states.index(name) for name in group]
        leaders[members] = min(members, default=0)
    ties: dict[Part, Ints] = {}
    for part, (states, columns, _) in entries.items():
        if part.kind == "emissions" and not part.history:
            ties[part] = leaders[states] * len(columns) + columns
        elif part.kind == "emissions":
            cells = model.channels[part.channel].contexts[part.history - 1].cells
            keys = np.unique(cells, return_inverse=True)[1] * len(leaders) + leaders[states]
            _, first, inverse, sizes = np.unique(keys, True, True, True)
            if (sizes[inverse] != np.bincount(leaders)[leaders[states]]).any():
                problem = "tied states list different emissions after a context"
                raise UserError(problem, "Give them the same rows.")
            ties[part] = first[inverse]
    return ties


def fixed_by(model: Model, address: Sequence[str]) -> dict[Part, Flags]:
    """The entries that one item of `fixed` names: a part, a row of it, or an entry of that."""
    channels = list(range(len(model.channels)))
    if len(address) > 2 and address[0] == "channels":
        channels = [_number(address[1], [channel.name for channel in model.channels], "channel")]
        address = address[2:]
    kind, *names = address or [""]
    _number(kind, [*PARTS, "end"] if model.end is not None else PARTS, "part of the model")
    if len(names) > (1 if kind in ("start", "end") else 2):
        raise UserError(f"[{', '.join(address)}] names too much", "End it at an entry.")
    state = _number(names[0], model.states, "state") if names and kind != "start" else None
    column = names[-1] if len(names) == 1 + (kind != "start") else None
    if kind == "emissions" and column is not None:
        outcomes = {
            at: (*model.channels[at].symbols, *model.channels[at].classes) for at in channels
        }
        _number(column, [name for some in outcomes.values() for name in some], "symbol")
        channels = [at for at in channels if column in outcomes[at]]
    masks = {}
    for part in model.parts():
        if part.kind != kind.replace("end", "transitions") or (
            kind == "emissions" and part.channel not in channels
        ):
            continue
        states, columns, _ = model.entries(part)
        masks[part] = np.full(1, True) if state is None else states == state
        if kind == "end":
            entry = len(model.states)
        elif column is not None:
            choices = outcomes[part.channel] if kind == "emissions" else model.states
            entry = _number(column, choices, "state")
        else:
            continue
        is_entry = columns == entry
        if kind != "end" or part.history:  # an entry is what is listed, and what backing off adds
            is_entry |= columns == _backoff_column(model, part)
        masks[part] = masks[part] & is_entry
    return masks


def _backoff_column(model: Model, part: Part) -> int:
    if part.kind == "emissions":
        return model.channels[part.channel].outcomes
    return len(model.states) + (model.end is not None)


def _number(name: str, choices: Sequence[str], kind: str) -> int:
    if name not in choices:
        raise UserError(f"{quoted(name)} is not a {kind}", suggestion(name, choices))
    return choices.index(name)
