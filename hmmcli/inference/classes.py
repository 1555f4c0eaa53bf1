"""The classes among which `classify` chooses: a model and a prior probability for each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from hmmcli.alphabets import spelling
from hmmcli.arrays import Floats, log, log_sum, sums_by, tally
from hmmcli.data.encoding import Encoded
from hmmcli.data.sequences import code
from hmmcli.errors import UserError, listed, quoted, suggestion
from hmmcli.model import START, Channel, Model, group_of
from hmmcli.model.expansion import chain_of

_PRIOR_ROUNDING = 0.01  # by how much typed priors, such as three of 0.333, may miss 1


def classes_of(
    models: Mapping[str, Model] | Model, prior: Mapping[str, float]
) -> tuple[Mapping[str, Model], Floats]:
    """Each class's model, and its prior. Those without one share what is left."""
    if isinstance(models, Model):
        models, shares = _clusters(models)
    elif isinstance(models, Mapping) and all(isinstance(m, Model) for m in models.values()):
        shares = np.ones(len(models))
    else:
        raise UserError("these are not models by name", 'Give a map, such as {"normal": model}.')
    if len(models) < 2:
        remedy = "Give a model for each class, or one made by train-em --clusters."
        raise UserError("there is only one class", remedy)
    channel_names = {frozenset(each.name for each in model.channels) for model in models.values()}
    if len(channel_names) > 1:
        raise UserError("the models have different channels", "Train them on the same columns.")
    _check_same_bins(models)
    return models, _priors(list(models), prior, shares)


def _check_same_bins(models: Mapping[str, Model]) -> None:
    """A wider bin is likelier whatever the data, so the coarsest model would win."""
    edges = {
        name: {channel.name: channel.bin_edges for channel in model.channels}
        for name, model in models.items()
    }
    first, *others = edges
    for other in others:
        if edges[other] != edges[first]:
            problem = f"{quoted(first)} and {quoted(other)} have different bins"
            remedy = "To compare them, train each with the same edges, as in --bins -1,0,1."
            raise UserError(problem, remedy)


def _priors(names: list[str], prior: Mapping[str, float], shares: Floats) -> Floats:
    """Those that are given. The other classes divide the rest in proportion to `shares`."""
    for name in prior:
        if name not in names:
            raise UserError(f"there is no class {quoted(name)}", suggestion(name, names))
    given = np.array([prior.get(name, 0) for name in names], np.float64)
    shares = np.where([name in prior for name in names], 0, shares)
    rest = 1 - given.sum()
    are_probabilities = given.min() >= 0 and rest > -_PRIOR_ROUNDING  # NaN fails both
    is_rest_taken = shares.any() or rest < _PRIOR_ROUNDING
    if not (are_probabilities and is_rest_taken):
        problem = f"the priors of {listed(prior)} sum to {given.sum():.6g}"
        raise UserError(problem, "Give probabilities that sum to 1, or leave some classes out.")
    if not shares.any():
        return given
    return given + max(rest, 0) * shares / shares.sum()


def _clusters(model: Model) -> tuple[dict[str, Model], Floats]:
    """A cluster is the model, started in one of its groups. With the chance of starting there."""
    names, group_of_state = code([[group_of(state) for state in model.states]])
    chain = chain_of(model)
    group_of_node = group_of_state[chain.owners]
    is_crossing = group_of_node[chain.sources] != group_of_node[chain.targets]
    if chain.transitions[is_crossing].any() or chain.backoff is not None:
        problem = "one model gives classes only as groups of states that no sequence can leave"
        remedy = "Give a --model NAME=FILE for each class, or train with --clusters."
        raise UserError(problem, remedy)
    shares = sums_by(group_of_state, model.start)
    clusters = {}
    for group, name in enumerate(names):
        start = np.where(group_of_state == group, model.start, 0)
        if shares[group]:
            start /= shares[group]
        clusters[name] = model.with_tables({START: model.state_tables[START].with_numbers(start)})
    return clusters, shares


def log_memberships(priors: Floats, clusters: Sequence[Encoded]) -> Floats:
    """Sequence × cluster: the priors, which hold at the references, tilted by the covariates."""
    log_tilts = np.column_stack([_log_tilt_of_cluster(cluster) for cluster in clusters])
    logits = log(priors) + log_tilts
    return logits - log_sum(logits)[:, None]


def _log_tilt_of_cluster(cluster: Encoded) -> Floats:
    """log Σⱼ π(j | cluster) exp(β(j) · x), at each sequence's first token."""
    model = cluster.model
    design = cluster.observations.design
    sequences = cluster.observations.sequences
    assert model.effects is not None and design is not None
    if not model.start.any():  # no sequence starts there, whatever its covariates
        return np.zeros(len(sequences))
    betas = model.effects.start
    terms = design[: len(betas), sequences.rows[sequences.offsets[:-1]]]
    return log_sum(log(model.start) + terms.T @ betas)


def comparable(models: Sequence[Model]) -> list[Model]:
    """With each spelling class shared among the words that only the other models know.

    Otherwise a model would get a whole class's probability for a word that it lacks, and so the
    smallest vocabulary would win.
    """
    if not any(model.guesses for model in models):
        return list(models)
    vocabularies: dict[str, set[str]] = {}  # of all the models together, by channel
    for model in models:
        for channel in model.channels:
            vocabularies.setdefault(channel.name, set()).update(channel.symbol_numbers)
    adjusted = []
    for model in models:
        channels = (_sharing_guesses(each, vocabularies[each.name]) for each in model.channels)
        adjusted.append(replace(model, channels=tuple(channels)))
    return adjusted


def _sharing_guesses(channel: Channel, vocabulary: set[str]) -> Channel:
    lacked = vocabulary - channel.symbol_numbers.keys()
    if not channel.classes or not lacked:
        return channel
    classes = [spelling.classify(word, channel.class_numbers) for word in lacked]
    sharers = np.maximum(tally(np.array(classes, np.intp), channel.outcomes), 1)  # by outcome
    plain, *after_contexts = channel.tables
    shared = plain.with_numbers(plain.numbers / sharers[plain.cells.columns])
    return replace(channel, tables=(shared, *after_contexts))
