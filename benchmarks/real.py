"""The Python functions beside hmmlearn on real files, and decoding with thousands of states."""

import re
from pathlib import Path

import numpy as np
from pypinyin import lazy_pinyin

import hmmcli
from benchmarks import peers, shapes
from benchmarks.drawn import against_hmmlearn
from benchmarks.harness import best_time, heading, ratio, row
from hmmcli.model import TRANSITIONS

_BROWN_SENTENCES = 400  # hmmlearn would take many minutes over the whole


def _shapes(data):
    for path, states, kind, options in (
        ("dna/ecoli.fna.gz", 8, "sticky", {}),
        ("events/fifa-clicks.txt", 16, "dense", {}),
        ("events/hdfs-normal.txt", 8, "dense", {}),
        ("tables/mvad.csv", 6, "dense", {"columns": "Jul.93:Jun.99"}),
    ):
        symbols, sequences = shapes.read_real(data / path, **options)
        name, model = (
            f"`{Path(path).name}`, {states} states",
            shapes.random_model(states, len(symbols), kind),
        )
        yield name, model, sequences
        if "dna" not in path:  # tiny probabilities could be slow, or need log space
            yield (
                "the same after 300 updates",
                hmmcli.train_em(sequences, init=model, max_iter=300, tol=0).model,
                sequences,
            )
    brown = hmmcli.read(data / "tagging/brown.txt.gz", input_format="tagged", needs_labels=True)
    model = hmmcli.train_supervised(brown, smoothing="none")
    numbers = model.channels[0].symbol_numbers
    yield (
        f"{_BROWN_SENTENCES} sentences of Brown, 472 tags",
        model,
        [np.array([numbers[word] for word in words]) for words in brown[:_BROWN_SENTENCES]],
    )


def pinyin(data):
    """Each run of Chinese characters in the segmentation files, as syllables and as characters."""
    files = {"gsdsimp-dev.txt": "utf-8", "gsdsimp-test.txt": "utf-8", "msr-gbk.txt": "gbk"}
    text = "".join((data / "segmentation" / name).read_text(code) for name, code in files.items())
    phrases = re.findall("[\u4e00-\u9fff]+", text.replace(" ", ""))
    return [lazy_pinyin(phrase) for phrase in phrases], list(map(list, phrases))


def main(options):
    heading("Real files against hmmlearn", "data", *peers.WORK)
    for name, model, sequences in _shapes(options.data):
        times = against_hmmlearn(model, sequences)
        row(
            name,
            *(
                ratio(times[w][1] / times[w][0], 2) if w in times else "no answer"
                for w in peers.WORK
            ),
        )
    syllables, characters = pinyin(options.data)
    held_out = slice(None, None, 10)
    trained = [
        [each for at, each in enumerate(side) if at % 10] for side in (syllables, characters)
    ]
    hmmcli.save(hmmcli.train_supervised(*trained), "pinyin.yaml")
    model = hmmcli.load("pinyin.yaml")
    seconds, paths = best_time(lambda: hmmcli.decode(model, syllables[held_out]).paths)
    right = np.hstack(paths) == np.hstack(characters[held_out])
    pairs = np.count_nonzero(model.tables[TRANSITIONS].entries().columns < len(model.states))
    print(
        f"\nPinyin, with every tenth phrase held out: {len(model.states):,} characters and "
        f"{pairs:,} pairs make "
        f"{Path('pinyin.yaml').stat().st_size / 1e6:.1f} MB "
        f"of YAML. It decodes {len(right) / seconds:,.0f} "
        f"syllables a second, {right.mean():.1%} of them rightly."
    )
