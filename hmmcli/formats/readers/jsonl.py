"""`jsonl`: a long table with an object on each line, whose fields are the columns."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from hmmcli.arrays import Ints
from hmmcli.data.sequences import MISSING, Batch, Coded, Coder
from hmmcli.errors import listed, quoted, suggestion
from hmmcli.formats.readers.events import Events, gather_sequences, require_state_column
from hmmcli.formats.readers.remembered import recall_columns, to_remember
from hmmcli.formats.readers.source import Source, runs_of_lines

Records = dict[int, dict[str, Any]]  # by line

# Integers of any length are exact, and other numbers stay the text that was written.
_DECODER = msgspec.json.Decoder(float_hook=str)


def read_jsonl(source: Source) -> Iterator[Batch]:
    runs = _runs_of_records(source)
    opening = next(runs, None)
    if opening is None:
        return
    source, notes = choose_fields(source, opening)
    lines, fields = read_fields(source, chain([opening], runs))
    empty = [name for name, field in fields.items() if field.names == [MISSING]]
    require_fields(source, opening, empty)
    batch = gather_sequences(source, events_in_fields(source, lines, fields))
    batch.columns = to_remember(source.options, "jsonl")
    batch.notes = notes
    yield batch


def has_field(records: Records, name: str) -> bool:
    return any(_field(record, name) is not None for record in records.values())


def choose_fields(source: Source, opening: Records) -> tuple[Source, list[str]]:
    """The source with the fields that the model remembers among its options, and any note."""
    options, notes = recall_columns(source, "jsonl", lambda _, name: has_field(opening, name))
    source = source._replace(options=options)
    if not options.token_column:
        first_line, first_record = next(iter(opening.items()))
        remedy = "Name it with --token-column"
        if not options.id_column:
            remedy += ", and the sequences' with --id-column"
        remedy += f": {listed(first_record)}."
        raise source.error(first_line, "which field holds the tokens?", remedy)
    require_state_column(source)
    return source, notes


def require_fields(source: Source, opening: Records, empty: Iterable[str]) -> None:
    """A field that has no value anywhere must at least be named on the first line."""
    options = source.options
    first_line, first_record = next(iter(opening.items()))
    for name in empty:
        is_optional = name == options.state_column and options.may_be_raw
        if name not in first_record and not is_optional:
            problem = f"no line has a field {quoted(name)}"
            raise source.error(first_line, problem, suggestion(name, first_record))


def events_in_fields(source: Source, lines: Ints, fields: dict[str, Coded]) -> Events:
    options = source.options
    return Events(
        lines=lines,
        channels=[fields[name] for name in options.token_column],
        roles={role: [fields[name] for name in names] for role, names in options.roles.items()},
        covariates={name: fields[name] for name in options.covariates},
    )


def _runs_of_records(source: Source) -> Iterator[Records]:
    """None of the runs is empty."""
    for first_line, text, _ in source.blocks():
        for run in runs_of_lines(text):
            if records := parse_records(source, enumerate(run, first_line)):
                yield records
            first_line += len(run)


def parse_records(source: Source, numbered_lines: Iterable[tuple[int, str]]) -> Records:
    records = {}
    for number, line in numbered_lines:
        try:
            record = _DECODER.decode(line)
        except (msgspec.DecodeError, RecursionError) as error:
            if not line.strip():
                continue
            reason = str(error).removeprefix("JSON is malformed: ")
            problem = f"this line is not JSON: {reason}"
            raise source.error(number, problem, "Put one object on each line.") from None
        if type(record) is not dict:
            remedy = "Put one object on each line; `jq -c '.[]'` unpacks an array."
            raise source.error(number, "this line is not a JSON object", remedy)
        records[number] = record
    return records


def read_fields(source: Source, runs: Iterable[Records]) -> tuple[Ints, dict[str, Coded]]:
    """Each record's line, and the values of each field that an option names."""
    coders = {name: Coder() for name in (*source.options.column_specs, *source.options.covariates)}
    lines = []
    for records in runs:
        lines.append(np.fromiter(records, np.int64, len(records)))
        for name, coder in coders.items():
            coder.add(_cells(source, records, name))
    fields = {name: coder.coded().renamed(str.strip).composed() for name, coder in coders.items()}
    return np.concatenate(lines), fields


def _field(record: dict[str, Any], name: str) -> Any:
    """`user.id` is the field of that name, or else `id` within `user`."""
    if name in record:
        return record[name]
    outer, _, inner = name.partition(".")
    return _field(record[outer], inner) if type(record.get(outer)) is dict else None


def _cells(source: Source, records: Records, name: str) -> list[str]:
    """One field of each record, as the text of a table's cell."""
    cells = []
    for line, record in records.items():
        value = record[name] if name in record else _field(record, name)  # saves most calls
        if type(value) is str:
            cells.append(value)
        elif type(value) is int:
            cells.append(str(value))
        elif value is None:
            cells.append(MISSING)
        elif isinstance(value, list | dict):
            remedy = "Give each event a line, and name a field within another as outer.inner."
            raise source.error(line, f"the field {quoted(name)} holds several values", remedy)
        else:
            cells.append("true" if value else "false")
    return cells
