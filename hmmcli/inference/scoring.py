"""Compares what was found with the labels in the input."""

from collections import Counter
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

import numpy as np

from hmmcli.alphabets import spans
from hmmcli.arrays import Floats, Ints, distinct_pairs
from hmmcli.data.sequences import Coded
from hmmcli.errors import UserError, listed
from hmmcli.model import Model, group_of

if TYPE_CHECKING:
    from hmmcli.inference.paths import Decoding

_CONFUSIONS = 10  # the commonest are listed
NO_ANSWER = ""


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _retrieval(right: float, predicted: float, labelled: float) -> dict[str, float | None]:
    return {
        "precision": _share(right, predicted),
        "recall": _share(right, labelled),
        "f1": _share(2 * right, predicted + labelled),
    }


def _tallied(texts: Coded, positions: Ints, weights: Floats | None) -> dict[str, Any]:
    """How often each text stands at these positions."""
    weights = None if weights is None else weights[positions]
    counts = np.bincount(texts.codes[positions], weights, len(texts.names)).tolist()
    return {name: count for name, count in zip(texts.names, counts, strict=True) if count}


def _by_name(
    key: str, right: Counter[str], predicted: Counter[str], labelled: Counter[str]
) -> list[Any]:
    names = sorted({*labelled, *predicted}, key=lambda name: (-labelled[name], name))
    return [
        {key: name, "labelled": labelled[name]}
        | _retrieval(right[name], predicted[name], labelled[name])
        for name in names
    ]


class Confusions:
    """How often each label met each prediction."""

    def __init__(self) -> None:
        self.pairs: Counter[tuple[str, str]] = Counter()

    def add(self, labels: Coded, predicted: Coded, weights: Floats | None) -> None:
        label_codes, predicted_codes, pair_codes = distinct_pairs(
            labels.codes, len(labels.names), predicted.codes, len(predicted.names)
        )
        counts = np.bincount(pair_codes, weights).tolist()
        for label, prediction, count in zip(label_codes, predicted_codes, counts, strict=True):
            self.pairs[labels.names[label], predicted.names[prediction]] += count

    @property
    def right(self) -> float:
        return sum(count for (label, found), count in self.pairs.items() if label == found)

    def check_some_label_is(self, names: set[str], kind: str, remedy: str) -> None:
        labels = dict.fromkeys(label for label, _ in self.pairs)
        if names.isdisjoint(labels):
            raise UserError(f"none of the labels ({listed(labels, 4)}) is {kind}", remedy)

    def fields(self, kind: str) -> dict[str, Any]:
        labelled: Counter[str] = Counter()
        predicted: Counter[str] = Counter()
        for (label, prediction), count in self.pairs.items():
            labelled[label] += count
            predicted[prediction] += count
        del predicted[NO_ANSWER]
        right = Counter({name: self.pairs[name, name] for name in labelled})
        errors = [(pair, count) for pair, count in self.pairs.most_common() if pair[0] != pair[1]]
        return {
            "accuracy": _share(self.right, self.pairs.total()) or 0.0,
            f"by_{kind}": _by_name(kind, right, predicted, labelled),
            "confusions": [
                {"label": label, "predicted": prediction or None, "count": count}
                for (label, prediction), count in errors[:_CONFUSIONS]
            ],
        }


class _SpanCounts:
    """By type. A span is right if a labelled one has its start, its stop and its type."""

    def __init__(self) -> None:
        self.right: Counter[str] = Counter()
        self.predicted: Counter[str] = Counter()
        self.labelled: Counter[str] = Counter()

    def add(self, labels: Coded, predicted: Coded, offsets: Ints, weights: Floats | None) -> None:
        true_starts, true_stops = spans.find_spans(*labels, offsets)
        starts, stops = spans.find_spans(*predicted, offsets)
        true_types = labels.renamed(spans.type_of)
        types = predicted.renamed(spans.type_of)
        shared, in_true, in_predicted = np.intersect1d(
            true_starts, starts, assume_unique=True, return_indices=True
        )
        code_of = {name: code for code, name in enumerate(types.names)}
        recoded = np.array([code_of.get(name, -1) for name in true_types.names])
        has_same_type = recoded[true_types.codes[shared]] == types.codes[shared]
        has_same_stop = true_stops[in_true] == stops[in_predicted]
        self.right.update(_tallied(types, shared[has_same_type & has_same_stop], weights))
        self.predicted.update(_tallied(types, starts, weights))
        self.labelled.update(_tallied(true_types, true_starts, weights))

    def overall(self) -> dict[str, float | None]:
        return _retrieval(self.right.total(), self.predicted.total(), self.labelled.total())

    def by_type(self) -> list[Any]:
        return _by_name("type", self.right, self.predicted, self.labelled)


class Scorer:
    """Of decoded states, and of the spans that they mark."""

    def __init__(self, model: Model) -> None:
        self._states = model.states
        self._composed = {normalize("NFC", state) for state in model.states}
        self._all = Confusions()
        self._unknown = Confusions()
        self._names: set[str] = set()
        self._spans = _SpanCounts() if spans.mark_spans(model.states) else None

    def add(self, decoding: "Decoding") -> None:
        batch = decoding.batch
        predicted = decoding.named(NO_ANSWER).composed()
        labels = batch.labels
        assert labels is not None
        if self._composed.isdisjoint(labels.names):  # they may name groups, as BED files do
            predicted = predicted.renamed(group_of)
        self._names.update(predicted.names)
        weights = None if batch.weights is None else batch.weights.repeat(batch.lengths)
        self._all.add(labels, predicted, weights)
        if decoding.encoded.unknown_count:
            at = np.flatnonzero(decoding.encoded.is_unknown())
            self._unknown.add(
                labels.select(at), predicted.select(at), None if weights is None else weights[at]
            )
        if self._spans is not None:
            self._spans.add(labels, predicted, batch.offsets, weights)

    def check(self) -> None:
        remedy = f"The states are {listed(self._states)}. Choose the labels with --state-column."
        self._all.check_some_label_is(self._names, "a state of the model", remedy)

    def fields(self) -> dict[str, Any]:
        of_states = self._all.fields("state")
        unknown = self._unknown.pairs.total()
        known = self._all.pairs.total() - unknown
        fields: dict[str, Any] = {
            "accuracy": of_states["accuracy"],
            "known_accuracy": _share(self._all.right - self._unknown.right, known),
            "unknown_accuracy": _share(self._unknown.right, unknown),
        }
        if self._spans is not None:
            fields = self._spans.overall() | fields | {"by_type": self._spans.by_type()}
        return fields | of_states
