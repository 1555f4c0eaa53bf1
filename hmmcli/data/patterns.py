"""Each distinct pattern of covariates gives the chain a variant of its start and transitions."""

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Floats
from hmmcli.engine.problem import Chain, Variants
from hmmcli.model.effects import Effects, tilted


class Patterns:
    def __init__(self, design: Floats, states: int) -> None:
        """`design` is term × row of the observations."""
        distinct, of_row = np.unique(design, axis=1, return_inverse=True)
        self.design = distinct.T  # pattern × term
        self._of_row = of_row.ravel()
        remedy = "Round the covariates, use fewer states, or split the data into smaller files."
        limits.check_numbers(
            len(self.design) * states**2, "a matrix for each pattern of covariates", remedy
        )

    def variants(self, chain: Chain, effects: Effects) -> Variants:
        start_terms = len(effects.start)
        start = tilted(chain.start, effects.start, self.design[:, :start_terms])
        moves = tilted(chain.matrix(), effects.transitions, self.design[:, start_terms:])
        return Variants(self._of_row, start, moves[:, chain.sources, chain.targets])
