"""Rules of thumb by which plain text looks like another format than the one assumed."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from hmmcli.alphabets.unknown_tokens import (
    COLUMN,
    COMMAS,
    TAGGED,
    UNSPACED,
    UNSPACED_OR_COLUMN,
    WIDE_COMMAS,
    Misreading,
    misreading_of,
    misreading_of_lone_tokens,
)
from hmmcli.data.sequences import EITHER, UNLABELLED
from hmmcli.formats.readers.options import InputFormat, ReadOptions

_SIGNATURES = {  # how a file opens, and the remedy
    "JSON Lines": (r'\{\s*".*(\}\s*\n|$)', "Use --input-format jsonl"),
    "FASTQ": (r"@.*\n[A-Za-z.]+\s*\n\+.*\n", "Convert it to FASTA, as `seqtk seq -a` does"),
    "lists in brackets, as a program prints them": (
        r"""\[+ *(-?[\d.]+|'[^'\n]*'|"[^"\n]*")[, ].*\],? *\n""",
        "Take out the brackets, commas and quotes, and leave spaces between the tokens",
    ),
    "ChromHMM's binarized marks": (
        r"[^\t\n]+\t[^\t\n]+\n.*[A-Za-z].*\n([012](\t[012])* *\n)+[012\t ]*$",
        "Use --input-format chromhmm",
    ),
}
_THREE_CELLS = re.compile(r"[^,;]([,;])[^,;]+\1")
_MOST = 0.8  # the share that counts as nearly all
_MOST_COLUMNS = 4  # a token and a few labels
_FEWEST_LINES_TO_SHOW_LABELS = 5
_LONGEST_ASCII_WORD = 25
_LONGEST_OTHER_WORD = 5


class Opening(NamedTuple):
    text: str
    is_enough: bool  # if not, only labels are proof: one odd line must not end a stream
    one_token_a_line: bool  # in all the text so far


def suspect_format(
    opening: Opening, assumed: InputFormat, options: ReadOptions
) -> Misreading | None:
    return _by_signature(opening.text, assumed, options) or _by_lines(opening, assumed, options)


def looks_tagged(tokens: Sequence[str], options: ReadOptions) -> bool:
    """Whether most are token/label, with some label that the model knows if there is one."""
    parts = [options.split_label(token) for token in tokens]
    labels = [label for token, label in parts if token and label]
    named = {state for label in labels for state in label.split(EITHER)}
    if options.states and named.isdisjoint({UNLABELLED, *options.states}):
        return False
    return len(labels) > len(tokens) / 2


def _by_signature(text: str, assumed: InputFormat, options: ReadOptions) -> Misreading | None:
    tokens = text.split()
    if tokens[0] in options.symbols:
        return None
    for form, (signature, remedy) in _SIGNATURES.items():
        if re.match(signature, text):
            return Misreading(form, remedy)
    # A mail's quoted lines start with `>` too, and so may a tagged one.
    if text.startswith(">") and assumed != "tagged" and not options.guesses:
        header_count = sum(token.startswith(">") for token in tokens)
        if header_count <= max(len(tokens) / 2, 1):
            return Misreading("FASTA", "Use --input-format fasta")
    return None


def _by_lines(opening: Opening, assumed: InputFormat, options: ReadOptions) -> Misreading | None:
    tokens = opening.text.split()
    lines = [line.split() for line in opening.text.split("\n")]
    filled = [line for line in lines if line]
    if assumed != "tokens":
        likely = None
    elif options.has_model:
        likely = _by_symbols(filled, options)
    else:
        likely = _by_shape(lines)
    if not opening.is_enough and likely is not TAGGED:
        return None

    if not opening.one_token_a_line or len(filled) == 1:
        return likely
    if assumed == "tagged":
        on_one_line = Misreading(COLUMN.form, "Put each sequence on one line")
        return on_one_line if looks_tagged(tokens, options) else None
    if not options.has_model:
        return misreading_of_lone_tokens(Counter(tokens))
    symbols = options.symbols
    are_spelt_with_symbols = symbols.isdisjoint(tokens) and symbols.issuperset("".join(tokens))
    if likely is UNSPACED or (likely is None and are_spelt_with_symbols):
        return UNSPACED_OR_COLUMN
    return likely or COLUMN


def _by_shape(lines: list[list[str]]) -> Misreading | None:
    """Without a model, any token would pass as a symbol."""
    filled = [line for line in lines if line]
    tokens = list(chain.from_iterable(filled))
    if _mostly(tokens, lambda token: len(token) > 1 and token[-1] in ",;", share=0.5):
        return COMMAS
    if len(filled) > 2 and _mostly([line[0] for line in filled], _THREE_CELLS.search):
        return COMMAS
    breaks = sum(1 for above, line in pairwise(lines) if line and not above)
    is_in_paragraphs = 2 <= breaks < len(filled) / 3
    return COLUMN if is_in_paragraphs and _column_count(filled) else None


def _by_symbols(lines: list[list[str]], options: ReadOptions) -> Misreading | None:
    """A model might otherwise guess at every token, or skip it."""
    if _has_column_of_labels(lines, options):
        return COLUMN
    tokens = list(chain.from_iterable(lines))
    if options.channel_names:
        tokens = [part for token in tokens for part in token.split(EITHER) if part]
    unknown = [token for token in tokens if token not in options.symbols]
    if len(unknown) < len(tokens) / 2:
        return None
    readings = [misreading_of(token, options.symbols, options.states) for token in unknown]
    candidates = [TAGGED, COMMAS, WIDE_COMMAS]
    # An unknown word may well be spelt with letters that are words themselves.
    if not (options.guesses and _mostly(unknown, _could_be_word)):
        candidates.append(UNSPACED)
    for candidate in candidates:
        if readings.count(candidate) >= _MOST * len(readings):
            return candidate
    return None


def _has_column_of_labels(lines: list[list[str]], options: ReadOptions) -> bool:
    if len(lines) < _FEWEST_LINES_TO_SHOW_LABELS:
        return False
    labels = options.states - options.symbols
    for column in range(1, _column_count(lines)):
        cells = [line[column] for line in lines[:-1]]
        if _mostly(cells, lambda cell: cell in labels, share=0.6):
            return True
    return False


def _column_count(lines: list[list[str]]) -> int:
    """0 unless the lines could be a token and the same few labels each."""
    whole_lines = lines[:-1] or lines  # the last may be cut off
    widths = {len(line) for line in whole_lines}
    if len(widths) == 1 and max(widths) <= _MOST_COLUMNS:
        return max(widths)
    return 0


def _could_be_word(token: str) -> bool:
    return len(token) <= (_LONGEST_ASCII_WORD if token.isascii() else _LONGEST_OTHER_WORD)


def _mostly(tokens: Sequence[str], test: Callable[[str], object], *, share: float = _MOST) -> bool:
    passed = sum(1 for token in tokens if test(token))
    return len(tokens) > 0 and passed >= share * len(tokens)
