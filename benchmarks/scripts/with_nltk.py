"""Trains and scores a tagger with NLTK: hmm|perceptron TRAIN TEST

The files have a token and its tag on each line, in columns 1 and 2, or 2 and 4 of CoNLL-U.
"""

import random
import sys
from pathlib import Path

from nltk.probability import LidstoneProbDist
from nltk.tag import HiddenMarkovModelTagger, PerceptronTagger


def sentences(path):
    for block in Path(path).read_text(encoding="utf-8").strip().split("\n\n"):
        if path.endswith(".conllu"):
            rows = [line.split("\t") for line in block.split("\n")]
            yield [(row[1], row[3]) for row in rows if row[0].isdecimal()]
        else:
            yield [tuple(line.split()[:2]) for line in block.split("\n")]


kind, train, test = sys.argv[1:]
if kind == "hmm":
    tagger = HiddenMarkovModelTagger.train(
        list(sentences(train)), estimator=lambda counts, bins: LidstoneProbDist(counts, 0.1, bins)
    )
else:
    random.seed(0)
    tagger = PerceptronTagger(load=False)
    tagger.train(list(sentences(train)))
print(tagger.accuracy(list(sentences(test))))
