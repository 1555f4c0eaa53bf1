"""The data of Baum-Welch, here or on a cluster. An E-step is a map over its shards, and a sum."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import add

import numpy as np

from hmmcli.arrays import Floats, Ints, offsets_of, sums_by
from hmmcli.caching import cached_property
from hmmcli.data.encoding import Encoded
from hmmcli.data.evidence import problem_of
from hmmcli.data.sequences import Batch
from hmmcli.engine.forward import forward
from hmmcli.errors import UserError
from hmmcli.model import Model
from hmmcli.model.parameters import Parameters
from hmmcli.training.em.e_step import Counts, EStep
from hmmcli.training.em.shard import Shard
from hmmcli.training.em.shards import Shards
from hmmcli.training.vocabulary import nothing_to_learn

_SAMPLE_WINDOWS = 40
_WORTH_SAMPLING = 1.5  # times the sample's size


class Corpus:
    def __init__(self, shards: Shards[Shard], jobs: int | None) -> None:
        self.shards = shards
        self.jobs = jobs
        self._sizes = sizes = list(shards.collect(Shard.size))
        self._e_steps: dict[Parameters, Shards[EStep]] = {}
        self.sequences = sum(size.sequences for size in sizes)
        self.length = sum(size.length for size in sizes)
        self.distinct_length = sum(size.distinct_length for size in sizes)
        self.tokens = sum(size.tokens for size in sizes)
        self.missing = sum(size.missing for size in sizes)
        self.mean_length = (self.tokens + self.missing) / sum(size.weight for size in sizes)
        self.mean_weight = (self.tokens + self.missing) / self.length  # of a token

    @classmethod
    def of_files(
        cls, files: Shards[list[Batch]], encode: Callable[[Batch], Encoded], jobs: int | None
    ) -> "Corpus":
        weighty = [at for at, has_weight in enumerate(files.collect(_has_weight)) if has_weight]
        if not weighty:
            raise nothing_to_learn()
        corpus = cls(files.only(weighty).transform(partial(Shard.of_batches, encode=encode)), jobs)
        if not corpus.tokens:
            raise nothing_to_learn()
        return corpus

    def of_excerpts(self, excerpts: Sequence[Shard]) -> "Corpus":
        """Some of this one, held here."""
        return Corpus(Shards([Shard.joined(excerpts)]), self.jobs)

    def e_step(self, parameters: Parameters, vector: Floats, jobs: int | None = None) -> Counts:
        count = partial(EStep.counts, vector=vector, jobs=jobs or self.jobs)
        return reduce(add, self._prepared(parameters).collect(count))

    def log_likelihood(self, parameters: Parameters, vector: Floats) -> float:
        score = partial(EStep.log_likelihood, vector=vector, jobs=self.jobs)
        return sum(self._prepared(parameters).collect(score))

    def _prepared(self, parameters: Parameters) -> Shards[EStep]:
        if parameters not in self._e_steps:
            self._e_steps[parameters] = self.shards.transform(partial(EStep, parameters=parameters))
        return self._e_steps[parameters]

    def refuse_impossible(self, model: Model) -> None:
        """Names the first sequence that the model rules out."""
        list(self.shards.collect(partial(_refuse_impossible, model=model)))

    @cached_property
    def rows(self) -> tuple[list[Ints], Floats]:
        """Every shard's rows: their outcomes in each channel, and how often each occurs."""
        outcomes, counts = zip(*self.shards.collect(_rows), strict=True)
        return [np.hstack(each) for each in zip(*outcomes, strict=True)], np.concatenate(counts)

    @cached_property
    def scales(self) -> Floats | None:
        """The largest size of each term of the covariates, or 1 if it is always 0."""
        by_shard = [sizes for sizes in self.shards.collect(_term_sizes) if sizes is not None]
        if not by_shard:
            return None
        sizes = np.max(by_shard, axis=0)
        return np.where(sizes > 0, sizes, 1)

    def frequencies(self, channel: int, outcomes: int) -> Floats:
        """How often each of a channel's outcomes occurs."""
        by_channel, counts = self.rows
        now = by_channel[channel][0]
        return sums_by(now[now >= 0], counts[now >= 0], outcomes)

    def sample(self, tokens: int, of_whole_sequences: bool) -> "Corpus":
        """A local corpus of about so many tokens, the same however the data is sharded.

        If it must be of whole sequences and these are long, it is this corpus itself.
        """
        windows = np.arange(_SAMPLE_WINDOWS) * self.length // _SAMPLE_WINDOWS
        width = tokens // _SAMPLE_WINDOWS
        if self.length <= _WORTH_SAMPLING * tokens:
            windows = windows[:1]
            width = self.length
        elif of_whole_sequences and max(size.longest for size in self._sizes) > width:
            return self
        firsts = offsets_of([size.length for size in self._sizes])[:-1]
        excerpts = [
            excerpt
            for at, first in enumerate(firsts)
            for excerpt in self.shards.only([at]).collect(
                partial(Shard.in_windows, windows=windows - first, width=width)
            )
        ]
        return self.of_excerpts([excerpt for excerpt in excerpts if excerpt is not None])


def _has_weight(batches: list[Batch]) -> bool:
    return any(batch.counts.any() for batch in batches)


def _term_sizes(shard: Shard) -> Floats | None:
    design = shard.observations.design
    return None if design is None else abs(design).max(axis=1)


def _rows(shard: Shard) -> tuple[list[Ints], Floats]:
    return shard.distinct.observations.outcomes, shard.distinct.row_counts()


def _refuse_impossible(shard: Shard, model: Model) -> None:
    for source in shard.sources:
        batch = source.batch
        totals, reached = forward(problem_of(model, source.observations, jobs=1))
        impossible = np.flatnonzero((totals == -np.inf) & (batch.counts > 0))
        if not len(impossible):
            continue
        first = impossible[0]
        position = batch.offsets[first] + reached[first]
        fault = "gives probability 0 to"
        if reached[first] == batch.lengths[first]:
            position = position - 1
            fault = "cannot end after"
        place = batch.describe(position)
        if source.observations.allowed is not None:
            place += " with its label"
        problem = f"the starting model {fault} {place}, so it is impossible"
        remedy = "Zeros stay zeros in EM: allow that step in the model, or drop the sequence."
        raise UserError(problem, remedy, batch.where(position))
