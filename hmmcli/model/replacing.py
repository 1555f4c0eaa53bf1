"""The steps of `Model.replace`. Each gives a model that is yet to be checked."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from numbers import Integral
from types import EllipsisType

import numpy as np
from numpy.typing import ArrayLike

from hmmcli import limits
from hmmcli.errors import UserError, counted, quoted
from hmmcli.model import SECOND_ORDER, START, TRANSITIONS, WIDER, Model, emissions_key
from hmmcli.model.labelled import numbers_of, outcome_labels
from hmmcli.model.making import names_of, transitions_table
from hmmcli.model.tables import Table

Address = tuple[str, ...]  # an item of `fixed`


def with_states(model: Model, states: Iterable[str | int]) -> Model:
    """As many names as before rename the states, in the constraints too."""
    names = names_of("states", states)
    if len(names) != len(model.states):
        return replace(model, states=names)
    new_name = dict(zip(model.states, names, strict=True))
    return replace(
        model,
        states=names,
        min_stay={new_name[state]: stay for state, stay in model.min_stay.items()},
        fixed=tuple(_renaming_states(address, new_name) for address in model.fixed),
        tied=tuple(tuple(new_name[state] for state in group) for group in model.tied),
    )


def _split(address: Address) -> tuple[Address, Address]:
    """Any `channels, NAME` at its head, and the rest."""
    head = 2 if address[0] == "channels" else 0
    return address[:head], address[head:]


def _renaming_states(address: Address, new_name: Mapping[str, str]) -> Address:
    head, (part, *names) = _split(address)
    states = 1 if part == "emissions" else 2  # an emission's second name is a symbol
    return (*head, part, *(new_name[name] for name in names[:states]), *names[states:])


def with_symbols(model: Model, channel: int, symbols: Iterable[str | int]) -> Model:
    """As many names as before rename the symbols, in `fixed` too."""
    names = names_of("symbols", symbols)
    channels = list(model.channels)
    old_names = channels[channel].symbols
    channels[channel] = replace(channels[channel], symbols=names)
    if names == old_names or len(names) != len(old_names):
        return replace(model, channels=tuple(channels))
    new_name = dict(zip(old_names, names, strict=True))
    fixed = tuple(_fixed_renaming_symbols(model, channel, new_name))
    return replace(model, channels=tuple(channels), fixed=fixed)


def _fixed_renaming_symbols(
    model: Model, renamed: int, new_name: Mapping[str, str]
) -> Iterator[Address]:
    """An item that covers several channels becomes one for each, as their symbols now differ."""
    for address in model.fixed:
        head, (part, *names) = _split(address)
        if part != "emissions" or len(names) < 2:
            yield address
            continue
        state, symbol = names
        for number, channel in enumerate(model.channels):
            own_head = ("channels", channel.name) if channel.name else ()
            if head in ((), own_head) and symbol in (*channel.symbols, *channel.classes):
                name = new_name.get(symbol, symbol) if number == renamed else symbol
                yield (*own_head, part, state, name)


def with_start(model: Model, start: ArrayLike) -> Model:
    return model.with_tables({START: Table.of_matrix(numbers_of("start", start, model.states))})


def with_emissions(model: Model, channel: int, emissions: ArrayLike) -> Model:
    outcomes = outcome_labels(model.channels[channel])
    limits.check_model_size(len(model.states), len(outcomes), is_dense=False)
    table = Table.of_matrix(numbers_of("emissions", emissions, model.states, outcomes))
    return model.with_tables({emissions_key(channel): table})


def with_transitions(
    model: Model, old: Model, transitions: ArrayLike | None, end: ArrayLike | EllipsisType | None
) -> Model:
    """The two share rows, so whichever is not given comes from the `old` model."""
    limits.check_model_size(len(model.states), 0)
    if transitions is None:
        transitions = old.transitions
    if isinstance(end, EllipsisType):
        end = old.end
    tables = dict(model.state_tables)
    tables.pop(WIDER, None)  # a full matrix has nothing to back off to
    tables[TRANSITIONS] = transitions_table(model.states, transitions, end)
    if SECOND_ORDER in tables and old.has_end != (end is not None):
        tables[SECOND_ORDER] = _second_order_with_end(tables[SECOND_ORDER], has_end=end is not None)
    return replace(model, state_tables=tables)


def _second_order_with_end(table: Table, *, has_end: bool) -> Table:
    """With the end's column added or dropped. It lies just before the back-off weight."""
    shape = table.shape._replace(outcomes=table.shape.states + has_end)
    entries = table.entries()
    is_weight = entries.columns == table.shape.outcomes
    if (~is_weight & (entries.columns == shape.states)).any():
        problem = "end cannot be removed, since pairs of states have their own"
        raise UserError(problem, "Save the model, and edit `second_order_end` in its file.")
    columns = np.where(is_weight, shape.outcomes, entries.columns)
    return Table.of_entries(shape, entries._replace(columns=columns))


def without_effects(model: Model, given: object) -> Model:
    if given is not None:
        remedy = "To change them, save the model and edit its file."
        raise UserError("effects can only be removed, with None", remedy)
    return replace(model, effects=None)


def with_effects_refitted(model: Model) -> Model:
    """New zeros take their effects with them, and may move a row's reference."""
    if model.effects is None:
        return model
    if model.effects.start.shape[1] != len(model.states):
        problem = f"the model's effects cannot serve {counted(len(model.states), 'state')}"
        raise UserError(problem, "Give as many names as before, or effects=None.")
    return replace(model, effects=model.effects.against_references(model.start, model.transitions))


def check_sizes(model: Model) -> None:
    """After a change in the number of states or symbols, no table of the old size may be left."""
    for key, table in model.tables.items():
        channel = model.channels[key.channel]
        shape = table.shape
        if key.is_over_states:
            fits = (shape.states if key.is_by_state else shape.outcomes) == len(model.states)
        else:
            fits = (shape.states, shape.outcomes) == (len(model.states), channel.outcomes)
            if key.depth:
                fits = shape.states == len(model.states) and shape.alphabet == len(channel.symbols)
        if fits:
            continue
        sizes = counted(len(model.states), "state")
        if not key.is_over_states:
            sizes += f" and {counted(len(channel.symbols), 'symbol')}"
        if key.depth > 0:
            kind = "second-order transitions" if key.is_over_states else "emissions after a context"
            raise UserError(f"the {kind} do not fit {sizes}", "Give as many names as before.")
        remedy = f"Give as many names as before, or new {key.part} probabilities too."
        raise UserError(f"the model's {key.part} cannot serve {sizes}", remedy)


def stays_of(min_stay: Mapping[str, int]) -> dict[str, int]:
    if not hasattr(min_stay, "items"):  # a Series has them too
        raise UserError("min_stay is not a map", 'Give one such as {"island": 200}.')
    for stay in dict(min_stay).values():
        if not isinstance(stay, Integral):
            problem = f"a stay cannot be {quoted(str(stay))}"
            raise UserError(problem, "Give a whole number of tokens.")
    return {str(state): int(stay) for state, stay in min_stay.items()}


def lists_of_names(key: str, given: Iterable[Iterable[str]]) -> tuple[tuple[str, ...], ...]:
    items = list(given) if _is_list(given) else [given]
    if not all(map(_is_list, items)):
        example = '[["start"], ["emissions", STATE]]' if key == "fixed" else "[[STATE, STATE]]"
        raise UserError(f"{key} is not a list of lists of names", f"Give one such as {example}.")
    return tuple(tuple(map(str, item)) for item in items)


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)
