"""How probable sequences are."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import log10
from typing import Literal, get_args

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Floats, Ints
from hmmcli.data.encoding import Encoded, encode
from hmmcli.data.python import Data, as_batch
from hmmcli.data.sequences import Batch, Coded
from hmmcli.engine.forward import backward, forward, token_log_probabilities
from hmmcli.engine.problem import Problem
from hmmcli.errors import UserError, check_choice, counted
from hmmcli.inference.columns import Columns, Probabilities, Record, by_token, records_of
from hmmcli.inference.result import Result
from hmmcli.model import Model
from hmmcli.model.rows import END

Method = Literal["forward", "backward", "direct"]
CELLS_A_STEP = 32  # what one token of `per_token` takes on its way out, in numbers


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    """What `evaluate` returns. Its table has a row for each sequence, or with `steps` each token.

    Attributes
    ----------
    log_likelihoods : array of float
        One for each sequence; -inf for an impossible one.
    per_token : array of float
        Each of those, divided by the sequence's observed tokens.
    impossible_at : array of int
        The position, from 1, at which a sequence became impossible; 0 if it is possible.
    steps : array of float, or None
        With `per_token=True`, log P(token | those before it), for all sequences end to end.
        If the model has end probabilities, the end's follows each sequence.

    Examples
    --------
    >>> model = hmmcli.load("samples/boxes.yaml")
    >>> result = hmmcli.evaluate(model, [["red", "white", "red"]])
    >>> result
    <Evaluation: 1 sequence, log-likelihood -2.03855>
    >>> result.to_pandas()[["length", "probability"]]
       length  probability
    0       3     0.130218
    """

    encoded: Encoded
    log_likelihoods: Floats
    impossible_at: Ints  # 1-based; 0 where the sequence is possible
    # log P(token | those before it), and after each sequence the end's, if the model has one
    steps: Floats | None = None

    @property
    def batch(self) -> Batch:
        return self.encoded.batch

    @cached_property
    def per_token(self) -> Floats:
        """NaN for a sequence with nothing observed."""
        observed = self.encoded.observed
        undefined = np.where(self.impossible_at > 0, -np.inf, np.nan)
        return np.divide(self.log_likelihoods, observed, out=undefined, where=observed > 0)

    def _headline(self) -> str:
        total = self.encoded.total(self.log_likelihoods)
        return f"{counted(len(self.batch), 'sequence')}, log-likelihood {total:.6g}"

    def tables(self) -> Iterator[Columns]:
        if self.steps is None:
            yield self._by_sequence()
            return
        tokens, offsets = self._stepped_tokens
        for part, keys in by_token(self.batch, offsets):
            yield keys | _by_step(tokens.select(part), self.steps[part])

    def iter_records(self) -> Iterator[Record]:
        records = records_of(self._by_sequence())
        if self.steps is not None:
            tokens, offsets = self._stepped_tokens
            steps = records_of(_by_step(tokens, self.steps))
            for record, (first, stop) in zip(records, pairwise(offsets.tolist()), strict=True):
                record["tokens"] = steps[first:stop]
        return iter(records)

    def _by_sequence(self) -> Columns:
        return {
            "id": self.batch.ids,
            "length": self.batch.lengths,
            "log_likelihood": self.log_likelihoods,
            "per_token": self.per_token,
            "probability": Probabilities(self.log_likelihoods),
            "impossible_at": [position or None for position in self.impossible_at.tolist()],
        }

    @cached_property
    def _stepped_tokens(self) -> tuple[Coded, Ints]:
        """The token of each of `steps`, and each sequence's offset among them."""
        names, codes = self.batch.tokens
        offsets = self.batch.offsets
        if not self.encoded.model.has_end:
            return self.batch.tokens, offsets
        codes = np.insert(codes.astype(np.uint32), offsets[1:], len(names))
        return Coded([*names, END], codes), offsets + np.arange(len(offsets))


def _by_step(tokens: Coded, steps: Floats) -> Columns:
    surprise = 0 - steps  # negating would write a certainty as -0
    return {"token": tokens, "log_probability": steps, "surprise": surprise}


def evaluate(
    model: Model,
    data: Data,
    *,
    method: Method = "forward",
    per_token: bool = False,
    labels: Data | None = None,
    use_labels: bool = False,
    missing: Iterable[str] = (),
    unknown: str | None = None,
    jobs: int | None = None,
) -> Evaluation:
    """The log-likelihood of each sequence; with labels, that of the tokens and labels together.

    Parameters
    ----------
    model : Model
        From `load`, `make_model` or a trainer.
    data : sequences
        What `read` returns, or a list of sequences: lists of tokens, or strings of characters.
    method : {"forward", "backward", "direct"}
        All give the same answer. "direct" sums over every path, so it suits only tiny cases.
    per_token : bool
        Also give each token's log-probability, given those before it.
    labels : sequences, optional
        The known states, shaped like `data`, with None or "_" for the rest.
    use_labels : bool
        Keep to the labels that `data` brings.
    missing : list of str
        Tokens that stand for a missing observation.
    unknown : str, optional
        What to do with a token that the model lacks, as for the commands' --unknown.
    jobs : int, optional
        The most threads to use.

    Returns
    -------
    Evaluation
        With `log_likelihoods`, in natural logarithms.

    Examples
    --------
    >>> model = hmmcli.load("samples/boxes.yaml")
    >>> hmmcli.evaluate(model, [["red", "white", "red"]]).log_likelihoods.round(4)
    array([-2.0385])
    """
    check_choice("method", method, get_args(Method))
    batch = as_batch(data, model, labels)
    encoded = encode(model, batch, missing, unknown, use_labels=use_labels or labels is not None)
    if per_token:
        batch.check_cells(CELLS_A_STEP)
    problem = encoded.problem(jobs)
    totals, reached = forward(problem)
    if method == "backward":
        totals = backward(problem).totals
    elif method == "direct":
        totals = _direct(encoded, problem)
    totals = np.minimum(totals, 0)  # rounding can leave a certainty just above 1
    steps = _steps(model, problem, totals) if per_token else None
    impossible_at = np.where(totals == -np.inf, reached + 1, 0)
    return Evaluation(encoded, totals, impossible_at, steps)


def _direct(encoded: Encoded, problem: Problem) -> Floats:
    from hmmcli.engine.textbook import sum_over_paths

    batch = encoded.batch
    size = len(encoded.model.states)
    has_too_many_paths = batch.lengths * log10(size) > log10(limits.DIRECT_PATHS)
    if has_too_many_paths.any():
        index = has_too_many_paths.argmax()
        fault = (
            f"sequence {batch.ids[index]} has {size}^{batch.lengths[index]} paths, too many for "
            f"--method direct, which takes up to {limits.DIRECT_PATHS:,}"
        )
        raise UserError(
            fault, "--method forward gives the same answer.", batch.where(batch.offsets[index])
        )
    alone = (problem.sequences.select(np.array([at])) for at in range(len(batch)))
    return np.array([sum_over_paths(replace(problem, sequences=each)) for each in alone])


def _steps(model: Model, problem: Problem, totals: Floats) -> Floats:
    steps = token_log_probabilities(problem)
    if model.has_end:  # its probability is what the tokens leave of the total
        offsets = problem.sequences.offsets
        with np.errstate(invalid="ignore"):
            ends = totals - np.add.reduceat(steps, offsets[:-1])
        steps = np.insert(steps, offsets[1:], ends)
    return np.minimum(steps, 0)
