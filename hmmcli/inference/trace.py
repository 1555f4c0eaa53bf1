"""One sequence's tables of α, β, γ, ξ, δ and ψ, as plain probabilities."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.data.dataset import Sequences
from hmmcli.data.indices import Indices
from hmmcli.data.python import as_batch
from hmmcli.data.sequences import Batch, Coded
from hmmcli.data.tokens import is_frame
from hmmcli.engine.textbook import ForwardBackward, ViterbiTables
from hmmcli.errors import UserError, counted, warn
from hmmcli.inference.columns import Columns, Probabilities
from hmmcli.inference.decoding import encode_for_decoding
from hmmcli.inference.result import Result
from hmmcli.inference.working import working
from hmmcli.model import Model

_SMALLEST_LOG = np.log(np.finfo(np.float64).tiny)  # below this a float loses digits, and then all


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Result):
    """What `trace` gives. Arrays are position × state; its table has a row for each such pair.

    Attributes
    ----------
    alpha : array
        P(tokens up to t, state at t).
    beta : array
        P(tokens after t, and the end if the model has one | state at t).
    gamma : array
        P(state at t | all tokens). NaN if the sequence is impossible.
    xi : array
        P(state at t, state at t + 1 | all tokens), as position × from × to. NaN likewise.
    delta : array
        P(tokens up to t, the best path to the state at t).
    psi : array of int
        The number of the state before it on that path, or -1 where there is none.
    log_alpha, log_beta, log_delta : array
        Natural logarithms, which do not underflow on a long sequence.
    tokens, states : tuple of str
        The names of the rows and of the columns.

    Examples
    --------
    >>> found = hmmcli.trace(hmmcli.load("samples/boxes.yaml"), ["red", "white", "red"])
    >>> found.psi.tolist()
    [[-1, -1, -1], [2, 2, 2], [1, 1, 2]]
    """

    tokens: tuple[str, ...]
    states: tuple[str, ...]
    log_alpha: Floats
    log_beta: Floats
    log_delta: Floats
    gamma: Floats
    xi: Floats
    psi: Ints

    @property
    def alpha(self) -> Floats:
        return _probabilities("alpha", self.log_alpha)

    @property
    def beta(self) -> Floats:
        return _probabilities("beta", self.log_beta)

    @property
    def delta(self) -> Floats:
        return _probabilities("delta", self.log_delta)

    def tables(self) -> Iterator[Columns]:
        positions, states = np.indices(self.psi.shape).reshape(2, -1)
        yield {
            "position": positions + 1,
            "token": Coded(self.tokens, positions),
            "state": Coded(self.states, states),
            "alpha": Probabilities(self.log_alpha.ravel()),
            "beta": Probabilities(self.log_beta.ravel()),
            "gamma": self.gamma.ravel(),
            "delta": Probabilities(self.log_delta.ravel()),
            "psi": Coded(("", *self.states), self.psi.ravel() + 1),
        }

    def _headline(self) -> str:
        return f"{counted(len(self.tokens), 'token')}, {counted(len(self.states), 'state')}"


def _probabilities(name: str, logs: Floats) -> Floats:
    if (np.isfinite(logs) & (logs < _SMALLEST_LOG)).any():
        warn(f"some of {name} is too small for a float; log_{name} has it all")
    return np.exp(logs)


def trace(
    model: Model,
    sequence: Sequence[Any] | np.ndarray | Batch,
    *,
    labels: Sequence[Any] | np.ndarray | None = None,
    use_labels: bool = False,
    missing: Iterable[str] = (),
    unknown: str | None = None,
) -> Trace:
    """The working of forward-backward and Viterbi on one sequence, as `--trace` shows it.

    Parameters
    ----------
    model : Model
        Of the first order, and without minimum stays.
    sequence : list of tokens, or Sequences of one
        Its tokens × the model's states² may be up to 20,000.
    labels : list of str, optional
        The state of each token, or None where it is not known. Other states get 0 there.
    use_labels : bool
        Do the same with the labels that the sequence was read with.
    missing : list of str
        Tokens that stand for no observation.
    unknown : "error", "missing", "impossible" or "guess-or-impossible", optional
        What to make of a token that the model lacks, as in `decode`.

    Returns
    -------
    Trace
        `.alpha`, `.beta`, `.gamma`, `.xi` and `.delta` as unscaled probabilities, and `.psi`.

    Examples
    --------
    >>> found = hmmcli.trace(hmmcli.load("samples/boxes.yaml"), ["red", "white", "red"])
    >>> found.alpha[0].round(6).tolist()
    [0.1, 0.16, 0.28]
    >>> print(f"{found.alpha[-1].sum():.6f} {found.delta[-1].max():.4f}")
    0.130218 0.0147
    """
    is_whole_data = isinstance(sequence, Batch | Sequences | Indices) or is_frame(sequence)
    batch = as_batch(sequence if is_whole_data else [sequence], model)
    if len(batch) > 1:
        problem = f"trace takes one sequence, and this is {len(batch):,}"
        raise UserError(problem, "Choose one, such as data[0].")
    encoded = encode_for_decoding(
        model,
        batch,
        labels=None if labels is None else [labels],
        use_labels=use_labels,
        missing=missing,
        unknown=unknown,
    )
    (sums,) = working(encoded, of_viterbi=False)
    (best,) = working(encoded, of_viterbi=True)
    assert isinstance(sums, ForwardBackward) and isinstance(best, ViterbiTables)
    gamma = np.exp(sums.gamma)
    xi = np.exp(sums.xi)
    if not gamma.any():  # the sequence is impossible, so nothing can be conditioned on it
        gamma.fill(np.nan)
        xi.fill(np.nan)
    return Trace(
        tokens=tuple(batch.tokens.texts()),
        states=model.states,
        log_alpha=sums.alpha,
        log_beta=sums.beta,
        log_delta=best.delta,
        gamma=gamma,
        xi=xi,
        psi=best.psi,
    )
