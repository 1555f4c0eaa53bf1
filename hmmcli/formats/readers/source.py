"""What a reader is given: one input's text, in blocks of whole records."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from hmmcli import limits
from hmmcli.errors import UserError
from hmmcli.formats.readers.options import ReadOptions
from hmmcli.formats.readers.text import BREAK

RUN_CHARACTERS = 1 << 16  # a block is split into tokens in short runs, which stay in cache
_OVERLAP = 80  # characters of the chunk before, since a boundary may straddle two chunks
_UP_TO_LAST_BLANK_LINE = re.compile(r"(?s:.*)\n[^\S\n]*\n")

# Gives the index at which a text's last record starts, or 0 if none starts in it.
LastBoundary = Callable[[str], int]


def after_last_line(text: str) -> int:
    return text.rfind("\n") + 1


def after_last_blank_line(text: str) -> int:
    match = _UP_TO_LAST_BLANK_LINE.match(text)
    return match.end() if match else 0


class TextBlock(NamedTuple):
    first_line: int
    text: str  # ends with a newline
    is_last: bool  # if not, more may or may not follow


class Source(NamedTuple):
    name: str
    chunks: Iterable[str]  # as `read_chunks` yields them
    options: ReadOptions
    is_channel: bool = False  # one of several parallel files

    def error(self, line: int, problem: str, remedy: str) -> UserError:
        return UserError(problem, remedy, f"{self.name}:{line}")

    def blocks(self, last_boundary: LastBoundary = after_last_line) -> Iterator[TextBlock]:
        """At each `BREAK`, the records that are whole by then. By default a record is a line."""
        held: list[str] = []
        held_size = 0
        line = 1
        for chunk in self.chunks:
            if chunk != BREAK:
                held.append(chunk)
                held_size += len(chunk)
                continue
            cut = _boundary_in_last_chunk(held, last_boundary)
            if cut is None:
                self.check_size(held_size, line)
                continue
            unfinished = held[-1][cut:]
            held[-1] = held[-1][:cut]
            self.check_size(held_size - len(unfinished), line)
            line_count = sum(part.count("\n") for part in held)
            yield TextBlock(line, _drain(held), is_last=False)
            line += line_count
            held = [unfinished] if unfinished else []
            held_size = len(unfinished)
        if held:
            self.check_size(held_size, line)
            if not held[-1].endswith("\n"):
                held.append("\n")
            yield TextBlock(line, _drain(held), is_last=True)

    def check_size(self, characters: int, line: int) -> None:
        if characters > limits.RECORD_CHARACTERS:
            problem = f"a sequence is longer than {limits.RECORD_CHARACTERS:,} characters"
            raise self.error(line, problem, "Split it.")


def _boundary_in_last_chunk(chunks: list[str], last_boundary: LastBoundary) -> int | None:
    if not chunks:
        return None
    overlap = chunks[-2][-_OVERLAP:] if len(chunks) > 1 else ""
    boundary = last_boundary(overlap + chunks[-1])
    if boundary == 0 or boundary < len(overlap):
        return None
    return boundary - len(overlap)


def _drain(parts: list[str]) -> str:
    """Joins the parts and empties the list, so that a chromosome is not held twice."""
    text = "".join(parts)
    parts.clear()
    return text


def runs_of_lines(text: str) -> Iterator[list[str]]:
    """A block's lines, without their newlines, a short run at a time."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + RUN_CHARACTERS)
        if end < 0:
            end = len(text) - 1
        yield text[start:end].split("\n")
        start = end + 1
