"""Finds phrases in sequences of tokens, from all positions at once.

The trie is one hash table, whose key is a node with the token that leaves it. A node is numbered by
the slot of the key that leads to it. A step costs the same however many phrases there are.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hmmcli.arrays import Flags, Ints, offsets_of
from hmmcli.data.sequences import code

_NONE = -1  # no key in a slot, no node for a key, no phrase at a node
_SLOTS_A_TOKEN = 2  # at least; a fuller table is smaller, and needs more probes
_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, for Fibonacci hashing


class Matches(NamedTuple):
    starts: Ints
    stops: Ints
    kinds: Ints  # as `Marking` numbers them

    def select(self, which: Ints | Flags) -> "Matches":
        return Matches(self.starts[which], self.stops[which], self.kinds[which])


class Numbered(NamedTuple):
    """Some data's distinct tokens, in a trie's terms."""

    numbers: Ints
    first_nodes: Ints  # to which each leads from the root


def joined(parts: Sequence[Matches]) -> Matches:
    empty = Matches(*np.empty((3, 0), np.int32))
    return Matches(*map(np.concatenate, zip(empty, *parts, strict=True)))


class Trie:
    def __init__(self, phrases: Sequence[Sequence[str]], kinds: Sequence[int]) -> None:
        names, tokens = code([[token for phrase in phrases for token in phrase]])
        self._token_numbers = {name: number for number, name in enumerate(names)}
        self._other_token = len(names)  # stands for all that are in no phrase
        self._bits = max(_SLOTS_A_TOKEN * len(tokens), 1).bit_length()
        self._size = 1 << self._bits
        self._root = self._size
        self._keys = np.full(self._size, _NONE, np.int64)
        self._kinds = np.full(self._size, _NONE, np.int32)
        self._has_children = np.zeros(self._size, bool)

        offsets = offsets_of([len(phrase) for phrase in phrases])
        kind_of_phrase = np.array(kinds, np.int32)
        unfinished = np.arange(len(phrases))
        nodes: Ints = np.full(len(phrases), self._root)
        depth = 0
        while len(unfinished):
            nodes = self._insert(self._key(nodes, tokens[offsets[unfinished] + depth]))
            depth += 1
            goes_on = offsets[unfinished] + depth < offsets[unfinished + 1]
            self._kinds[nodes[~goes_on]] = kind_of_phrase[unfinished[~goes_on]]
            unfinished = unfinished[goes_on]
            nodes = nodes[goes_on]
            self._has_children[nodes] = True

    def numbered(self, names: Sequence[str]) -> Numbered:
        numbers = np.array(
            [self._token_numbers.get(name, self._other_token) for name in names], np.int64
        )
        return Numbered(numbers, self._find(self._key(np.full(len(numbers), self._root), numbers)))

    def matches(
        self, numbered: Numbered, codes: Ints, is_edge: Flags, is_barrier: Flags
    ) -> Iterator[Matches]:
        """Every occurrence of a phrase: those of one token, then those of two, and so on.

        A match starts and stops at an edge, and crosses no barrier. Both have a flag for the place
        before each token, and one for the end, which must be a barrier.
        """
        numbers, first_nodes = numbered
        nodes = first_nodes.take(codes)
        starts = np.flatnonzero((nodes != _NONE) & is_edge[:-1])
        nodes = nodes.take(starts)
        length = 1
        while len(starts):
            stops = starts + length
            kinds = self._kinds.take(nodes)
            whole = np.flatnonzero((kinds != _NONE) & is_edge.take(stops))
            yield Matches(starts, stops, kinds).select(whole)

            going = np.flatnonzero(self._has_children.take(nodes) & ~is_barrier.take(stops))
            next_tokens = numbers.take(codes.take(stops.take(going)))
            nodes = self._find(self._key(nodes.take(going), next_tokens))
            found = np.flatnonzero(nodes != _NONE)
            starts = starts.take(going.take(found))
            nodes = nodes.take(found)
            length += 1

    def _key(self, nodes: Ints, tokens: Ints) -> Ints:
        return nodes * (self._other_token + 1) + tokens

    def _first_slots(self, keys: Ints) -> Ints:
        scattered = keys.view(np.uint64) * _SCATTER
        return (scattered >> np.uint64(64 - self._bits)).view(np.int64)

    def _insert(self, keys: Ints) -> Ints:
        """Each key's slot: the first from its hash on that no other key has."""
        slots = self._first_slots(keys)
        waiting = np.arange(len(keys))
        while len(waiting):
            claiming = waiting[self._keys[slots[waiting]] == _NONE]
            self._keys[slots[claiming]] = keys[claiming]  # one claim to a slot wins
            waiting = waiting[self._keys[slots[waiting]] != keys[waiting]]
            slots[waiting] = (slots[waiting] + 1) % self._size
        return slots

    def _find(self, keys: Ints) -> Ints:
        """Each key's slot, or `_NONE`."""
        slots = self._first_slots(keys)
        held = self._keys.take(slots)
        waiting = np.flatnonzero((held != keys) & (held != _NONE))
        while len(waiting):
            next_slots = (slots[waiting] + 1) % self._size
            next_held = self._keys.take(next_slots)
            slots[waiting] = next_slots
            held[waiting] = next_held
            waiting = waiting[(next_held != keys[waiting]) & (next_held != _NONE)]
        return np.where(held == keys, slots, _NONE)


def longest_from_the_left(by_length: Iterator[Matches], token_count: int) -> Matches:
    """The matches that a reader would take, going on each time from the end of the last."""
    stop_at = np.zeros(token_count, np.int64)
    kind_at = np.zeros(token_count, np.int32)
    for matches in by_length:
        stop_at[matches.starts] = matches.stops
        kind_at[matches.starts] = matches.kinds
    has_match = stop_at > 0
    starts = np.flatnonzero(has_match)
    stops = stop_at[starts]
    following = offsets_of(has_match)[stops]  # the first match that each leaves whole

    # A match that no earlier one overlaps is taken. Readers set out from all of those at once.
    is_taken = np.ones(len(starts) + 1, bool)  # and one past the last, which stops a reader
    is_taken[1:-1] = np.maximum.accumulate(stops)[:-1] <= starts[1:]
    reached = following[is_taken[:-1]]
    while len(reached):
        reached = reached[~is_taken[reached]]
        is_taken[reached] = True
        reached = following[reached]
    taken = np.flatnonzero(is_taken[:-1])
    return Matches(starts[taken], stops[taken], kind_at[starts[taken]])
