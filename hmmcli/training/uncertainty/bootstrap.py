"""Refits a model to sequences drawn, with replacement, from its data."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.engine.threads import cores
from hmmcli.errors import UserError
from hmmcli.model.parameters import Parameters
from hmmcli.training.em.baum_welch import Rules, Run, Start
from hmmcli.training.em.corpus import Corpus
from hmmcli.training.em.crew import side_by_side
from hmmcli.training.em.shard import Shard
from hmmcli.training.em.shards import Shards
from hmmcli.training.em.updates import Updates
from hmmcli.training.uncertainty.matching import matched

_FEWEST_SEQUENCES = 10
_TOLERANCE = 1e-10  # finer than training's: a refit that stopped early would understate errors
_MOST_UPDATES = 1000


class Bootstrap:
    """A sequence of weight 3 is three sequences, each of which may be drawn."""

    def __init__(self, corpus: Corpus, parameters: Parameters, prior: Floats | None) -> None:
        self._corpus = corpus
        self._parameters = parameters
        self._prior = prior
        self._whole = Shard.joined(list(corpus.shards.collect(lambda shard: shard))).distinct
        self._draws = round(self._whole.weights.sum())
        if self._draws < _FEWEST_SEQUENCES:
            raise UserError(
                f"--bootstrap resamples whole sequences, and needs {_FEWEST_SEQUENCES} or more; "
                f"by weight, this data has {self._draws}",
                "Leave it out, for errors from the observed information.",
            )

    def refits(self, top: Floats, count: int, seed: int) -> Iterator[Floats]:
        """Each has random numbers of its own, so the threads change none of them."""
        seeds = np.random.SeedSequence(seed).spawn(count)
        with side_by_side(partial(self._refit, top), seeds, self._corpus.jobs or cores()) as refits:
            yield from refits

    def _refit(self, top: Floats, seed: np.random.SeedSequence) -> Floats:
        weights = self._whole.weights
        drawn = np.random.default_rng(seed).multinomial(self._draws, weights / weights.sum())
        resample = Shard(self._whole.observations, drawn.astype(np.float64))
        corpus = Corpus(Shards([resample.select(np.flatnonzero(drawn))]), jobs=1)
        updates = Updates(self._parameters, corpus, self._prior)
        rules = Rules(updates, _MOST_UPDATES, _TOLERANCE, accelerated=True)
        run = Run(Start("given", top), corpus, rules, watch=lambda _: None).advance()
        return matched(self._parameters, run.point.vector, top)
