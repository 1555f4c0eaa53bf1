"""Many sequences of one length under dense models, which is dynamax's best work."""

import numpy as np

from benchmarks import peers, shapes
from benchmarks.drawn import agree
from benchmarks.harness import best_time, heading, ratio, row

_BOUNDS = (17, 29, 50, 86, 149, 257)  # a number of states is drawn between each two


def main(options):
    rng = np.random.default_rng(options.seed)
    heading("Equal lengths against dynamax", "states", "sequences", *peers.WORK)
    for states in [17, *rng.integers(_BOUNDS[:-1], _BOUNDS[1:]).tolist(), 256]:
        length = int(rng.integers(20, 400))
        count = int(min(6e5, 2e9 / states**2)) // length
        model = shapes.random_model(states, int(rng.integers(20, 2000)), seed=options.seed)
        data = np.array(shapes.sampled(model, [length] * count, options.seed))
        ours, theirs, cells = peers.ours(model, data), peers.dynamax(model, data), []
        for work in peers.WORK:
            (seconds, result), (taken, other) = (
                best_time(each[work][0]) for each in (ours, theirs)
            )
            assert agree(ours[work][1](result), theirs[work][1](other)), (states, work)
            cells.append(ratio(taken / seconds, 1 if work == "forward" and states >= 128 else 2))
            cells[-1] += f" ({seconds / data.size * 1e9:,.0f} ns)" * options.verbose
        row(states, f"{count:,} of {length}", *cells)
