"""The shape of a model to search for: zeros where they must stay, and nothing learnt yet."""

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Floats, normalised
from hmmcli.model import SECOND_ORDER, START, TRANSITIONS, Model, emissions_key, second_order_shape
from hmmcli.model.lookup import histories_of
from hmmcli.model.tables import Cells, Entries, Shape, Table
from hmmcli.training.em.corpus import Corpus
from hmmcli.training.options import EMOptions

UNSEEN_COUNT = 0.01  # added to each symbol's frequency, so that a declared one starts above 0
_COPIES = 8  # of a table's numbers that a search holds at once


def state_names(size: int, clusters: int) -> tuple[str, ...]:
    groups = [f"{cluster + 1}:" for cluster in range(clusters)] if clusters > 1 else [""]
    return tuple(f"{group}{state + 1}" for group in groups for state in range(size))


def shaped(model: Model, corpus: Corpus, options: EMOptions) -> Model:
    """From a uniform model. Each cluster has the topology, and none leads to another."""
    size = len(model.states)
    may_start, may_move = _topology(options.topology, size // options.clusters)
    leaving = np.ones((size, size + model.has_end))
    leaving[:, :size] = np.kron(np.eye(options.clusters), may_move)
    leaving = normalised(leaving)
    tables = {
        START: Table.of_matrix(normalised(np.tile(may_start, options.clusters))),
        TRANSITIONS: Table.of_matrix(leaving),
    }
    if options.order == 2:
        tables[SECOND_ORDER] = _pairs(leaving)
    for number, channel in enumerate(model.channels):
        frequencies = normalised(corpus.frequencies(number, channel.outcomes) + UNSEEN_COUNT)
        tables[emissions_key(number)] = Table.of_matrix(np.tile(frequencies, (size, 1)))
        if channel.context:
            longest = channel.tables[-1].cells
            tables[emissions_key(number, channel.context)] = _seen_contexts(
                longest, corpus, number, backs_off=options.pseudocount > 0
            )
    return model.with_tables(tables)


def _topology(name: str, size: int) -> tuple[Floats, Floats]:
    """1 for each state that a cluster may start in, and for each step that it may take."""
    if name == "left-to-right":
        return np.eye(size)[0], np.eye(size) + np.eye(size, k=1)
    every_step = np.ones((size, size))
    return np.ones(size), np.triu(every_step) if name == "forward" else every_step


def _pairs(leaving: Floats) -> Table:
    """A copy of its last state's row for each pair that can be met."""
    size = len(leaving)
    limits.check_second_order(size)
    is_allowed = leaving > 0
    befores, states, columns = np.nonzero(is_allowed[:, :size, None] & is_allowed)
    entries = Entries(befores[None], states, columns, leaving[states, columns])
    return Table.of_entries(second_order_shape(size, has_end=leaving.shape[1] > size), entries)


def _seen_contexts(cells: Cells, corpus: Corpus, channel: int, backs_off: bool) -> Table:
    """In every state, the data's frequencies after each context that it has."""
    by_channel, counts = corpus.rows
    queries = by_channel[channel]
    shape = cells.shape
    has_context = histories_of(queries, cells) >= 0
    earlier = queries[shape.depth : 0 : -1, has_context]
    symbols = queries[0, has_context]
    entries = Entries(earlier, np.zeros_like(symbols), symbols, counts[has_context])
    seen = Table.of_entries(Shape(1, *shape[1:]), entries)
    if backs_off:  # a weight of 0 would stay so
        seen = seen.with_numbers(seen.numbers + (seen.cells.columns == shape.outcomes))
    remedy = "Use a shorter context, or fewer states."
    limits.check_numbers(_COPIES * seen.cells.size * shape.states, "this context", remedy)
    one = seen.normalised().entries()
    each = (one._replace(states=one.states + state) for state in range(shape.states))
    return Table.of_entries(shape, Entries.joined(*each))
