"""How probable each state is at each token: γ, by forward-backward."""

from collections.abc import Iterable
from itertools import pairwise

from hmmcli.arrays import Floats
from hmmcli.data.python import Data
from hmmcli.inference.decoding import encode_for_decoding, gamma_of
from hmmcli.model import Model


def posteriors(
    model: Model,
    data: Data,
    *,
    labels: Data | None = None,
    use_labels: bool = False,
    missing: Iterable[str] = (),
    unknown: str | None = None,
    jobs: int | None = None,
) -> list[Floats]:
    """P(state | the whole sequence), as position × state. NaN for an impossible sequence."""
    encoded = encode_for_decoding(
        model, data, labels=labels, use_labels=use_labels, missing=missing, unknown=unknown
    )
    gamma = gamma_of(encoded, encoded.problem(jobs))
    return [gamma[first:stop] for first, stop in pairwise(encoded.batch.offsets.tolist())]
