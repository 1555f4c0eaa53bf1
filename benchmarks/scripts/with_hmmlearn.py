"""What a user of hmmlearn would write: evaluate|decode|train MODEL.npz DATA OUT UPDATES

It is given every advantage: the model is already arrays, and `evaluate` prints only the total.
"""

import gzip
import sys

import numpy as np
from hmmlearn.hmm import CategoricalHMM

job, model_path, data_path, out_path, updates = sys.argv[1:]
arrays = np.load(model_path)
states, symbols = arrays["states"].tolist(), arrays["symbols"].tolist()
is_fasta = ".fa" in data_path or ".fna" in data_path
with (gzip.open if data_path.endswith(".gz") else open)(data_path, "rt") as data:
    if is_fasta:
        name, bases = data.readline()[1:].split()[0], data.read().replace("\n", "").encode()
        table = np.zeros(256, int)
        table[[ord(symbol) for symbol in symbols]] = range(len(symbols))
        tokens, lengths = table[np.frombuffer(bases, np.uint8)], [len(bases)]
    else:
        index = {symbol: at for at, symbol in enumerate(symbols)}
        lines = [[index[token] for token in line.split()] for line in data]
        tokens, lengths = np.array([t for line in lines for t in line]), list(map(len, lines))

settings = {"implementation": "scaling", "init_params": "", "n_iter": int(updates), "tol": -np.inf}
model = CategoricalHMM(len(states), **settings)
model.n_features, model.startprob_ = len(symbols), arrays["start"]
model.transmat_, model.emissionprob_ = arrays["transitions"], arrays["emissions"]
if job == "evaluate":
    print(model.score(tokens[:, None], lengths))
elif job == "decode":
    score, path = model.decode(tokens[:, None], lengths)
    with open(out_path, "w") as out:
        if is_fasta:
            cuts = [0, *(np.flatnonzero(np.diff(path)) + 1).tolist(), len(path)]
            for start, stop in zip(cuts, cuts[1:], strict=False):  # noqa: RUF007
                out.write(f"{name}\t{start}\t{stop}\t{states[path[start]]}\n")
        else:
            for part in np.split(path, np.cumsum(lengths)[:-1]):
                out.write(" ".join([states[state] for state in part.tolist()]) + "\n")
    print(score)
else:
    model.fit(tokens[:, None], lengths)
    np.savez(out_path, start=model.startprob_, moves=model.transmat_, emits=model.emissionprob_)
    print(model.monitor_.history[-1])  # of the model before the last update
