"""Which class of sequence each one is: a model for each class, or one model of clusters."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hmmcli.alphabets import spelling
from hmmcli.arrays import Floats, log, log_sum, sums_by, tally
from hmmcli.data.encoding import Encoded, Unknown, encode, missing_tokens
from hmmcli.data.python import Data, as_batch
from hmmcli.data.sequences import Batch, Coded, code
from hmmcli.engine.forward import forward
from hmmcli.errors import UserError, listed, quoted, suggestion
from hmmcli.inference.columns import ByName, Columns, Record, records_of, values_of
from hmmcli.inference.scoring import NO_ANSWER, Confusions
from hmmcli.inference.summaries import Sizes
from hmmcli.model import Channel, Model, group_of
from hmmcli.model.expansion import expanded


@dataclass(frozen=True, eq=False)
class Classification:
    encoded: Encoded  # under the first model
    names: tuple[str, ...]
    log_probabilities: Floats  # sequence × class, of the two together
    in_no_model: int  # tokens that were taken as missing for that reason

    @property
    def batch(self) -> Batch:
        return self.encoded.batch

    @cached_property
    def probabilities(self) -> Floats:
        """Sequence × class; NaN where the sequence is impossible in every class."""
        with np.errstate(invalid="ignore"):
            return np.exp(
                np.minimum(self.log_probabilities - log_sum(self.log_probabilities)[:, None], 0)
            )

    @cached_property
    def log_odds(self) -> Floats:
        """Of the likeliest class against the runner-up."""
        ranked = np.sort(self.log_probabilities)
        with np.errstate(invalid="ignore"):
            return ranked[:, -1] - ranked[:, -2]

    @property
    def classes(self) -> list[str | None]:
        return values_of(self.likeliest)

    @cached_property
    def likeliest(self) -> Coded:
        possible = self.log_probabilities.max(axis=1) > -np.inf
        best = np.where(possible, self.log_probabilities.argmax(axis=1), len(self.names))
        return Coded([*self.names, NO_ANSWER], best)

    def tables(self) -> Iterator[Columns]:
        yield {
            "id": self.batch.ids,
            "class": self.likeliest,
            "log_odds": self.log_odds,
            "probabilities": ByName(self.names, self.probabilities),
        }

    def records(self) -> Iterator[Record]:
        return iter(records_of(next(self.tables())))


def classify(
    models: Mapping[str, Model] | Model,
    data: Data,
    *,
    prior: Mapping[str, float] | None = None,
    missing: Iterable[str] = (),
    jobs: int | None = None,
) -> Classification:
    """With one model, the classes are its groups of states. Otherwise they start out equal."""
    by_class, chances = classes_of(models, prior or {})
    batch, missing = as_batch(data, next(iter(by_class.values()))), missing_tokens(missing)
    policy = Unknown.GUESS_OR_IMPOSSIBLE
    encoded = [
        encode(model, batch, missing, policy) for model in _comparable((*by_class.values(),))
    ]
    unknown_to_all = {
        name: (np.all([each.unknown[name][0] for each in encoded], axis=0), codes)
        for name, (_, codes) in encoded[0].unknown.items()
    }
    if in_no_model := replace(encoded[0], unknown=unknown_to_all).unknown_count:
        blanked = {name: flags for name, (flags, _) in unknown_to_all.items()}
        encoded = [encode(each.model, batch, missing, policy, blanked=blanked) for each in encoded]
    scores = np.column_stack([forward(each.problem(jobs)).totals for each in encoded])
    return Classification(encoded[0], tuple(by_class), scores + log(chances), in_no_model)


def classes_of(
    models: Mapping[str, Model] | Model, prior: Mapping[str, float]
) -> tuple[Mapping[str, Model], Floats]:
    """Each class's model, and its prior. Those without one share what is left."""
    if isinstance(models, Model):
        models, defaults = _clusters(models)
    elif isinstance(models, Mapping) and all(isinstance(m, Model) for m in models.values()):
        defaults = np.ones(len(models))
    else:
        raise UserError("these are not models by name", 'Give a map, such as {"normal": model}.')
    if len(models) < 2:
        remedy = "Give a model for each class, or one made by train-em --clusters."
        raise UserError("there is only one class", remedy)
    if len({(frozenset(c.name for c in model.channels)) for model in models.values()}) > 1:
        raise UserError("the models have different channels", "Train them on the same columns.")
    for name in prior.keys() - models.keys():
        raise UserError(f"there is no class {quoted(name)}", suggestion(name, models))
    given = np.array([prior.get(name, 0) for name in models], np.float64)
    defaults = defaults * [name not in prior for name in models]
    left = 1 - given.sum()
    if not (given.min() >= 0 and left > -0.01 and (defaults.any() or left < 0.01)):
        problem = f"the priors of {listed(prior)} sum to {given.sum():.6g}"
        raise UserError(problem, "Give probabilities that sum to 1, or leave some classes out.")
    return models, given + max(left, 0) * defaults / (defaults.sum() or 1)


def _comparable(models: tuple[Model, ...]) -> list[Model]:
    """With each spelling class shared among the words that only the other models know.

    Otherwise a model would get a whole class's probability for a word that it lacks, and so the
    smallest vocabulary would win.
    """

    def shared(channel: Channel) -> Channel:
        others = (c for model in models for c in model.channels if c.name == channel.name)
        lacked = set().union(*(c.symbol_numbers for c in others)) - channel.symbol_numbers.keys()
        classes = [spelling.classify(word, channel.class_numbers) for word in lacked]
        words = tally(np.array(classes, np.intp), channel.outcomes)
        return replace(channel, emissions=channel.emissions / np.maximum(words, 1))

    cache = models[0].cache  # a stream is classified a batch at a time
    if cache.get("rivals") != models:
        cache["comparable"] = [
            replace(model, channels=tuple(shared(c) if c.classes else c for c in model.channels))
            for model in models
        ]
        cache["rivals"] = models
    return cache["comparable"]


def _clusters(model: Model) -> tuple[dict[str, Model], Floats]:
    """A cluster is the model, started in one of its groups."""
    if "clusters" in model.cache:
        return model.cache["clusters"]
    names, groups = code([[group_of(state) for state in model.states]])
    chain = expanded(model)
    crossing = groups[chain.owners[chain.sources]] != groups[chain.owners[chain.targets]]
    if chain.transitions[crossing].any() or chain.backoff is not None:
        problem = "one model gives classes only as groups of states that no sequence can leave"
        remedy = "Give a --model NAME=FILE for each class, or train with --clusters."
        raise UserError(problem, remedy)
    sizes = sums_by(groups, model.start)
    starts = (model.start * (groups == at) / (size or 1) for at, size in enumerate(sizes))
    clusters = {
        name: replace(model, start=start) for name, start in zip(names, starts, strict=True)
    }
    model.cache["clusters"] = clusters, sizes
    return clusters, sizes


class ClassificationSummary:
    def __init__(self) -> None:
        self._sizes, self._counts, self.confusions = Sizes(), Confusions(), Confusions()
        self._in_no_model = 0

    def add(self, found: Classification) -> None:
        self._sizes.add(found.encoded)
        self._in_no_model += found.in_no_model
        self._counts.add(found.likeliest, found.likeliest, found.batch.weights)
        if found.batch.classes is not None:
            self.confusions.add(
                code([found.batch.classes]), found.likeliest.composed(), found.batch.weights
            )

    def fields(self) -> dict[str, Any]:
        counts = {name: count for (name, _), count in self._counts.pairs.most_common()}
        return self._sizes.fields() | {
            "tokens_in_no_model": self._in_no_model,
            "impossible": counts.pop(NO_ANSWER, 0),
            "classes": counts,
            **(self.confusions.fields("class") if self.confusions.pairs else {}),
        }
