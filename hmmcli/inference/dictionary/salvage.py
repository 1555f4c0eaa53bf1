"""Chooses the matches of a sequence whose longest ones leave it no path.

A label may contradict a match, or the model may lack a state or a step that it needs. This is
forward-backward with flags for probabilities: β says from which nodes the sequence can be finished,
and α goes from the left, taking each longest match after which it still can.
"""

from collections import defaultdict

import numpy as np

from hmmcli.arrays import Flags
from hmmcli.engine.problem import Chain, Problem
from hmmcli.inference.dictionary.marking import ALONE, FIRST, LAST, MIDDLE, Marking
from hmmcli.inference.dictionary.trie import Matches


class _Steps:
    """A chain's possible steps."""

    def __init__(self, chain: Chain) -> None:
        is_possible = chain.transitions > 0
        self._sources = chain.sources[is_possible]
        self._targets = chain.targets[is_possible]
        self._chain = chain

    def following(self, nodes: Flags) -> Flags:
        chain = self._chain
        found = np.zeros(len(nodes), bool)
        found[self._targets[nodes[self._sources]]] = True
        if chain.backoff is not None and chain.wider is not None and chain.backoff[nodes].any():
            found |= chain.wider > 0
        return found


class _Emitters:
    """The nodes that can emit each token."""

    def __init__(self, problem: Problem) -> None:
        can_emit = problem.evidence.table > problem.evidence.impossible
        self._states_of_row = np.ascontiguousarray(can_emit.T)
        self._owners = problem.chain.owners
        self._rows = problem.sequences.rows

    def at(self, position: int) -> Flags:
        return self._states_of_row[self._rows[position]][self._owners]


class Salvage:
    def __init__(
        self, marking: Marking, candidates: Matches, *, outside: Problem, inside: Problem
    ) -> None:
        """`outside` has the evidence for tokens outside matches, and `inside` for the rest."""
        chain = outside.chain
        self._start = chain.start > 0
        self._end = chain.end > 0
        self._forwards = _Steps(chain)
        self._backwards = _Steps(chain.reversed)
        self._offsets = outside.sequences.offsets
        self._outside = _Emitters(outside)
        self._inside = _Emitters(inside)
        self._within = marking.within[..., chain.owners]
        self._before = marking.before[:, chain.owners]
        self._after = marking.after[:, chain.owners]
        self._candidates = candidates
        self._starting_at = defaultdict(list)  # the longest first
        for number in np.argsort(-candidates.stops, kind="stable").tolist():
            self._starting_at[int(candidates.starts[number])].append(number)

    def matches_of(self, sequence: int) -> Matches:
        first, end = self._offsets[sequence : sequence + 2].tolist()
        beta = self._beta(first, end)
        taken = []
        entering = self._start  # the nodes that the token at `position` may have
        alpha = None  # those of the token before, if it is outside every match
        position = first
        while position < end:
            for number in self._starting_at.get(position, ()):
                kind = self._candidates.kinds[number]
                stop = int(self._candidates.stops[number])
                opening = entering
                if alpha is not None:
                    opening = self._forwards.following(alpha & self._before[kind])
                closing = self._through_match(opening, position, stop, kind)
                following = self._forwards.following(closing) & self._after[kind]
                finishing = closing & self._end if stop == end else following & beta[stop - first]
                if finishing.any():
                    taken.append(number)
                    entering = following
                    alpha = None
                    position = stop
                    break
            else:
                alpha = entering & self._outside.at(position)
                entering = self._forwards.following(alpha)
                position += 1
        return self._candidates.select(np.array(taken, np.int64))

    def _beta(self, first: int, end: int) -> Flags:
        """Token × node: whether the rest can be emitted from there, with no further match."""
        beta = np.empty((end - first, len(self._end)), bool)
        can_go_on = self._end
        for position in reversed(range(first, end)):
            beta[position - first] = can_go_on & self._outside.at(position)
            can_go_on = self._backwards.following(beta[position - first])
        return beta

    def _through_match(self, opening: Flags, start: int, stop: int, kind: int) -> Flags:
        """The nodes that a match's last token may have."""
        length = stop - start
        places = [ALONE] if length == 1 else [FIRST, *[MIDDLE] * (length - 2), LAST]
        nodes = opening
        for position, place in enumerate(places, start):
            if position > start:
                nodes = self._forwards.following(nodes)
            nodes = nodes & self._within[kind, place] & self._inside.at(position)
        return nodes
