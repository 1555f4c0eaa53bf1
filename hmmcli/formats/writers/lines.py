"""Decoded or sampled sequences, one to a line: `tagged`, `words`, `tokens` and `chars`."""

from collections.abc import Iterable, Iterator

import numpy as np

from hmmcli.alphabets import spans
from hmmcli.data.sequences import EITHER, Batch, Coded
from hmmcli.errors import UserError, listed
from hmmcli.formats.writers import NO_STATE, check_held, is_word
from hmmcli.formats.writers.joining import each_joined, followed, interleaved
from hmmcli.inference.paths import Decoding
from hmmcli.model.rows import UNKNOWN

_FASTA_WIDTH = 70
_LINE_FORMATS = ("chars", "segmented", "tokens", "tagged")  # inputs with a sequence to a line
_UNKNOWN_CHARACTER = {"chars": "\ufffd", "fasta": "X"}


def is_label(name: str) -> bool:
    return is_word(name) and "/" not in name


def _check_tokens(format_name: str, batch: Batch) -> None:
    check_held(format_name, batch.tokens, is_word, batch.where)
    if len(batch.channels) > 1:
        for channel in batch.channels:
            check_held(format_name, channel, lambda name: EITHER not in name, batch.where)


def tokens(results: Iterable[Decoding]) -> Iterator[str]:
    return _unlabelled(results, "tokens", between=" ")


def chars(results: Iterable[Decoding]) -> Iterator[str]:
    return _unlabelled(results, "chars", between="")


def fasta(results: Iterable[Decoding]) -> Iterator[str]:
    for result in results:
        lines = "".join(_unlabelled([result], "fasta", between="")).split("\n")
        for id_, line in zip(result.encoded.batch.ids, lines, strict=False):
            wrapped = [line[at : at + _FASTA_WIDTH] for at in range(0, len(line), _FASTA_WIDTH)]
            yield "\n".join([f">{id_}", *wrapped, ""])


def _unlabelled(results: Iterable[Decoding], format_name: str, between: str) -> Iterator[str]:
    for result in results:
        batch = result.encoded.batch
        _check_tokens(format_name, batch)
        tokens = batch.tokens
        if format_name in _UNKNOWN_CHARACTER:
            tokens = _with_unknown_as(_UNKNOWN_CHARACTER[format_name], tokens)
        yield from interleaved(followed(tokens, batch.offsets, between, after="\n"))


def _with_unknown_as(character: str, tokens: Coded) -> Coded:
    return tokens.renamed(lambda name: character if name == UNKNOWN else name)


def tagged(results: Iterable[Decoding]) -> Iterator[str]:
    for result in results:
        batch = result.encoded.batch
        states = result.named(NO_STATE)
        _check_tokens("tagged", batch)
        check_held("tagged", states, is_label, batch.where)
        labels = Coded([f"/{name}" for name in states.names], states.codes)
        text = interleaved(batch.tokens, followed(labels, batch.offsets, between=" ", after="\n"))
        if result.has_path.all():
            yield from text
        else:
            lines = zip("".join(text).split("\n"), result.has_path.tolist(), strict=False)
            yield "".join([f"{line}\n" if has_path else "\n" for line, has_path in lines])


def words(results: Iterable[Decoding]) -> Iterator[str]:
    for result in results:
        batch = result.encoded.batch
        states = result.encoded.model.states
        if not spans.mark_words(states):
            problem = f"words output needs the states B, M, E and S, not {listed(states)}"
            raise UserError(problem, "Train the model with --input-format segmented.")
        check_held("words", batch.tokens, is_word, batch.where)
        lines = np.array(each_joined(_spaced_characters(result), batch.offsets, ""), object)
        lines[~result.has_path] = ""
        if batch.format in _LINE_FORMATS:
            lines = _with_blank_lines(lines, batch)
        yield "\n".join([*lines.tolist(), ""])


def _spaced_characters(result: Decoding) -> Coded:
    """With a space before each that starts a word, other than a sequence's first."""
    batch = result.encoded.batch
    word_starts = spans.find_spans(*result.named(), batch.offsets)[0]
    follows_space = np.zeros(len(result.states) + 1, bool)
    follows_space[word_starts] = True
    if batch.spaces is not None:
        follows_space[batch.spaces] = True
    follows_space[batch.offsets] = False
    plain, codes = batch.channels[0]
    spaced = [f" {name}" for name in plain]
    return Coded([*plain, *spaced], codes + np.where(follows_space[:-1], len(plain), 0))


def _with_blank_lines(lines: np.ndarray, batch: Batch) -> np.ndarray:
    """Each line where it stood in the input."""
    origins = batch.origins
    places = origins.lines_of(batch.offsets[:-1]) - origins.lines[0]
    all_lines = np.full(len(origins.lines), "", object)
    all_lines[places] = lines
    return all_lines
