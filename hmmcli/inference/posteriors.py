"""How probable each state is at each token: γ, by forward-backward."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.data.encoding import Encoded
from hmmcli.data.python import Data
from hmmcli.engine import posteriors as forward_backward
from hmmcli.inference.decoding import encode_for_decoding, gamma_of
from hmmcli.model import Model

if TYPE_CHECKING:
    from hmmcli.inference.dictionary import Dictionary
    from hmmcli.inference.dictionary.entries import Phrases


def posteriors(
    model: Model,
    data: Data,
    *,
    labels: Data | None = None,
    use_labels: bool = False,
    dictionary: "Dictionary | Phrases | None" = None,
    missing: Iterable[str] = (),
    unknown: str | None = None,
    jobs: int | None = None,
) -> list[Floats]:
    """P(state | the whole sequence) at each token, by forward-backward.

    Parameters
    ----------
    model : Model
        From `load`, `make_model` or a trainer.
    data : sequences
        What `read` returns, or a list of sequences: lists of tokens, or strings of characters.
    labels : sequences, optional
        The known states, shaped like `data`, with None or "_" for the rest.
    use_labels : bool
        Keep to the labels that `data` brings.
    dictionary : Dictionary, path, list of str or mapping, optional
        Phrases that each stay one span. A `Dictionary` is prepared once, and the rest at each call.
    missing : list of str
        Tokens that stand for a missing observation.
    unknown : str, optional
        What to do with a token that the model lacks, as for the commands' --unknown.
    jobs : int, optional
        The most threads to use.

    Returns
    -------
    list of arrays
        Position × state for each sequence; NaN for an impossible one.

    Examples
    --------
    >>> model = hmmcli.load("samples/boxes.yaml")
    >>> (gamma,) = hmmcli.posteriors(model, [["red", "white", "red"]])
    >>> gamma[0].round(2)
    array([0.19, 0.32, 0.49])
    """
    encoded = encode_for_decoding(
        model,
        data,
        labels=labels,
        use_labels=use_labels,
        missing=missing,
        unknown=unknown,
        dictionary=dictionary,
        jobs=jobs,
    )
    gamma = gamma_of(encoded, encoded.problem(jobs))
    return [gamma[first:stop] for first, stop in pairwise(encoded.batch.offsets.tolist())]


def gamma_of_one(encoded: Encoded, index: int, jobs: int | None) -> Floats:
    """The posteriors of one of the sequences, as position × state."""
    whole = encoded.problem(jobs)
    alone = replace(whole, sequences=whole.sequences.select(np.array([index])))
    gamma = forward_backward.posteriors(alone, keeps_gamma=True).gamma
    assert gamma is not None
    return gamma
