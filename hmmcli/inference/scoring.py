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

_CONFUSIONS = 10
NO_ANSWER = ""


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _retrieval(right: float, predicted: float, labelled: float) -> dict[str, float | None]:
    return {
        "precision": _share(right, predicted),
        "recall": _share(right, labelled),
        "f1": _share(2 * right, predicted + labelled),
    }


def _tallied(texts: Coded, weights: Floats | None) -> dict[str, Any]:
    counts = np.bincount(texts.codes, weights, len(texts.names)).tolist()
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
        left, right, codes = distinct_pairs(
            labels.codes, len(labels.names), predicted.codes, len(predicted.names)
        )
        for label, prediction, count in zip(
            left, right, np.bincount(codes, weights).tolist(), strict=True
        ):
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


class Score:
    """Of decoded states, and of the spans that they mark."""

    def __init__(self, model: Model) -> None:
        self._states, self._has_spans = model.states, spans.mark_spans(model.states)
        self._composed = {normalize("NFC", state) for state in model.states}
        self._all, self._unknown = Confusions(), Confusions()
        self._names: set[str] = set()
        self._spans: list[Counter[str]] = [
            Counter(),
            Counter(),
            Counter(),
        ]  # right, found, labelled

    def add(self, decoding: "Decoding") -> None:
        batch, predicted = decoding.batch, decoding.named(NO_ANSWER).composed()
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
        if self._has_spans:
            self._add_spans(labels, predicted, batch.offsets, weights)

    def _add_spans(
        self, labels: Coded, predicted: Coded, offsets: Ints, weights: Floats | None
    ) -> None:
        true, found = (spans.find_spans(*each, offsets) for each in (labels, predicted))
        true_types, types = (each.renamed(spans.type_of) for each in (labels, predicted))
        starts, in_true, in_found = np.intersect1d(true[0], found[0], True, True)
        numbers = np.array([[*types.names, name].index(name) for name in true_types.names])
        is_same = numbers[true_types.codes[starts]] == types.codes[starts]
        right = starts[is_same & (true[1][in_true] == found[1][in_found])]
        for tally, (texts, at) in zip(
            self._spans, ((types, right), (types, found[0]), (true_types, true[0])), strict=True
        ):
            tally.update(_tallied(texts.select(at), None if weights is None else weights[at]))

    def check(self) -> None:
        remedy = f"The states are {listed(self._states)}. Choose the labels with --state-column."
        self._all.check_some_label_is(self._names, "a state of the model", remedy)

    def fields(self) -> dict[str, Any]:
        fields, unknown = self._all.fields("state"), self._unknown.pairs.total()
        of_spans = _retrieval(*(tally.total() for tally in self._spans)) if self._has_spans else {}
        return {
            **of_spans,
            "accuracy": fields["accuracy"],
            "known_accuracy": _share(
                self._all.right - self._unknown.right, self._all.pairs.total() - unknown
            ),
            "unknown_accuracy": _share(self._unknown.right, unknown),
            **({"by_type": _by_name("type", *self._spans)} if self._has_spans else {}),
            **fields,
        }
