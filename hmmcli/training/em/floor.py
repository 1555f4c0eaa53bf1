"""Keeps EM from making zeros that it does not mean, since it can never undo one."""

from functools import cached_property

import numpy as np

from hmmcli.arrays import Flags
from hmmcli.model import SLIVER, Model, Part
from hmmcli.model.constraints import Constraints
from hmmcli.training.em.corpus import Workload

_LEAST_PLAIN = 1e-300  # as small as an expected count can be told from 0


class Floor:
    """In a plain model an entry becomes 0 only if no path through the data uses it, as in the
    textbook. In a smoothed model none does.
    """

    def __init__(self, first: Model, data: Workload) -> None:
        self._first, self._data = first, data
        self._is_plain = not first.is_smoothed
        self._least = _LEAST_PLAIN if self._is_plain else SLIVER

    def applied(self, before: Model, after: Model) -> Model:
        old, new = before.parts(), after.parts()
        raised = {}
        for part, numbers in new.items():
            if numbers.min(initial=1) >= self._least:
                continue
            least = np.minimum(old[part], self._least)
            is_low = numbers < least
            if self._is_plain:
                is_low &= ~self._is_ruled_out(part, is_low & (numbers == 0))
            if is_low.any():
                raised[part] = np.where(is_low, least, numbers)
        return after.with_parts(new | raised) if raised else after

    def _is_ruled_out(self, part: Part, is_zero: Flags) -> Flags:
        """Which of these zeros are the data's doing, and not underflow's."""
        if part.kind == "emissions":
            is_absent = self._data.frequencies(part.channel, is_zero.shape[1]) == 0
            if not is_zero[:, ~is_absent].any():
                return is_zero
        if not is_zero.any():
            return is_zero
        return is_zero & ~self._is_used[part]

    @cached_property
    def _is_used(self) -> dict[Part, Flags]:
        """With every row flat, no path is so unlikely that its counts underflow."""
        ones = {part: np.ones(numbers.shape) for part, numbers in self._first.parts().items()}
        flat = Constraints(self._first).normalised(ones, self._first)
        return {part: counts > 0 for part, counts in self._data.expect(flat).parts.items()}
