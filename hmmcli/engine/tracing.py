"""Viterbi's way back: best paths through the pieces of a layout, made to meet at the cuts."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Floats, Ints, first_best, index_type, log
from hmmcli.engine import plan
from hmmcli.engine.chain import Sequences
from hmmcli.engine.joins import Joins
from hmmcli.engine.lanes import Lanes
from hmmcli.engine.layout import Layout
from hmmcli.engine.maxplus import MaxPlus
from hmmcli.engine.oneway import OneWay
from hmmcli.engine.sweep import Sweep, sweep


class Paths(NamedTuple):
    log_probabilities: Floats  # of tokens and path together; -inf where there is no path
    states: Ints  # at every token; meaningless where there is no path


class Tracer:
    """Runs pieces forward, keeping δ, and finds each needed predecessor on the way back."""

    def __init__(self, arithmetic: MaxPlus, sequences: Sequences) -> None:
        self._arithmetic = arithmetic
        self._layout = Layout(arithmetic, sequences)
        self._path: Ints = np.empty(len(sequences.tokens), index_type(arithmetic.chain.size))
        self._first_states = np.zeros(len(self._layout), np.intp)
        self._last_states = np.zeros(len(self._layout), np.intp)
        self._look_ahead = 0

    def run(self) -> Paths:
        layout = self._layout
        entry = layout.openings(self._arithmetic)
        exits = np.empty_like(entry)
        exits[layout.whole] = self._trace(layout.whole, entry[layout.whole])
        if len(layout.cut):
            self._trace_cut(Joins(self._arithmetic, layout), entry, exits)
        scores = exits[layout.last_pieces] + self._arithmetic.chain.log_end
        return Paths(scores.max(axis=1), self._path)

    def _trace_cut(self, joins: Joins, entry: Floats, exits: Floats) -> None:
        if joins.method is plan.Join.BY_STATE:
            self._trace_by_state(entry, exits)
            return
        self._look_ahead = plan.look_ahead(self._arithmetic, joins.waves.memory, self._layout.steps)
        exits[self._layout.cut] = joins.forward(entry, self._trace)
        if joins.transfer.origins:
            self._follow(np.concatenate(joins.transfer.origins).tolist(), exits)
        else:
            self._mend_guesses(joins, entry)

    def _trace_by_state(self, entry: Floats, exits: Floats) -> None:
        arithmetic, layout = self._arithmetic, self._layout
        cut = np.flatnonzero(layout.is_cut)
        links = arithmetic.links(layout.sequences.alphabet)
        openings = entry[layout.first_pieces[cut]]
        solver = OneWay(links, arithmetic.plus, layout.sequences.select(cut), openings)
        lasts, states = solver.best_paths(arithmetic.chain.log_end)
        exits[layout.last_pieces[cut]], self._path[layout.sequences.positions(cut)] = lasts, states

    def _mend_guesses(self, joins: Joins, entry: Floats) -> None:
        """Waves traced each piece from a guessed state; the next piece may need another."""
        inner = np.flatnonzero(~self._layout.is_last)
        wrong = inner[self._last_states[inner] != self._first_states[inner + 1]]
        needed = self._last_states.copy()
        needed[inner] = self._first_states[inner + 1]

        def retrace(pieces: Ints) -> Ints:
            self._trace(pieces, entry[pieces], needed[pieces])
            return self._first_states[pieces]

        joins.waves.settle(retrace, needed, wrong, direction=-1, may_give_up=False)

    def _follow(self, origins: list[int], exits: Floats) -> None:
        """Finds the states at the cuts, then traces each piece between its two."""
        chain, cut = self._arithmetic.chain, self._layout.cut
        firsts, closes = [0] * len(cut), self._layout.is_last[cut]
        closing = (exits[cut[closes]] + chain.log_end).argmax(axis=1)
        bounds = pairwise([-1, *np.flatnonzero(closes).tolist()])
        size = chain.size
        for state, (before, last) in zip(closing.tolist(), bounds, strict=True):
            for index in range(last, before, -1):
                firsts[index] = state = origins[index * size + state]
        first_states = np.array(firsts)
        last_states = np.roll(first_states, -1)
        last_states[closes] = closing
        self._trace(cut, log(np.eye(chain.size))[first_states], last_states)

    def _trace(self, pieces: Ints, entry: Floats, last_states: Ints | None = None) -> Floats:
        """Writes the pieces' best paths, to `last_states` if given, and returns their exits."""
        arithmetic, exits = self._arithmetic, np.empty_like(entry)

        def work(members: Ints, lanes: Lanes) -> None:
            chosen = pieces[members]
            swept = sweep(arithmetic, lanes, entry[members], keep=True)
            exits[members] = swept.exit
            states = (
                self._last_states_of(chosen, swept) if last_states is None else last_states[members]
            )
            self._last_states[chosen] = states
            path = self._walk_back(lanes, swept, states)
            self._first_states[chosen] = states
            lanes.unpack(path, self._path, self._layout.is_first[chosen])

        list(self._layout.each_group(arithmetic, pieces, work, stored=True))
        return exits

    def _last_states_of(self, pieces: Ints, swept: Sweep) -> Ints:
        """Certain where a sequence ends; elsewhere a guess, from a look into the next piece."""
        arithmetic, layout = self._arithmetic, self._layout
        inner = np.flatnonzero(~layout.is_last[pieces])
        ends = np.where(layout.is_last[pieces, None], arithmetic.chain.log_end, 0)
        states: Ints = (swept.last + ends).argmax(axis=1)
        if len(inner) and self._look_ahead:
            starts = layout.starts[pieces[inner] + 1]
            lanes = Lanes.near(layout.sequences.tokens, starts, self._look_ahead)
            ahead = sweep(arithmetic, lanes, swept.last[inner], keep=True)
            self._walk_back(lanes, ahead, guesses := ahead.last.argmax(axis=1))
            states[inner] = guesses
        return states

    def _walk_back(self, lanes: Lanes, swept: Sweep, states: Ints) -> Ints:
        """The state in each row. `states` are the lanes' last ones, and become their first."""
        path = np.empty_like(self._path, shape=lanes.size)
        for before, rows, width, _ in reversed(lanes.runs()):
            path[rows] = running = states[:width]
            scores = self._arithmetic.arrivals(lanes.symbols[rows], running)
            scores += swept.table[before]
            running[:] = first_best(scores)
        path[: lanes.count] = states
        return path
