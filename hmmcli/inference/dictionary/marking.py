"""Which states make some tokens exactly one span, in the scheme that a model's steps keep.

A match's *kind* is the set of types that it may have. The first kinds are the single types.
"""

from collections.abc import Iterable, Sequence
from unicodedata import normalize

import numpy as np

from hmmcli.alphabets import spans
from hmmcli.arrays import Flags, Ints
from hmmcli.model import Model

# A token's place in a match.
ALONE, FIRST, MIDDLE, LAST = PLACES = range(4)


def span_types(states: Sequence[str]) -> list[str]:
    """Spans without a type have the empty one."""
    return list(dict.fromkeys(_type_of(state) for state in states if state != "O"))


def _type_of(state: str) -> str:
    return normalize("NFC", spans.type_of(state))


class Marking:
    """The states that each kind of match allows: within it, and at the tokens on either side."""

    def __init__(self, model: Model, sets_of_types: Iterable[frozenset[str]]) -> None:
        states = model.states
        types = span_types(states)
        singles = [frozenset({each}) for each in types]
        self._any_type = frozenset(types)
        kinds = list(dict.fromkeys([*singles, self._any_type, *filter(None, sets_of_types)]))
        self._kinds = {kind: number for number, kind in enumerate(kinds)}
        self.types_of_kind = np.array([[each in kind for each in types] for kind in kinds])
        self.states_of_type = np.array(
            [[state != "O" and _type_of(state) == each for state in states] for each in types]
        )
        own = self.types_of_kind @ self.states_of_type  # kind × state

        def role(letters: str) -> Flags:
            return own & spans.has_role(states, letters)

        steps = model.leaving()[:, : len(states)] > 0
        # In IOB1 a span opens with I, unless one of its type comes just before.
        can_open = (model.start > 0) | (~self.states_of_type @ steps)  # type × state
        opens_with_b = (can_open & self.states_of_type & spans.has_role(states, "BS")).any(axis=1)
        opening_i = self.states_of_type[~opens_with_b].any(axis=0) & role("I")
        first = role("B") | opening_i
        self.before = ~((self.types_of_kind & ~opens_with_b) @ self.states_of_type)
        if spans.has_role(states, "E").any():
            within = [role("S"), first, role("I"), role("E")]
            self.after = np.ones_like(own)
        else:
            within = [first | role("S"), first, role("I"), role("I")]
            self.after = ~role("I")
        self.within = np.stack(within, axis=1)  # kind × place × state

        # Unless the steps keep a span to one type, each match must be told which it has.
        is_same_type = self.states_of_type.T @ self.states_of_type
        seems_to_go_on = np.outer(spans.has_role(states, "BI"), spans.has_role(states, "IE"))
        may_change_type = (steps & seems_to_go_on & ~is_same_type).any()
        self.needs_single_types = bool(may_change_type or not opens_with_b.all())

    def kind_of(self, types: frozenset[str]) -> int:
        """No types at all stand for any."""
        return self._kinds[types or self._any_type]

    def has_several_types(self, kinds: Ints) -> Flags:
        return kinds >= len(self.states_of_type)
