"""A channel's tokens as numbers, and as the bins that those fall in."""

from collections.abc import Set

import numpy as np

from hmmcli.alphabets.bins import Bins, Distribution
from hmmcli.alphabets.numerals import numbers_in, with_ambiguous_point
from hmmcli.arrays import Flags, Floats, index_type, look_up, sums_by, tally
from hmmcli.data.sequences import MISSING, Batch, Coded
from hmmcli.errors import UserError, quoted


def binned(batch: Batch, channel: str, tokens: Coded, bins: Bins, missing: Set[str]) -> Coded:
    """With each number's bin in its place. A bin's own name stands for that bin."""
    names = (*bins.names, MISSING)
    positions = {name: at for at, name in enumerate(names)}
    numbers = _numbers(batch, channel, tokens, missing, allowed=positions.keys())
    places = bins.holding(numbers).astype(index_type(len(names)))
    for at in np.flatnonzero(np.isnan(numbers)).tolist():
        places[at] = positions.get(tokens.names[at], positions[MISSING])
    return Coded(names, look_up(places, tokens.codes))


def distribution_of(batch: Batch, channel: str, tokens: Coded, missing: Set[str]) -> Distribution:
    """Each number counts as often as its sequence's weight says."""
    numbers = _numbers(batch, channel, tokens, missing, allowed=frozenset())
    if batch.weights is None:
        counts = tally(tokens.codes, len(numbers)).astype(np.float64)
    else:
        counts = sums_by(tokens.codes, batch.weights.repeat(batch.lengths), len(numbers))
    is_counted = ~np.isnan(numbers) & (counts > 0)
    return Distribution.of(numbers[is_counted], counts[is_counted])


def _numbers(
    batch: Batch, channel: str, tokens: Coded, missing: Set[str], allowed: Set[str]
) -> Floats:
    """For each distinct token: NaN if it is missing, or `allowed` text. Other text is an error."""
    numbers = numbers_in(tokens.names, decimal_comma=batch.has_decimal_comma)
    is_text = np.isnan(numbers)
    for at in np.flatnonzero(is_text).tolist():
        is_text[at] = tokens.names[at] not in missing and tokens.names[at] not in allowed
    _refuse_text(batch, channel, tokens, is_text)
    if batch.has_decimal_comma:
        _refuse_ambiguous_points(batch, tokens, ~np.isnan(numbers))
    # By value, so that `--missing -999` covers `-999.0`.
    for code in numbers_in(list(missing), decimal_comma=batch.has_decimal_comma):
        numbers[numbers == code] = np.nan
    return numbers


def _refuse_text(batch: Batch, channel: str, tokens: Coded, is_text: Flags) -> None:
    position = tokens.first(is_text)
    if position is None:
        return
    token = quoted(tokens.at(position))
    within = f" in {quoted(channel)}" if channel else ""
    problem = f"{token}{within} is not a number, so it has no bin ({batch.describe(position)})"
    remedy = f"Write it like -1.5; or if it marks a gap, add --missing {token}."
    raise UserError(problem, remedy, batch.where(position))


def _refuse_ambiguous_points(batch: Batch, tokens: Coded, is_number: Flags) -> None:
    numerals = (name for name, is_kept in zip(tokens.names, is_number, strict=True) if is_kept)
    example = with_ambiguous_point(numerals)
    position = None if example is None else tokens.first([name == example for name in tokens.names])
    if position is not None:
        problem = f"the point in {quoted(tokens.at(position))} could mark decimals or thousands"
        remedy = "Write a decimal comma, or leave the point out."
        raise UserError(problem, remedy, batch.where(position))
