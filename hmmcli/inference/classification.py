"""Which class of sequence each one is: a model for each class, or one model of clusters."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hmmcli.arrays import Flags, Floats, log, log_sum
from hmmcli.data.covariates import columns_to_read
from hmmcli.data.encoding import Encoded, Unknown, UnknownTokens, encode, missing_tokens
from hmmcli.data.python import Data, as_batch
from hmmcli.data.sequences import Batch, Coded, code
from hmmcli.engine.forward import forward
from hmmcli.errors import counted
from hmmcli.inference.classes import classes_of, comparable, log_memberships
from hmmcli.inference.columns import ByName, Columns
from hmmcli.inference.result import Result
from hmmcli.inference.scoring import NO_ANSWER, Confusions
from hmmcli.inference.summaries import Sizes
from hmmcli.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Result):
    """What `classify` returns. Its table has a row for each sequence.

    Attributes
    ----------
    classes : list
        Each sequence's likeliest class, or None if it is impossible in all.
    names : tuple
        The classes, in the order of the arrays' columns.
    probabilities : array of float
        Sequence × class, given the sequence.
    log_probabilities : array of float
        Sequence × class, of the two together.
    log_odds : array of float
        Of the likeliest class against the runner-up.
    in_no_model : int
        How many tokens no model knows. They were taken as missing.

    Examples
    --------
    >>> models = {name: hmmcli.load(f"samples/{name}.yaml") for name in ["fair", "casino"]}
    >>> hmmcli.classify(models, ["12345", "66666"]).to_pandas()["class"].tolist()
    ['fair', 'casino']
    """

    encoded: Encoded  # under the first model
    names: tuple[str, ...]
    log_probabilities: Floats  # sequence × class, of the two together
    in_no_model: int  # tokens that were taken as missing for that reason

    _internals = ("likeliest",)

    @property
    def batch(self) -> Batch:
        return self.encoded.batch

    @cached_property
    def probabilities(self) -> Floats:
        """Sequence × class; NaN where the sequence is impossible in every class."""
        totals = log_sum(self.log_probabilities)
        with np.errstate(invalid="ignore"):
            log_shares = self.log_probabilities - totals[:, None]
        return np.exp(np.minimum(log_shares, 0))

    @cached_property
    def log_odds(self) -> Floats:
        """Of the likeliest class against the runner-up."""
        ranked = np.sort(self.log_probabilities)
        with np.errstate(invalid="ignore"):
            return ranked[:, -1] - ranked[:, -2]

    @property
    def classes(self) -> list[str | None]:
        names, codes = self.likeliest
        answers = [*names[:-1], None]
        return [answers[at] for at in codes.tolist()]

    @cached_property
    def likeliest(self) -> Coded:
        possible = self.log_probabilities.max(axis=1) > -np.inf
        best = np.where(possible, self.log_probabilities.argmax(axis=1), len(self.names))
        return Coded([*self.names, NO_ANSWER], best)

    def _headline(self) -> str:
        return f"{counted(len(self.batch), 'sequence')}, {len(self.names):,} classes"

    def tables(self) -> Iterator[Columns]:
        yield {
            "id": self.batch.ids,
            "class": self.likeliest,
            "log_odds": self.log_odds,
            "probabilities": ByName(self.names, self.probabilities),
        }


def classify(
    models: Mapping[str, Model] | Model,
    data: Data,
    *,
    prior: Mapping[str, float] | None = None,
    missing: Iterable[str] = (),
    jobs: int | None = None,
) -> Classification:
    """Which class each sequence belongs to.

    Parameters
    ----------
    models : dict or Model
        A model for each class, by name; or one model, whose groups of states are the classes.
    data : sequences
        What `read` returns, or a list of sequences: lists of tokens, or strings of characters.
    prior : dict, optional
        The weight of each class before the data is seen. Separate models start out equal.
        For clusters with covariates it holds at their references, and the effects tilt it.
    missing : list of str
        Tokens that stand for a missing observation.
    jobs : int, optional
        The most threads to use.

    Returns
    -------
    Classification
        With `classes` and `probabilities`.

    Examples
    --------
    >>> models = {name: hmmcli.load(f"samples/{name}.yaml") for name in ["fair", "casino"]}
    >>> hmmcli.classify(models, ["12345", "66666"]).classes
    ['fair', 'casino']
    """
    return Classifier(models, prior).classify(data, missing=missing, jobs=jobs)


class Classifier:
    """Models and priors, prepared once for any number of batches. Threads may share it."""

    def __init__(
        self, models: Mapping[str, Model] | Model, prior: Mapping[str, float] | None = None
    ) -> None:
        by_class, priors = classes_of(models, prior or {})
        self.names = tuple(by_class)
        self._models = comparable(list(by_class.values()))
        self._priors = priors
        self._are_priors_tilted = isinstance(models, Model) and models.effects is not None

    def classify(
        self, data: Data, *, missing: Iterable[str] = (), jobs: int | None = None
    ) -> Classification:
        """A token that no model knows says nothing of the class, and is taken as missing."""
        batch = as_batch(data, self._models[0], covariates=columns_to_read(self._models))
        missing = missing_tokens(missing)
        encoded = self._encoded(batch, missing)
        unknown_to_all = _unknown_to_all(encoded)
        in_no_model = replace(encoded[0], unknown=unknown_to_all).unknown_count
        if in_no_model:
            blanked = {name: tokens.is_unknown for name, tokens in unknown_to_all.items()}
            encoded = self._encoded(batch, missing, blanked)
        log_likelihoods = np.column_stack([forward(each.problem(jobs)).totals for each in encoded])
        if self._are_priors_tilted:
            joint = log_likelihoods + log_memberships(self._priors, encoded)
        else:
            joint = log_likelihoods + log(self._priors)
        return Classification(encoded[0], self.names, joint, in_no_model)

    def _encoded(
        self, batch: Batch, missing: Iterable[str], blanked: Mapping[str, Flags] | None = None
    ) -> list[Encoded]:
        policy = Unknown.GUESS_OR_IMPOSSIBLE
        return [encode(model, batch, missing, policy, blanked=blanked) for model in self._models]


def _unknown_to_all(encoded: list[Encoded]) -> dict[str, UnknownTokens]:
    """By channel."""
    found = {}
    for name, tokens in encoded[0].unknown.items():
        by_model = [each.unknown[name].is_unknown for each in encoded]
        found[name] = UnknownTokens(np.all(by_model, axis=0), tokens.codes)
    return found


class ClassificationSummary:
    def __init__(self) -> None:
        self.confusions = Confusions()
        self._sizes = Sizes()
        self._counts = Confusions()  # of each class with itself, which is a weighted tally
        self._in_no_model = 0

    def add(self, found: Classification) -> None:
        self._sizes.add(found.encoded)
        self._in_no_model += found.in_no_model
        self._counts.add(found.likeliest, found.likeliest, found.batch.weights)
        if found.batch.classes is not None:
            true_classes = code([found.batch.classes])
            self.confusions.add(true_classes, found.likeliest.composed(), found.batch.weights)

    def fields(self) -> dict[str, Any]:
        counts = {name: count for (name, _), count in self._counts.pairs.most_common()}
        impossible = counts.pop(NO_ANSWER, 0)
        fields = self._sizes.fields() | {
            "tokens_in_no_model": self._in_no_model,
            "impossible": impossible,
            "classes": counts,
        }
        if self.confusions.pairs:
            fields |= self.confusions.fields("class")
        return fields
