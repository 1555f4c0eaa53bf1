"""Refuses covariates whose effects the data cannot tell apart."""

from functools import partial

import numpy as np

from hmmcli.arrays import Floats, divided, sums_by
from hmmcli.data.covariates import is_read_by, with_design
from hmmcli.data.observations import Observations
from hmmcli.data.sequences import Batch
from hmmcli.engine.problem import RowSequences
from hmmcli.errors import UserError, listed
from hmmcli.model.effects import Covariate
from hmmcli.training.em.shards import Shards

_TOLERANCE = 1e-7  # a term is redundant if the others leave no more than this share of its length
_INVOLVED = 1e-5  # a smaller coefficient is rounding


def refuse_collinear(
    files: Shards[list[Batch]], old: list[Covariate], new: list[Covariate]
) -> None:
    """All are of one part. Only a new one is at fault: the old may have come from other data."""
    covariates = old + new
    design = np.vstack([*files.collect(partial(_condensed_design, covariates=covariates))])
    design = divided(design, abs(design).max(axis=0))  # first, so that no square overflows
    design = divided(design, np.linalg.norm(design, axis=0))
    owners = [covariate for covariate in covariates for _ in covariate.terms]
    independent = [0]  # the intercept
    basis = design[:, :1]  # orthonormal, and spans the independent terms
    for term, owner in enumerate(owners, 1):
        rest = design[:, term]
        for _ in range(2):  # Gram-Schmidt needs a second pass to stay orthogonal
            rest = rest - basis @ (basis.T @ rest)
        if np.linalg.norm(rest) > _TOLERANCE:
            independent.append(term)
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
        elif owner in new:
            shares = np.linalg.lstsq(design[:, independent], design[:, term], rcond=None)[0]
            involved = np.array(independent)[abs(shares) > _INVOLVED]
            columns = [owners[at - 1].column for at in involved if at > 0]
            names = listed(dict.fromkeys([*columns, owner.column]))
            problem = f"the covariates {names} are collinear, in their effects on the {owner.part}"
            raise UserError(problem, "One follows from the rest, so leave it out.")


def _condensed_design(batches: list[Batch], covariates: list[Covariate]) -> Floats:
    """R of the weighted design's QR: a few rows, whose columns depend on each other as its do.

    The first column is the intercept.
    """
    factors = []
    for batch in batches:
        is_read = is_read_by(covariates[0].part, batch).astype(np.uint8)
        intercept = Observations(
            RowSequences(is_read, batch.offsets),
            outcomes=[np.zeros((1, 2), np.int64)],
            design=np.array([[0.0, 1.0]]),
        )
        found = with_design(intercept, batch, covariates)
        assert found.design is not None
        weights = sums_by(found.sequences.rows, batch.counts.repeat(batch.lengths), found.rows)
        factors.append(np.linalg.qr((found.design * np.sqrt(weights)).T, mode="r"))
    return np.asarray(np.linalg.qr(np.vstack(factors), mode="r"))
