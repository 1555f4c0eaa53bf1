"""The engine alone, beside hmmlearn and dynamax, on the same arrays."""

import logging
from statistics import geometric_mean

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import peers, shapes
from benchmarks.harness import CORES, best_time, heading, hmmcli, ratio, row
from hmmcli.encoding import Encoder, chain_of
from hmmcli.engine.arithmetic import log_sum
from hmmcli.engine.chain import Chain
from hmmcli.engine.counts import Expectation
from hmmcli.engine.joins import last_vectors
from hmmcli.engine.layout import Layout
from hmmcli.engine.scaled import Scaled
from hmmcli.engine.threads import use_threads
from hmmcli.engine.underflow import doubtful
from hmmcli.formats.models import load_model
from hmmcli.formats.readers import read
from hmmcli.formats.readers.options import InputFormat, ReadOptions

_BROWN_TOKENS = 20_000  # hmmlearn would take many minutes over the whole
_MOST_LENGTHS = 12  # dynamax compiles once for each


def real_shapes(data):
    for path, states, kind in (
        ("dna/ecoli.fna.gz", 8, "sticky"),
        ("events/fifa-clicks.txt", 16, "dense"),
    ):
        symbols, sequences = shapes.read_real(data / path)
        yield (
            f"`{path.split('/')[1]}`, {states} states",
            True,
            shapes.random_chain(states, len(symbols), kind),
            sequences,
        )
    hmmcli("train-supervised", data / "tagging/brown.txt.gz", "-o", "brown.npz")
    batch = next(read(str(data / "tagging/brown.txt.gz"), ReadOptions(InputFormat.TAGGED)))
    encoded = Encoder(load_model("brown.npz", print), [], None).encode(
        next(batch.split(_BROWN_TOKENS))
    )
    chain = encoded.chain  # one more symbol takes the rest, since hmmlearn wants rows that sum to 1
    emissions = np.vstack([chain.emissions, (1 - chain.emissions.sum(axis=0)).clip(0)])
    chain = Chain(chain.start, chain.transitions, emissions, chain.end)
    yield f"Brown's first {_BROWN_TOKENS:,} tokens, 472 tags", True, chain, encoded.sequences


def main(options):
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    use_threads(CORES)
    columns = "hmmcli", "hmmlearn", "dynamax", "against the faster"
    heading("Engine, nanoseconds a token", "shape", "work", *columns)
    against_hmmlearn = []
    every_shape = (
        shapes.seeded_shapes(options.scale, options.seed),
        real_shapes(options.data) if options.data else (),
    )
    for name, has_target, chain, sequences in (shape for some in every_shape for shape in some):
        engines = [peers.ours, peers.hmmlearn]
        engines += [peers.dynamax] * (len(set(sequences.lengths)) <= _MOST_LENGTHS)
        ours, *others = (engine(chain, sequences) for engine in engines)
        for work in peers.WORK:
            with threadpool_limits(1):
                seconds, result = best_time(ours[work][0], runs=7)
            answer, times, cells = ours[work][1](result), [], []
            for peer in others:
                taken, result = best_time(peer[work][0], runs=3)
                agrees = _agree(answer, peer[work][1](result))
                assert agrees or peer is not others[0], f"hmmlearn disagrees on {name}, {work}"
                times.append(taken)
                cells.append(
                    f"{taken / len(sequences.tokens) * 1e9:,.0f}" + " (differs)" * (not agrees)
                )
            against_hmmlearn.append(times[0] / seconds)
            ours_cell = f"{seconds / len(sequences.tokens) * 1e9:,.1f}"
            first = name if work == peers.WORK[0] else ""
            row(
                first,
                work,
                ours_cell,
                *[*cells, "–"][:2],
                ratio(min(times) / seconds, 2 * has_target),
            )
    print(f"\nGeometric mean against hmmlearn: {ratio(geometric_mean(against_hmmlearn), 8)}")
    _other_shapes(options.seed)
    if options.data:
        _trained_models(options.data)


def _other_shapes(seed):
    """Long sequences over larger alphabets, where no table of grams helps."""
    heading("Other shapes, against hmmlearn", "shape", *peers.WORK, "hmmcli's Viterbi, seconds")
    for count, length, kind, stay, states, symbols in [
        (1, 2_000_000, "dense", 0, 4, 3000),
        (1, 400_000, "dense", 0, 48, 200),
        (30, 50_000, "sticky", 0.98, 12, 3000),
        (1, 500_000, "left-to-right", 0.99995, 24, 3000),
        (1, 20_000, "dense", 0, 5, 27),
    ]:
        chain = shapes.random_chain(states, symbols, kind, stay, seed)
        sequences = shapes.sample(chain, [length] * count, seed)
        engines, cells, taken = (
            (peers.ours(chain, sequences), peers.hmmlearn(chain, sequences)),
            [],
            {},
        )
        for work in peers.WORK:
            with threadpool_limits(1):
                (taken[work], ours), (theirs, expected) = (best_time(e[work][0]) for e in engines)
            assert _agree(engines[0][work][1](ours), engines[1][work][1](expected))
            cells.append(ratio(theirs / taken[work], 2))
        name = f"{count} of {length:,}, {kind}, {states} states, {symbols:,} symbols"
        row(name, *cells, f"{taken['Viterbi']:.3f}")


def _agree(ours, theirs):
    return np.allclose(ours, theirs, rtol=1e-6, atol=1e-7)


def _trained_models(data):
    """Late iterations have tiny probabilities, which could be slow or trip the underflow check."""
    columns = (
        "least nonzero probability",
        "sequences redone in logarithms",
        "time against the first update",
    )
    heading("After 300 plain updates", "data", "states", *columns)
    for path, states, extra in [
        ("events/hdfs-normal.txt", 8, {}),
        ("events/fifa-clicks.txt", 16, {}),
        ("tables/mvad.csv", 6, {"columns": "15:86"}),
        ("events/letters.txt", 8, {"format": InputFormat.CHARS}),
    ]:
        symbols, sequences = shapes.read_real(data / path, **extra)
        shapes.saved("first", first := shapes.random_chain(states, len(symbols)), symbols)
        hmmcli(
            "train-em",
            "--init",
            "first.npz",
            data / path,
            *shapes.flags(extra),
            "--max-iter",
            300,
            "--tol",
            0,
            "-o",
            "last.npz",
        )
        last = chain_of(load_model("last.npz", print))
        fast, step = Scaled(last), Expectation(sequences)
        layout = Layout(fast, sequences)
        totals = log_sum(last_vectors(fast, layout)[0])
        with threadpool_limits(1):
            early, late = (
                best_time(lambda chain=chain, step=step: step(chain))[0] for chain in (first, last)
            )
        least = min(part[part > 0].min() for part in (last.transitions, last.emissions))
        redone = f"{len(doubtful(fast, layout, totals))} of {len(sequences):,}"
        row(f"`{path.split('/')[1]}`", states, f"{least:.0e}", redone, ratio(late / early))
