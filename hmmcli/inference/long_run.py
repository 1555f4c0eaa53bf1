"""Where a chain can go, and where it spends its time."""

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Flags, Floats, log, log_sum, offsets_of, ranges, sums_by, tally
from hmmcli.engine.problem import Chain, Topology
from hmmcli.model import Model
from hmmcli.model.expansion import expanded

_LEAST_FLOAT = 5e-324
_MOST_STEPS = 2000


def reached_from(chain: Chain) -> Flags:
    """The nodes that a sequence can get to."""
    first = offsets_of(np.bincount(chain.sources, minlength=chain.size))
    reached, new = chain.start > 0, np.flatnonzero(chain.start)
    while len(new):
        steps = ranges(first[new], first[new + 1] - first[new])
        targets = chain.targets[steps[chain.transitions[steps] > 0]]
        if chain.backoff is not None and chain.wider is not None and chain.backoff[new].any():
            targets = np.append(targets, np.flatnonzero(chain.wider))
        new = np.unique(targets[~reached[targets]])
        reached[new] = True
    return reached


def long_run(model: Model) -> Floats:
    """Each node's share of a very long sequence; with `end`, of very many sequences."""
    chain = expanded(model)
    end = np.zeros(chain.size) if model.end is None else chain.end
    if not model.min_stay:
        return _solved(chain, end, chain.backoff is not None or model.second_order is not None)
    # A string of nodes that can only be walked in order is solved as its first node.
    sources, targets, chances = chain.sources, chain.targets, chain.transitions
    has_one_way_out, has_one_way_in = (tally(each, chain.size) == 1 for each in (sources, targets))
    is_forced = (targets == sources + 1) & has_one_way_out[sources] & has_one_way_in[targets]
    is_forced &= (chances > 0) & (chain.start[targets] == 0)
    is_first = tally(targets[is_forced], chain.size) == 0
    strings = is_first.cumsum() - 1
    walked = sums_by(targets[is_forced], log(chances[is_forced]), chain.size).cumsum()
    survival = np.exp(walked - walked[is_first][strings])
    kept, end = ~is_forced, sums_by(strings, survival * end)
    owners = chain.owners[is_first]
    topology = Topology(len(owners), strings[sources[kept]], strings[targets[kept]], owners)
    short = Chain(topology, chain.start[is_first], end, (chances * survival[sources])[kept])
    shares = _solved(short, end, model.second_order is not None)[strings] * survival
    return shares / shares.sum()


def _solved(chain: Chain, end: Floats, is_smoothed: bool) -> Floats:
    if is_smoothed or chain.size > limits.DENSE_STATES:
        shares = _by_stepping(chain, end)
        if chain.size > limits.DENSE_STATES or not np.isnan(shares[0]):
            return shares
    return _by_elimination(chain.matrix() + np.outer(end, chain.start), chain.start)


def _by_stepping(chain: Chain, end: Floats) -> Floats:
    """NaN if it does not settle. Half of each share stays put, so that cycles settle too."""
    shares = chain.start
    for _ in range(_MOST_STEPS):
        moved = sums_by(chain.targets, shares[chain.sources] * chain.transitions, chain.size)
        moved = moved + (shares @ end) * chain.start
        if chain.backoff is not None and chain.wider is not None:
            moved += (shares @ chain.backoff) * chain.wider
        moved /= moved.sum()
        if abs(moved - shares).sum() < 1e-13:
            return moved
        shares = (shares + moved) / 2
    return np.full(chain.size, np.nan)


def _reachable(moves: Floats) -> Flags:
    """Whether node j can follow node i after any number of steps, none included."""
    reach: Flags = (moves > 0) | np.eye(len(moves), dtype=bool)
    while not reach.all():
        links = reach.astype(np.float32)
        farther = links @ links > 0
        if np.array_equal(farther, reach):
            break
        reach = farther
    return reach


def _by_elimination(moves: Floats, start: Floats) -> Floats:
    reach = _reachable(moves)
    recurs = np.asarray((reach <= reach.T).all(axis=1))
    size = len(moves)
    # Eliminating states one by one (Grassmann, Taksar and Heyman) never subtracts, so it stays
    # accurate on sticky chains. The start is one more row, which nothing enters.
    table, kept = np.vstack([moves, start]), np.ones(size, bool)
    leaders = recurs & (reach.argmax(axis=1) == np.arange(size))  # one in each closed class
    order = np.concatenate([np.flatnonzero(~recurs), np.flatnonzero(recurs & ~leaders)])
    arrivals = []
    for state in order:
        kept[state] = False
        leaving = table[state] @ kept or _LEAST_FLOAT
        sources = np.flatnonzero(table[:, state] * np.append(kept, True))
        arrivals.append(log(table[:size, state] * kept) - np.log(leaving))
        table[sources] += np.outer(table[sources, state], table[state] * kept / leaving)
    weights = np.where(leaders, 0, -np.inf)  # logarithms: a chain that drifts spans any range
    for state, arriving in zip(order[::-1], arrivals[::-1], strict=True):
        weights[state] = log_sum(weights + arriving) if recurs[state] else -np.inf
    classes = np.where(reach[leaders], weights, -np.inf)
    result: Floats = table[size, leaders] @ np.exp(classes - log_sum(classes)[:, None])
    return result
