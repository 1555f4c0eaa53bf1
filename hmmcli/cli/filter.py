"""hmmcli filter"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from math import isnan
from typing import Annotated, Literal

import typer

from hmmcli.cli.commands import Without
from hmmcli.cli.exits import CheckFailed, say
from hmmcli.cli.inputs import Input
from hmmcli.cli.options import (
    ModelPath,
    OutputPath,
    Runtime,
    check_outputs,
    finite,
    format_option,
    option,
)
from hmmcli.cli.outputs import Destination
from hmmcli.cli.watch import Watch
from hmmcli.data.sequences import INLINE
from hmmcli.errors import UserError, counted
from hmmcli.formats import files
from hmmcli.formats.model_files import load
from hmmcli.formats.readers import Inline
from hmmcli.formats.readers.live import EVENT_FORMATS, read_arrivals
from hmmcli.formats.readers.options import InputFormat
from hmmcli.formats.readers.text import display_name
from hmmcli.formats.writers import json
from hmmcli.formats.writers.delimited import delimited
from hmmcli.inference.filtering import Filter
from hmmcli.inference.live_rows import LiveRows
from hmmcli.inference.window_gate import Failure, WindowGate

_FORMATS = ("tsv", "csv", "jsonl")  # those that are whole after every row
# Events come in one stream of plain text or long rows, and have no labels or weights.
_NOT_FOR_EVENTS = (
    "channel",
    "labels",
    "label_separator",
    "bin_size",
    "state_column",
    "columns",
    "weight_column",
)


@dataclass
class _EventInput(Input):
    """With help of their own for the options that mean less here than in other commands."""

    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="DATA", help="One file of events, or - for standard input."),
    ] = None
    input_format: Annotated[
        InputFormat | None,
        option(
            "Input",
            metavar="FORMAT",
            help=f"{', '.join(EVENT_FORMATS)}. Default: by the extension.",
        ),
    ] = None
    time_column: Annotated[
        list[str] | None,
        option(
            "Tables and columns",
            metavar="COLUMN",
            help="The times that --idle goes by: seconds or ISO 8601. Events are not reordered.",
        ),
    ] = None


def _above_zero(value: float | None) -> float | None:
    if value is not None and value <= 0:
        raise typer.BadParameter("it must be more than 0")
    return finite(value)


def filter(
    *,
    model_path: ModelPath,
    window: Annotated[
        int, typer.Option(min=1, metavar="N", help="Tokens in the mean of log-probabilities.")
    ] = 20,
    fail_under: Annotated[
        float | None,
        typer.Option(
            metavar="X",
            callback=finite,
            help="Name an id as soon as its window is below X, and exit 1 at the end.",
        ),
    ] = None,
    idle: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            callback=_above_zero,
            help="End an id so long after its last event: by the times, or else by the clock.",
        ),
    ] = None,
    source: Annotated[_EventInput, Without(_NOT_FOR_EVENTS)],
    unknown: Annotated[
        Literal["error", "missing", "impossible"] | None,
        option(
            "Input",
            help="What a token that the model lacks means; error skips its line. "
            "Default: the model's guess if it has one, otherwise impossible.",
        ),
    ] = None,
    output: OutputPath = None,
    output_format: Annotated[str | None, format_option(_FORMATS, default="tsv")] = None,
    runtime: Annotated[Runtime, Without(("jobs",))],
) -> None:
    """Answer each event as it arrives, given the earlier ones with its id.

    \b
    Example:
      hmmcli filter samples/boxes.yaml -s "red white red"
    """
    data = _only_input(source)
    check_outputs([model_path, *source.paths], output)
    destination = Destination(output, output_format, _FORMATS, default="tsv")
    model = load(model_path, runtime.note)
    skipped = _SkippedLines(display_name(data) if isinstance(data, str) else INLINE)
    verdicts = _Verdicts(None if fail_under is None else WindowGate(fail_under, window))
    watch = Watch(
        Filter(model, window, missing=source.missing_tokens, unknown=unknown),
        idle=idle,
        is_live=source.is_live,
        skip=skipped.add,
        note=runtime.note,
    )
    arrivals = read_arrivals(
        data,
        source.read_options(model, expects_new_tokens=True),
        skip=skipped.add,
        note=runtime.note,
        patience=watch.patience,
    )
    texts = _as_text(verdicts.judging(watch.rows(arrivals)), destination)
    opening = next(texts, "")  # so that an early error leaves an older file alone
    if opening:
        with files.text_output(output, in_place=source.is_live) as write:
            for text in chain([opening], texts):
                write(text)

    failures = None
    if verdicts.failed:
        failures = f"{counted(verdicts.failed, 'id')} had a window under {fail_under:g}"
    if skipped.count:
        if failures:
            say(f"failed: {failures}")
        problem = f"{counted(skipped.count, 'line')} could not be read"
        raise UserError(problem, f"The rest were answered. For the first: {skipped.first_remedy}")
    if failures:
        raise CheckFailed(failures)


def _only_input(source: Input) -> str | Inline:
    data, *others = source.sources
    if others or not isinstance(data, str | Inline):
        remedy = "Join files with cat, and give channels as columns with --token-column."
        raise UserError("filter reads one stream of events", remedy)
    return data


def _as_text(runs: Iterable[LiveRows], destination: Destination) -> Iterator[str]:
    if destination.format == "jsonl":
        return json.lines(runs)
    return delimited((rows.table() for rows in runs), destination.separator)


class _SkippedLines:
    def __init__(self, name: str) -> None:
        self._name = name
        self.count = 0
        self.first_remedy = ""

    def add(self, line: int, error: UserError) -> None:
        self.count += 1
        self.first_remedy = self.first_remedy or error.for_command.remedy
        say(f"{self._name}:{line}: skipped: {error.for_command.problem}")


class _Verdicts:
    """Names each failure at once, and keeps only their number."""

    def __init__(self, gate: WindowGate | None) -> None:
        self._gate = gate
        self.failed = 0

    def judging(self, runs: Iterable[LiveRows]) -> Iterator[LiveRows]:
        if self._gate is None:
            yield from runs
            return
        for rows in runs:
            self._name(self._gate.judge(rows))
            yield rows
        self._name(self._gate.judge_the_rest())

    def _name(self, failures: Iterable[Failure]) -> None:
        for id_, position, window in failures:
            self.failed += 1
            if isnan(window):
                say(f"failed: sequence {id_} has no observed token")
            else:
                say(f"failed: sequence {id_} has a window of {window:.6g} at position {position}")
