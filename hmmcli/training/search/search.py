"""Looks for the best model of one size: random starts, then rearranged ones, then rare regimes.

A *start* is a whole model from which Baum-Welch sets out, and not π. A *graft* is a start made from
the best model by giving a state to stretches of the data that it explains badly.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from hmmcli.training.em.baum_welch import Rules, Run, Start, Watch
from hmmcli.training.em.corpus import Corpus
from hmmcli.training.search.odd_stretches import odd_stretches
from hmmcli.training.search.race import FIRST_ROUND, Attempt, race
from hmmcli.training.search.rearranging import grafted_start, rearranged_starts
from hmmcli.training.search.starts import SAMPLE_SHARE, random_starts, smoothed

SAMPLE_TOKENS = 100_000
_SAMPLE_TOKENS_A_STATE = 500  # where that is more
_SAME_OPTIMUM = 1e-5  # nats a token
# Nats a token. Finer gains do not decide a race, and only its winner goes on to `--tol`.
_RACE_TOLERANCE = 1e-6
_IDLE_ROUNDS = 3  # of rearranging that bring nothing, before it is given up
_ITERATIONS_A_RESTART = 100  # no new round of rearranging begins past this
_GRAFTS = 2  # in a round
_GRAFT_ROUND = 4  # passes; these run on all the data
_EFFORT = 150e6  # rough nanoseconds for one pass of every start
_LEAST_TOKENS = 10_000  # a pass over fewer costs about as much


def default_restarts(states: int, tokens: int) -> int:
    """Optima multiply with the states, but so does the cost of a pass."""
    if states == 1:
        return 1
    nanoseconds_a_pass = max(tokens, _LEAST_TOKENS) * (10 + 4 * states + 0.1 * states**2)
    fewest = 4 if states > 32 else 12
    return max(min(3 * states**2, int(_EFFORT / nanoseconds_a_pass)), fewest)


class Search:
    def __init__(
        self, corpus: Corpus, rules: Rules, watch: Watch, *, seed: int, is_blank: bool
    ) -> None:
        """A blank model's states have no meaning yet, so they may be rearranged."""
        self._corpus = corpus
        self._rules = rules
        self._watch = watch
        self._is_blank = is_blank
        assert rules.crew is not None
        self._crew = rules.crew
        self._updates = rules.updates
        self._parameters = rules.updates.parameters
        self._size = len(self._parameters.like.states)
        self._rng = np.random.default_rng([seed, self._size])
        self._attempts: list[Attempt] = []

    def run(self, restarts: int | None) -> tuple[Run, list[Attempt]]:
        """The best run, which has seen all the data."""
        sample = self._corpus if restarts == 1 else self._sample()
        restarts = restarts or default_restarts(self._size, sample.distinct_length)
        best = self._race(islice(self._first_starts(), restarts), sample)
        if self._is_blank and self._size > 2 and restarts > 2:
            best = self._rearranged(best, restarts)
        if sample.length < self._corpus.length:
            lenient = smoothed(self._parameters, best.point.vector, SAMPLE_SHARE)
            best = Run(Start("best", lenient), self._corpus, self._rules, self._watch)
        if self._is_blank and self._size > 1 and restarts > 1 and self._has_full_topology():
            best = self._grafted(best)
        self._crew.one(best.finish, self._rules)
        return best, self._judged_attempts(best)

    def _has_full_topology(self) -> bool:
        return bool(self._parameters.like.leaving().all())

    def _sample(self) -> Corpus:
        """The data on which starts compete."""
        # A model with zeros in its start, or a given one, may be unable to begin in mid-sequence.
        starts_anywhere = self._is_blank and self._parameters.like.start.all()
        tokens = max(SAMPLE_TOKENS, _SAMPLE_TOKENS_A_STATE * self._size)
        sample = self._corpus.sample(tokens, of_whole_sequences=not starts_anywhere)
        return sample if sample.tokens else self._corpus

    def _first_starts(self) -> Iterable[Start]:
        given = [] if self._is_blank else [Start("given", self._parameters.initial)]
        return chain(given, random_starts(self._parameters, self._corpus, self._rng))

    def _rearranged(self, best: Run, restarts: int) -> Run:
        idle_rounds = 0
        while idle_rounds < _IDLE_ROUNDS and self._iterations() <= _ITERATIONS_A_RESTART * restarts:
            starts = rearranged_starts(best.point.counts, self._updates, self._rng)
            entrants = list(islice(starts, restarts // 2))
            rival = self._race(entrants, best.corpus) if entrants else best
            if _is_better(rival, best):
                best = rival
                idle_rounds = 0
            else:
                idle_rounds += 1
        return best

    def _grafted(self, best: Run) -> Run:
        """Tries a state for the oddest stretches of all the data, for as long as that gains."""
        for _ in range(self._size):
            counts = best.point.counts
            lenient = smoothed(self._parameters, best.point.vector, SAMPLE_SHARE)
            grafts = [
                grafted_start(counts, odd.e_step(self._parameters, lenient), self._updates)
                for odd in islice(odd_stretches(counts, self._updates, self._corpus), _GRAFTS)
            ]
            rival = self._race(grafts, self._corpus, [best], _GRAFT_ROUND) if grafts else best
            if not _is_better(rival, best):
                return rival
            best = rival
        return best

    def _race(
        self,
        starts: Iterable[Start],
        corpus: Corpus,
        under_way: Sequence[Run] = (),
        passes: int = FIRST_ROUND,
    ) -> Run:
        rules = self._rules
        is_sample = corpus.length < self._corpus.length
        if rules.tolerance:
            rules = replace(rules, tolerance=max(rules.tolerance, _RACE_TOLERANCE))
        runs = self._crew.each(lambda start: Run(start, corpus, rules, self._watch), list(starts))
        winner = race([*under_way, *runs], self._crew, passes)
        sampled_tokens = corpus.tokens if is_sample else None
        self._attempts += [
            Attempt(run.kind, run.stopped or "dropped", run.history, sampled_tokens) for run in runs
        ]
        return winner

    def _iterations(self) -> int:
        return sum(len(attempt.history) for attempt in self._attempts)

    def _judged_attempts(self, best: Run) -> list[Attempt]:
        """With whether each reached the best objective of those that saw the same data."""
        tops: dict[float | None, float] = {None: best.point.objective}
        for attempt in self._attempts:
            top = tops.get(attempt.sampled_tokens, -np.inf)
            tops[attempt.sampled_tokens] = max(top, attempt.history[-1].objective)
        judged = []
        for attempt in self._attempts:
            margin = _SAME_OPTIMUM * (attempt.sampled_tokens or self._corpus.tokens)
            is_best = attempt.history[-1].objective >= tops[attempt.sampled_tokens] - margin
            judged.append(attempt._replace(reached_best=is_best))
        return judged


def _is_better(run: Run, other: Run) -> bool:
    return run.point.objective > other.point.objective + _SAME_OPTIMUM * run.corpus.tokens
