"""A plain model from a program's arrays."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from hmmcli import limits
from hmmcli.errors import UserError, warn
from hmmcli.model import START, TRANSITIONS, Channel, Key, Model
from hmmcli.model.labelled import numbers_of
from hmmcli.model.tables import Table
from hmmcli.model.validation import check_names, validated


def make_model(
    states: Iterable[str | int],
    symbols: Iterable[str | int],
    start: ArrayLike,
    transitions: ArrayLike,
    emissions: ArrayLike,
    end: ArrayLike | None = None,
) -> Model:
    """Make a plain model from arrays, which are copied and checked as a file's would be.

    A Series or DataFrame is read by its labels, which must be the model's names in any order.
    pandas' default labels 0, 1, 2, ... go by position, unless they are those names.
    To change a model that you have, use `Model.replace`, which keeps its contexts and constraints.

    Parameters
    ----------
    states, symbols : iterable of str or int
        The names. Numbers become text.
    start : array of shape (states,)
        The probability of starting in each state.
    transitions : array of shape (states, states)
        A row for each state that is left.
    emissions : array of shape (states, symbols)
        A row for each state.
    end : array of shape (states,), optional
        The probability of ending after each state. With its row of transitions, it sums to 1.

    Returns
    -------
    Model
        A row that sums to within 0.01 of 1 is rescaled, with a `Note`. Others raise `UserError`.

    Examples
    --------
    >>> import hmmcli
    >>> hmmcli.make_model(
    ...     states=["dry", "wet"],
    ...     symbols=["walk", "shop", "read"],
    ...     start=[0.6, 0.4],
    ...     transitions=[[0.7, 0.3], [0.4, 0.6]],
    ...     emissions=[[0.6, 0.3, 0.1], [0.1, 0.4, 0.5]],
    ... )
    <Model: 2 states, 3 symbols>
    """
    state_names = names_of("states", states)
    symbol_names = names_of("symbols", symbols)
    limits.check_model_size(len(state_names), len(symbol_names))
    state_tables = {
        START: Table.of_matrix(numbers_of("start", start, state_names)),
        TRANSITIONS: transitions_table(state_names, transitions, end),
    }
    emitting = Table.of_matrix(numbers_of("emissions", emissions, state_names, symbol_names))
    return checked(Model(state_names, state_tables, (Channel(symbol_names, (emitting,)),)))


def names_of(key: str, given: Iterable[str | int]) -> tuple[str, ...]:
    if isinstance(given, set | frozenset) or not isinstance(given, Iterable):
        raise UserError(f"{key} is not a list of names", "Give a list, in the order of the arrays.")
    names = tuple(map(str, given))
    check_names(key, names, _nowhere)
    return names


def transitions_table(
    states: Sequence[str], transitions: ArrayLike, end: ArrayLike | None
) -> Table:
    leaving = numbers_of("transitions", transitions, states, states)
    if end is not None:
        leaving = np.column_stack([leaving, numbers_of("end", end, states)])
    return Table.of_matrix(leaving)


def checked(model: Model) -> Model:
    return validated(model, _nowhere, warn)


def _nowhere(key: str | Key, row: int) -> str:
    """Arrays have no file and line."""
    return ""
