"""What a reader is told, and what it is given."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from hmmcli.errors import UserError
from hmmcli.formats.files import whole_records


class InputFormat(StrEnum):
    TOKENS = "tokens"
    CHARS = "chars"
    TAGGED = "tagged"
    COLUMNS = "columns"
    CONLLU = "conllu"
    SEGMENTED = "segmented"
    FASTA = "fasta"
    CSV = "csv"


@dataclass(frozen=True)
class ReadOptions:
    format: InputFormat | None = None
    plain_format: InputFormat = InputFormat.TOKENS  # where neither option nor extension says
    encoding: str = "utf-8"
    folder: str = ""  # where relative paths start, for a worker on another machine
    needs_labels: bool = False
    keeps_text: bool = False  # for an output that repeats the input
    among_several: bool = False
    token_column: str | None = None
    state_column: str | None = None
    id_column: str | None = None
    columns: str | None = None
    header: bool | None = None
    expects_new_tokens: bool = False  # so a first row of them need not be a header
    known_symbols: tuple[str, ...] = ()  # these tell a row of data from a header


def _last_line(chunk: str) -> int:
    return chunk.rfind("\n") + 1


class Source(NamedTuple):
    name: str
    chunks: Iterable[str]
    options: ReadOptions

    def blocks(self, last_boundary: Callable[[str], int] = _last_line) -> Iterator[tuple[int, str]]:
        """Whole lines, or whole records, with the number of the first line."""
        return whole_records(self.chunks, self.name, last_boundary)

    def error(self, line: int, problem: str, remedy: str) -> UserError:
        return UserError(problem, remedy, f"{self.name}:{line}")
