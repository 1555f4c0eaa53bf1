"""One update's working, for someone checking it by hand."""

from functools import partial
from typing import NamedTuple

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Floats
from hmmcli.errors import UserError
from hmmcli.model import WIDER, Key, Model
from hmmcli.model.parameters import Parameters
from hmmcli.training.em.e_step import EStep
from hmmcli.training.em.shard import Shard
from hmmcli.training.unsupervised import Training

CountsByTable = dict[Key, Floats]


class Update(NamedTuple):
    before: Model
    by_sequence: list[tuple[str, CountsByTable]]
    pooled: CountsByTable
    prior: CountsByTable
    after: Model


def first_update(training: Training) -> Update:
    if training.options.is_search:
        problem = "--trace shows an update of one given model"
        raise UserError(problem, "Use --init, without --restarts.")
    (model,) = training.models
    corpus = training.corpus
    limits.check_trace(corpus.length, len(model.states))
    updates = training.updates(model)
    parameters = updates.parameters
    point = updates.point(parameters.initial, corpus.e_step(parameters, parameters.initial))
    if point.counts.log_likelihood == -np.inf:
        corpus.refuse_impossible(model)
    by_shard = corpus.shards.collect(partial(_by_sequence, parameters=parameters))
    added = updates.added_counts(point)
    prior = {} if added is None else _learnt(parameters, added)
    return Update(
        before=model,
        by_sequence=[pair for some in by_shard for pair in some],
        pooled=_learnt(parameters, point.counts.entries),
        prior={key: counts for key, counts in prior.items() if counts.any()},
        after=parameters.model(updates.m_step(point)),
    )


def _learnt(parameters: Parameters, counts: Floats) -> CountsByTable:
    return {key: own for key, own in parameters.split(counts).items() if key != WIDER}


def _by_sequence(shard: Shard, parameters: Parameters) -> list[tuple[str, CountsByTable]]:
    found = []
    for source in shard.sources:
        whole = Shard(source.observations, source.batch.counts)
        for at in np.flatnonzero(whole.weights).tolist():
            e_step = EStep(whole.select(np.array([at])), parameters)
            counts = e_step.counts(parameters.initial, jobs=1)
            found.append((source.batch.ids[at], _learnt(parameters, counts.entries)))
    return found
