"""Where a chain can go, and where it spends its time."""

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Flags, Floats, log, log_sum, offsets_of, ranges, sums_by, tally
from hmmcli.engine.problem import Chain, Topology
from hmmcli.model import Model
from hmmcli.model.expansion import chain_of

_LEAST_FLOAT = 5e-324
_MOST_STEPS = 2000
_SETTLED = 1e-13  # the total change in the shares at one step


def reached_from(chain: Chain) -> Flags:
    """The nodes that a sequence can get to."""
    first = offsets_of(np.bincount(chain.sources, minlength=chain.size))
    reached = chain.start > 0
    new = np.flatnonzero(chain.start)
    while len(new) and not reached.all():
        steps = ranges(first[new], first[new + 1] - first[new])
        targets = chain.targets[steps[chain.transitions[steps] > 0]]
        if chain.backoff is not None and chain.wider is not None and chain.backoff[new].any():
            targets = np.append(targets, np.flatnonzero(chain.wider))
        new = np.unique(targets[~reached[targets]])
        reached[new] = True
    return reached


def long_run(model: Model) -> Floats:
    """Each node's share of a very long sequence; with `end`, of very many sequences."""
    chain = chain_of(model)
    end = chain.end if model.has_end else np.zeros(chain.size)
    is_smoothed = any(table.shape.backs_off for table in model.state_tables.values())
    if model.min_stay:
        return _solved_by_strings(chain, end, is_smoothed=is_smoothed)
    return _solved(chain, end, is_smoothed=is_smoothed)


def _solved_by_strings(chain: Chain, end: Floats, *, is_smoothed: bool) -> Floats:
    """A string of nodes that can only be walked in order is solved as its first node."""
    sources = chain.sources
    targets = chain.targets
    chances = chain.transitions
    has_one_way_out = tally(sources, chain.size) == 1
    has_one_way_in = tally(targets, chain.size) == 1
    is_forced = (targets == sources + 1) & has_one_way_out[sources] & has_one_way_in[targets]
    is_forced &= (chances > 0) & (chain.start[targets] == 0)
    is_first = tally(targets[is_forced], chain.size) == 0
    strings = is_first.cumsum() - 1  # of each node

    # The chance of reaching each node from the first of its string, without ending on the way.
    walked = sums_by(targets[is_forced], log(chances[is_forced]), chain.size).cumsum()
    survival = np.exp(walked - walked[is_first][strings])

    is_free = ~is_forced
    owners = chain.owners[is_first]
    topology = Topology(len(owners), strings[sources[is_free]], strings[targets[is_free]], owners)
    string_end = sums_by(strings, survival * end)
    string_steps = (chances * survival[sources])[is_free]
    short = Chain(topology, chain.start[is_first], string_end, string_steps)
    shares = _solved(short, string_end, is_smoothed=is_smoothed)[strings] * survival
    return shares / shares.sum()


def _solved(chain: Chain, end: Floats, *, is_smoothed: bool) -> Floats:
    """A smoothed chain mixes quickly, so stepping comes first. An ended sequence starts again."""
    is_large = chain.size > limits.DENSE_STATES
    if is_smoothed or is_large:
        shares = _by_stepping(chain, end)
        if is_large or not np.isnan(shares[0]):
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
        if abs(moved - shares).sum() < _SETTLED:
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
    """Eliminates nodes one by one, as Grassmann, Taksar and Heyman do.

    That never subtracts, so it stays accurate on sticky chains.
    """
    size = len(moves)
    reach = _reachable(moves)
    recurs = np.asarray((reach <= reach.T).all(axis=1))
    is_leader = recurs & (reach.argmax(axis=1) == np.arange(size))  # one in each closed class
    order = np.concatenate([np.flatnonzero(~recurs), np.flatnonzero(recurs & ~is_leader)])

    # Send whatever enters a node on to where it next goes, until only the leaders are left.
    table = np.vstack([moves, start])  # the start is one more row, which nothing enters
    is_kept = np.ones(size, bool)
    log_arrivals = []
    for node in order:
        is_kept[node] = False
        leaving = table[node] @ is_kept or _LEAST_FLOAT
        sources = np.flatnonzero(table[:, node] * np.append(is_kept, True))
        log_arrivals.append(log(table[:size, node] * is_kept) - np.log(leaving))
        table[sources] += np.outer(table[sources, node], table[node] * is_kept / leaving)
    class_chances = table[size, is_leader]

    # Put the nodes back, with their visits for each visit to their leader.
    log_visits = np.where(is_leader, 0, -np.inf)  # a chain that drifts spans any range
    for node, arriving in zip(order[::-1], log_arrivals[::-1], strict=True):
        if recurs[node]:
            log_visits[node] = log_sum(log_visits + arriving)
    by_class = np.where(reach[is_leader], log_visits, -np.inf)
    shares: Floats = class_chances @ np.exp(by_class - log_sum(by_class)[:, None])
    return shares
