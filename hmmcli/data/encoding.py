"""Matches a batch's tokens and labels with a model's symbols and states."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import reduce
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from hmmcli.alphabets import dna, latin_runs, spans, spelling
from hmmcli.arrays import Flags, Floats, Ints, look_up, stretch_sums
from hmmcli.caching import cached_property
from hmmcli.data.covariates import with_design
from hmmcli.data.evidence import problem_of
from hmmcli.data.measurements import binned
from hmmcli.data.observations import Observations
from hmmcli.data.sequences import EITHER, MISSING, UNLABELLED, Batch, Coded
from hmmcli.data.tokens import spellings
from hmmcli.engine.problem import Problem
from hmmcli.errors import UserError, check_choice, counted, listed, quoted, suggestion
from hmmcli.model import Channel, Model, group_of
from hmmcli.model.lookup import IMPOSSIBLE_OUTCOME, MISSING_OUTCOME


class Unknown(StrEnum):
    ERROR = "error"
    MISSING = "missing"
    IMPOSSIBLE = "impossible"
    GUESS_OR_IMPOSSIBLE = "guess-or-impossible"


class UnknownTokens(NamedTuple):
    """Those of one channel that a model lacks."""

    is_unknown: Flags  # for each distinct token
    codes: Ints  # which distinct token stands at each position


@dataclass(frozen=True, eq=False)
class Encoded:
    """A batch, and what its tokens are in a model's terms."""

    batch: Batch
    model: Model
    observations: Observations
    unknown: Mapping[str, UnknownTokens]  # by channel
    lost_a_match: Flags | None = None  # the sequences with no path through a dictionary's matches

    def problem(self, jobs: int | None = None) -> Problem:
        return problem_of(self.model, self.observations, jobs)

    @cached_property
    def observed(self) -> Ints:
        """Each sequence's tokens that are not missing."""
        seen = self.observations.is_observed
        sequences = self.observations.sequences
        if seen.all():
            return sequences.lengths
        return stretch_sums(seen.astype(np.int64), sequences.rows, sequences.offsets)

    def is_observed(self, part: slice = slice(None)) -> Flags:
        return look_up(self.observations.is_observed, self.observations.sequences.rows[part])

    def is_unknown(self) -> Flags:
        """At each token, whether the model lacks it in some channel."""
        found = [look_up(flags, codes) for flags, codes in self.unknown.values() if flags.any()]
        if not found:
            return np.broadcast_to(False, self.batch.offsets[-1])
        return reduce(np.logical_or, found)

    @cached_property
    def unknown_count(self) -> int:
        has_any = any(flags.any() for flags, _ in self.unknown.values())
        return int(np.count_nonzero(self.is_unknown())) if has_any else 0

    def total(self, by_sequence: Floats | Ints) -> float:
        """Each sequence counts as often as its weight says."""
        weights = self.batch.weights
        if weights is None:
            return by_sequence.sum().item()
        counts = weights > 0  # or an impossible sequence would add 0 × -inf
        total = float(by_sequence[counts] @ weights[counts])
        is_whole = by_sequence.dtype.kind == "i" and total.is_integer()
        return int(total) if is_whole else total


def encode(
    model: Model,
    batch: Batch,
    missing: Iterable[str] = (),
    unknown: str | None = None,
    use_labels: bool = False,
    blanked: Mapping[str, Flags] | None = None,
) -> Encoded:
    """Without a policy, unknown tokens are guessed at if the model can, and otherwise an error.

    `blanked` flags further distinct tokens of each channel as missing.
    """
    if unknown is not None:
        check_choice("unknown", unknown, [*Unknown])
    batch = _with_steps_split(model, batch)
    missing = missing_tokens(missing)
    by_channel = []
    unknown_tokens = {}
    for channel, tokens in zip(model.channels, _by_channel(model, batch), strict=True):
        if channel.bins:  # first, so that there is a row for each bin and not for each number
            tokens = binned(batch, channel.name, tokens, channel.bins, missing)
        are_symbol_numbers = tokens.names is channel.symbols  # from a program's own arrays
        if are_symbol_numbers and missing == {MISSING}:
            outcomes: Ints = np.arange(len(tokens.names))
        else:
            outcomes = _outcomes(model, channel, batch, tokens.names, missing)
        if blanked:
            outcomes[blanked[channel.name]] = MISSING_OUTCOME
        is_unknown = outcomes == IMPOSSIBLE_OUTCOME
        unknown_tokens[channel.name] = UnknownTokens(is_unknown, tokens.codes)
        if np.count_nonzero(is_unknown):
            outcomes[is_unknown] = _for_unknown(model, channel, batch, tokens, is_unknown, unknown)
        observe = observations_of_numbers if are_symbol_numbers else Observations.of
        by_channel.append(observe(channel, outcomes, tokens.codes, batch.offsets))
    observations = reduce(Observations.beside, by_channel)
    if use_labels and batch.labels:
        allowed = _allowed(model, batch, batch.labels)
        observations = observations.allowing(allowed, batch.labels.codes)
    if model.effects is not None:
        observations = with_design(observations, batch, model.effects.covariates)
    return Encoded(batch, model, observations, unknown_tokens)


def observations_of_numbers(
    channel: Channel, outcomes: Ints, codes: Ints, offsets: Ints
) -> Observations:
    """For codes that range over all of a channel's symbols, however few of them occur."""
    observations = Observations.of(channel, outcomes, codes, offsets)
    if channel.tables[0].cells.is_dense:  # it serves as the evidence without a copy
        return observations
    return observations.over(observations.sequences)


def missing_tokens(missing: object) -> set[str]:
    """The names of one value or several, and that of an empty cell."""
    if isinstance(missing, str) or not isinstance(missing, Iterable):
        missing = [missing]
    return {MISSING}.union(*map(spellings, missing))


def tokens_by_channel(model: Model, batch: Batch) -> list[Coded]:
    """In the order of the model's channels."""
    return _by_channel(model, _with_steps_split(model, batch))


def _with_steps_split(model: Model, batch: Batch) -> Batch:
    if len(batch.channels) > 1 or len(model.channels) == 1:
        return batch
    names = tuple(channel.name for channel in model.channels)
    return replace(batch, channels=_split_steps(batch, len(names)), channel_names=names)


def _by_channel(model: Model, batch: Batch) -> list[Coded]:
    wanted = [channel.name for channel in model.channels]
    given = batch.channel_names
    if len(batch.channels) == 1:
        return batch.channels
    if set(wanted) <= set(given):
        return [batch.channels[given.index(name)] for name in wanted]
    # Columns that go by number on one side can only be matched in order.
    are_numbered = all(map(str.isdecimal, wanted)) or all(map(str.isdecimal, given))
    if are_numbered and len(wanted) == len(given):
        return batch.channels
    has = "one channel" if len(wanted) == 1 else f"the channels {listed(wanted)}"
    problem = f"the model has {has}, and this data has {listed(given)}"
    raise UserError(problem, "Give the channels that the model was trained on.", batch.source)


def _split_steps(batch: Batch, width: int) -> list[Coded]:
    """Each channel's tokens, from steps such as `a|b`."""
    (steps,) = batch.channels
    at = steps.first([name != MISSING and name.count(EITHER) != width - 1 for name in steps.names])
    if at is not None:
        problem = f"{quoted(steps.at(at))} is not a step of the model's {counted(width, 'channel')}"
        remedy = f"Join them with {EITHER}, or give each with --token-column or --channel."
        raise UserError(problem, remedy, batch.where(at))

    def channel(at: int) -> Coded:
        return steps.renamed(lambda name: MISSING if name == MISSING else name.split(EITHER)[at])

    return list(map(channel, range(width)))


def _outcomes(
    model: Model, channel: Channel, batch: Batch, tokens: Collection[str], missing: set[str]
) -> Ints:
    """Each distinct token's outcome, which is its column in the emission table."""
    known = channel.symbol_numbers
    if batch.format == "fasta":
        spelt = dna.match_letters(known, tokens, batch.protein, missing, batch.source)
        tokens = [spelt.get(token, token) or MISSING for token in tokens]
    elif model.mixed_words is not None:
        tokens = [token if token in missing else latin_runs.fold(token) for token in tokens]
    found = [
        MISSING_OUTCOME if token in missing else known.get(token, IMPOSSIBLE_OUTCOME)
        for token in tokens
    ]
    return np.array(found, np.int64)


def _for_unknown(
    model: Model,
    channel: Channel,
    batch: Batch,
    tokens: Coded,
    is_unknown: Flags,
    policy: str | None,
) -> list[int] | int:
    """The outcomes that the policy gives to the unknown tokens."""
    if channel.classes and policy in (None, Unknown.GUESS_OR_IMPOSSIBLE):
        names = (tokens.names[at] for at in is_unknown.nonzero()[0].tolist())
        return [spelling.classify(name, channel.class_numbers) for name in names]
    if policy in (None, Unknown.ERROR) and (position := tokens.first(is_unknown)) is not None:
        from hmmcli.alphabets.unknown_tokens import unknown_token_remedy

        token = tokens.at(position)
        within = f" in {quoted(channel.name)}" if channel.name else ""
        problem = f"unknown token {quoted(token)}{within} ({batch.describe(position)})"
        remedy = unknown_token_remedy(token, channel.symbols, model.states, read_as=batch.format)
        raise UserError(problem, remedy, batch.where(position))
    return MISSING_OUTCOME if policy == Unknown.MISSING else IMPOSSIBLE_OUTCOME


def states_named(model: Model) -> dict[str, list[int]]:
    """What each name stands for: a state, or failing that a group of them."""
    groups: dict[str, list[int]] = {}
    names = [normalize("NFC", state) for state in model.states]
    for at, state in enumerate(names):
        groups.setdefault(group_of(state), []).append(at)
    return groups | {state: [at] for at, state in enumerate(names)}


def _allowed(model: Model, batch: Batch, labels: Coded) -> Flags:
    """State × label."""
    named = states_named(model)
    allowed = np.zeros((len(model.states), len(labels.names)), bool)
    for at, label in enumerate(labels.names):
        if label == UNLABELLED:
            allowed[:, at] = True
            continue
        names = [label] if label in named else label.split(EITHER)
        for name in names:
            if name in named:
                allowed[named[name], at] = True
                continue
            position = labels.first(np.arange(len(labels.names)) == at)
            if position is not None:  # a batch may name a label that it does not use
                problem = f"the label {quoted(name)} is not a state ({batch.describe(position)})"
                remedy = f"{suggestion(name, model.states)} `{UNLABELLED}` leaves a token free."
                raise UserError(problem, remedy, batch.where(position))
    return allowed


def with_whole_runs(encoded: Encoded) -> Encoded:
    """For a segmenter's decoding: a word ends at a space, and keeps the rules for Latin runs."""
    boundaries = word_boundaries(encoded)
    return encoded if boundaries is None else with_boundaries(encoded, boundaries)


def word_boundaries(encoded: Encoded) -> Ints | None:
    """How each character stands to the one before it, if the model has rules for that."""
    model = encoded.model
    batch = encoded.batch
    if model.mixed_words is None:
        return None
    boundaries = latin_runs.boundaries(*batch.channels[0], set(model.mixed_words))
    if batch.spaces is not None:
        boundaries[batch.spaces[batch.spaces < len(boundaries)]] = latin_runs.SPLIT
    boundaries[batch.offsets[:-1]] = latin_runs.FREE
    return boundaries


def with_boundaries(encoded: Encoded, boundaries: Ints) -> Encoded:
    opens = spans.has_role(encoded.model.states, "BS")
    masks = np.column_stack([np.ones(len(opens), bool), ~opens, opens])  # free, joined, split
    return replace(encoded, observations=encoded.observations.allowing(masks, boundaries))
