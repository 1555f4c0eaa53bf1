"""The start and the transitions, from counts of labels."""

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import spans
from hmmcli.arrays import Floats, normalised, sums_by
from hmmcli.model import SECOND_ORDER, START, TRANSITIONS, WIDER, Key, second_order_shape
from hmmcli.model.tables import Entries, Shape, Table
from hmmcli.training.supervised import smoothing
from hmmcli.training.supervised.counting import LabelCounts
from hmmcli.training.supervised.grammar import allowed_steps

MANY_STATES = 512  # beyond which transitions are kept in their back-off form
# Counts for each distinct state after a pair. It was chosen by cross-validation within training
# files in English and Chinese.
_PAIR_GAIN = 6.0


def state_tables(
    counts: LabelCounts, added: float | None, grammar: spans.Grammar | None, *, has_end: bool
) -> dict[Key, Table]:
    """A step that the `grammar` forbids goes uncounted, and has probability 0."""
    size = len(counts.start)
    shape = Shape(size, size + has_end)
    allowed = None if grammar is None else allowed_steps(grammar)[:, : shape.outcomes]

    def possible(steps: Entries) -> Entries:
        steps = steps.select(steps.columns < shape.outcomes)
        return steps if allowed is None else steps.select(allowed[steps.states, steps.columns])

    arrivals = _arrivals(counts.steps, shape)
    steps = possible(counts.steps)
    tables = {START: _start(counts.start, arrivals[:size], added, grammar)}
    has_zeros = grammar is not None or added == 0  # which backing off would not keep
    if size > (limits.DENSE_STATES if has_zeros else MANY_STATES):
        return tables | _backing_off_to_wider(shape, steps, arrivals, added)
    tables[TRANSITIONS] = smoothing.smoothed(shape, steps, arrivals, added, allowed)
    if counts.steps_after_pairs is not None:
        pairs = smoothing.backing_off(
            second_order_shape(size, has_end),
            possible(counts.steps_after_pairs),
            added,
            gain_per_outcome=_PAIR_GAIN,
        )
        tables[SECOND_ORDER] = smoothing.rounded_down(pairs) if added is None else pairs
    return tables


def _arrivals(steps: Entries, shape: Shape) -> Floats:
    """How common each state is, and then the end if it is an outcome."""
    visits = sums_by(steps.states, steps.numbers, shape.states)
    endings = steps.numbers[steps.columns == shape.states].sum()
    arrivals = np.append(visits, endings)[: shape.outcomes]
    if not arrivals.all():  # a state with no counted step must still be reachable
        arrivals += 1
    return arrivals


def _start(
    counts: Floats, arrivals: Floats, added: float | None, grammar: spans.Grammar | None
) -> Table:
    row = Table.of_matrix(counts)
    allowed = None if grammar is None else grammar.start[None]
    return smoothing.smoothed(row.shape, row.entries(), arrivals, added, allowed)


def _backing_off_to_wider(
    shape: Shape, steps: Entries, arrivals: Floats, added: float | None
) -> dict[Key, Table]:
    """The same rows as `smoothed` gives, with only the steps that were seen listed."""
    size = shape.states
    background = smoothing.background_row(arrivals, added)
    table = smoothing.backing_off(shape, steps, added)
    if shape.outcomes > size:
        # The wider row never ends a sequence, so its share of the end is listed instead.
        weights = table.column(shape.outcomes)
        ends = Entries.plain(np.arange(size), np.full(size, size), weights * background[size])
        table = Table.of_entries(table.shape, Entries.joined(table.entries(), ends))
        table = table.with_weights(weights * background[:size].sum())
    return {TRANSITIONS: table, WIDER: Table.of_matrix(normalised(background[:size]))}
