"""Which states produced sequences."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints, look_up
from hmmcli.encoding import Encoded
from hmmcli.engine.forward import log_likelihoods
from hmmcli.engine.smoothing import posteriors
from hmmcli.engine.viterbi import best_paths, path_log_probabilities
from hmmcli.sequences import Coded

if TYPE_CHECKING:
    from hmmcli.engine.ranking import Ranking


class Method(StrEnum):
    VITERBI = "viterbi"
    POSTERIOR = "posterior"


@dataclass(frozen=True, eq=False)
class Decoding:
    encoded: Encoded
    states: Ints  # meaningless in a sequence without a path
    log_probabilities: Floats  # of the tokens and the path together
    has_path: Flags
    posteriors: Floats | None = None
    rankings: "list[Ranking] | None" = None
    log_likelihoods: Floats | None = None  # with rankings, for each path's share

    def named(self, absent: str = "") -> Coded:
        """The state at every token, and `absent` where there is no path."""
        names = list(self.encoded.model.states)
        if self.has_path.all():
            return Coded(names, self.states)
        states = self.states.astype(np.uint16)
        states[np.repeat(~self.has_path, self.encoded.batch.lengths)] = len(names)
        return Coded([*names, absent], states)

    def ranked(self, sequence: int) -> list[tuple[float, float, Coded]]:
        """Each of the best paths: its log-probability, its share, and its states."""
        assert self.rankings is not None and self.log_likelihoods is not None
        total, names = self.log_likelihoods[sequence], list(self.encoded.model.states)
        return [
            (score, min(float(np.exp(score - total)), 1.0), Coded(names, path))
            for score, path in self.rankings[sequence]
        ]


def decode(encoded: Encoded, method: Method, with_posteriors: bool, top: int | None) -> Decoding:
    chain, sequences = encoded.chain, encoded.sequences
    if method is Method.POSTERIOR:
        totals, states, table = posteriors(chain, sequences, with_posteriors)
        scores = path_log_probabilities(chain, sequences, states)
        return Decoding(encoded, states, scores, totals > -np.inf, table)
    paths = best_paths(chain, sequences)
    table = posteriors(chain, sequences).probabilities if with_posteriors else None
    found = encoded, paths.states, paths.log_probabilities, paths.log_probabilities > -np.inf, table
    if top is None:
        return Decoding(*found)
    from hmmcli.engine.ranking import ranked_paths

    rankings = list(ranked_paths(chain, sequences, paths, top))
    return Decoding(*found, rankings, log_likelihoods(chain, sequences))


def feature_of(state: str) -> str:
    """`island:A` and `island:C` are both parts of an `island`."""
    return state.partition(":")[0] or state


def word_starts(states: Coded, offsets: Ints) -> Flags:
    """From B/M/E/S states: whether a word begins at each token, and past the last."""
    starts = np.zeros(len(states.codes) + 1, bool)
    starts[:-1] = look_up(np.isin(states.names, ("B", "S")), states.codes)
    starts[1:] |= look_up(np.isin(states.names, ("E", "S")), states.codes)
    starts[offsets] = True
    return starts


class Mentions:
    """Counts the sequences that something befell, and remembers the first few."""

    def __init__(self) -> None:
        self.count = 0
        self._ids: list[str] = []

    def add(self, encoded: Encoded, flagged: Flags) -> None:
        indices = np.flatnonzero(flagged)
        self.count += len(indices)
        self._ids += [encoded.batch.ids[index] for index in indices[: 10 - len(self._ids)]]

    def __str__(self) -> str:
        more = f" and {self.count - len(self._ids):,} more" if self.count > len(self._ids) else ""
        return f"sequence{'s' * (self.count > 1)} {', '.join(self._ids)}{more}"


class DecodingSummary:
    def __init__(self) -> None:
        self.without_path, self.improbable = Mentions(), Mentions()
        self._sequences = self._length = self._observed = self._unknown = 0
        self._log_probability = 0.0

    def add(self, decoding: Decoding) -> None:
        encoded = decoding.encoded
        self._sequences += len(encoded.batch)
        self._length += len(decoding.states)
        self._observed += len(decoding.states) - int(encoded.count(encoded.is_missing).sum())
        self._unknown += int(encoded.count(encoded.is_unknown).sum())
        self._log_probability += float(decoding.log_probabilities.sum())
        self.without_path.add(encoded, ~decoding.has_path)
        self.improbable.add(encoded, decoding.has_path & (decoding.log_probabilities == -np.inf))

    def fields(self) -> dict[str, Any]:
        return {
            "sequences": self._sequences,
            "tokens": self._observed,
            "missing": self._length - self._observed,
            "log_probability": self._log_probability,
            "without_path": self.without_path.count,
            "unknown_share": self._unknown / self._length,
        }
