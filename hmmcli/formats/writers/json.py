"""Results as strict JSON, a sequence to a line. What is not finite is `null`."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import orjson

from hmmcli.inference.columns import Result


def _dumped(value: Any, option: int = 0) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY | option).decode()


def document(fields: dict[str, Any]) -> Iterator[str]:
    yield _dumped(fields, orjson.OPT_INDENT_2) + "\n"


def lines(results: Iterable[Result]) -> Iterator[str]:
    for result in results:
        yield "".join([_dumped(record, orjson.OPT_APPEND_NEWLINE) for record in result.records()])


def sequences(
    results: Iterable[Result], summary: Callable[[], dict[str, Any]], is_live: bool
) -> Iterator[str]:
    """A live reader needs each line ended at once, so there the comma opens the next."""
    opening = '{"sequences": [\n'
    for result in results:
        yield opening + ",\n".join(map(_dumped, result.records())) + "\n" * is_live
        opening = "," if is_live else ",\n"
    yield "\n" * (not is_live) + f'],\n"summary": {_dumped(summary())}}}\n'
