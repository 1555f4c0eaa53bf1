"""Adds labelled data to a tagger, by pooling it with a tagger counted from that data."""

from dataclasses import replace

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints, normalised, sums_by
from hmmcli.errors import UserError
from hmmcli.inference.long_run import long_run
from hmmcli.model import START, TRANSITIONS, WIDER, Channel, Key, Model
from hmmcli.model.expansion import folded
from hmmcli.model.parameters import Parameters
from hmmcli.model.tables import Entries, Shape, Table
from hmmcli.training.alphabet import respelt
from hmmcli.training.em.priors import tokens_behind
from hmmcli.training.supervised.smoothing import listed_entries


def pooled(old: Model, new: Model, tokens: Floats) -> Model:
    """Each state's rows are mixed by the `tokens` that it has in the new data, and had in the old.

    The states of `new` start with those of `old`.
    """
    size = len(new.states)
    known = len(old.states)
    shares = np.nan_to_num(folded(old, long_run(old)), nan=1 / known)
    tokens_before = np.pad(tokens_behind(old) * shares + 1, (0, size - known))
    trust = (tokens + 1) / (tokens + 1 + tokens_before)  # in each state's new rows
    trust[_held_states(old)] = 0
    overall_trust = tokens.sum() / (tokens.sum() + tokens_before.sum())
    holds_start = any(address[0] == "start" for address in old.fixed)
    start_trust = np.array([0 if holds_start else overall_trust])

    old, new = _alike(old, new, takes_new_classes=overall_trust > 0.5)
    new_tables = new.tables
    tables = {}
    for key, table in old.tables.items():
        if key == WIDER:
            continue
        before = listed_entries(table)
        added = listed_entries(new_tables[key])
        if key.is_over_states:
            before = _with_end_moved(before, known, size)
            added = _without_forbidden(added, key, old, new)
        row_trust = trust if key.is_by_state else start_trust
        tables[key] = _mixed(new_tables[key].shape, before, added, row_trust)
    if WIDER in new_tables:
        tables[WIDER] = _wider_row(tables[TRANSITIONS])

    mixed_words = old.mixed_words
    if mixed_words:
        mixed_words = tuple(sorted({*mixed_words, *(new.mixed_words or ())}))
    model = replace(old.with_tables(tables), states=new.states, mixed_words=mixed_words)
    return _with_effects_extended(model, added_states=size - known)


def _with_effects_extended(model: Model, added_states: int) -> Model:
    """Counting knows no covariates, so the old effects stay, and new states start with none."""
    if model.effects is None:
        return model
    if WIDER in model.state_tables:
        problem = "these labels make too many states for a model with effects"
        raise UserError(problem, "Use fewer labels, or a model without covariates.")
    effects = model.effects.with_more_states(added_states)
    return replace(model, effects=effects.against_references(model.start, model.transitions))


def _held_states(model: Model) -> Ints:
    """Those with a `fixed` entry or a tie keep their rows."""
    held = {model.states.index(name) for group in model.tied for name in group}
    parameters = Parameters(model)
    is_fixed = (parameters.initial > 0) & ~parameters.is_movable
    for key, table in model.tables.items():
        if key.is_by_state:
            held.update(table.cells.states[is_fixed[parameters.places[key]]].tolist())
    return np.array(sorted(held), np.intp)


def _alike(old: Model, new: Model, *, takes_new_classes: bool) -> tuple[Model, Model]:
    """The two with the same outcomes in each channel, and `old` backing off only if `new` does."""
    if WIDER in old.state_tables and WIDER not in new.state_tables:
        filled = {START: old.state_tables[START], TRANSITIONS: Table.of_matrix(old.leaving())}
        old = replace(old, state_tables=filled)
    by_name = {channel.name: channel for channel in new.channels}
    old_channels: list[Channel] = []
    new_channels: list[Channel] = []
    for ours in old.channels:
        theirs = by_name[ours.name]
        lacking = [name for name in theirs.symbols if name not in ours.symbol_numbers]
        classes = theirs.classes if takes_new_classes and theirs.classes else ours.classes
        old_channels.append(respelt(ours, (*ours.symbols, *lacking), classes))
        new_channels.append(respelt(theirs, (*ours.symbols, *lacking), classes))
    return replace(old, channels=tuple(old_channels)), replace(new, channels=tuple(new_channels))


def _with_end_moved(steps: Entries, known: int, size: int) -> Entries:
    """The end's column comes after the states, of which there may now be more."""
    return steps._replace(columns=np.where(steps.columns == known, size, steps.columns))


def _without_forbidden(steps: Entries, key: Key, old: Model, new: Model) -> Entries:
    """A start or a step that was forbidden stays so, unless backing off would allow it anyway."""
    size = len(new.states)
    known = len(old.states)
    if key == START:
        was_allowed = old.start[None] > 0
    elif WIDER in new.state_tables:
        return steps
    else:
        was_allowed = old.leaving() > 0
    allowed: Flags = np.ones((size if key.is_by_state else 1, size + 1), bool)
    old_columns = np.append(np.arange(known), size)[: was_allowed.shape[1]]
    allowed[: len(was_allowed), old_columns] = was_allowed
    return steps.select(allowed[steps.states, steps.columns])


def _mixed(shape: Shape, old: Entries, new: Entries, trust: Floats) -> Table:
    """`trust` is the share of `new` in each state's rows."""
    entries = Entries.joined(
        old._replace(numbers=old.numbers * (1 - trust[old.states])),
        new._replace(numbers=new.numbers * trust[new.states]),
    )
    table = Table.of_entries(shape, entries.select(entries.numbers > 0))
    return table.with_rest_as_weights() if shape.backs_off else table.normalised()


def _wider_row(transitions: Table) -> Table:
    """Each state by how much is listed as going to it, and none at 0."""
    size = transitions.shape.states
    steps = listed_entries(transitions)
    arrivals = sums_by(steps.columns, steps.numbers, size)[:size]
    return Table.of_matrix(normalised(arrivals + 1 / size))
