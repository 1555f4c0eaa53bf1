"""What the commands add up over all their batches, in constant memory."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from hmmcli.arrays import Flags, Floats
from hmmcli.encoding import Encoded
from hmmcli.model import Model
from hmmcli.model.constraints import Constraints
from hmmcli.sequences import Batch

if TYPE_CHECKING:
    from hmmcli.results.evaluation import Evaluation
    from hmmcli.results.paths import Decoding

QUANTILES = (0, 0.001, 0.01, 0.05, 0.25, 0.5, 0.75, 1)
KEPT_SCORES = 500_000
_NAMED = 10


class Sizes:
    def __init__(self) -> None:
        self.sequences = self._unknown = self._steps = 0
        self.tokens: float = 0
        self._length: float = 0

    def add(self, encoded: Encoded) -> None:
        self.sequences += len(encoded.batch)
        self.tokens += encoded.total(encoded.observed)
        self._length += encoded.total(encoded.batch.lengths)
        self._steps += int(encoded.batch.offsets[-1])
        self._unknown += encoded.unknown_count

    def fields(self) -> dict[str, Any]:
        return {
            "sequences": self.sequences,
            "tokens": self.tokens,
            "missing": self._length - self.tokens,
        }

    @property
    def unknown_share(self) -> float:
        return self._unknown / self._steps


class Mentions:
    """Counts the sequences that something befell, and remembers the first few."""

    def __init__(self) -> None:
        self.count = 0
        self._ids: list[str] = []

    def add(self, batch: Batch, flagged: Flags) -> None:
        indices = np.flatnonzero(flagged)
        self.count += len(indices)
        self._ids += [batch.ids[index] for index in indices[: _NAMED - len(self._ids)]]

    def __str__(self) -> str:
        more = f" and {self.count - len(self._ids):,} more" if self.count > len(self._ids) else ""
        return f"sequence{'s' * (self.count > 1)} {', '.join(self._ids)}{more}"


class Quantiles:
    """Exact for up to `most` scores, and beyond that from a random sample of them."""

    def __init__(self, most: int = KEPT_SCORES) -> None:
        self._most, self._kept_share, self._count = most, 1.0, 0
        self._scores: list[Floats] = []
        self._extremes = np.array([np.inf, -np.inf])

    def add(self, scores: Floats) -> None:
        low, high = self._extremes
        self._extremes[:] = scores.min(initial=low), scores.max(initial=high)
        self._keep(scores, self._kept_share)
        while self._count > self._most:
            held, self._scores, self._count = np.concatenate(self._scores), [], 0
            self._kept_share /= 2
            self._keep(held, 0.5)

    def _keep(self, scores: Floats, share: float) -> None:
        if share < 1:
            rng = np.random.default_rng([self._count, len(scores)])
            scores = scores[rng.random(len(scores)) < share]
        self._scores.append(scores)
        self._count += len(scores)

    def fields(self) -> dict[str, float]:
        """Scores that occur, such that at most that share of sequences lies below each."""
        if not self._count:
            return {}
        ranks = np.minimum(np.multiply(QUANTILES, self._count).astype(int), self._count - 1)
        values = np.sort(np.concatenate(self._scores))[ranks]
        values[[0, -1]] = self._extremes
        return dict(zip(map(str, QUANTILES), values.tolist(), strict=True))


class EvaluationSummary:
    def __init__(self, model: Model) -> None:
        self._model, self._sizes, self._quantiles = model, Sizes(), Quantiles()
        self._impossible, self._log_likelihood = 0, 0.0

    def add(self, evaluation: "Evaluation") -> None:
        self._sizes.add(evaluation.encoded)
        self._impossible += int(np.count_nonzero(evaluation.impossible_at))
        self._log_likelihood += evaluation.encoded.total(evaluation.log_likelihoods)
        self._quantiles.add(evaluation.per_token[~np.isnan(evaluation.per_token)])

    def fields(self) -> dict[str, Any]:
        total, tokens = self._log_likelihood, self._sizes.tokens
        per_token = total / tokens if tokens else np.nan
        with np.errstate(over="ignore"):
            perplexity = float(np.exp(-per_token))
        return self._sizes.fields() | {
            "log_likelihood": total,
            "per_token": per_token,
            "perplexity": perplexity,
            **information_criteria(self._model, total, tokens),
            "impossible": self._impossible,
            "unknown_share": self._sizes.unknown_share,
            "per_token_quantiles": self._quantiles.fields(),
        }


class DecodingSummary:
    def __init__(self) -> None:
        self.without_path, self.improbable = Mentions(), Mentions()
        self._sizes, self._log_probability = Sizes(), 0.0

    def add(self, decoding: "Decoding") -> None:
        self._sizes.add(decoding.encoded)
        self._log_probability += decoding.encoded.total(decoding.log_probabilities)
        self.without_path.add(decoding.batch, ~decoding.has_path)
        self.improbable.add(
            decoding.batch, decoding.has_path & (decoding.log_probabilities == -np.inf)
        )

    def fields(self) -> dict[str, Any]:
        return self._sizes.fields() | {
            "log_probability": self._log_probability,
            "without_path": self.without_path.count,
            "unknown_share": self._sizes.unknown_share,
        }


def information_criteria(model: Model, log_likelihood: float, tokens: float) -> dict[str, float]:
    parameters = Constraints(model).free_parameters()
    return {
        "free_parameters": parameters,
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": parameters * math.log(max(tokens, 1)) - 2 * log_likelihood,
    }
