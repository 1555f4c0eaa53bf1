"""Events from a long table, as CSV or JSON Lines. A row is one line."""

from bisect import bisect
from collections.abc import Iterable

import numpy as np

from hmmcli.data.sequences import Coded
from hmmcli.errors import UserError
from hmmcli.formats.readers import jsonl
from hmmcli.formats.readers.cells import as_covariate, as_values
from hmmcli.formats.readers.csv import ENOUGH_ROWS, is_settled, under_header
from hmmcli.formats.readers.csv.layout import find_layout
from hmmcli.formats.readers.csv.long import events_in_rows
from hmmcli.formats.readers.csv.rows import RowRun, find_separator, opening_rows, parse_rows
from hmmcli.formats.readers.events import Events
from hmmcli.formats.readers.ids import joined_ids
from hmmcli.formats.readers.live.arrivals import Arrivals, Lines, Opened, each_part
from hmmcli.formats.readers.source import Source, TextBlock
from hmmcli.formats.readers.times import TimeColumn

_LOOKED_AT = slice(1000)  # the lines from which the columns are worked out


def open_csv(source: Source, lines: Lines, has_ended: bool) -> Opened | None:
    separator, text = find_separator("\n".join(lines.texts) + "\n")
    lines = Lines(lines.numbers, text.split("\n")[:-1])
    runs = each_part(lambda part: _rows(source, part, separator), lines.part(_LOOKED_AT), _ignore)
    rows = opening_rows(runs)
    must_decide = has_ended or len(rows) >= ENOUGH_ROWS
    if not rows:
        _check_worth_waiting(source, lines, has_ended=has_ended)
        return None
    try:
        layout = find_layout(source, rows, separator)
    except UserError:
        if must_decide:
            raise
        return None
    if not must_decide and not is_settled(layout, rows):
        return None
    if not layout.columns.tokens:
        remedy = "With a row for each event, add --token-column; or use evaluate --per-token."
        raise UserError("a wide table cannot be read as events", remedy, source.name)
    table = _Table(source._replace(options=layout.options), decimal_comma=layout.has_decimal_comma)

    def parse(part: Lines) -> Arrivals | None:
        run = under_header(table.source, layout, _rows(source, part, separator))
        return table.arrivals(events_in_rows(table.source, layout, [run]))

    body = lines.part(slice(bisect(lines.numbers, layout.header_line), None))
    return Opened(parse, body, layout.notes)


def _rows(source: Source, lines: Lines, separator: str) -> RowRun:
    """A quote may not run on, or one line that was cut short would swallow all the later ones."""
    block = TextBlock(first_line=1, text="\n".join(lines.texts) + "\n", is_last=False)
    rows = [row for run in parse_rows(source, [block], separator) for row in run.rows]
    if len(rows) < len(lines.texts):
        raise UserError("a quote is not closed on this line", "Keep each row on one line.")
    return RowRun(lines.numbers, rows)


def open_jsonl(source: Source, lines: Lines, has_ended: bool) -> Opened | None:
    def records_in(part: Lines) -> jsonl.Records:
        return jsonl.parse_records(source, zip(part.numbers, part.texts, strict=True))

    opening: jsonl.Records = {}
    for records in each_part(records_in, lines.part(_LOOKED_AT), _ignore):
        opening |= records
    if not opening:
        _check_worth_waiting(source, lines, has_ended=has_ended)
        return None
    must_decide = has_ended or len(opening) >= ENOUGH_ROWS
    has_all = all(jsonl.has_field(opening, name) for name in _awaited_fields(source))
    if not must_decide and not has_all:
        return None
    chosen, notes = jsonl.choose_fields(source, opening)
    names = *chosen.options.column_specs, *chosen.options.covariates
    jsonl.require_fields(chosen, opening, (n for n in names if not jsonl.has_field(opening, n)))
    table = _Table(chosen, decimal_comma=False)

    def parse(part: Lines) -> Arrivals | None:
        numbers, fields = jsonl.read_fields(chosen, [records_in(part)])
        return table.arrivals(jsonl.events_in_fields(chosen, numbers, fields))

    return Opened(parse, lines, notes)


def _awaited_fields(source: Source) -> Iterable[str]:
    """The first line may be an odd one, and to go on without the ids would merge them all."""
    options = source.options
    yield from options.column_specs
    yield from options.covariates
    if tuple(options.remembered.get("format", ())) == ("jsonl",):
        for option in "token_column", "id_column", "time_column":
            if not options.gives(option):
                yield from options.remembered.get(option, ())


def _check_worth_waiting(source: Source, lines: Lines, *, has_ended: bool) -> None:
    """No line has been readable yet, and the input may be in another format."""
    if has_ended or len(lines.texts) >= _LOOKED_AT.stop:
        problem = "none of the first lines can be read as an event"
        raise source.error(lines.numbers[0], problem, "Check --input-format.")


def _ignore(line: int, error: UserError) -> None:
    """A bad line among the first is named later, when they are read as events."""


class _Table:
    """Gives a table's cells their meaning."""

    def __init__(self, source: Source, *, decimal_comma: bool) -> None:
        self.source = source
        self._decimal_comma = decimal_comma
        self._time_columns = [
            TimeColumn(source, decimal_comma=decimal_comma) for _ in source.options.time_column
        ]
        self._only_id = ""

    def arrivals(self, events: Events) -> Arrivals | None:
        if not len(events.lines):
            return None
        options = self.source.options
        ids = self._ids(events)
        times = zip(self._time_columns, events.roles.get("time_column", ()), strict=True)
        return Arrivals(
            numbers=events.lines,
            ids=ids,
            channels=[as_values(tokens, options.symbols) for tokens in events.channels],
            covariates={name: as_covariate(cells) for name, cells in events.covariates.items()},
            channel_names=options.named_channels,
            has_decimal_comma=self._decimal_comma,
            times=[column.seconds(cells, events.lines) for column, cells in times],
        )

    def _ids(self, events: Events) -> Coded:
        if self.source.options.id_column:
            return joined_ids(self.source, events.roles["id_column"], events.lines)
        self._only_id = self._only_id or str(events.lines[0])
        return Coded([self._only_id], np.zeros(len(events.lines), np.uint8))
