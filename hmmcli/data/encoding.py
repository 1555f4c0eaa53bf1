"""Matches a batch's tokens and labels with a model's symbols and states."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, reduce
from unicodedata import normalize

import numpy as np

from hmmcli.alphabets import dna, latin_runs, spans, spelling
from hmmcli.arrays import Flags, Floats, Ints, look_up, stretch_sums
from hmmcli.data.evidence import IMPOSSIBLE_OUTCOME, MISSING_OUTCOME, Observations
from hmmcli.data.sequences import EITHER, MISSING, UNLABELLED, Batch, Coded
from hmmcli.engine.problem import Problem
from hmmcli.errors import UserError, check_choice, counted, listed, quoted, suggestion
from hmmcli.model import Channel, Model, group_of


class Unknown(StrEnum):
    ERROR = "error"
    MISSING = "missing"
    IMPOSSIBLE = "impossible"
    GUESS_OR_IMPOSSIBLE = "guess-or-impossible"


@dataclass(frozen=True, eq=False)
class Encoded:
    batch: Batch
    model: Model
    observations: Observations
    unknown: Mapping[str, tuple[Flags, Ints]]  # by channel: for each distinct token, and the codes

    def problem(self, jobs: int | None = None) -> Problem:
        return self.observations.problem(self.model, jobs)

    @cached_property
    def observed(self) -> Ints:
        """Each sequence's tokens that are not missing."""
        seen, sequences = self.observations.is_observed, self.observations.sequences
        if seen.all():
            return sequences.lengths
        return stretch_sums(seen.astype(np.int64), sequences.rows, sequences.offsets)

    def is_observed(self, part: slice = slice(None)) -> Flags:
        return look_up(self.observations.is_observed, self.observations.sequences.rows[part])

    def is_unknown(self) -> Flags:
        """At each token, whether the model lacks it in some channel."""
        found = [look_up(flags, codes) for flags, codes in self.unknown.values() if flags.any()]
        return (
            reduce(np.logical_or, found)
            if found
            else np.broadcast_to(False, self.batch.offsets[-1])
        )

    @cached_property
    def unknown_count(self) -> int:
        has_any = any(flags.any() for flags, _ in self.unknown.values())
        return int(np.count_nonzero(self.is_unknown())) if has_any else 0

    def total(self, by_sequence: Floats | Ints) -> float:
        """Each sequence counts as often as its weight says."""
        if (weights := self.batch.weights) is None:
            return by_sequence.sum().item()
        total = float(by_sequence[weights > 0] @ weights[weights > 0])
        return int(total) if by_sequence.dtype.kind == "i" and total.is_integer() else total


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
    if len(batch.channels) == 1 < len(model.channels):
        names = tuple(channel.name for channel in model.channels)
        batch = replace(batch, channels=_split_steps(batch, len(names)), channel_names=names)
    absent, found, unknowns = missing_tokens(missing), [], {}
    for channel, tokens in zip(model.channels, _by_channel(model, batch), strict=True):
        if tokens.names is channel.symbols and len(absent) == 1:  # a program's own numbers
            outcomes: Ints = np.arange(len(tokens.names))
        else:
            outcomes = _outcomes(model, channel, batch, tokens.names, absent)
        if blanked:
            outcomes[blanked[channel.name]] = MISSING_OUTCOME
        unknowns[channel.name] = (is_unknown := outcomes == IMPOSSIBLE_OUTCOME), tokens.codes
        if is_unknown.any():
            outcomes[is_unknown] = _for_unknown(model, channel, batch, tokens, is_unknown, unknown)
        found.append(Observations.of(channel, outcomes, tokens.codes, batch.offsets))
    observations = reduce(Observations.beside, found)
    if use_labels and batch.labels:
        observations = observations.allowing(
            _allowed(model, batch, batch.labels), batch.labels.codes
        )
    return Encoded(batch, model, observations, unknowns)


def missing_tokens(missing: Iterable[str]) -> set[str]:
    return {
        MISSING,
        *(
            normalize("NFC", token)
            for token in ([missing] if isinstance(missing, str) else missing)
        ),
    }


def _by_channel(model: Model, batch: Batch) -> list[Coded]:
    wanted, given = [channel.name for channel in model.channels], batch.channel_names
    if len(batch.channels) == 1:
        return batch.channels
    if set(wanted) <= set(given):
        return [batch.channels[given.index(name)] for name in wanted]
    # Columns that go by number on one side can only be matched in order.
    if len(wanted) == len(given) and any(all(map(str.isdecimal, each)) for each in (wanted, given)):
        return batch.channels
    has = "one channel" if len(wanted) == 1 else f"the channels {listed(wanted)}"
    problem = f"the model has {has}, and this data has {listed(given)}"
    raise UserError(problem, "Give the channels that the model was trained on.", batch.source)


def _split_steps(batch: Batch, width: int) -> list[Coded]:
    (steps,) = batch.channels
    if (
        at := steps.first([bool(name) and name.count(EITHER) != width - 1 for name in steps.names])
    ) is not None:
        problem = f"{quoted(steps.at(at))} is not a step of the model's {counted(width, 'channel')}"
        remedy = f"Join them with {EITHER}, or give each with --token-column or --channel."
        raise UserError(problem, remedy, batch.where(at))

    def channel(at: int) -> Coded:
        return steps.renamed(lambda name: name and name.split(EITHER)[at])

    return list(map(channel, range(width)))


def _outcomes(
    model: Model, channel: Channel, batch: Batch, tokens: Collection[str], missing: set[str]
) -> Ints:
    known = channel.symbol_numbers
    if batch.format == "fasta":
        spelt = dna.match_letters(known, tokens, batch.protein, missing, batch.source)
        tokens = [spelt.get(token, token) or MISSING for token in tokens]
    elif model.mixed_words is not None:
        tokens = [token if token in missing else latin_runs.fold(token) for token in tokens]
    found = [MISSING_OUTCOME if t in missing else known.get(t, IMPOSSIBLE_OUTCOME) for t in tokens]
    return np.array(found, np.int64)


def _for_unknown(
    model: Model,
    channel: Channel,
    batch: Batch,
    tokens: Coded,
    is_unknown: Flags,
    policy: str | None,
) -> list[int] | int:
    if channel.classes and policy in (None, Unknown.GUESS_OR_IMPOSSIBLE):
        names = (tokens.names[at] for at in np.flatnonzero(is_unknown).tolist())
        return [spelling.classify(name, channel.class_numbers) for name in names]
    if policy in (None, Unknown.ERROR) and (position := tokens.first(is_unknown)) is not None:
        from hmmcli.alphabets.unknown_tokens import unknown_token_remedy

        token, within = tokens.at(position), f" in {quoted(channel.name)}" * bool(channel.name)
        problem = f"unknown token {quoted(token)}{within} ({batch.describe(position)})"
        remedy = unknown_token_remedy(token, channel.symbols, model.states)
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
    named, allowed = states_named(model), np.zeros((len(model.states), len(labels.names)), bool)
    for at, label in enumerate(labels.names):
        allowed[:, at] = label == UNLABELLED
        for name in [label] if label in named else label.split(EITHER) * (label != UNLABELLED):
            if name in named:
                allowed[named[name], at] = True
            elif (position := labels.first(np.arange(len(labels.names)) == at)) is not None:
                problem = f"the label {quoted(name)} is not a state ({batch.describe(position)})"
                remedy = f"{suggestion(name, model.states)} `{UNLABELLED}` leaves a token free."
                raise UserError(problem, remedy, batch.where(position))
    return allowed


def with_whole_runs(encoded: Encoded) -> Encoded:
    """For a segmenter's decoding: a word ends at a space, and keeps the rules for Latin runs."""
    model, batch = encoded.model, encoded.batch
    if model.mixed_words is None:
        return encoded
    boundaries = latin_runs.boundaries(*batch.channels[0], set(model.mixed_words))
    if batch.spaces is not None:
        boundaries[batch.spaces[batch.spaces < len(boundaries)]] = latin_runs.SPLIT
    boundaries[batch.offsets[:-1]] = latin_runs.FREE
    opens = spans.has_role(model.states, "BS")
    masks = np.column_stack([np.ones(len(opens), bool), ~opens, opens])  # free, joined, split
    return replace(encoded, observations=encoded.observations.allowing(masks, boundaries))
