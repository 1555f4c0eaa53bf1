"""Results as strict JSON, a sequence to a line. What is not finite is `null`."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

import orjson

from hmmcli.inference.columns import BatchResult, Record


class HasRecords(Protocol):
    def iter_records(self) -> Iterator[Record]: ...


def _dumped(value: Any, option: int = 0) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY | option).decode()


def document(fields: dict[str, Any]) -> Iterator[str]:
    yield _dumped(fields, orjson.OPT_INDENT_2) + "\n"


def lines(results: Iterable[HasRecords]) -> Iterator[str]:
    for result in results:
        yield "".join(
            [_dumped(record, orjson.OPT_APPEND_NEWLINE) for record in result.iter_records()]
        )


def sequences(
    results: Iterable[BatchResult], summary: Callable[[], dict[str, Any]], *, is_live: bool
) -> Iterator[str]:
    """A live reader needs each line ended at once, so there the comma opens the next."""
    line_end = "\n" if is_live else ""
    owed_line_end = "" if is_live else "\n"
    opening = '{"sequences": [\n'
    for result in results:
        records = ",\n".join(map(_dumped, result.iter_records()))
        yield opening + records + line_end
        opening = "," + owed_line_end
    yield f'{owed_line_end}],\n"summary": {_dumped(summary())}}}\n'
