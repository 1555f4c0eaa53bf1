"""One update's working, for someone checking it by hand."""

from functools import partial
from typing import NamedTuple

import numpy as np

from hmmcli import limits
from hmmcli.errors import UserError
from hmmcli.model import Model, Parts
from hmmcli.training.em import priors
from hmmcli.training.em.corpus import Shard
from hmmcli.training.em.e_step import Counts, Weighted
from hmmcli.training.unsupervised import Training


class Update(NamedTuple):
    before: Model
    by_sequence: list[tuple[str, Counts]]
    pooled: Counts
    prior: Parts
    after: Model


def first_update(training: Training) -> Update:
    if training.options.is_search:
        raise UserError(
            "--trace shows an update of one given model", "Use --init, without --restarts."
        )
    (model,), data = training.models, training.data
    limits.check_trace(data.length, len(model.states))
    pooled, rules = data.expect(model), training.rules(model)
    if pooled.log_likelihood == -np.inf:
        data.refuse_impossible(model)
    found = data.shards.collect(partial(_by_sequence, model=model))
    point = rules.point(model, pooled)
    return Update(
        model,
        [pair for some in found for pair in some],
        pooled,
        priors.added(rules.prior, point.habits),
        rules.m_step(point),
    )


def _by_sequence(shard: Shard, model: Model) -> list[tuple[str, Counts]]:
    found = []
    for source in shard.sources:
        batch = source.batch
        whole = Weighted(
            source.observations, np.ones(len(batch)) if batch.weights is None else batch.weights
        )
        for at in np.flatnonzero(whole.weights)[:, None]:
            counts = whole.excerpt(at, batch.offsets[at], batch.lengths[at]).expect(model, 1)
            found.append((batch.ids[at[0]], counts))
    return found
