"""Which states produced sequences."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Literal, NamedTuple, get_args

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import spans
from hmmcli.arrays import Floats, Ints, index_type, look_up
from hmmcli.data.encoding import Encoded, encode, states_named, with_whole_runs
from hmmcli.data.python import Data, as_batch
from hmmcli.engine import posteriors as forward_backward
from hmmcli.engine.forward import forward
from hmmcli.engine.problem import Chain, Evidence, Problem, RowSequences
from hmmcli.engine.viterbi import path_log_probabilities, sampled_paths, viterbi
from hmmcli.errors import UserError, check_choice, check_range, quoted, suggestion
from hmmcli.inference.paths import Alternatives, Decoding
from hmmcli.model import Model
from hmmcli.model.expansion import expanded, is_expanded

Method = Literal["viterbi", "posterior"]


def decode(
    model: Model,
    data: Data,
    *,
    method: Method = "viterbi",
    posteriors: bool = False,
    top: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    state: str | None = None,
    labels: Data | None = None,
    use_labels: bool = False,
    missing: Iterable[str] = (),
    unknown: str | None = None,
    jobs: int | None = None,
) -> Decoding:
    """The most probable path of each sequence, or its most probable state at each token."""
    check_options(method, top, sample)
    check_range("seed", seed, 0)
    encoded = _encoded(model, data, labels, use_labels, missing, unknown)
    encoded.batch.check_cells(len(model.states) * posteriors + (top or sample or 0))
    problem = encoded.problem(jobs)
    if method == "posterior" or posteriors or state is not None:
        gamma = _gamma(encoded, problem, posteriors, method == "posterior", state)
    else:
        gamma = _Gamma(np.empty(0))
    if gamma.likeliest is not None:
        states = _legal(encoded, problem, gamma.likeliest)
        scores, has_path = _scored(model, problem, states), gamma.totals > -np.inf
        return Decoding(encoded, states, scores, has_path, gamma.table, None, gamma.track)
    if sample:
        totals, nodes = sampled_paths(problem, sample, seed, encoded.batch.tokens_before)
        paths = _states_of(model, nodes)
        ranked = np.column_stack([path_log_probabilities(problem, path) for path in nodes])
    else:
        ranked, nodes = viterbi(problem, top or 1)
        ranked, paths = np.minimum(ranked, 0), _states_of(model, nodes)
        totals = forward(problem).totals if top else ranked[:, 0]
    alternatives = None
    if top or sample:
        with np.errstate(invalid="ignore"):
            alternatives = Alternatives(
                paths, ranked, np.exp(np.minimum(ranked - totals[:, None], 0))
            )
    return Decoding(
        encoded, paths[0], ranked[:, 0], totals > -np.inf, gamma.table, alternatives, gamma.track
    )


def posteriors(
    model: Model,
    data: Data,
    *,
    labels: Data | None = None,
    use_labels: bool = False,
    missing: Iterable[str] = (),
    unknown: str | None = None,
    jobs: int | None = None,
) -> list[Floats]:
    """P(state | the whole sequence), as position × state. NaN for an impossible sequence."""
    encoded = _encoded(model, data, labels, use_labels, missing, unknown)
    encoded.batch.check_cells(len(model.states))
    table = _gamma(encoded, encoded.problem(jobs), keeps_table=True).table
    assert table is not None
    return [table[first:stop] for first, stop in pairwise(encoded.batch.offsets.tolist())]


def _encoded(
    model: Model,
    data: Data,
    labels: Data | None,
    use_labels: bool,
    missing: Iterable[str],
    unknown: str | None,
) -> Encoded:
    batch = as_batch(data, model, labels)
    return with_whole_runs(encode(model, batch, missing, unknown, use_labels or labels is not None))


def check_options(method: str, top: int | None, sample: int | None) -> None:
    check_choice("method", method, get_args(Method))
    for name, count in ("top", top), ("sample", sample):
        if count is not None:
            check_range(name, count, 1, limits.TOP_PATHS)
            if method == "posterior":
                raise UserError(f"--{name} gives whole paths", "Leave out --method posterior.")
    if top and sample:
        raise UserError("--top ranks paths, and --sample draws them", "Choose one.")


def tracked_states(model: Model, name: str) -> list[int]:
    named = states_named(model)
    if name not in named:
        raise UserError(f"there is no state or group {quoted(name)}", suggestion(name, named))
    return named[name]


class _Gamma(NamedTuple):
    """As much of the posteriors as is wanted: the whole table can be very large."""

    totals: Floats
    table: Floats | None = None
    likeliest: Ints | None = None
    track: Ints | None = None


def _gamma(
    encoded: Encoded,
    problem: Problem,
    keeps_table: bool,
    keeps_likeliest: bool = False,
    state: str | None = None,
) -> _Gamma:
    tracked = [] if state is None else tracked_states(encoded.model, state)
    found = forward_backward.posteriors(
        problem, keeps_gamma=keeps_table, keeps_likeliest=keeps_likeliest, tracked=tracked
    )
    return _Gamma(*found)


def _legal(encoded: Encoded, problem: Problem, likeliest: Ints) -> Ints:
    """For span labels, the legal path with the most states expected to be right."""
    model, offsets = encoded.model, encoded.batch.offsets
    if not spans.mark_spans(model.states) or len(model.states) > limits.DENSE_STATES:
        return likeliest
    encoded.batch.check_cells(len(model.states))
    gamma, size = _gamma(encoded, problem, keeps_table=True).table, len(model.states)
    assert gamma is not None
    end = np.ones(size) if model.end is None else np.sign(model.end)
    legal = Chain.dense(np.sign(model.start), np.sign(model.leaving([*range(size)])[:, :size]), end)
    gains = Evidence(np.where(gamma > 0, gamma, -np.inf).T, in_logs=True)
    return viterbi(
        Problem(legal, gains, RowSequences(np.arange(offsets[-1]), offsets), problem.jobs)
    ).states[0]


def _states_of(model: Model, nodes: Ints) -> Ints:
    if not is_expanded(model):
        return nodes
    owners = expanded(model).owners.astype(index_type(len(model.states)))
    return look_up(owners, nodes.ravel()).reshape(nodes.shape)


def _scored(model: Model, problem: Problem, states: Ints) -> Floats:
    """log P(tokens, path), for a path of states that may be impossible."""
    if not is_expanded(model):
        return path_log_probabilities(problem, states)
    given = Evidence(np.eye(len(model.states))), RowSequences(states, problem.sequences.offsets)
    steps, nodes = viterbi(Problem(problem.chain, *given, problem.jobs))
    return np.where(steps[:, 0] > -np.inf, path_log_probabilities(problem, nodes[0]), -np.inf)
