"""The forward algorithm, one event at a time, with a vector for each of many open sequences.

cₜ    = Σⱼ Σᵢ αₜ₋₁(i) a(i, j) · b(j, oₜ)      which is P(oₜ | the tokens before it)
αₜ(j) = Σᵢ αₜ₋₁(i) a(i, j) · b(j, oₜ) / cₜ

It is all in logarithms: the past is not kept, so a step that underflowed could not be taken again.
The tiled model gives only the chain. Its evidence is the one row of a missing token.
"""

import cython
from cython.cimports.libc.math import log

from hmmcli.engine.loops.c_types import Flag, GivenInts, Index, Real, Reals
from hmmcli.engine.loops.semiring import LOGS, as_probability, log_zero
from hmmcli.engine.loops.step import fill_hub, sum_over_sources, weighted_sum
from hmmcli.engine.loops.tiles import TiledModel
from hmmcli.engine.loops.trellis import NO_ROW

Lines = cython.typedef(cython.double[:, ::1])
IndexLines = cython.typedef(cython.Py_ssize_t[:, ::1])

MISSING_ROW = cython.declare(cython.const[cython.int], 0)  # of the evidence

# The columns of an event. Its row is followed by those for it after 1, 2, ... tokens of context.
EVENT_TRACK = cython.declare(cython.const[cython.int], 0)
EVENT_ROW = cython.declare(cython.const[cython.int], 1)
EVENT_VARIANT = cython.declare(cython.const[cython.int], 2)

# The columns of an answer.
ANSWER_POSITION = cython.declare(cython.const[cython.int], 0)
ANSWER_SCORE = cython.declare(cython.const[cython.int], 1)
ANSWER_WINDOW = cython.declare(cython.const[cython.int], 2)
ANSWER_STATES = cython.declare(cython.const[cython.int], 3)  # the first of them

# The columns of a track's counts.
TOKENS_SEEN = cython.declare(cython.const[cython.int], 0)
TOKENS_OF_CONTEXT = cython.declare(cython.const[cython.int], 1)  # since one was passed over

SPARE_TRACK = cython.declare(cython.const[cython.int], 0)  # where a step is worked out


@cython.final
@cython.cclass
class Tracks:
    """All that is kept of each open sequence. A new one is all zeros."""

    vectors: Reals  # log α, end to end
    counts: IndexLines
    scores: Lines  # the window of log-probabilities, as `_slide` keeps it
    weights: Lines  # the same, with 1 for each token that counts in the mean
    owners: GivenInts  # the state of each node of the chain
    context: Index  # the most tokens on which an emission depends

    def __init__(
        self,
        vectors: Reals,
        counts: IndexLines,
        scores: Lines,
        weights: Lines,
        owners: GivenInts,
        context: Index,
    ) -> None:
        self.vectors = vectors
        self.counts = counts
        self.scores = scores
        self.weights = weights
        self.owners = owners
        self.context = context


def filter_events(
    model: TiledModel, tracks: Tracks, evidence: Lines, events: IndexLines, answers: Lines
) -> None:
    """Answers each event in turn. `evidence` is row × state, and `answers` starts as zeros."""
    at: Index
    for at in range(events.shape[0]):
        track: Index = events[at, EVENT_TRACK]
        variant: Index = events[at, EVENT_VARIANT]
        counts_in_mean: Flag = events[at, EVENT_ROW] != MISSING_ROW
        context: Index = tracks.counts[track, TOKENS_OF_CONTEXT]
        row: Index = events[at, EVENT_ROW] + context
        tracks.counts[track, TOKENS_OF_CONTEXT] = min(context + 1, tracks.context)

        score: Real = _take_token(model, tracks, track, variant, evidence, row, answers, at)
        if score == log_zero():  # the token is passed over, as if it were missing
            counts_in_mean = True
            tracks.counts[track, TOKENS_OF_CONTEXT] = 0
            gap: Real = _take_token(
                model, tracks, track, variant, evidence, MISSING_ROW, answers, at
            )
            if gap == log_zero():  # the model allows only the end here, so α stays
                _share_out(tracks, track * model.stride, answers, at)
        _record(tracks, track, score, counts_in_mean, answers, at)


def filter_ends(
    model: TiledModel, tracks: Tracks, has_end: Flag, events: IndexLines, answers: Lines
) -> None:
    """log Σⱼ α(j) e(j) for each event's track. Without end probabilities, its window stays."""
    at: Index
    for at in range(events.shape[0]):
        track: Index = events[at, EVENT_TRACK]
        v: Index = track * model.stride
        _share_out(tracks, v, answers, at)
        if has_end:
            score: Real = weighted_sum(model, MISSING_ROW, tracks.vectors, v, model.ahead.final, 0)
            _record(tracks, track, score, True, answers, at)
        else:
            seen: Index = tracks.counts[track, TOKENS_SEEN]
            answers[at, ANSWER_POSITION] = seen + 1
            answers[at, ANSWER_WINDOW] = _window_mean(tracks, track, seen - 1)


@cython.cfunc
@cython.inline
@cython.nogil
def _take_token(
    model: TiledModel,
    tracks: Tracks,
    track: Index,
    variant: Index,
    evidence: Lines,
    row: Index,
    answers: Lines,
    at: Index,
) -> Real:
    """Moves α on, answers with the states, and returns log cₜ. If that is -inf, it does neither."""
    node: Index
    reached = cython.declare(cython.double[1])
    is_first: Flag = tracks.counts[track, TOKENS_SEEN] == 0
    v: Index = track * model.stride
    spare: Index = SPARE_TRACK * model.stride
    for node in range(model.size):
        b: Real = evidence[row, tracks.owners[node]]
        if b == log_zero():
            reached[0] = log_zero()
        elif is_first:
            reached[0] = model.ahead.initial[variant * model.size + node]
        else:
            sum_over_sources(
                LOGS,
                1,
                model.ahead,
                variant,
                model.evidence,
                node,
                tracks.vectors,
                v,
                NO_ROW,
                reached,
            )
        tracks.vectors[spare + node] = reached[0] + b

    score: Real = _share_out(tracks, spare, answers, at)
    if score > log_zero():
        for node in range(model.size):
            tracks.vectors[v + node] = tracks.vectors[spare + node] - score
        fill_hub(model, model.ahead, MISSING_ROW, tracks.vectors, v)
    return score


@cython.cfunc
@cython.inline
@cython.nogil
def _share_out(tracks: Tracks, v: Index, answers: Lines, at: Index) -> Real:
    """Answers with each state's share of a vector, and returns the logarithm of its sum."""
    node: Index
    column: Index
    peak: Real = log_zero()
    for node in range(len(tracks.owners)):
        peak = max(tracks.vectors[v + node], peak)
    if peak == log_zero():
        return peak

    total: Real = 0
    for node in range(len(tracks.owners)):
        share: Real = as_probability(LOGS, tracks.vectors[v + node] - peak)
        answers[at, ANSWER_STATES + tracks.owners[node]] += share
        total += share
    for column in range(ANSWER_STATES, answers.shape[1]):
        answers[at, column] /= total
    return peak + log(total)


@cython.cfunc
@cython.inline
@cython.nogil
def _record(
    tracks: Tracks, track: Index, score: Real, counts_in_mean: Flag, answers: Lines, at: Index
) -> cython.void:
    score = min(score, 0.0)  # rounding can leave a certainty just above 1
    t: Index = tracks.counts[track, TOKENS_SEEN]
    tracks.counts[track, TOKENS_SEEN] = t + 1
    _slide(tracks.scores, track, t, score if counts_in_mean else 0.0)
    _slide(tracks.weights, track, t, 1.0 if counts_in_mean else 0.0)
    answers[at, ANSWER_POSITION] = t + 1
    answers[at, ANSWER_SCORE] = score
    answers[at, ANSWER_WINDOW] = _window_mean(tracks, track, t)


@cython.cfunc
@cython.inline
@cython.nogil
def _slide(windows: Lines, track: Index, t: Index, value: Real) -> cython.void:
    """Puts token t's value in a window, which is a ring of places and then the sum of this lap.

    When a lap is over, each place takes the sum from there to the lap's end. So nothing is ever
    subtracted: no rounding builds up, and a -inf leaves no trace once it has gone.
    """
    later: Index
    size: Index = windows.shape[1] - 1
    place: Index = t % size
    if place == 0:
        for later in range(size - 1, 0, -1):
            windows[track, later - 1] += windows[track, later]
        windows[track, size] = 0
    windows[track, place] = value
    windows[track, size] += value


@cython.cfunc
@cython.inline
@cython.nogil
def _window_sum(windows: Lines, track: Index, t: Index) -> Real:
    """This lap's values up to token t, and what is left of the last lap's."""
    size: Index = windows.shape[1] - 1
    oldest: Index = t % size + 1
    return windows[track, size] + (windows[track, oldest] if oldest < size else 0.0)


@cython.cfunc
@cython.inline
@cython.nogil
def _window_mean(tracks: Tracks, track: Index, t: Index) -> Real:
    weight: Real = _window_sum(tracks.weights, track, t)
    if weight == 0:
        return log_zero() - log_zero()  # NaN, which Cython cannot declare as a constant
    return _window_sum(tracks.scores, track, t) / weight
