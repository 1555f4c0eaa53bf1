"""Whether a model fits: the shares of symbols that it expects, beside those that were observed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Floats, Ints, normalised
from hmmcli.data.encoding import encode
from hmmcli.data.python import Data, as_batch
from hmmcli.data.regrouping import taken
from hmmcli.data.sequences import Batch, Coded, concatenated
from hmmcli.errors import Notify, UserError, check_range, counted, warn
from hmmcli.inference.columns import Columns, Record, records_of
from hmmcli.inference.fit_counts import ChannelTokens, SymbolCounts
from hmmcli.inference.result import Result
from hmmcli.model import Channel, Model
from hmmcli.model.labelled import outcome_labels
from hmmcli.model.rows import UNKNOWN

POSITION = "position"
PAIR = "pair"


class Comparison(NamedTuple):
    """One check of one channel. A position or symbol that was never observed has no row."""

    check: str  # `POSITION` or `PAIR`
    channel: str
    given: tuple[str, ...]  # each row's position, or symbol before
    symbols: tuple[str, ...]
    observed: Floats  # given × symbol; each row sums to 1
    expected: Floats  # likewise; NaN after a symbol that the model never expects
    totals: Floats  # the tokens or pairs that each row's shares are of

    @property
    def residuals(self) -> Floats:
        """Observed less expected, on the arcsine scale, where a share of n has variance 1 / 4n.

        Unlike Pearson's residual, it stays finite where a share is expected to be 0.
        """
        difference = np.arcsin(np.sqrt(self.observed)) - np.arcsin(np.sqrt(self.expected))
        return 2 * np.sqrt(self.totals)[:, None] * difference


@dataclass(frozen=True, eq=False, repr=False)
class FitCheck(Result):
    """What `check_fit` returns. Its table has a row for each observed and expected share.

    Attributes
    ----------
    positions, pairs : tuple
        One for each channel, with `observed`, `expected` and `residuals` as given × symbol, the
        names in `given` and `symbols`, and the `totals` that each row's shares are of.

    Examples
    --------
    >>> model = hmmcli.load("samples/boxes.yaml")
    >>> (pairs,) = hmmcli.check_fit(model, [["red", "white", "red", "red"]]).pairs
    >>> pairs.given, pairs.observed.tolist()
    (('red', 'white'), [[0.5, 0.5], [1.0, 0.0]])
    """

    positions: tuple[Comparison, ...]
    pairs: tuple[Comparison, ...]

    def __len__(self) -> int:
        return sum(each.observed.size for each in (*self.positions, *self.pairs))

    def _headline(self) -> str:
        return counted(len(self), "share")

    def tables(self) -> Iterator[Columns]:
        yield self._rows(np.arange(len(self)))

    def worst(self, count: int = 10) -> list[Record]:
        """The rows that fit worst, each with its `total` and its `residual` too."""
        check_range("count", count, 1)
        comparisons = (*self.positions, *self.pairs)
        residuals = np.concatenate([each.residuals.ravel() for each in comparisons])
        totals = np.concatenate([each.totals.repeat(len(each.symbols)) for each in comparisons])
        order = np.argsort(-np.abs(residuals), kind="stable")[:count]  # NaN comes last
        more: Columns = {"total": totals[order], "residual": residuals[order]}
        return records_of(self._rows(order) | more)

    def _rows(self, chosen: Ints) -> Columns:
        comparisons = (*self.positions, *self.pairs)
        texts = [_text_columns(each) for each in comparisons]
        table: Columns = {
            key: concatenated([each[key] for each in texts]).select(chosen) for key in texts[0]
        }
        table["observed"] = np.concatenate([each.observed.ravel() for each in comparisons])[chosen]
        table["expected"] = np.concatenate([each.expected.ravel() for each in comparisons])[chosen]
        return table


def _text_columns(comparison: Comparison) -> dict[str, Coded]:
    rows, columns = np.indices(comparison.observed.shape).reshape(2, -1)
    throughout = np.zeros_like(rows)
    return {
        "check": Coded([comparison.check], throughout),
        "channel": Coded([comparison.channel], throughout),
        "given": Coded(comparison.given, rows),
        "symbol": Coded(comparison.symbols, columns),
    }


def check_fit(
    model: Model,
    data: Data,
    *,
    weights: Iterable[float] | None = None,
    missing: Iterable[str] = (),
    unknown: str | None = None,
    jobs: int | None = None,
) -> FitCheck:
    """Set the shares of symbols that a model expects beside those that were observed.

    By position, a share is of the sequences observed there. For a pair, it is of the observed
    pairs of neighbours that start with the same symbol. The expected shares come from the exact
    expected counts for sequences with the data's lengths, weights, gaps and covariates.

    Parameters
    ----------
    model : Model
        From `load`, `make_model` or a trainer. Its emissions may not have a context.
    data : sequences
        What `read` returns, or a list of sequences: lists of tokens, or strings of characters.
    weights : list of float, optional
        How many times each sequence counts.
    missing : list of str
        Tokens that stand for a missing observation.
    unknown : str, optional
        What to do with a token that the model lacks, as for the commands' --unknown.
    jobs : int, optional
        The most threads to use.

    Returns
    -------
    FitCheck
        With `positions`, `pairs` and `worst()`. `hmmcli.plot` draws it.

    Examples
    --------
    >>> model = hmmcli.load("samples/boxes.yaml")
    >>> check = hmmcli.check_fit(model, [["white", "red"], ["white", "white"]])
    >>> worst = check.worst()[0]
    >>> worst["check"], worst["given"], worst["symbol"]
    ('position', '1', 'red')
    >>> worst["observed"], round(worst["expected"], 2)
    (0.0, 0.54)
    """
    batch = as_batch(data, model, weights=weights)
    return check_batches(model, [batch], missing=missing, unknown=unknown, jobs=jobs, notify=warn)


def check_batches(
    model: Model,
    batches: Iterable[Batch],
    *,
    missing: Iterable[str],
    unknown: str | None,
    jobs: int | None,
    notify: Notify,
) -> FitCheck:
    """Only the counts are kept from one batch to the next."""
    if model.context:
        problem = "the fit cannot be checked where emissions depend on the symbols before"
        raise UserError(problem, "Check a model trained without --context.")
    limits.check_fit_size(len(model.states), max(channel.outcomes for channel in model.channels))
    observed = [SymbolCounts.of_nothing(channel.outcomes) for channel in model.channels]
    expected = observed.copy()
    longest = 0
    for batch in _without_weightless(batches):
        encoded = encode(model, batch, missing, unknown)
        own_problem = encoded.problem(jobs)
        for at in range(len(model.channels)):
            tokens = ChannelTokens(encoded, at)
            observed[at] = observed[at].plus(tokens.observed())
            expected[at] = expected[at].plus(tokens.expected(own_problem))
        longest = max(longest, int(batch.lengths.max()))
    if not any(counts.by_position.any() or counts.by_pair.any() for counts in observed):
        raise UserError("there is nothing to check", "Give observed tokens with a weight above 0.")
    if longest > limits.FIT_POSITIONS:
        notify(f"only the first {limits.FIT_POSITIONS:,} positions are checked, but all the pairs")
    positions, pairs = zip(*map(_comparisons, model.channels, observed, expected), strict=True)
    return FitCheck(positions, pairs)


def _without_weightless(batches: Iterable[Batch]) -> Iterator[Batch]:
    for batch in batches:
        if batch.counts.all():
            yield batch
        elif batch.counts.any():
            yield taken(batch, np.flatnonzero(batch.counts))


def _comparisons(
    channel: Channel, observed: SymbolCounts, expected: SymbolCounts
) -> tuple[Comparison, Comparison]:
    symbols = outcome_labels(channel)
    if any(counts[:, -1].any() for counts in observed) or observed.by_pair[-1].any():
        symbols = (*symbols, UNKNOWN)

    def compared(check: str, given: Sequence[str], seen: Floats, foreseen: Floats) -> Comparison:
        rows = np.flatnonzero(seen.any(axis=1))
        return Comparison(
            check=check,
            channel=channel.name,
            given=tuple(given[row] for row in rows.tolist()),
            symbols=symbols,
            observed=normalised(seen[rows, : len(symbols)]),
            expected=normalised(foreseen[rows, : len(symbols)], fallback=np.nan),
            totals=seen[rows].sum(axis=1),
        )

    positions = [str(at + 1) for at in range(limits.FIT_POSITIONS)]
    return (
        compared(POSITION, positions, observed.by_position, expected.by_position),
        compared(PAIR, symbols, observed.by_pair, expected.by_pair),
    )
