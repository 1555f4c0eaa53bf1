"""The rows that others back off to, and what the tokens say of them."""

import numpy as np

from hmmcli.arrays import Floats, divided, sums_by
from hmmcli.model.parameters import Parameters

_HABIT_TOKENS = 20.0


class WiderRows:
    """Links each entry after a history to the same outcome after each shorter history."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._is_wider = np.zeros(len(parameters.initial), bool)
        longer = [np.empty(0, np.intp)]
        shorter = [np.empty(0, np.intp)]
        for key, table in parameters.tables.items():
            cells = table.cells
            for depth in range(key.depth):
                wider_key = key._replace(depth=depth)
                listed = np.flatnonzero(cells.columns < cells.shape.outcomes)
                endings = cells.histories[listed] % cells.shape.alphabet**depth
                wider_cells = parameters.tables[wider_key].cells
                found = wider_cells.find(endings, cells.states[listed], cells.columns[listed])
                longer.append(parameters.places[key].start + listed[found >= 0])
                shorter.append(parameters.places[wider_key].start + found[found >= 0])
                self._is_wider[parameters.places[wider_key]] = True
        self._longer = np.concatenate(longer)
        self._shorter = np.concatenate(shorter)
        self._is_wider &= parameters.initial > 0
        self.exist = bool(self._is_wider.any())

    def pooled(self, counts: Floats) -> Floats:
        """With each row's counts as they would be if no longer history were told apart."""
        return counts + sums_by(self._shorter, counts[self._longer], len(counts))

    def habits(self, counts: Floats) -> Floats:
        """Counts to add to the wider rows, which may see only the sequences' few first tokens.

        They are spread as all of the state's tokens are. Those are the present model's, so a run
        that is resumed goes on as it would have.
        """
        pooled = self.pooled(counts) * self._is_wider
        return _HABIT_TOKENS * divided(pooled, self._parameters.totals(pooled))
