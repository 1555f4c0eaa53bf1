"""Chooses the format of text that nothing names, and refuses text that is plainly another."""

import re
from collections.abc import Iterator
from itertools import chain

from hmmcli.data.sequences import UNLABELLED
from hmmcli.formats.readers.options import InputFormat
from hmmcli.formats.readers.source import Source, after_last_line
from hmmcli.formats.readers.suspicions import Opening, looks_tagged, suspect_format
from hmmcli.formats.readers.text import BREAK

_LOOKED_AT = 20_000  # characters
_ENOUGH_LINES = 20  # to judge a stream that has not ended
_FILLED_LINE = re.compile(r"\S.*\n")
_TWO_CHARACTERS = re.compile(r"\S[^\S\n]*\S")  # on one line
_TWO_WORDS = re.compile(r"\S[^\S\n]+\S")
# A line of two or more tokens, each with a slash and a label that starts with no digit.
_ALL_TAGGED = re.compile(r"(?m)^[^\S\n]*+(?:(?>\S+/[^\s/0-9][^\s/]*)(?:[^\S\n]++|$)){2,}+$")


def assume_format(source: Source, *, is_file: bool) -> tuple[InputFormat, Source]:
    """The format, and the source with its text checked as it is read."""
    input_format = source.options.plain_format
    chunks = iter(source.chunks)
    if source.options.partly_labelled:
        first_line, chunks = _peek_at_first_line(chunks)
        if looks_tagged(first_line.split(), source.options):
            input_format = InputFormat.TAGGED
        elif input_format is InputFormat.TOKENS:
            chunks = _refusing_later_labels(source, chunks)
    chunks = _refusing_other_formats(source, chunks, input_format, is_file=is_file)
    return input_format, source._replace(chunks=chunks)


def _peek_at_first_line(chunks: Iterator[str]) -> tuple[str, Iterator[str]]:
    """The first line that is not blank, and all the chunks again."""
    taken = []
    text = ""
    for chunk in chunks:
        taken.append(chunk)
        text = (text + chunk).lstrip()
        if "\n" in text or len(text) > _LOOKED_AT:
            break
    return text[:_LOOKED_AT].partition("\n")[0], chain(taken, chunks)


def _refusing_later_labels(source: Source, chunks: Iterator[str]) -> Iterator[str]:
    """A file that starts without labels must not go on with them."""
    line = 1
    unfinished = ""
    for chunk in chunks:
        whole_lines, _, unfinished = (unfinished + chunk).rpartition("\n")
        _refuse_labels(source, line, whole_lines)
        line += chunk.count("\n")
        unfinished = unfinished[-_LOOKED_AT:]
        yield chunk
    _refuse_labels(source, line, unfinished)


def _refuse_labels(source: Source, first_line: int, text: str) -> None:
    for match in _ALL_TAGGED.finditer(text):
        # Without a model's states, `and/or` and addresses look like labels too.
        tokens = [token for token in match[0].split() if "//" not in token]
        if looks_tagged(tokens, source.options) and (source.options.states or len(tokens) > 2):
            line = first_line + text.count("\n", 0, match.start())
            remedy = f"Write token/{UNLABELLED} on the lines without labels, or move this one."
            raise source.error(line, "this line has labels, and the first has none", remedy)


def _refusing_other_formats(
    source: Source, chunks: Iterator[str], input_format: InputFormat, *, is_file: bool
) -> Iterator[str]:
    """Judges the opening before each batch is handed on, until there is enough of it."""
    two_tokens = _TWO_CHARACTERS if input_format == "chars" else _TWO_WORDS
    one_token_a_line = is_file and input_format != "segmented"  # until a line shows otherwise
    text = ""
    for chunk in chunks:
        text += chunk[: _LOOKED_AT - len(text)]
        if one_token_a_line and (two_tokens.search(chunk) or two_tokens.search(text)):
            one_token_a_line = False
        if chunk == BREAK:
            is_full = len(text) == _LOOKED_AT
            judged = text if is_full else text[: after_last_line(text)]
            is_enough = is_full or len(_FILLED_LINE.findall(judged)) >= _ENOUGH_LINES
            opening = Opening(judged, is_enough=is_enough, one_token_a_line=one_token_a_line)
            _judge(source, opening, input_format)
            if is_enough:
                yield chunk
                yield from chunks
                return
        yield chunk
    if len(text) < _LOOKED_AT:
        text += "\n"
    _judge(source, Opening(text, is_enough=True, one_token_a_line=one_token_a_line), input_format)


def _judge(source: Source, opening: Opening, input_format: InputFormat) -> None:
    text = opening.text.lstrip()
    if not text:
        return
    suspicion = suspect_format(opening._replace(text=text), input_format, source.options)
    if suspicion is not None:
        line = 1 + opening.text.count("\n") - text.count("\n")
        problem = f"this looks like {suspicion.form}, not a sequence of {input_format} on each line"
        remedy = f"{suspicion.remedy}; or --input-format {input_format} if that is meant."
        raise source.error(line, problem, remedy)
