"""Chooses the format of text that nothing names, and refuses text that is plainly another."""

import re
from collections.abc import Iterator
from itertools import chain

from hmmcli.data.sequences import UNLABELLED, Batch
from hmmcli.errors import quoted
from hmmcli.formats.readers.options import InputFormat, ReadOptions
from hmmcli.formats.readers.source import Source, after_last_line
from hmmcli.formats.readers.suspicions import Opening, looks_tagged, suspect_format
from hmmcli.formats.readers.text import BREAK

_LOOKED_AT = 20_000  # characters
_ENOUGH_LINES = 20  # to judge a stream that has not ended
_TOKENS_LOOKED_AT = 4000
_LEAST_SHARE_PUNCTUATED = 0.02  # of the tokens; in prose it is about a tenth
_PUNCTUATED = re.compile(r"\w([^\w\s])\Z")
_FILLED_LINE = re.compile(r"\S.*\n")
_TWO_CHARACTERS = re.compile(r"\S[^\S\n]*\S")  # on one line
_TWO_WORDS = re.compile(r"\S[^\S\n]+\S")


def assume_format(
    source: Source, *, is_inline: bool, is_stream: bool
) -> tuple[InputFormat, Source]:
    """The format, and the source again. Text is judged once, before any of it is answered."""
    options = source.options
    is_answered_live = is_stream and options.has_model and not options.for_training
    chunks = iter(source.chunks)
    taken, has_ended = _take_opening(chunks, is_answered_live=is_answered_live)
    text = "".join(chunk[:_LOOKED_AT] for chunk in taken)[:_LOOKED_AT]
    chunks = chain(_released(taken), chunks)

    input_format = options.plain_format
    if options.partly_labelled:
        first_line = text.lstrip().partition("\n")[0]
        if looks_tagged(first_line.split(), options):
            input_format = InputFormat.TAGGED
        elif input_format is InputFormat.TOKENS and not is_answered_live:
            chunks = _refusing_later_labels(source, chunks)

    # Training has its own check for sequences of one token, in every format.
    may_be_a_column = not (is_inline or options.for_training or input_format == "segmented")
    two_tokens = _TWO_CHARACTERS if input_format == "chars" else _TWO_WORDS
    one_token_a_line = may_be_a_column and not any(map(two_tokens.search, [text, *taken]))
    is_full = len(text) == _LOOKED_AT
    if not is_full:
        text = text + "\n" if has_ended else text[: after_last_line(text)]
    is_enough = has_ended or is_full or len(_FILLED_LINE.findall(text)) >= _ENOUGH_LINES
    opening = Opening(text, is_enough=is_enough, one_token_a_line=one_token_a_line)
    judge_opening(source, opening, input_format)
    return input_format, source._replace(chunks=chunks)


def notes_on_prose(batch: Batch, options: ReadOptions) -> list[str]:
    """A note if marks that the model has as tokens mostly hang on words, and make them unknown."""
    if batch.format != "tokens" or not options.has_model or options.channel_names:
        return []
    tokens = batch.tokens.texts(slice(_TOKENS_LOOKED_AT))
    marks = set()
    punctuated = []
    for token in tokens:
        match = _PUNCTUATED.search(token)
        if match and match[1] in options.symbols and token not in options.symbols:
            marks.add(match[1])
            punctuated.append(token)
    standing_alone = sum(token in marks for token in tokens)
    if len(punctuated) <= max(standing_alone, _LEAST_SHARE_PUNCTUATED * len(tokens)):
        return []
    return [
        f"{batch.source}: this looks like prose, and {quoted(punctuated[0])} was read as one "
        "token. --input-format text splits off punctuation, and finds the sentences"
    ]


def _take_opening(chunks: Iterator[str], *, is_answered_live: bool) -> tuple[list[str], bool]:
    """The first chunks, and whether they are all. A stream is not kept waiting for an answer."""
    taken = []
    text = ""
    for chunk in chunks:
        taken.append(chunk)
        text += chunk[:_LOOKED_AT]
        if chunk != BREAK:
            continue
        if len(text) >= _LOOKED_AT or (is_answered_live and _FILLED_LINE.search(text)):
            return taken, False
    return taken, True


def _released(taken: list[str]) -> Iterator[str]:
    """Each chunk, which the list then no longer keeps in memory."""
    taken.reverse()
    while taken:
        yield taken.pop()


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
    separator = source.options.separator
    for match in _all_tagged(separator).finditer(text):
        # Without a model's states, `and/or` and addresses look like labels too.
        tokens = [token for token in match[0].split() if "//" not in token]
        if looks_tagged(tokens, source.options) and (source.options.states or len(tokens) > 2):
            line = first_line + text.count("\n", 0, match.start())
            unlabelled = f"token{separator}{UNLABELLED}"
            remedy = f"Write {unlabelled} on the lines without labels, or move this one."
            raise source.error(line, "this line has labels, and the first has none", remedy)


def _all_tagged(separator: str) -> re.Pattern[str]:
    """A line of two or more tokens, each with a label that starts with no digit."""
    mark = re.escape(separator)
    pair = rf"(?>\S+{mark}[^\s{mark}0-9][^\s{mark}]*)"
    return re.compile(rf"(?m)^[^\S\n]*+(?:{pair}(?:[^\S\n]++|$)){{2,}}+$")


def judge_opening(source: Source, opening: Opening, input_format: InputFormat) -> None:
    text = opening.text.lstrip()
    if not text:
        return
    suspicion = suspect_format(opening._replace(text=text), input_format, source.options)
    if suspicion is not None:
        line = 1 + opening.text.count("\n") - text.count("\n")
        problem = f"this looks like {suspicion.form}, not a sequence of {input_format} on each line"
        remedy = f"{suspicion.remedy}; or --input-format {input_format} if that is meant."
        raise source.error(line, problem, remedy)
