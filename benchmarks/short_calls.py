"""One short sequence to a call, as a service makes them, with the model loaded once."""

from statistics import median

import numpy as np
import pycrfsuite
from hmmlearn.hmm import CategoricalHMM

import hmmcli
from benchmarks import shapes
from benchmarks.harness import best_time, heading, ratio, row

CALLS = 300
CRF_SENTENCES = 1500  # its time to tag depends on its labels and features, not on its accuracy


def microseconds_a_call(*contenders):
    """Each contender is a function and its inputs. They take turns, and so share any noise."""
    rounds = [[seconds_a_call(*contender) for contender in contenders] for _ in range(9)]
    return [1e6 * median(times) for times in zip(*rounds, strict=True)]


def seconds_a_call(call, inputs):
    return best_time(lambda: list(map(call, inputs)), runs=1)[0] / len(inputs)


def against_hmmlearn(states, symbols, length, seed):
    model = shapes.random_model(states, symbols, seed=seed)
    arrays = shapes.sampled(model, [length] * CALLS, seed)
    lists = [[model.symbols[at] for at in array] for array in arrays]
    peer = CategoricalHMM(states, n_features=symbols)
    peer.startprob_ = model.start
    peer.transmat_ = model.transitions
    peer.emissionprob_ = model.emissions
    ours, theirs = microseconds_a_call(
        (lambda tokens: hmmcli.decode(model, [tokens]).paths[0], lists),
        (peer.decode, [array[:, None] for array in arrays]),
    )
    row(
        f"{length} tokens, {states} × {symbols}",
        f"{ours:.0f}",
        f"hmmlearn {theirs:.0f}",
        ratio(theirs / ours, 2),
    )


def features(words):
    """The usual ones of a small tagger: the word, its spelling, and its neighbours."""
    padded = ["<s>", *(word.lower() for word in words), "</s>"]
    return [
        [
            f"w={now}",
            f"s2={now[-2:]}",
            f"s3={now[-3:]}",
            f"t={word.istitle()}",
            f"-={before}",
            f"+={after}",
        ]
        for word, before, now, after in zip(words, padded, padded[1:], padded[2:], strict=False)
    ]


def against_crfsuite(name, train, test, **reading):
    labelled = hmmcli.read(train, needs_labels=True, **reading)
    model = hmmcli.train_supervised(labelled)
    trainer = pycrfsuite.Trainer(verbose=False, params={"max_iterations": 10})
    some = labelled[:CRF_SENTENCES]
    for words, tags in zip(some, some.labels, strict=True):
        trainer.append(features(words), tags)
    trainer.train("peer.crfsuite")
    peer = pycrfsuite.Tagger()
    peer.open("peer.crfsuite")
    sentences = list(hmmcli.read(test, model, input_format=reading.get("input_format"))[:CALLS])
    ours, theirs = microseconds_a_call(
        (lambda words: hmmcli.decode(model, [words]).paths[0], sentences),
        (lambda words: peer.tag(features(words)), sentences),
    )
    row(f"a sentence of {name}", f"{ours:.0f}", f"crfsuite {theirs:.0f}", ratio(theirs / ours, 0.5))


def main(options):
    heading("Decoding one short sequence, microseconds", "work", "hmmcli", "peer", "ratio")
    rng = np.random.default_rng(options.seed)
    for _ in range(3):
        states, symbols, length = rng.integers([2, 2, 5], [12, 100, 50]).tolist()
        against_hmmlearn(states, symbols, length, options.seed)
    if options.data:
        folder = options.data / "tagging"
        against_crfsuite("EWT", folder / "en_ewt-ud-dev.conllu", folder / "en_ewt-ud-test.conllu")
        against_crfsuite(
            "CoNLL-2000",
            folder / "conll2000-train.txt",
            folder / "conll2000-test.txt",
            state_column=2,
            input_format="columns",
        )
