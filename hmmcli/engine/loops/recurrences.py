"""The recurrences over time: α, β, δ, γ and ξ.

States are taken a strip of `width` at a time. Transitions list, for each strip, the sources that
reach it; evidence lists, for each row, the strips that can emit it. So the one step, `_arrive`,
serves dense and sparse models. `arithmetic` and `width` are constants by the time that the
compiler has inlined a function, and it turns each loop over `k` into vector instructions.
"""

import cython
from cython.cimports.libc.math import exp, floor, isfinite, ldexp, log, log1p, log2

Index = cython.typedef(cython.Py_ssize_t)
Real = cython.typedef(cython.double)
Reals = cython.typedef(cython.double[::1])
GivenReals = cython.typedef(cython.const[cython.double][::1])
GivenInts = cython.typedef(cython.const[cython.int][::1])
GivenIndices = cython.typedef(cython.const[cython.Py_ssize_t][::1])

# The arithmetics: rescaled probabilities, their logarithms, and logarithms with max for a sum.
SCALED = cython.declare(cython.const[cython.int], 0)
LOGS = cython.declare(cython.const[cython.int], 1)
BEST = cython.declare(cython.const[cython.int], 2)

FORWARD = cython.declare(cython.const[cython.int], 0)
BACKWARD = cython.declare(cython.const[cython.int], 1)
EXPECTED_COUNTS = cython.declare(cython.const[cython.int], 2)
TRACE_BACK = cython.declare(cython.const[cython.int], 3)

# What becomes of a scaled entry under TINY: nothing, 0 for a lower bound, or TINY for an upper.
AS_IT_IS = cython.declare(cython.const[cython.int], 0)
LOWER_BOUND = cython.declare(cython.const[cython.int], 1)
UPPER_BOUND = cython.declare(cython.const[cython.int], 2)

# What a step saw among its entries.
SOME_HIGH = cython.declare(cython.const[cython.int], 1)
SOME_LOW = cython.declare(cython.const[cython.int], 2)

# A vector is scaled up to 2^300 whenever its peak falls to 1, which is therefore seldom.
HEADROOM = cython.declare(cython.const[cython.int], 300)
TINY = cython.declare(cython.const[cython.double], 1e-300)
STEEP = cython.declare(cython.const[cython.double], 1e-100)  # a peak below it needs log space
NEGLIGIBLE = cython.declare(cython.const[cython.double], 40)  # nats; it changes no sum's digits
LOG_TWO = cython.declare(cython.const[cython.double], 0.6931471805599453)


@cython.cfunc
@cython.inline
@cython.nogil
def _zero(arithmetic: cython.int) -> Real:
    return 0.0 if arithmetic == SCALED else -1e999


@cython.cfunc
@cython.inline
@cython.nogil
def _power_of_two(arithmetic: cython.int, exponent: cython.int) -> Real:
    if arithmetic != SCALED:
        return exponent * LOG_TWO
    return ldexp(1.0, cython.cast(cython.int, exponent)) if exponent else 1.0


@cython.cfunc
@cython.inline
@cython.nogil
def _times(arithmetic: cython.int, x: Real, y: Real) -> Real:
    return x * y if arithmetic == SCALED else x + y


@cython.cfunc
@cython.inline
@cython.nogil
def _plus(arithmetic: cython.int, x: Real, y: Real) -> Real:
    if arithmetic == SCALED:
        return x + y
    high: Real = max(x, y)
    if arithmetic == BEST:
        return high
    low: Real = min(x, y)
    return high + log1p(exp(low - high)) if low > high - NEGLIGIBLE else high


@cython.cfunc
@cython.inline
@cython.nogil
def _plus_product(arithmetic: cython.int, total: Real, x: Real, y: Real) -> Real:
    return total + x * y if arithmetic == SCALED else _plus(arithmetic, total, x + y)


@cython.cfunc
@cython.inline
@cython.nogil
def _probability(arithmetic: cython.int, x: Real) -> Real:
    if arithmetic == SCALED:
        return x
    return exp(x) if x > -745 else 0.0


@cython.final
@cython.cclass
class Strips:
    """Blocks of `width` numbers. List i has the blocks from `first[i]` up to `first[i + 1]`."""

    first: GivenIndices
    index: GivenInts  # a block's source, or in evidence its strip
    values: GivenReals

    def __init__(self, first: GivenIndices, index: GivenInts, values: GivenReals) -> None:
        self.first, self.index, self.values = first, index, values


@cython.final
@cython.cclass
class Direction:
    """The transitions into each strip, as time runs forwards or backwards.

    Backing off goes through the hub, a silent state that is stored after the others.
    """

    transitions: Strips
    opening: GivenReals  # π forwards, and the end probabilities backwards
    closing: GivenReals
    to_hub: GivenReals
    has_hub: cython.bint
    is_complete: cython.bint  # every strip lists every source

    def __init__(
        self,
        transitions: Strips,
        opening: GivenReals,
        closing: GivenReals,
        to_hub: GivenReals,
        has_hub: cython.bint,
        is_complete: cython.bint,
    ) -> None:
        self.transitions, self.opening, self.closing = transitions, opening, closing
        self.to_hub, self.has_hub, self.is_complete = to_hub, has_hub, is_complete


@cython.final
@cython.cclass
class Trellis:
    """Works on one block of tokens at a time. A sequence may begin or end outside the block.

    Rescaling protects a vector's peak, and not its small entries. Once one of those is so `low`
    that it could underflow, α becomes a lower bound, and an upper bound runs beside it. Unless
    the two end up the same, the sequence needs log space.
    """

    arithmetic: cython.int
    width: Index
    size: Index  # of the states, in whole strips
    stride: Index  # of the table's vectors
    ahead: Direction
    behind: Direction
    evidence: Strips
    low: Real
    checks_every_token = cython.declare(cython.bint, visibility="public")

    rows: GivenInts
    offsets: GivenIndices
    totals: Reals  # each sequence's log-probability; NaN if it needs log space
    reached: Index[::1]  # the tokens before a sequence became impossible

    # Two vectors that take turns as the upper bound; α or δ before the block; and at each token.
    table: Reals
    wrap: Index  # 1 if only the last two tokens' vectors are kept, else -1
    shifts: cython.int[::1]  # the power of two by which each was scaled
    shifted: Index  # their sum over the sequence so far
    is_bounded: cython.bint
    upper: Index

    after: Reals  # b·β at the next token, and room for that at this one
    turn: Index
    weights: GivenReals
    start_counts: Reals
    transition_counts: Reals
    end_counts: Reals
    row_counts: Reals

    path: cython.int[::1]  # the block's states, and then the next token's
    way_states: cython.int[::1]
    way_scores: Reals

    def __init__(
        self,
        arithmetic: cython.int,
        width: Index,
        ahead: Direction,
        evidence: Strips,
        low: Real,
        table: Reals,
        keeps_table: cython.bint,
        shifts: cython.int[::1],
    ) -> None:
        self.arithmetic, self.width, self.low = arithmetic, width, low
        self.ahead, self.evidence = ahead, evidence
        self.size = len(self.ahead.opening)
        self.stride = self.size + self.ahead.has_hub
        self.table, self.wrap, self.shifts = table, -1 if keeps_table else 1, shifts
        self.shifted = self.upper = self.turn = 0
        self.is_bounded = self.checks_every_token = False

    @property
    def carried(self) -> tuple:
        """What passes from block to block, besides the table's first three vectors."""
        return self.shifted, self.is_bounded, self.upper

    @carried.setter
    def carried(self, values: tuple) -> None:
        self.shifted, self.is_bounded, self.upper = values

    def load(
        self, rows: GivenInts, offsets: GivenIndices, totals: Reals, reached: Index[::1]
    ) -> None:
        self.rows, self.offsets, self.totals, self.reached = rows, offsets, totals, reached

    def prepare_backward(self, behind: Direction, after: Reals) -> None:
        self.behind, self.after = behind, after

    def prepare_counts(self, start: Reals, transitions: Reals, end: Reals, rows: Reals) -> None:
        self.start_counts, self.transition_counts = start, transitions
        self.end_counts, self.row_counts = end, rows

    def prepare_paths(self, way_states: cython.int[::1], way_scores: Reals) -> None:
        self.way_states, self.way_scores = way_states, way_scores

    def forward(self) -> None:
        """Fills the table with α; or with δ, for Viterbi, under the arithmetic BEST."""
        with cython.nogil:
            self._specialised(FORWARD)

    def backward(self) -> None:
        """Turns the table's α into γ."""
        with cython.nogil:
            self._specialised(BACKWARD)

    def expected_counts(self, weights: GivenReals) -> None:
        """Adds up γ and ξ."""
        self.weights = weights
        with cython.nogil:
            self._specialised(EXPECTED_COUNTS)

    def trace_back(self, path: cython.int[::1]) -> None:
        """Fills in the states of a path that are -1, with the best ones."""
        self.path = path
        with cython.nogil:
            self._specialised(TRACE_BACK)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def _arrive(
        self,
        arithmetic: cython.int,
        width: Index,
        direction: Direction,
        strip: Index,
        vectors: Reals,
        before: Index,
        row_before: Index,
        sums: cython.p_double,
        counting: cython.bint,
        alpha: cython.p_double,
    ) -> cython.void:
        """The step: Σᵢ vector(i) a(i, j) for each j of a strip."""
        k: Index
        visit: Index
        first: Index = direction.transitions.first[strip]
        count: Index = direction.transitions.first[strip + 1] - first
        # Only the states that could emit the token before are worth a visit.
        skips: cython.bint = width == 1 and direction.is_complete and row_before >= 0
        emitters: Index = self.evidence.first[row_before] if skips else 0
        if skips:
            count = self.evidence.first[row_before + 1] - emitters
        others = cython.declare(cython.double[32])
        for k in range(width):
            sums[k] = others[k] = _zero(arithmetic)
        if width == 1:
            # In logarithms, the greatest term comes first, and then the others in proportion to it.
            summing: cython.int = BEST if arithmetic == LOGS else arithmetic
            for visit in range(count):
                block: Index = first + (self.evidence.index[emitters + visit] if skips else visit)
                self._add(summing, 1, direction, block, vectors, before, sums, counting, alpha)
            if arithmetic == LOGS:
                total: Real = 0
                for visit in range(count):
                    block = first + (self.evidence.index[emitters + visit] if skips else visit)
                    term: Real = vectors[before + direction.transitions.index[block]]
                    term += direction.transitions.values[block]
                    total += exp(term - sums[0]) if term > sums[0] - NEGLIGIBLE else 0.0
                sums[0] += log(total) if total > 1 else 0.0
            return
        # Blocks come in pairs, with a sum for each, so that an addition need not wait for the last.
        for visit in range(first, first + count, 2):
            self._add(arithmetic, width, direction, visit, vectors, before, sums, counting, alpha)
            self._add(
                arithmetic, width, direction, visit + 1, vectors, before, others, counting, alpha
            )
        for k in range(width):
            sums[k] = _plus(arithmetic, sums[k], others[k])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def _add(
        self,
        arithmetic: cython.int,
        width: Index,
        direction: Direction,
        block: Index,
        vectors: Reals,
        before: Index,
        sums: cython.p_double,
        counting: cython.bint,
        alpha: cython.p_double,
    ) -> cython.void:
        """One source's terms. Backwards they give ξₜ(i, j) = αₜ(i) · a(i, j) b(j, oₜ₊₁) βₜ₊₁(j)."""
        k: Index
        xi = cython.declare(cython.double[32])
        source: Real = vectors[before + direction.transitions.index[block]]
        for k in range(width):
            a: Real = direction.transitions.values[block * width + k]
            sums[k] = _plus_product(arithmetic, sums[k], source, a)
            if counting:
                xi[k] = _times(arithmetic, alpha[k], _times(arithmetic, source, a))
        if counting:
            _count(arithmetic, width, self.transition_counts, block, xi)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def _step(
        self,
        arithmetic: cython.int,
        width: Index,
        bound: cython.int,
        t: Index,
        is_first: cython.bint,
        before: Index,
        now: Index,
    ) -> cython.int:
        """αₜ(j) = Σᵢ αₜ₋₁(i) a(i, j) · b(j, oₜ), and δ likewise with max for Σ."""
        block: Index
        k: Index
        row: Index = self.rows[t]
        is_high: cython.int = 0
        is_low: cython.int = 0
        alpha = cython.declare(cython.double[32])
        self._clear(arithmetic, width, self.table, now, row)
        for block in range(self.evidence.first[row], self.evidence.first[row + 1]):
            strip: Index = self.evidence.index[block]
            if is_first:
                scale: Real = _power_of_two(arithmetic, 0 if arithmetic == BEST else HEADROOM)
                for k in range(width):
                    alpha[k] = _times(arithmetic, self.ahead.opening[strip * width + k], scale)
            else:
                row_before: Index = self.rows[t - 1] if t else -1
                self._arrive(
                    arithmetic,
                    width,
                    self.ahead,
                    strip,
                    self.table,
                    before,
                    row_before,
                    alpha,
                    False,
                    alpha,
                )
            for k in range(width):
                b: Real = self.evidence.values[block * width + k]
                if bound == LOWER_BOUND:  # TINY stands for any less, in a product of channels
                    b = b if b > TINY else 0.0
                alpha[k] = _times(arithmetic, alpha[k], b)
                if bound == LOWER_BOUND:
                    alpha[k] = alpha[k] if alpha[k] > TINY else 0.0
                elif bound == UPPER_BOUND:
                    alpha[k] += TINY if b > 0 else 0.0
                is_high |= alpha[k] > _power_of_two(arithmetic, 0)
                is_low |= (alpha[k] > 0) & (alpha[k] < self.low)
            for k in range(width):
                self.table[now + strip * width + k] = alpha[k]
        if self.ahead.has_hub:
            self.table[now + self.size] = self._dot(self.table, now, row, self.ahead.to_hub)
        return is_high * SOME_HIGH | is_low * SOME_LOW

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def _forward(self, arithmetic: cython.int, width: Index) -> cython.void:
        sequence: Index
        t: Index
        state: Index
        for sequence in range(len(self.offsets) - 1):
            opens: Index = self.offsets[sequence]
            closes: Index = self.offsets[sequence + 1]
            if not isfinite(self.totals[sequence]):
                continue
            if opens >= 0:
                self.shifted, self.is_bounded = 0 if arithmetic == BEST else HEADROOM, self.low >= 1
            for t in range(max(opens, 0), min(closes, len(self.rows))):
                before: Index = (2 + (t & self.wrap)) * self.stride
                now: Index = (2 + ((t + 1) & self.wrap)) * self.stride
                if arithmetic == SCALED and self.is_bounded:
                    seen: cython.int = self._step(
                        SCALED, width, LOWER_BOUND, t, t == opens, before, now
                    )
                    self._step(
                        SCALED,
                        width,
                        UPPER_BOUND,
                        t,
                        t == opens,
                        self.upper,
                        self.stride - self.upper,
                    )
                    self.upper = self.stride - self.upper
                    if self.checks_every_token and not self._bounds_meet(t, now):
                        self._give_up(sequence, t - opens)
                        break
                else:
                    seen = self._step(arithmetic, width, AS_IT_IS, t, t == opens, before, now)
                    if arithmetic == SCALED and seen & SOME_LOW:
                        self.is_bounded = True
                        for state in range(self.stride):
                            self.table[self.upper + state] = self.table[now + state]
                if arithmetic != BEST:
                    self.shifts[t] = HEADROOM if t == opens else 0
                    if not seen & SOME_HIGH and not self._rescale(t, now):
                        self._give_up(sequence, t - opens)
                        break
                if t == closes - 1:
                    self._finish(sequence, t, now)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def _backward(self, arithmetic: cython.int, width: Index, counting: cython.bint) -> cython.void:
        """βₜ(i) = Σⱼ a(i, j) b(j, oₜ₊₁) βₜ₊₁(j), scaled so that γ = αβ."""
        sequence: Index
        t: Index
        block: Index
        k: Index
        alpha = cython.declare(cython.double[32])
        beta = cython.declare(cython.double[32])
        gamma = cython.declare(cython.double[32])
        for sequence in range(len(self.offsets) - 2, -1, -1):
            opens: Index = self.offsets[sequence]
            closes: Index = self.offsets[sequence + 1]
            for t in range(min(closes, len(self.rows)) - 1, max(opens, 0) - 1, -1):
                row: Index = self.rows[t]
                now: Index = (t + 3) * self.stride
                if not isfinite(self.totals[sequence]):
                    for k in range(self.size):
                        self.table[now + k] = _zero(arithmetic)
                    continue
                later: Index = self.turn
                self.turn = self.stride - later
                self._clear(arithmetic, width, self.after, self.turn, row)
                scale: Real = _power_of_two(arithmetic, 0 if t == opens else self.shifts[t])
                share: Real = 0
                if t == closes - 1:
                    weight: Real = self.weights[sequence] if counting else 1.0
                    total: Real = self._dot(self.table, now, row, self.ahead.closing)
                    share = weight / total if arithmetic == SCALED else log(weight) - total
                for block in range(self.evidence.first[row], self.evidence.first[row + 1]):
                    strip: Index = self.evidence.index[block]
                    for k in range(width):
                        alpha[k] = self.table[now + strip * width + k]
                    if t == closes - 1:
                        for k in range(width):
                            beta[k] = _times(
                                arithmetic, self.behind.opening[strip * width + k], share
                            )
                    else:
                        row_after: Index = self.rows[t + 1] if t + 1 < len(self.rows) else -1
                        self._arrive(
                            arithmetic,
                            width,
                            self.behind,
                            strip,
                            self.after,
                            later,
                            row_after,
                            beta,
                            counting,
                            alpha,
                        )
                    for k in range(width):
                        gamma[k] = _times(arithmetic, alpha[k], beta[k])
                        b: Real = _times(arithmetic, self.evidence.values[block * width + k], scale)
                        # Where α is 0, nothing bounds β.
                        b = b if alpha[k] > _zero(arithmetic) else _zero(arithmetic)
                        beta[k] = _times(arithmetic, beta[k], b)
                        if arithmetic == SCALED and beta[k] < TINY:
                            beta[k] = 0
                    for k in range(width):
                        self.after[self.turn + strip * width + k] = beta[k]
                    if not counting:
                        for k in range(width):
                            certainty: Real = _power_of_two(arithmetic, 0)
                            self.table[now + strip * width + k] = min(gamma[k], certainty)
                        continue
                    _count(arithmetic, width, self.row_counts, block, gamma)
                    if t == opens:
                        _count(arithmetic, width, self.start_counts, strip, gamma)
                    if t == closes - 1:
                        _count(arithmetic, width, self.end_counts, strip, gamma)
                if self.behind.has_hub:
                    hub: Real = self._dot(self.after, self.turn, row, self.behind.to_hub)
                    self.after[self.turn + self.size] = hub

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def _trace_back(self, width: Index, lanes: Index) -> cython.void:
        """ψₜ(j) = argmaxᵢ δₜ₋₁(i) a(i, j), worked out only along the path."""
        sequence: Index
        t: Index
        block: Index
        k: Index
        best = cython.declare(cython.double[8])
        psi = cython.declare(Index[8])
        chosen = cython.declare(Index[8])
        for sequence in range(len(self.offsets) - 2, -1, -1):
            closes: Index = self.offsets[sequence + 1]
            if not isfinite(self.totals[sequence]):
                continue
            state: Index = self.path[len(self.rows)]
            for t in range(min(closes, len(self.rows)) - 1, max(self.offsets[sequence], 0) - 1, -1):
                if self.path[t] >= 0:
                    state = self.path[t]
                elif t == closes - 1 or self.ahead.has_hub:
                    state = self.way_states[
                        self._best_way(self._ways(BEST, t, state, t == closes - 1))
                    ]
                else:
                    strip: Index = (state if self.size > width else 0) // width
                    first: Index = 0 if lanes == width else state - strip * width
                    for k in range(lanes):
                        best[k], psi[k] = _zero(BEST), 0
                    for block in range(
                        self.ahead.transitions.first[strip], self.ahead.transitions.first[strip + 1]
                    ):
                        source: Index = self.ahead.transitions.index[block]
                        delta: Real = self.table[(t + 3) * self.stride + source]
                        for k in range(lanes):
                            score: Real = (
                                delta + self.ahead.transitions.values[block * width + first + k]
                            )
                            psi[k] = source if score > best[k] else psi[k]
                            best[k] = max(score, best[k])
                    for k in range(lanes):  # a copy, so that ψ itself can stay in registers
                        chosen[k] = psi[k]
                    state = chosen[state - strip * width - first]
                self.path[t] = state

    def offer_detours(
        self,
        path: cython.int[::1],
        rank: Index,
        scores: cython.double[:, ::1],
        detours: Index[:, :, ::1],
    ) -> None:
        """Prices each departure from the path of this rank, before its own last detour.

        The best ones wait behind it in `scores`, and in `detours` as rank, position and state.
        """
        sequence: Index
        t: Index
        way: Index
        with cython.nogil:
            for sequence in range(len(self.offsets) - 1):
                opens: Index = self.offsets[sequence]
                if not isfinite(scores[sequence, rank]):
                    continue
                for t in range(
                    max(opens, 0), min(opens + detours[sequence, rank, 1], len(self.rows))
                ):
                    ways: Index = self._ways(
                        BEST, t, path[t + 1], t == self.offsets[sequence + 1] - 1
                    )
                    best: Real = self.way_scores[self._best_way(ways)]
                    for way in range(ways):
                        score: Real = scores[sequence, rank] - (best - self.way_scores[way])
                        state: Index = self.way_states[way]
                        if state != path[t] and score > scores[sequence, scores.shape[1] - 1]:
                            _enqueue(scores, detours, sequence, rank, score, t - opens, state)

    def draw_back(self, path: cython.int[::1], chances: Reals) -> None:
        """Draws each state given the next, with probability in proportion to αₜ(i) a(i, j)."""
        sequence: Index
        t: Index
        way: Index
        with cython.nogil:
            for sequence in range(len(self.offsets) - 2, -1, -1):
                closes: Index = self.offsets[sequence + 1]
                opens: Index = max(self.offsets[sequence], 0)
                if not isfinite(self.totals[sequence]):
                    continue
                for t in range(min(closes, len(self.rows)) - 1, opens - 1, -1):
                    ways: Index = self._ways(self.arithmetic, t, path[t + 1], t == closes - 1)
                    peak: Real = self.way_scores[self._best_way(ways)]
                    total: Real = 0
                    for way in range(ways):
                        score: Real = self.way_scores[way]
                        total += score / peak if self.arithmetic == SCALED else exp(score - peak)
                        self.way_scores[way] = total
                    way = 0
                    while (
                        self.way_scores[way] <= chances[t] * total and self.way_scores[way] < total
                    ):
                        way += 1
                    path[t] = self.way_states[way]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def _ways(self, arithmetic: cython.int, t: Index, state: Index, is_last: cython.bint) -> Index:
        """Lists the states at t that lead to `state`, or to the end, each with its score."""
        block: Index
        source: Index
        count: Index = 0
        now: Index = (t + 3) * self.stride
        if not is_last:
            strip: Index = 0 if state < self.width else state // self.width
            k: Index = state - strip * self.width
            for block in range(
                self.ahead.transitions.first[strip], self.ahead.transitions.first[strip + 1]
            ):
                source = self.ahead.transitions.index[block]
                a: Real = self.ahead.transitions.values[block * self.width + k]
                self.way_states[count] = source
                self.way_scores[count] = _times(arithmetic, self.table[now + source], a)
                count += 1
            if not count or self.way_states[count - 1] < self.size:
                return count
            count -= 1  # the hub, which stands for every state that can emit this token
        row: Index = self.rows[t]
        for block in range(self.evidence.first[row], self.evidence.first[row + 1]):
            strip = self.evidence.index[block]
            for source in range(strip * self.width, (strip + 1) * self.width):
                onward: Real = self.ahead.closing[source]
                if not is_last:
                    onward = _times(arithmetic, self.ahead.to_hub[source], a)
                self.way_states[count] = source
                self.way_scores[count] = _times(arithmetic, self.table[now + source], onward)
                count += 1
        return count

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def _best_way(self, count: Index) -> Index:
        """The first of equals."""
        way: Index
        best: Index = 0
        peak: Real = self.way_scores[0]
        for way in range(1, count):
            best = way if self.way_scores[way] > peak else best
            peak = max(self.way_scores[way], peak)
        return best

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def _clear(
        self,
        arithmetic: cython.int,
        width: Index,
        vectors: Reals,
        at: Index,
        row: Index,
    ) -> cython.void:
        """Zeroes a vector if some strips will be skipped."""
        state: Index
        if (self.evidence.first[row + 1] - self.evidence.first[row]) * width < self.size:
            for state in range(self.size):
                vectors[at + state] = _zero(arithmetic)

    @cython.cfunc
    @cython.nogil
    def _dot(
        self,
        vectors: Reals,
        at: Index,
        row: Index,
        other: GivenReals,
    ) -> Real:
        block: Index
        state: Index
        total: Real = _zero(self.arithmetic)
        for block in range(self.evidence.first[row], self.evidence.first[row + 1]):
            strip: Index = self.evidence.index[block]
            for state in range(strip * self.width, (strip + 1) * self.width):
                total = _plus_product(self.arithmetic, total, vectors[at + state], other[state])
        return total

    @cython.cfunc
    @cython.nogil
    def _rescale(self, t: Index, now: Index) -> cython.bint:
        """By a power of two, which loses no digit. False if too little is left to go on with."""
        state: Index
        peak: Real = _zero(self.arithmetic)
        for state in range(now, now + self.size):
            peak = max(self.table[state], peak)
        if peak <= (STEEP if self.arithmetic == SCALED else _zero(LOGS)):
            return False
        bits: Real = log2(peak) if self.arithmetic == SCALED else peak / LOG_TWO
        shift: cython.int = HEADROOM - cython.cast(cython.int, floor(bits))
        self.shifts[t] += shift
        self.shifted += shift
        scale: Real = _power_of_two(self.arithmetic, shift)
        for state in range(self.stride):
            self.table[now + state] = _times(self.arithmetic, self.table[now + state], scale)
        for state in range(self.stride if self.is_bounded else 0):
            self.table[self.upper + state] *= scale
        return True

    @cython.cfunc
    @cython.nogil
    def _give_up(self, sequence: Index, reached: Index) -> cython.void:
        """Under SCALED the total becomes NaN (-inf × 0), which asks for log space."""
        self.totals[sequence] = _zero(LOGS) * 0 if self.arithmetic == SCALED else _zero(LOGS)
        self.reached[sequence] = reached

    @cython.cfunc
    @cython.nogil
    def _bounds_meet(self, t: Index, now: Index) -> cython.bint:
        lower: Real = self._dot(self.table, now, self.rows[t], self.ahead.closing)
        upper: Real = self._dot(self.table, self.upper, self.rows[t], self.ahead.closing)
        return upper <= lower * (1 + 1e-12)

    @cython.cfunc
    @cython.nogil
    def _finish(self, sequence: Index, t: Index, now: Index) -> cython.void:
        total: Real = self._dot(self.table, now, self.rows[t], self.ahead.closing)
        is_lost: cython.bint = total <= (STEEP if self.arithmetic == SCALED else _zero(LOGS))
        if is_lost or (self.is_bounded and not self._bounds_meet(t, now)):
            self._give_up(sequence, t + 1 - self.offsets[sequence])
            return
        exponent: cython.int = 0
        if self.arithmetic == SCALED:
            exponent = cython.cast(cython.int, floor(log2(total)))
            total = log(ldexp(total, -exponent))
        self.totals[sequence] = total + (exponent - self.shifted) * LOG_TWO

    @cython.cfunc
    @cython.nogil
    def _specialised(self, work: cython.int) -> cython.void:
        """Makes the compiler write each recurrence out for each width."""
        if self.arithmetic == LOGS:
            self._run(work, LOGS, 1)
        elif self.width == 1:
            self._run_fast(work, 1)
        elif self.width == 2:
            self._run_fast(work, 2)
        elif self.width == 4:
            self._run_fast(work, 4)
        elif self.width == 8:
            self._run_fast(work, 8)
        else:
            self._run_fast(work, 32)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def _run_fast(self, work: cython.int, width: Index) -> cython.void:
        if work == TRACE_BACK and self.size == width <= 8:
            self._trace_back(width, width)  # for every state, so that no token waits for the next
        elif work == TRACE_BACK:
            self._trace_back(width, 1)
        elif self.arithmetic == BEST:
            self._forward(BEST, width)
        else:
            self._run(work, SCALED, width)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def _run(self, work: cython.int, arithmetic: cython.int, width: Index) -> cython.void:
        if work == FORWARD:
            self._forward(arithmetic, width)
        elif work == BACKWARD:
            self._backward(arithmetic, width, False)
        else:
            self._backward(arithmetic, width, True)


@cython.cfunc
@cython.inline
@cython.nogil
def _count(
    arithmetic: cython.int,
    width: Index,
    counts: Reals,
    block: Index,
    gamma: cython.p_double,
) -> cython.void:
    k: Index
    for k in range(width):
        counts[block * width + k] += _probability(arithmetic, gamma[k])


@cython.cfunc
@cython.nogil
def _enqueue(
    scores: cython.double[:, ::1],
    detours: Index[:, :, ::1],
    sequence: Index,
    rank: Index,
    score: Real,
    position: Index,
    state: Index,
) -> cython.void:
    at: Index
    k: Index
    place: Index = scores.shape[1] - 1
    while place > rank + 1 and scores[sequence, place - 1] < score:
        place -= 1
    for at in range(rank + 1, place):  # a listed transition is offered again through the hub
        is_here: cython.bint = (
            detours[sequence, at, 0] == rank and detours[sequence, at, 1] == position
        )
        if is_here and detours[sequence, at, 2] == state:
            return
    for at in range(scores.shape[1] - 1, place, -1):
        scores[sequence, at] = scores[sequence, at - 1]
        for k in range(3):
            detours[sequence, at, k] = detours[sequence, at - 1, k]
    scores[sequence, place] = score
    detours[sequence, place, 0] = rank
    detours[sequence, place, 1] = position
    detours[sequence, place, 2] = state
