"""A program's arrays as a model's numbers, and back again, following any pandas labels."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from hmmcli.arrays import Floats
from hmmcli.errors import UserError, check_choice, listed, quoted
from hmmcli.model import PARTS, Channel, Model

if TYPE_CHECKING:
    import pandas as pd


def outcome_labels(channel: Channel) -> tuple[str, ...]:
    """Classes are marked, since `any` and `capital` are words too."""
    return (*channel.symbols, *(f"<unknown {name}>" for name in channel.classes))


def channel_number(model: Model, name: str | None) -> int:
    """Without a name it is the first channel, as for `model.emissions`."""
    if name is None:
        return 0
    names = [channel.name for channel in model.channels]
    if names == [""]:
        raise UserError("this model has no named channels", "Leave out `channel`.")
    check_choice("channel", name, names)
    return names.index(name)


def numbers_of(part: str, values: ArrayLike, *axes: Sequence[str]) -> Floats:
    """A copy, in the order of the names that `axes` gives for each dimension."""
    shape = tuple(map(len, axes))
    remedy = "Give a row for each state." if len(axes) > 1 else "Give a number for each state."
    error = UserError(f"{part} is not an array of numbers of shape {shape}", remedy)
    try:
        array = np.array(_in_order(part, values, axes), np.float64, order="C")
    except (TypeError, ValueError):
        raise error from None
    if array.shape != shape:
        raise error
    return array


def _in_order(part: str, values: Any, axes: Sequence[Sequence[str]]) -> Any:
    if isinstance(values, list | tuple) and len(axes) > 1:  # each row may be a Series
        return [_in_order(part, row, axes[1:]) for row in values]
    pandas = sys.modules.get("pandas")  # if it is not imported, nothing has labels
    if pandas is None or not isinstance(values, pandas.Series | pandas.DataFrame):
        return values
    if values.ndim != len(axes):
        return values  # to be refused for its shape
    for axis, (index, names) in enumerate(zip(values.axes, axes, strict=True)):
        labels = [str(label) for label in index]
        is_default = isinstance(index, pandas.RangeIndex) and (index.start, index.step) == (0, 1)
        if is_default and set(labels) != set(names):
            continue
        subject = f"the {'columns' if axis else 'index'} of {part}"
        values = values.take(_places(names, labels, subject), axis=axis)
    return values


def _places(names: Sequence[str], labels: Sequence[str], subject: str) -> list[int]:
    """Where each name lies among the labels, which must be the same names in some order."""
    remedy = f"Label with {listed(names)}, or pass .to_numpy() to go by position."
    places: dict[str, int] = {}
    for place, label in enumerate(labels):
        if places.setdefault(label, place) != place:
            raise UserError(f"{quoted(label)} is twice in {subject}", remedy)
    known = set(names)
    if strangers := [label for label in labels if label not in known]:
        raise UserError(f"{subject} cannot have {listed(strangers)}", remedy)
    if absent := [name for name in names if name not in places]:
        raise UserError(f"{subject} must also have {listed(absent)}", remedy)
    return [places[name] for name in names]


def part_as_pandas(model: Model, part: str, channel: str | None) -> "pd.DataFrame | pd.Series":
    check_choice("part", part, (*PARTS, "end"))
    if part == "end" and not model.has_end:
        raise UserError("this model has no end probabilities", "Its sequences may stop anywhere.")
    emitting = model.channels[channel_number(model, channel)]
    try:
        import pandas as pd
    except ImportError:
        raise UserError("to_pandas needs pandas", "Install it: pip install pandas") from None

    states = pd.Index(model.states, name="state")
    if part == "transitions":
        return pd.DataFrame(model.transitions, states, states.rename("next"), copy=True)
    if part == "emissions":
        outcomes = pd.Index(outcome_labels(emitting), name="symbol")
        return pd.DataFrame(emitting.emissions, states, outcomes, copy=True)
    return pd.Series(model.start if part == "start" else model.end, states, name=part, copy=True)
