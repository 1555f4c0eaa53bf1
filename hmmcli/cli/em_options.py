"""Turns what was typed for train-em into `EMOptions`."""

import re
from typing import Annotated, Any

from hmmcli.cli.commands import OptionsOf
from hmmcli.cli.options import names_in
from hmmcli.errors import Notify, UserError, quoted
from hmmcli.formats.model_files import load
from hmmcli.training.bin_options import typed_bins
from hmmcli.training.options import EMOptions

TypedEMOptions = Annotated[dict[str, Any], OptionsOf(EMOptions)]

_SIZES = re.compile(r"\s*(?P<first>[0-9]{1,9})(?:\s*\.\.\s*(?P<last>[0-9]{1,9}))?\s*")


def em_options(typed: TypedEMOptions, notify: Notify, **others: Any) -> EMOptions:
    """`others` are the fields that the options of input and of running give."""
    values = typed | others
    if typed["states"] is not None:
        values["states"] = _sizes(typed["states"])
    if typed["init"] is not None:
        values["init"] = load(typed["init"], notify)
    values["symbols"] = names_in(typed["symbols"])
    values["bins"] = typed_bins(typed["bins"])
    values["freeze"] = names_in(typed["freeze"])
    return EMOptions(**values)


def _sizes(text: str) -> range:
    if match := _SIZES.fullmatch(text):
        first = int(match["first"])
        last = int(match["last"] or first)
        if 1 <= first <= last:
            return range(first, last + 1)
    remedy = "Give a number from 1, or a range such as 2..8."
    raise UserError(f"--states cannot be {quoted(text)}", remedy)
