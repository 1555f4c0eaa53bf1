"""How probable sequences are."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from math import log10
from typing import Any

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Floats, Ints
from hmmcli.encoding import Encoded
from hmmcli.engine import forward
from hmmcli.errors import UserError
from hmmcli.model import Model, information_criteria

QUANTILES = (0, 0.001, 0.01, 0.05, 0.25, 0.5, 0.75, 1)
END = "<end>"
_KEPT_SCORES = 500_000


class Method(StrEnum):
    FORWARD = "forward"
    BACKWARD = "backward"
    DIRECT = "direct"


@dataclass(frozen=True, eq=False)
class Evaluation:
    encoded: Encoded
    log_likelihoods: Floats
    impossible_at: Ints  # 1-based; 0 where the sequence is possible
    observed: Ints  # tokens that are not missing

    @cached_property
    def per_token(self) -> Floats:
        """NaN for a sequence with nothing observed."""
        undefined = np.where(self.impossible_at > 0, -np.inf, np.nan)
        return np.divide(self.log_likelihoods, self.observed, undefined, where=self.observed > 0)

    @cached_property
    def steps(self) -> "Steps":
        return _steps(self)


@dataclass(frozen=True, eq=False)
class Steps:
    """log P(token | those before it), and the end's as one more where the model has one."""

    tokens: list[str]
    log_probabilities: Floats  # NaN once the sequence has become impossible
    offsets: Ints


def evaluate(encoded: Encoded, method: Method = Method.FORWARD) -> Evaluation:
    chain, sequences = encoded.chain, encoded.sequences
    if method is Method.DIRECT:
        totals = _direct(encoded)
    elif method is Method.BACKWARD:
        totals = forward.backward_log_likelihoods(chain, sequences)
    else:
        totals = forward.log_likelihoods(chain, sequences)
    totals = np.minimum(totals, 0)  # rounding can leave a certainty just above 1
    impossible_at = forward.impossible_positions(chain, sequences, totals)
    observed = sequences.lengths - encoded.count(encoded.is_missing)
    return Evaluation(encoded, totals, impossible_at, observed)


def _direct(encoded: Encoded) -> Floats:
    from hmmcli.engine.textbook import sum_over_paths

    batch, size = encoded.batch, encoded.chain.size
    for index in np.flatnonzero(batch.lengths * log10(size) > log10(limits.DIRECT_PATHS)):
        problem = (
            f"sequence {batch.ids[index]} has {size}^{batch.lengths[index]} paths, too many for "
            f"--method direct, which takes up to {limits.DIRECT_PATHS:,}"
        )
        remedy = "--method forward gives the same answer."
        raise UserError(problem, remedy, batch.where(batch.offsets[index]))
    parts = np.split(batch.tokens.codes, batch.offsets[1:-1])
    return np.array([sum_over_paths(encoded.chain, tokens) for tokens in parts])


def _steps(evaluation: Evaluation) -> Steps:
    encoded = evaluation.encoded
    tokens, offsets = encoded.batch.tokens, encoded.batch.offsets
    so_far = forward.prefix_log_likelihoods(encoded.chain, encoded.sequences)
    texts = np.array(tokens.names, object)[tokens.codes]
    if encoded.model.end is not None:
        so_far = np.insert(so_far, offsets[1:], evaluation.log_likelihoods)
        texts, offsets = np.insert(texts, offsets[1:], END), offsets + np.arange(len(offsets))
    before = np.roll(so_far, 1)
    before[offsets[:-1]] = 0
    with np.errstate(invalid="ignore"):
        return Steps(texts.tolist(), np.minimum(so_far - before, 0), offsets)


class EvaluationSummary:
    """Adds up batches in constant memory."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._sequences = self._length = self._observed = self._unknown = self._impossible = 0
        self._log_likelihood = 0.0
        self._scores: Floats = np.empty(0)
        self._extremes = np.array([np.inf, -np.inf])
        self._kept_share = 1.0

    def add(self, evaluation: Evaluation) -> None:
        encoded = evaluation.encoded
        self._sequences += len(encoded.batch)
        self._length += len(encoded.batch.tokens.codes)
        self._observed += int(evaluation.observed.sum())
        self._unknown += int(encoded.count(encoded.is_unknown).sum())
        self._impossible += int(np.count_nonzero(evaluation.impossible_at))
        self._log_likelihood += float(evaluation.log_likelihoods.sum())
        scores = evaluation.per_token[~np.isnan(evaluation.per_token)]
        low, high = self._extremes
        self._extremes[:] = scores.min(initial=low), scores.max(initial=high)
        self._scores = np.append(self._scores, self._thinned(scores, self._kept_share))
        while len(self._scores) > _KEPT_SCORES:
            self._scores, self._kept_share = self._thinned(self._scores, 0.5), self._kept_share / 2

    def _thinned(self, scores: Floats, share: float) -> Floats:
        if share == 1:
            return scores
        return scores[
            np.random.default_rng([self._sequences, len(scores)]).random(len(scores)) < share
        ]

    def _quantiles(self) -> dict[str, float]:
        """Scores that occur, such that at most that share of sequences lies below each."""
        if not len(self._scores):
            return {}
        ranks = np.minimum(
            np.multiply(QUANTILES, len(self._scores)).astype(int), len(self._scores) - 1
        )
        values = np.sort(self._scores)[ranks]
        values[[0, -1]] = self._extremes
        return dict(zip(map(str, QUANTILES), values.tolist(), strict=True))

    def fields(self) -> dict[str, Any]:
        total, parameters = self._log_likelihood, self._model.free_parameters()
        per_token = total / self._observed if self._observed else np.nan
        with np.errstate(over="ignore"):
            perplexity = float(np.exp(-per_token))
        return {
            "sequences": self._sequences,
            "tokens": self._observed,
            "missing": self._length - self._observed,
            "log_likelihood": total,
            "per_token": per_token,
            "perplexity": perplexity,
            "free_parameters": parameters,
            **information_criteria(total, parameters, self._observed),
            "impossible": self._impossible,
            "unknown_share": self._unknown / self._length,
            "per_token_quantiles": self._quantiles(),
        }
