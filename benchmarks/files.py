"""Readers, writers and model files."""

import gc
from collections import deque
from pathlib import Path

import numpy as np
import yaml

from benchmarks import plain_loops, shapes
from benchmarks.harness import best_time, heading, hmmcli, ratio, row
from hmmcli.encoding import Encoder
from hmmcli.formats.models import load_model, save_model
from hmmcli.formats.readers import read
from hmmcli.formats.readers.options import InputFormat, ReadOptions
from hmmcli.formats.writers import json, labelled_writer, tsv
from hmmcli.model import Model
from hmmcli.results.decoding import Method, decode

SIZES = 1_000_000, 10_000_000
LENGTH = 25
LABELLED = {"needs_labels": True}
READERS = {
    "tokens": {},
    "chars": {},
    "tagged": LABELLED,
    "segmented": LABELLED,
    "columns": LABELLED,
    "conllu": LABELLED,
    "fasta": {},
    "csv wide": {"id_column": "id"},
    "csv long": {"id_column": "id", "token_column": "token", "state_column": "state", **LABELLED},
}
WRITERS = {
    "tsv": "tokens",
    "json": "tokens",
    "tagged": "tokens",
    "words": "chars",
    "columns": "columns",
    "conllu": "conllu",
    "csv": "csv wide",
    "bed": "tokens",
}


def _models():
    """Four states over words and over Chinese characters, with frequencies after Zipf."""
    chain = shapes.random_chain(4, 5000)
    emissions = chain.emissions.T / np.arange(1, 5001)
    parts = chain.start, chain.transitions, emissions / emissions.sum(axis=1, keepdims=True)
    words, chars = (
        tuple(map(spell, range(5000))) for spell in ("w{}".format, lambda n: chr(0x4E00 + n))
    )
    return Model(tuple("BMES"), words, *parts), Model(tuple("BMES"), chars, *parts)


def _write_inputs(size, words, chars):
    save_model(words, "words.npz")
    save_model(chars, "chars.npz")
    drawn = "--count", size // LENGTH, "--length", LENGTH
    for kind in "tokens", "tagged", "columns", "csv long":
        hmmcli("sample", "words.npz", *drawn, "--format", kind.split()[0], "-o", f"{size} {kind}")
    hmmcli("sample", "chars.npz", *drawn, "--format", "chars", "-o", f"{size} chars")
    hmmcli(
        "decode",
        "chars.npz",
        f"{size} chars",
        "--input-format",
        "chars",
        "--format",
        "words",
        "-o",
        f"{size} segmented",
    )
    hmmcli("decode", "words.npz", f"{size} tokens", "--format", "conllu", "-o", f"{size} conllu")
    shapes.write_fasta(f"{size} fasta", size)
    lines = Path(f"{size} tokens").read_text().replace(" ", ",").splitlines()
    header = ",".join(["id", *(f"t{n}" for n in range(LENGTH))])
    Path(f"{size} csv wide").write_text(
        "\n".join([header, *(f"p{n},{line}" for n, line in enumerate(lines))])
    )


def _batches(size, kind, **more):
    return read(f"{size} {kind}", ReadOptions(InputFormat(kind.split()[0]), **READERS[kind] | more))


def _pace(name, ours, plain):
    """From times at each size."""
    nanoseconds = [f"{seconds / size * 1e9:.1f}" for seconds, size in zip(ours, SIZES, strict=True)]
    row(
        name,
        *nanoseconds,
        *(ratio(theirs / mine, 1) for mine, theirs in zip(ours, plain, strict=True)),
    )


def _time(work):
    return best_time(work, 3)[0]


def main(options):
    gc.set_threshold(500_000)  # as the entry point does; the plain loops gain from it too
    words, chars = _models()
    for size in SIZES:
        _write_inputs(size, words, chars)
    columns = "ns a token at 1M", "at 10M", "against a plain loop at 1M", "at 10M"
    heading("Readers", "format", *columns)
    for kind in READERS:
        ours = [
            _time(lambda size=size, kind=kind: deque(_batches(size, kind), 0)) for size in SIZES
        ]
        _pace(
            kind,
            ours,
            [
                _time(lambda size=size, kind=kind: plain_loops.read(kind, f"{size} {kind}"))
                for size in SIZES
            ],
        )

    heading("Writers", "format", *columns)
    for kind, source in WRITERS.items():
        encoder = Encoder(chars if source == "chars" else words, [], None)
        writer = {"tsv": tsv.decodings, "json": lambda results: json.decodings(results, dict)}.get(
            kind
        ) or labelled_writer(kind)
        ours, plain = [], []
        for size in SIZES:
            results = [
                decode(encoder.encode(batch), Method.VITERBI, False, None)
                for batch in _batches(size, source, keeps_text=True)
            ]
            ours.append(_time(lambda results=results, writer=writer: deque(writer(results), 0)))
            plain.append(
                _time(lambda results=results, kind=kind: deque(plain_loops.write(kind, results), 0))
            )
        _pace(kind, ours, plain)
    _model_file()


def _model_file():
    heading(
        "A dense YAML model of 340,000 numbers, seconds",
        "work",
        "hmmcli",
        "PyYAML with libyaml",
        "ratio",
    )
    model = shapes.as_model(shapes.random_chain(17, 20_000))
    saving = _time(lambda: save_model(model, "dense.yaml"))
    loading = _time(lambda: load_model("dense.yaml", print))
    gc.set_threshold(700)  # Python's default
    their_loading, plain = best_time(
        lambda: yaml.load(Path("dense.yaml").read_text(), yaml.CSafeLoader), 3
    )
    their_saving = _time(
        lambda: Path("peer.yaml").write_text(yaml.dump(plain, Dumper=yaml.CSafeDumper))
    )
    row("load", f"{loading:.2f}", f"{their_loading:.2f}", ratio(their_loading / loading, 4))
    row("save", f"{saving:.2f}", f"{their_saving:.2f}", ratio(their_saving / saving, 4))
