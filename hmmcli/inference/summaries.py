"""What the commands add up over all their batches, in constant memory."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from hmmcli.arrays import Flags, Floats
from hmmcli.data.encoding import Encoded
from hmmcli.data.sequences import Batch
from hmmcli.model import Model
from hmmcli.model.parameters import Parameters

if TYPE_CHECKING:
    from hmmcli.inference.evaluation import Evaluation
    from hmmcli.inference.paths import Decoding

QUANTILES = (0, 0.001, 0.01, 0.05, 0.25, 0.5, 0.75, 1)
KEPT_SCORES = 500_000
_NAMED = 10  # the sequences that one warning names
_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ / φ, whose multiples spread evenly in no cycle


class Sizes:
    """How much data there was."""

    def __init__(self) -> None:
        self.sequences = 0
        self.tokens: float = 0  # those observed, each counted by its sequence's weight
        self._length: float = 0  # likewise, with the missing ones
        self._steps = 0  # all tokens, and those unknown, each counted once
        self._unknown = 0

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
        noun = "sequences" if self.count > 1 else "sequence"
        return f"{noun} {', '.join(self._ids)}{more}"


class Quantiles:
    """Exact for up to `most` scores, and beyond that from a random sample of them."""

    def __init__(self, most: int = KEPT_SCORES) -> None:
        self._most = most
        self._kept_share = 1.0
        self._count = 0  # of the scores kept
        self._scores: list[Floats] = []
        self._lots: list[Floats] = []  # a score is kept while its lot is under the kept share
        self._extremes = np.array([np.inf, -np.inf])
        self._seen = 0

    def add(self, scores: Floats) -> None:
        low, high = self._extremes
        self._extremes[:] = scores.min(initial=low), scores.max(initial=high)
        # Lots go by a score's place in the data, so that how a pipe pauses changes nothing.
        places = np.arange(self._seen, self._seen + len(scores), dtype=np.uint64)
        self._seen += len(scores)
        self._keep(scores, places * _GOLDEN_STEP / 2**64)
        while self._count > self._most:
            scores = np.concatenate(self._scores)
            lots = np.concatenate(self._lots)
            self._scores = []
            self._lots = []
            self._count = 0
            self._kept_share /= 2
            self._keep(scores, lots)

    def _keep(self, scores: Floats, lots: Floats) -> None:
        is_kept = lots <= self._kept_share
        self._scores.append(scores[is_kept])
        self._lots.append(lots[is_kept])
        self._count += len(self._scores[-1])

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
        self._model = model
        self._sizes = Sizes()
        self._quantiles = Quantiles()
        self._impossible = 0
        self._log_likelihood = 0.0

    def add(self, evaluation: "Evaluation") -> None:
        self._sizes.add(evaluation.encoded)
        self._impossible += int(np.count_nonzero(evaluation.impossible_at))
        self._log_likelihood += evaluation.encoded.total(evaluation.log_likelihoods)
        self._quantiles.add(evaluation.per_token[~np.isnan(evaluation.per_token)])

    def fields(self) -> dict[str, Any]:
        total = self._log_likelihood
        tokens = self._sizes.tokens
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
        self.without_path = Mentions()
        self.lost_a_match = Mentions()
        self.improbable = Mentions()  # whose likeliest states make an impossible path
        self._sizes = Sizes()
        self._log_probability = 0.0

    def add(self, decoding: "Decoding") -> None:
        self._sizes.add(decoding.encoded)
        self._log_probability += decoding.encoded.total(decoding.log_probabilities)
        self.without_path.add(decoding.batch, ~decoding.has_path)
        if decoding.encoded.lost_a_match is not None:
            self.lost_a_match.add(decoding.batch, decoding.encoded.lost_a_match)
        self.improbable.add(
            decoding.batch, decoding.has_path & (decoding.log_probabilities == -np.inf)
        )

    def fields(self) -> dict[str, Any]:
        return self._sizes.fields() | {
            "log_probability": self._log_probability,
            "without_path": self.without_path.count,
            "unknown_share": self._sizes.unknown_share,
        }


def lost_match_note(sequences: Mentions) -> str:
    return (
        f"in {sequences}, a match of the dictionary was passed over, "
        "since the model or the labels leave no path through it"
    )


def improbable_note(sequences: Mentions) -> str:
    return (
        f"in {sequences}, the likeliest states make a path of probability 0; "
        "--method viterbi gives one that can occur"
    )


def information_criteria(model: Model, log_likelihood: float, tokens: float) -> dict[str, float]:
    parameters = Parameters(model).free_count()
    return {
        "free_parameters": parameters,
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": parameters * math.log(max(tokens, 1)) - 2 * log_likelihood,
    }
