"""The obvious way to read and write each format in Python, with no checks at all."""

import csv
import json
from collections import defaultdict
from itertools import count, groupby

import numpy as np


def read(kind, path):
    """To arrays of token numbers, and of label numbers where the format has labels."""
    index, tokens, labels, lengths = defaultdict(count().__next__), [], [], []
    with open(path, encoding="utf-8") as lines:
        if kind in ("tokens", "chars", "fasta"):
            for line in lines:
                if line[0] != ">":
                    tokens += [
                        index[t] for t in (line.split() if kind == "tokens" else line.strip())
                    ]
                    lengths.append(len(tokens))
        elif kind == "tagged":
            for line in lines:
                for pair in line.split():
                    token, _, label = pair.rpartition("/")
                    tokens.append(index[token])
                    labels.append(index[label])
                lengths.append(len(tokens))
        elif kind == "segmented":
            for line in lines:
                for word in line.split():
                    tokens += [index[char] for char in word]
                    labels += [3] if len(word) == 1 else [0, *[1] * (len(word) - 2), 2]
                lengths.append(len(tokens))
        elif kind in ("columns", "conllu"):
            token_at, label_at = (0, -1) if kind == "columns" else (1, 3)
            for line in lines:
                if line == "\n":
                    lengths.append(len(tokens))
                elif kind == "columns" or line[0] != "#":
                    cells = line.rstrip().split("\t")
                    if kind == "columns" or cells[0].isdecimal():
                        tokens.append(index[cells[token_at]])
                        labels.append(index[cells[label_at]])
        elif kind == "csv wide":
            for cells in csv.reader(lines):
                tokens += [index[cell.strip()] for cell in cells[1:]]
                lengths.append(len(tokens))
        else:
            events = defaultdict(list)
            for cells in csv.reader(lines):
                events[cells[0].strip()].append((index[cells[2].strip()], index[cells[3].strip()]))
            tokens, labels = (
                [event[at] for some in events.values() for event in some] for at in (0, 1)
            )
    return np.array(tokens), np.array(labels), np.array(lengths)


def write(kind, results):
    """Yields the lines for decoded batches."""
    for result in results:
        batch, names = result.encoded.batch, result.encoded.model.states
        if batch.echo:
            states = iter(result.states.tolist())
            for line in batch.echo.template.split("\n"):
                cells = line.split("\t")
                if len(cells) > 1:
                    cells[3 if kind == "conllu" else -1] = names[next(states)]
                yield "\t".join(cells) + "\n"
            continue
        for at, id_ in enumerate(batch.ids):
            states = [names[state] for state in result.states[batch.part(at)].tolist()]
            if kind in ("tagged", "words"):
                pairs = zip(batch.tokens.texts(batch.part(at)), states, strict=True)
                if kind == "tagged":
                    yield " ".join([f"{token}/{state}" for token, state in pairs]) + "\n"
                else:
                    yield "".join([t + " " * (state in "ES") for t, state in pairs]).strip() + "\n"
            elif kind == "bed":
                start = 0
                for state, run in groupby(states):
                    yield f"{id_}\t{start}\t{(start := start + len(list(run)))}\t{state}\n"
            elif kind == "json":
                yield json.dumps(
                    {
                        "id": id_,
                        "length": len(states),
                        "log_probability": result.log_probabilities[at],
                        "states": states,
                    }
                )
            elif kind == "csv":
                yield ",".join([id_, *states]) + "\n"
            else:
                yield f"{id_}\t{len(states)}\t{result.log_probabilities[at]}\t{' '.join(states)}\n"
