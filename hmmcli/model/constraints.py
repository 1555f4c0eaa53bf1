"""Which entries a model's `fixed` and `tied` name."""

from collections.abc import Sequence

import numpy as np

from hmmcli.arrays import Flags, Ints
from hmmcli.errors import UserError, quoted, suggestion
from hmmcli.model import PARTS, START, WIDER, Key, Model
from hmmcli.model.tables import Cells

_EQUAL = 1e-9


def leaders_of(model: Model) -> dict[Key, Ints]:
    """For each emission, the place in its table of the first one that it is tied to."""
    first_states = np.arange(len(model.states))
    for group in model.tied:
        members = [model.states.index(name) for name in group]
        first_states[members] = min(members, default=0)
    group_sizes = np.bincount(first_states)[first_states]
    leaders = {}
    for key, table in model.tables.items():
        if key.part != "emissions":
            continue
        cells = table.cells
        found = cells.find(cells.histories, first_states[cells.states], cells.columns)
        if (found < 0).any() or (np.bincount(found)[found] != group_sizes[cells.states]).any():
            where = " after a context" if key.depth else ""
            raise UserError(
                f"tied states list different emissions{where}", "Give them the same rows."
            )
        leaders[key] = found
    return leaders


def unequally_tied_state(model: Model) -> int | None:
    """One whose emissions differ from those that it is tied to."""
    for key, leaders in leaders_of(model).items():
        table = model.tables[key]
        differs = abs(table.numbers - table.numbers[leaders]) > _EQUAL
        if differs.any():
            return int(table.cells.states[differs.argmax()])
    return None


def fixed_by(model: Model, address: Sequence[str]) -> dict[Key, Flags]:
    """The entries that one item of `fixed` names: a part, a state's rows, or an entry of those."""
    channels = list(range(len(model.channels)))
    if len(address) > 2 and address[0] == "channels":
        channels = [_number(address[1], [channel.name for channel in model.channels], "channel")]
        address = address[2:]
    part, *names = address or [""]
    _number(part, [*PARTS, "end"] if model.has_end else PARTS, "part of the model")
    if len(names) > (1 if part in ("start", "end") else 2):
        raise UserError(f"[{', '.join(address)}] names too much", "End it at an entry.")

    if part == "start":
        column = _number(names[0], model.states, "state") if names else None
        return {START: _named(model.tables[START].cells, None, column)}
    state = _number(names[0], model.states, "state") if names else None
    outcome = names[1] if len(names) > 1 else None
    if part == "emissions":
        return _fixed_emissions(model, channels, state, outcome)
    column = None if outcome is None else _number(outcome, model.states, "state")
    return {
        # Backing off to `wider` never ends a sequence.
        key: _named(table.cells, state, len(model.states), with_weight=key.depth > 0)
        if part == "end"
        else _named(table.cells, state, column)
        for key, table in model.state_tables.items()
        if key not in (START, WIDER)
    }


def _fixed_emissions(
    model: Model, channels: list[int], state: int | None, outcome: str | None
) -> dict[Key, Flags]:
    columns: dict[int, int | None] = dict.fromkeys(channels)
    if outcome is not None:
        names = {at: (*model.channels[at].symbols, *model.channels[at].classes) for at in channels}
        _number(outcome, [name for some in names.values() for name in some], "symbol")
        columns = {at: some.index(outcome) for at, some in names.items() if outcome in some}
    return {
        key: _named(table.cells, state, columns[key.channel])
        for key, table in model.tables.items()
        if key.part == "emissions" and key.channel in columns
    }


def _named(cells: Cells, state: int | None, column: int | None, with_weight: bool = True) -> Flags:
    """A probability is what is listed and what backing off adds, so it takes in the weight."""
    is_named = np.ones(cells.size, bool) if state is None else cells.states == state
    if column is None:
        return is_named
    is_in_column = cells.columns == column
    if with_weight:
        is_in_column |= cells.columns == cells.shape.outcomes
    return is_named & is_in_column


def _number(name: str, choices: Sequence[str], kind: str) -> int:
    if name not in choices:
        raise UserError(f"{quoted(name)} is not a {kind}", suggestion(name, choices))
    return choices.index(name)
