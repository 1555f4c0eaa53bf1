"""Chooses the format of text that nothing names, and refuses text that is plainly another."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise

from hmmcli.alphabets.unknown_tokens import FORMS, likely_format
from hmmcli.data.sequences import EITHER, UNLABELLED
from hmmcli.formats.readers.options import InputFormat, ReadOptions
from hmmcli.formats.readers.source import Source
from hmmcli.formats.readers.text import BREAK

_LOOKED_AT = 20_000  # characters
_ENOUGH_LINES = 20  # to judge a stream that has not ended
_ALL_TAGGED = re.compile(r"(?m)^[^\S\n]*+(?:(?>\S+/[^\s/0-9][^\s/]*)(?:[^\S\n]++|$)){2,}+$")
_SIGNATURES = {  # how a file opens, and the remedy
    "JSON Lines": (r'\{\s*".*(\}\s*\n|$)', "Use --input-format jsonl"),
    "FASTQ": (r"@.*\n[A-Za-z.]+\s*\n\+.*\n", "Convert it to FASTA, as `seqtk seq -a` does"),
    "ChromHMM's binarized marks": (
        r"[^\t\n]+\t[^\t\n]+\n.*[A-Za-z].*\n([012](\t[012])* *\n)+[012\t ]*$",
        "Use --input-format chromhmm",
    ),
}


def assume_format(source: Source, is_file: bool) -> tuple[InputFormat, Source]:
    """The format, and the source with its text checked as it is read."""
    name, chunks = source.options.plain_format, iter(source.chunks)
    if source.options.partly_labelled:
        opening: list[str] = []
        for chunk in chunks:
            opening.append(chunk)
            text = "".join(opening).lstrip()
            if "\n" in text or len(text) > _LOOKED_AT:
                break
        first_line = "".join(opening).lstrip()[:_LOOKED_AT].partition("\n")[0]
        if _is_tagged(first_line.split(), source.options):
            name = InputFormat.TAGGED
        chunks = chain(opening, chunks)
        if name is InputFormat.TOKENS:
            chunks = _without_labels(source, chunks)
    return name, source._replace(chunks=_checked(source, chunks, name, is_file))


def _without_labels(source: Source, chunks: Iterator[str]) -> Iterator[str]:
    """A file that starts without labels must not go on with them."""
    line, unfinished = 1, ""
    for chunk in chain(chunks, [None]):
        more = "\n" if chunk is None else chunk
        text, _, unfinished = (unfinished + more).rpartition("\n")
        for found in _ALL_TAGGED.finditer(text):
            # Without a model's states, `and/or` and addresses look like labels too.
            tokens = [token for token in found[0].split() if "//" not in token]
            if _is_tagged(tokens, source.options) and (source.options.states or len(tokens) > 2):
                at = line + text.count("\n", 0, found.start())
                remedy = f"Write token/{UNLABELLED} on the lines without labels, or move this one."
                raise source.error(at, "this line has labels, and the first has none", remedy)
        line, unfinished = line + more.count("\n"), unfinished[-_LOOKED_AT:]
        if chunk is not None:
            yield chunk


def _is_tagged(tokens: Sequence[str], options: ReadOptions) -> bool:
    labels = [token.rpartition("/")[2] for token in tokens if all(token.rpartition("/"))]
    named = {state for label in labels for state in label.split(EITHER)}
    fits = not options.states or not named.isdisjoint({UNLABELLED, *options.states})
    return fits and 2 * len(labels) > len(tokens)


def _checked(source: Source, chunks: Iterator[str], name: str, is_file: bool) -> Iterator[str]:
    """Judges the opening before each batch is handed on, until there is enough of it."""
    opening, has_longer = "", not is_file or name == "segmented"
    two_tokens = re.compile(r"\S[^\S\n]*\S" if name == "chars" else r"\S[^\S\n]+\S")
    for chunk in chunks:
        opening += chunk[: _LOOKED_AT - len(opening)]
        has_longer = has_longer or bool(two_tokens.search(chunk) or two_tokens.search(opening))
        if chunk == BREAK:
            is_full = len(opening) == _LOOKED_AT
            lines = opening if is_full else opening[: opening.rfind("\n") + 1]
            enough = is_full or len(re.findall(r"\S.*\n", lines)) >= _ENOUGH_LINES
            _judge(source, lines, name, enough, has_longer)
            if enough:
                yield from chain([chunk], chunks)
                return
        yield chunk
    _judge(source, opening + "\n" * (len(opening) < _LOOKED_AT), name, True, has_longer)


def _judge(source: Source, opening: str, name: str, enough: bool, has_longer: bool) -> None:
    if not (text := opening.lstrip()):
        return
    options = source.options
    found = _by_signature(text, name, options) or _by_lines(text, name, options, enough, has_longer)
    if found:
        form, remedy = found
        line = opening.count("\n", 0, len(opening) - len(text)) + 1
        problem = f"this looks like {form}, not a sequence of {name} on each line"
        raise source.error(line, problem, f"{remedy}; or --input-format {name} if that is meant.")


def _by_signature(text: str, name: str, options: ReadOptions) -> tuple[str, str] | None:
    """What the text is, and the remedy."""
    tokens = text.split()
    if tokens[0] in options.symbols:
        return None
    for form, (signature, remedy) in _SIGNATURES.items():
        if re.match(signature, text):
            return form, remedy
    # A mail's quoted lines start with `>` too, and so may a tagged one.
    could_be_header = text[0] == ">" and name != "tagged" and not options.guesses
    if could_be_header and sum(token[0] == ">" for token in tokens) <= max(len(tokens) / 2, 1):
        return "FASTA", "Use --input-format fasta"
    return None


def _by_lines(
    text: str, name: str, options: ReadOptions, enough: bool, has_longer: bool
) -> tuple[str, str] | None:
    """Without `enough` text, only labels are proof: one odd line must not end a stream."""
    lines, tokens = [line.split() for line in text.split("\n")], text.split()
    filled = [line for line in lines if line]
    one_a_line, likely = not has_longer and len(filled) > 1, None
    if name == "tokens":
        likely = _by_symbols(filled, options) if options.has_model else _by_shape(lines)
        if options.partly_labelled and _is_tagged(tokens, options):
            likely = "tagged"
    if not enough and likely != "tagged":
        return None
    if one_a_line and name == "tagged":
        remedy = "Put each sequence on one line"
        return (FORMS["columns"], remedy) if _is_tagged(tokens, options) else None
    if one_a_line and likely is None:
        spelt = options.symbols.isdisjoint(tokens) and options.symbols.issuperset("".join(tokens))
        likely = "chars" if spelt else "columns"
    if likely is None:
        return None
    remedy = f"Use --input-format {likely}"
    if one_a_line and likely == "chars":
        remedy += ", or --input-format columns if each line is one token"
    return FORMS[likely], remedy


def _mostly(tokens: Sequence[str], test: Callable[[str], object], share: float = 0.8) -> bool:
    return bool(tokens) and sum(map(bool, map(test, tokens))) >= share * len(tokens)


def _width(lines: list[list[str]]) -> int:
    """The number of columns, if the lines could be a token and a few labels each; or else 0."""
    widths = set(map(len, lines[:-1] or lines))  # the last may be cut off
    return max(widths) if len(widths) == 1 and max(widths) <= 4 else 0


def _by_shape(lines: list[list[str]]) -> str | None:
    """Without a model, any token would pass as a symbol."""
    filled = [line for line in lines if line]
    tokens, openers = list(chain.from_iterable(filled)), [line[0] for line in filled]
    breaks = sum(bool(line and not above) for above, line in pairwise(lines))
    in_paragraphs = _width(filled) and 2 <= breaks < len(filled) / 3
    if sum(len(line) == 1 for line in filled) >= 0.8 * len(filled) >= 0.4 * len(tokens):
        if _mostly(tokens, re.compile("[,;]").search, 0.5):
            return "csv"
        return "columns" if len(set(tokens)) <= 0.7 * len(tokens) else "chars"
    if _mostly(tokens, lambda token: len(token) > 1 and token[-1] in ",;", 0.5) or (
        len(openers) > 2 and _mostly(openers, re.compile(r"[^,;]([,;])[^,;]+\1").search)
    ):
        return "csv"
    return "columns" if in_paragraphs else None


def _by_symbols(lines: list[list[str]], options: ReadOptions) -> str | None:
    """A model might otherwise guess at every token, or skip it."""
    symbols, labels = options.symbols, options.states - options.symbols
    for column in range(1, _width(lines) if len(lines) >= 5 else 0):
        if _mostly([line[column] for line in lines[:-1]], labels.__contains__, 0.6):
            return "columns"
    tokens = list(chain.from_iterable(lines))
    if options.channel_names:
        tokens = [part for token in tokens for part in token.split(EITHER) if part]
    unknown = [token for token in tokens if token not in symbols]
    if 2 * len(unknown) < len(tokens):
        return None
    readings = [likely_format(token, symbols, options.states) or "" for token in unknown]
    # An unknown word may well be spelt with letters that are words themselves.
    are_words = options.guesses and _mostly(unknown, lambda t: len(t) <= (25 if t.isascii() else 5))
    formats = ("tagged", "csv") if are_words else ("tagged", "csv", "chars")
    return next((name for name in formats if _mostly(readings, name.__eq__)), None)
