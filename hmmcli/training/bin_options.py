"""What `--bins` and `bins=` ask for: a number of bins, or their edges, for each channel."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from hmmcli import limits
from hmmcli.alphabets.bins import Edges, are_edges
from hmmcli.alphabets.numerals import numbers_in
from hmmcli.data.tokens import token_name, values_in
from hmmcli.errors import UserError, quoted

BinRequest = int | Edges
BinRequests = Mapping[str | None, BinRequest]  # by column; under None, for those not named
BinsKeyword = int | Iterable[float] | Mapping[Any, int | Iterable[float]] | None

_TYPED_FORMS = "Give a number of bins from 2, or rising edges such as -1,0,1.5. One edge is 0.0."
_PYTHON_FORMS = "Give a number of bins from 2, or a list of rising edges such as [-1, 0, 1.5]."


def typed_bins(values: Iterable[str] | None) -> BinRequests:
    """From `N`, `A,B,C` and `COLUMN=` before either."""
    requests: dict[str | None, BinRequest] = {}
    for value in values or ():
        name, equals, text = value.rpartition("=")
        column = token_name(name.strip()) if equals else None
        if column in requests:
            whose = "" if column is None else f" for {quoted(column)}"
            remedy = "Give it once for each channel, with the column's name and = before the value."
            raise UserError(f"--bins is given twice{whose}", remedy)
        request = _typed_request(text.strip())
        requests[column] = _checked(request, shown=quoted(value), remedy=_TYPED_FORMS)
    return requests


def _typed_request(text: str) -> BinRequest:
    numbers: Edges = tuple(numbers_in([part.strip() for part in text.split(",")]).tolist())
    if text.isdecimal() and are_edges(numbers):
        return int(numbers[0])
    return numbers


def keyword_bins(bins: BinsKeyword) -> BinRequests:
    if bins is None:
        return {}
    if isinstance(bins, Mapping):
        return {token_name(column): _keyword_request(value) for column, value in bins.items()}
    return {None: _keyword_request(bins)}


def _keyword_request(value: Any) -> BinRequest:
    request: BinRequest = ()
    if isinstance(value, Integral):
        request = int(value)
    elif isinstance(value, Iterable) and getattr(value, "ndim", 1) == 1:
        edges: Sequence[Any] = values_in(value)
        if all(isinstance(edge, Real) for edge in edges):
            # By their text, as tokens are, so that a float32 edge equals a float32 token.
            request = tuple(numbers_in([token_name(edge) for edge in edges]).tolist())
    return _checked(request, shown=quoted(str(value)), remedy=_PYTHON_FORMS)


def _checked(request: BinRequest, *, shown: str, remedy: str) -> BinRequest:
    is_fit = request >= 2 if isinstance(request, int) else are_edges(request)
    if not is_fit:
        raise UserError(f"{shown} does not suit --bins", remedy)
    if bin_count(request) > limits.BINS:
        raise UserError(f"a channel may have at most {limits.BINS:,} bins", "Ask for fewer.")
    return request


def bin_count(request: BinRequest) -> int:
    return request if isinstance(request, int) else len(request) + 1
