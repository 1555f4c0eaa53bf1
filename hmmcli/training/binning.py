"""Chooses each channel's bins, and puts the training data in them before anything is counted."""

from collections.abc import Collection, Mapping, Set
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from hmmcli.alphabets.bins import Bins, Distribution, Edges, equal_count_edges
from hmmcli.data.encoding import missing_tokens, tokens_by_channel
from hmmcli.data.measurements import binned, distribution_of
from hmmcli.data.sequences import Batch, Coded
from hmmcli.errors import Notify, UserError, listed, quoted, suggestion
from hmmcli.model import Model
from hmmcli.training.bin_options import BinRequest, BinRequests, bin_count
from hmmcli.training.em.shards import Shards
from hmmcli.training.vocabulary import nothing_to_learn

Files = Shards[list[Batch]]


class _Names(NamedTuple):
    channels: tuple[str, ...]  # as in a model, where a lone one is ""
    columns: tuple[str, ...]  # as the user knows them


def in_bins(
    files: Files,
    requests: BinRequests | None,
    *,
    init: Model | None = None,
    missing: Collection[str],
    declared: Collection[str],
    notify: Notify,
) -> Files:
    """With bins in place of numbers: those of `init`, or else those that are asked for."""
    bins = _bins_of(init) if init else {}
    if not requests and not bins:
        return files
    absent = missing_tokens(missing)
    names = next(files.collect(partial(_names, init)))
    wanted = _by_channel(requests or {}, names)
    if init:
        _check_agree(wanted, bins)
    else:
        for channel, request in wanted.items():
            bins[channel] = Bins.between(_edges(files, channel, request, absent, notify))
    if len(bins) == len(names.channels):
        _refuse_other_symbols(declared, bins)
    return files.transform(partial(_binned_batches, init, bins, absent))


def _bins_of(model: Model) -> dict[str, Bins]:
    return {channel.name: channel.bins for channel in model.channels if channel.bins}


def _tokens(init: Model | None, batch: Batch) -> dict[str, Coded]:
    """By the names that the model's channels have, or will have."""
    if init:
        names = tuple(channel.name for channel in init.channels)
        return dict(zip(names, tokens_by_channel(init, batch), strict=True))
    names = batch.channel_names if len(batch.channels) > 1 else ("",)
    return dict(zip(names, batch.channels, strict=True))


def _names(init: Model | None, batches: list[Batch]) -> _Names:
    batch = batches[0]
    channels = tuple(_tokens(init, batch))
    if len(channels) > 1:
        return _Names(channels, columns=channels)
    return _Names(channels, columns=batch.channel_names or batch.columns.get("token_column", ()))


def _by_channel(requests: BinRequests, names: _Names) -> dict[str, BinRequest]:
    found = dict.fromkeys(names.channels, requests[None]) if None in requests else {}
    for column, request in requests.items():
        if column is None:
            continue
        if column not in names.columns:
            remedy = "The data has one channel, so leave out the name."
            if names.columns:
                remedy = suggestion(column, names.columns)
            raise UserError(f"there is no channel {quoted(column)} to put in bins", remedy)
        found[names.channels[names.columns.index(column)]] = request
    return found


def _check_agree(wanted: Mapping[str, BinRequest], own: Mapping[str, Bins]) -> None:
    """A model's emissions are those of its own edges, so these never move."""
    for channel, request in wanted.items():
        if channel not in own:
            problem = f"the model of --init has no bins{_within(channel)}"
            raise UserError(problem, "To bin the numbers, train a new model with --states N.")
        if request not in (own[channel].edges, bin_count(own[channel].edges)):
            problem = f"--bins is at odds with the bins of --init, {listed(own[channel].names)}"
            raise UserError(problem, "Leave out --bins.")


def _refuse_other_symbols(declared: Collection[str], bins: Mapping[str, Bins]) -> None:
    others = set(declared).difference(*(each.names for each in bins.values()))
    if others:
        problem = f"the symbols are bins, so {listed(sorted(others))} cannot be added"
        raise UserError(problem, "Leave out --symbols.")


def _edges(
    files: Files, channel: str, request: BinRequest, missing: Set[str], notify: Notify
) -> Edges:
    if not isinstance(request, int):
        return request
    by_file = files.collect(partial(_distributions, channel, missing))
    distribution = Distribution.pooled([part for parts in by_file for part in parts])
    if not len(distribution.numbers):
        raise nothing_to_learn()
    if len(distribution.numbers) == 1:
        problem = f"every number{_within(channel)} is {distribution.numbers[0]:g}"
        raise UserError(problem, "Bins of equal counts need numbers that differ. Check the data.")
    edges = equal_count_edges(distribution, request)
    if bin_count(edges) < request:
        made = f"{bin_count(edges):,} bins{_within(channel)}, not {request:,}"
        notify(f"there are {made}, since equal numbers must share a bin")
    return edges


def _within(channel: str) -> str:
    return f" in {quoted(channel)}" if channel else ""


def _distributions(channel: str, missing: Set[str], batches: list[Batch]) -> list[Distribution]:
    found = []
    for batch in batches:
        tokens = _tokens(None, batch)
        if channel not in tokens:
            problem = "its channels differ from those of the first file"
            raise UserError(problem, "Give every file the same ones.", batch.source)
        found.append(distribution_of(batch, channel, tokens[channel], missing))
    return found


def _binned_batches(
    init: Model | None, bins: Mapping[str, Bins], missing: Set[str], batches: list[Batch]
) -> list[Batch]:
    found = []
    for batch in batches:
        by_channel = _tokens(init, batch)
        for name, tokens in by_channel.items():
            if name in bins:
                by_channel[name] = binned(batch, name, tokens, bins[name], missing)
        names = tuple(by_channel) if len(by_channel) > 1 else batch.channel_names
        channels = list(by_channel.values())
        found.append(replace(batch, channels=channels, channel_names=names, bins=bins))
    return found
