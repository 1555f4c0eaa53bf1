"""`jsonl`: a long table with an object on each line, whose fields are the columns."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import orjson

from hmmcli.data.sequences import MISSING, Batch, Coder
from hmmcli.errors import listed, quoted, suggestion
from hmmcli.formats.readers.columns import runs_of_lines
from hmmcli.formats.readers.events import Events, require_state_column, sequences_of
from hmmcli.formats.readers.options import Source
from hmmcli.formats.readers.remembered import recalled, to_remember

Records = dict[int, dict[str, Any]]  # by line


def read_jsonl(source: Source) -> Iterator[Batch]:
    runs = _records(source)
    if (opening := next(runs, None)) is None:
        return
    line, first = next(iter(opening.items()))
    options, notes = recalled(
        source, "jsonl", lambda _, name: any(_field(r, name) is not None for r in opening.values())
    )
    source = source._replace(options=options)
    if not options.token_column:
        remedy = (
            f"Name it with --token-column, and the sequences' with --id-column: {listed(first)}."
        )
        raise source.error(line, "which field holds the tokens?", remedy)
    require_state_column(source)
    coders = {name: Coder() for name in (*options.token_column, *options.roles.values())}
    lines = []
    for records in chain([opening], runs):
        lines.append(np.fromiter(records, np.int64, len(records)))
        for name, coder in coders.items():
            coder.add(_cells(source, records, name))
    fields = {name: coder.coded().renamed(str.strip).composed() for name, coder in coders.items()}
    for name, field in fields.items():
        optional = name == options.state_column and options.may_be_raw
        if field.names == [MISSING] and name not in first and not optional:
            raise source.error(line, f"no line has a field {quoted(name)}", suggestion(name, first))
    tokens = [fields[name] for name in options.token_column]
    roles = {role: fields[name] for role, name in options.roles.items()}
    batch = sequences_of(source, Events(np.concatenate(lines), tokens, roles))
    batch.columns, batch.notes = to_remember(options, "jsonl"), notes
    yield batch


def _records(source: Source) -> Iterator[Records]:
    """In short runs, none of them empty."""
    for first_line, text, _ in source.blocks():
        for run in runs_of_lines(text):
            records = {}
            for number, line in enumerate(run, first_line):
                try:
                    record = orjson.loads(line)
                except orjson.JSONDecodeError as error:
                    if not line.strip():
                        continue
                    problem = f"this line is not JSON ({error.msg}, at character {error.pos + 1})"
                    raise source.error(number, problem, "Put one object on each line.") from None
                if type(record) is not dict:
                    remedy = "Put one object on each line; `jq -c '.[]'` unpacks an array."
                    raise source.error(number, "this line is not a JSON object", remedy)
                records[number] = record
            first_line += len(run)
            if records:
                yield records


def _field(record: dict[str, Any], name: str) -> Any:
    """`user.id` is the field of that name, or else `id` within `user`."""
    if name in record:
        return record[name]
    outer, _, inner = name.partition(".")
    return _field(record[outer], inner) if type(record.get(outer)) is dict else None


def _cells(source: Source, records: Records, name: str) -> list[str]:
    cells = []
    for line, record in records.items():
        value = record[name] if name in record else _field(record, name)
        if type(value) is not str:
            if isinstance(value, list | dict):
                remedy = "Give each event a line, and name a field within another as outer.inner."
                raise source.error(line, f"the field {quoted(name)} holds several values", remedy)
            value = MISSING if value is None else orjson.dumps(value).decode()
        cells.append(value)
    return cells
