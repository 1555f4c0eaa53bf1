"""Which states produced sequences."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import spans
from hmmcli.arrays import Flags, Floats, Ints, index_type, look_up
from hmmcli.data.encoding import Encoded, encode, states_named, with_whole_runs
from hmmcli.data.python import Data, as_batch
from hmmcli.engine import posteriors as forward_backward
from hmmcli.engine.forward import forward
from hmmcli.engine.problem import Chain, Evidence, Problem, RowSequences
from hmmcli.engine.viterbi import path_log_probabilities, sampled_paths, viterbi
from hmmcli.errors import UserError, check_choice, check_range, quoted, suggestion, warn
from hmmcli.inference.paths import Alternatives, Decoding
from hmmcli.model import Model
from hmmcli.model.expansion import chain_of, is_expanded

if TYPE_CHECKING:
    from hmmcli.inference.dictionary import Dictionary
    from hmmcli.inference.dictionary.entries import Phrases

Method = Literal["viterbi", "posterior"]
_METHODS = get_args(Method)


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
    dictionary: "Dictionary | Phrases | None" = None,
    missing: Iterable[str] = (),
    unknown: str | None = None,
    jobs: int | None = None,
) -> Decoding:
    """The most probable path of each sequence, or its most probable state at each token.

    Parameters
    ----------
    model : Model
        From `load`, `make_model` or a trainer.
    data : sequences
        What `read` returns, or a list of sequences: lists of tokens, or strings of characters.
    method : {"viterbi", "posterior"}
        The best whole path, or the best state at each token, which may make an impossible path.
    posteriors : bool
        Also give every state's probability at every token.
    top : int, optional
        Also give this many of the most probable paths.
    sample : int, optional
        Draw this many paths from the posterior instead.
    seed : int
        The same seed gives the same result.
    state : str, optional
        A state or group whose posterior is kept for a bedGraph track.
    labels : sequences, optional
        The known states, shaped like `data`, with None or "_" for the rest.
    use_labels : bool
        Keep to the labels that `data` brings.
    dictionary : Dictionary, path, list of str or mapping, optional
        Phrases that each stay one span. A `Dictionary` is prepared once, and the rest at each call.
    missing : list of str
        Tokens that stand for a missing observation.
    unknown : str, optional
        What to do with a token that the model lacks, as for the commands' --unknown.
    jobs : int, optional
        The most threads to use.

    Returns
    -------
    Decoding
        With `paths` and their `log_probabilities`.

    Examples
    --------
    >>> model = hmmcli.load("samples/boxes.yaml")
    >>> hmmcli.decode(model, [["red", "white", "red"]]).paths
    [['box3', 'box3', 'box3']]
    >>> hmmcli.decode(model, [["red", "white", "red"]], method="posterior").paths
    [['box3', 'box2', 'box3']]
    """
    check_options(method, top, sample)
    check_range("seed", seed, 0)
    encoded = encode_for_decoding(
        model,
        data,
        labels=labels,
        use_labels=use_labels,
        missing=missing,
        unknown=unknown,
        dictionary=dictionary,
        jobs=jobs,
    )
    kept_per_token = top or sample or 0
    if posteriors:
        kept_per_token += len(model.states)
    encoded.batch.check_cells(kept_per_token)
    problem = encoded.problem(jobs)

    keeps_spans_legal = method == "posterior" and _has_span_rules(model)
    if keeps_spans_legal:
        encoded.batch.check_cells(len(model.states))

    # One pass of forward-backward serves every option that needs γ.
    smoothed = None
    if method == "posterior" or posteriors or state is not None:
        smoothed = forward_backward.posteriors(
            problem,
            keeps_gamma=posteriors or keeps_spans_legal,
            keeps_likeliest=method == "posterior",
            tracked=[] if state is None else tracked_states(model, state),
        )

    if method == "posterior":
        assert smoothed is not None
        decoding = _likeliest_states(encoded, problem, smoothed)
    elif sample:
        decoding = _drawn_paths(encoded, problem, sample, seed)
    elif top:
        decoding = _best_paths(encoded, problem, top)
    else:
        decoding = _best_path(encoded, problem)
    if smoothed is None:
        return decoding
    gamma = smoothed.gamma if posteriors else None
    return replace(decoding, posteriors=gamma, track=smoothed.track)


def encode_for_decoding(
    model: Model,
    data: Data,
    *,
    labels: Data | None,
    use_labels: bool,
    missing: Iterable[str],
    unknown: str | None,
    dictionary: "Dictionary | Phrases | None" = None,
    jobs: int | None = None,
) -> Encoded:
    batch = as_batch(data, model, labels)
    use_labels = use_labels or labels is not None
    encoded = encode(model, batch, missing, unknown, use_labels=use_labels)
    if dictionary is None:
        return with_whole_runs(encoded)
    return _with_dictionary(encoded, dictionary, jobs)


def _with_dictionary(
    encoded: Encoded, dictionary: "Dictionary | Phrases", jobs: int | None
) -> Encoded:
    from hmmcli.inference.dictionary import as_dictionary
    from hmmcli.inference.dictionary.matching import with_whole_phrases
    from hmmcli.inference.summaries import Mentions, lost_match_note

    encoded = with_whole_phrases(encoded, as_dictionary(dictionary, encoded.model), jobs)
    if encoded.lost_a_match is not None:
        sequences = Mentions()
        sequences.add(encoded.batch, encoded.lost_a_match)
        warn(lost_match_note(sequences))
    return encoded


def check_options(method: str, top: int | None, sample: int | None) -> None:
    check_choice("method", method, _METHODS)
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


def gamma_of(encoded: Encoded, problem: Problem) -> Floats:
    """The whole table of posteriors, as token × state."""
    encoded.batch.check_cells(len(encoded.model.states))
    gamma = forward_backward.posteriors(problem, keeps_gamma=True).gamma
    assert gamma is not None
    return gamma


def _best_path(encoded: Encoded, problem: Problem) -> Decoding:
    ranked, nodes = viterbi(problem, 1)
    log_probabilities = np.minimum(ranked[:, 0], 0)  # rounding can leave a certainty above 1
    states = _states_of(encoded.model, nodes)[0]
    return Decoding(encoded, states, log_probabilities, has_path=log_probabilities > -np.inf)


def _best_paths(encoded: Encoded, problem: Problem, count: int) -> Decoding:
    ranked, nodes = viterbi(problem, count)
    return _with_alternatives(encoded, nodes, np.minimum(ranked, 0), forward(problem).totals)


def _drawn_paths(encoded: Encoded, problem: Problem, count: int, seed: int) -> Decoding:
    log_likelihoods, nodes = sampled_paths(problem, count, seed, encoded.batch.tokens_before)
    scores = np.column_stack([path_log_probabilities(problem, path) for path in nodes])
    return _with_alternatives(encoded, nodes, scores, log_likelihoods)


def _with_alternatives(
    encoded: Encoded, nodes: Ints, log_probabilities: Floats, log_likelihoods: Floats
) -> Decoding:
    """From rank × token, and sequence × rank. The first path of each sequence is its answer."""
    paths = _states_of(encoded.model, nodes)
    with np.errstate(invalid="ignore"):
        log_shares = log_probabilities - log_likelihoods[:, None]
    shares = np.exp(np.minimum(log_shares, 0))
    return Decoding(
        encoded,
        paths[0],
        log_probabilities[:, 0],
        has_path=log_likelihoods > -np.inf,
        alternatives=Alternatives(paths, log_probabilities, shares),
    )


def _likeliest_states(
    encoded: Encoded, problem: Problem, smoothed: forward_backward.Posteriors
) -> Decoding:
    model = encoded.model
    states = smoothed.likeliest
    assert states is not None
    if _has_span_rules(model):
        assert smoothed.gamma is not None
        states = _best_legal_path(encoded, problem, smoothed.gamma)
    log_probabilities = _log_probabilities_of(model, problem, states)
    has_path = smoothed.log_likelihoods > -np.inf
    is_improbable = has_path & (log_probabilities == -np.inf)
    if is_improbable.any():
        _warn_of_improbable(encoded, is_improbable)
    return Decoding(encoded, states, log_probabilities, has_path)


def _warn_of_improbable(encoded: Encoded, is_improbable: Flags) -> None:
    from hmmcli.inference.summaries import Mentions, improbable_note

    sequences = Mentions()
    sequences.add(encoded.batch, is_improbable)
    warn(improbable_note(sequences))


def _has_span_rules(model: Model) -> bool:
    """Whether posterior decoding must keep to legal steps, which takes a dense matrix."""
    return len(model.states) <= limits.DENSE_STATES and spans.mark_spans(model.states)


def _best_legal_path(encoded: Encoded, problem: Problem, gamma: Floats) -> Ints:
    """For span labels, the legal path with the most states expected to be right.

    That is Viterbi with each legal step free, and γ as the score of each state.
    """
    model = encoded.model
    size = len(encoded.model.states)
    end = np.ones(size) if model.end is None else np.sign(model.end)
    legal_steps = Chain.dense(np.sign(model.start), np.sign(model.leaving()[:, :size]), end)
    gains = Evidence(np.where(gamma > 0, gamma, -np.inf).T, in_logs=True)
    row_for_each_token = RowSequences(np.arange(len(gamma)), encoded.batch.offsets)
    return viterbi(Problem(legal_steps, gains, row_for_each_token, problem.jobs)).states[0]


def _states_of(model: Model, nodes: Ints) -> Ints:
    if not is_expanded(model):
        return nodes
    owners = chain_of(model).owners.astype(index_type(len(model.states)))
    return look_up(owners, nodes.ravel()).reshape(nodes.shape)


def _log_probabilities_of(model: Model, problem: Problem, states: Ints) -> Floats:
    """log P(tokens, path), for a path of states that may be impossible."""
    if not is_expanded(model):
        return path_log_probabilities(problem, states)
    # With the states themselves as evidence, Viterbi finds the one path of nodes that has them.
    only_own_state = Evidence(np.eye(len(model.states)))
    observed_states = RowSequences(states, problem.sequences.offsets)
    ranked, nodes = viterbi(Problem(problem.chain, only_own_state, observed_states, problem.jobs))
    is_possible = ranked[:, 0] > -np.inf
    return np.where(is_possible, path_log_probabilities(problem, nodes[0]), -np.inf)
