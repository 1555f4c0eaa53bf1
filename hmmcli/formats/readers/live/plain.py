"""Events from plain text: a sequence on each line, or a sensor's one sequence, a token a line."""

import re

import numpy as np

from hmmcli.alphabets.numerals import DECIMAL
from hmmcli.data.sequences import EITHER, INLINE, Batch, Coded
from hmmcli.errors import UserError
from hmmcli.formats.readers.characters import read_chars
from hmmcli.formats.readers.live.arrivals import Arrivals, Lines, Opened
from hmmcli.formats.readers.options import InputFormat
from hmmcli.formats.readers.plain_text import judge_opening
from hmmcli.formats.readers.source import Source
from hmmcli.formats.readers.suspicions import Opening
from hmmcli.formats.readers.words import read_tokens

_SEPARATOR = re.compile(r"[,;\t]")
_LOOKED_AT = 100  # lines


def open_text(source: Source, lines: Lines, has_ended: bool) -> Opened:
    """A first line of one token shows a sensor, unless an option has named the format."""
    options = source.options
    if options.covariates:
        remedy = "Give a long table, with a column for each."
        raise UserError("the model has covariates, and plain text has none", remedy, source.name)
    input_format = options.input_format or options.plain_format
    read = read_chars if input_format is InputFormat.CHARS else read_tokens

    def batch_of(part: Lines) -> Batch:
        return next(read(source._replace(chunks=["\n".join(part.texts) + "\n"])))

    first = next(at for at, text in enumerate(lines.texts) if text.strip())
    first_line = lines.part(slice(first, first + 1))
    is_assumed = options.input_format is None and source.name != INLINE
    if is_assumed:
        text = "\n".join(lines.texts[:_LOOKED_AT]) + "\n"
        opening = Opening(text, is_enough=len(lines.texts) >= _LOOKED_AT, one_token_a_line=False)
        _refuse_table(source, first_line)
        judge_opening(source, opening, input_format)
    if not is_assumed or batch_of(first_line).offsets[-1] > 1:
        return Opened(lambda part: _whole_sequences(part, batch_of(part)), lines, notes=[])
    id_ = str(first_line.numbers[0])
    note = (
        f"{source.name}: read as one sequence, with a token on each line "
        f"(--input-format {input_format} if each line is a sequence)"
    )
    return Opened(lambda part: _readings(part, batch_of(part), id_), lines, notes=[note])


def _refuse_table(source: Source, first_line: Lines) -> None:
    """An unknown token is no error here, so a table from a pipe would pass for a sensor."""
    options = source.options
    text = first_line.texts[0].strip()
    tokens = text.replace(EITHER, " ").split()
    has_token = any(token in options.symbols or DECIMAL.fullmatch(token) for token in tokens)
    could_be_words = options.guesses and " " in text
    is_spelt_out = options.plain_format is InputFormat.CHARS
    if has_token or could_be_words or is_spelt_out or text.startswith("{"):
        return
    if _SEPARATOR.search(text):
        remedy = "Use --input-format csv; or --input-format tokens if each line is a sequence."
        raise source.error(first_line.numbers[0], "this looks like a table", remedy)


def _whole_sequences(lines: Lines, batch: Batch) -> Arrivals | None:
    if not len(batch):
        return None
    numbers = np.array(lines.numbers)[batch.origins.lines_of(batch.offsets[:-1]) - 1]
    ids = Coded(list(map(str, numbers.tolist())), np.arange(len(batch)).repeat(batch.lengths))
    is_last = np.zeros(len(ids.codes), bool)
    is_last[batch.offsets[1:] - 1] = True
    return Arrivals(numbers[ids.codes], ids, batch.channels, covariates={}, is_last=is_last)


def _readings(lines: Lines, batch: Batch, id_: str) -> Arrivals | None:
    if not len(batch):
        return None
    if batch.lengths.max() > 1:
        remedy = "Give one on each line; or for a sequence on each, name the --input-format."
        raise UserError("this line has several tokens, and the first has one", remedy)
    numbers = np.array(lines.numbers)[batch.origins.lines_of(batch.offsets[:-1]) - 1]
    ids = Coded([id_], np.zeros(len(batch), np.uint8))
    return Arrivals(numbers, ids, batch.channels, covariates={})
