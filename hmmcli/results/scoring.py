"""Compares decoded states with the labels in the input."""

from collections import Counter
from typing import Any

import numpy as np

from hmmcli.results.decoding import Decoding, word_starts
from hmmcli.sequences import WORD_STATES, Coded

_CONFUSIONS = 10
_NO_PATH = ""


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _retrieval(right: int, predicted: int, labelled: int) -> dict[str, float | None]:
    return {
        "precision": _share(right, predicted),
        "recall": _share(right, labelled),
        "f1": _share(2 * right, predicted + labelled),
    }


class Score:
    def __init__(self) -> None:
        self._pairs: Counter[tuple[str, str]] = Counter()  # label, prediction
        self._unknown = self._unknown_right = 0
        self._words = np.zeros(3, np.int64)  # right, predicted, labelled

    def add(self, decoding: Decoding) -> None:
        batch, predicted = decoding.encoded.batch, decoding.named(_NO_PATH).composed()
        labels, width = batch.labels, len(predicted.names)
        assert labels is not None
        cells, counts = np.unique(
            labels.codes.astype(int) * width + predicted.codes, return_counts=True
        )
        for cell, count in zip(cells.tolist(), counts.tolist(), strict=True):
            self._pairs[labels.names[cell // width], predicted.names[cell % width]] += count
        states = {name: code for code, name in enumerate(predicted.names)}
        wanted = np.array([states.get(name, -1) for name in labels.names])[labels.codes]
        unknown = decoding.encoded.at_each_token(decoding.encoded.is_unknown)
        self._unknown += int(unknown.sum())
        self._unknown_right += int((unknown & (wanted == predicted.codes)).sum())
        if {*labels.names, *decoding.encoded.model.states} <= set(WORD_STATES):
            self._add_words(decoding, labels, predicted)

    def _add_words(self, decoding: Decoding, labels: Coded, predicted: Coded) -> None:
        batch = decoding.encoded.batch
        true, found = (word_starts(states, batch.offsets) for states in (labels, predicted))
        decoded = np.append(np.repeat(decoding.has_path, batch.lengths), False)
        # A word is right when it runs from one shared boundary to the next, with none between.
        either = true | found
        shared = (true & found)[either]
        right = shared[:-1] & shared[1:] & decoded[either][:-1]
        self._words += right.sum(), (found & decoded).sum(), true.sum() - 1

    def fields(self) -> dict[str, Any]:
        labelled: Counter[str] = Counter()
        predicted: Counter[str] = Counter()
        for (label, prediction), count in self._pairs.items():
            labelled[label] += count
            predicted[prediction] += count
        right, total = sum(self._pairs[name, name] for name in labelled), labelled.total()
        names = sorted(
            {*labelled, *predicted} - {_NO_PATH}, key=lambda name: (-labelled[name], name)
        )
        errors = [(pair, count) for pair, count in self._pairs.most_common() if pair[0] != pair[1]]
        return {
            "accuracy": right / total,
            "known_accuracy": _share(right - self._unknown_right, total - self._unknown),
            "unknown_accuracy": _share(self._unknown_right, self._unknown),
            **(_retrieval(*self._words.tolist()) if self._words.any() else {}),
            "by_state": [
                {"state": name, "labelled": labelled[name]}
                | _retrieval(self._pairs[name, name], predicted[name], labelled[name])
                for name in names
            ],
            "confusions": [
                {"label": label, "predicted": prediction or None, "count": count}
                for (label, prediction), count in errors[:_CONFUSIONS]
            ],
        }
