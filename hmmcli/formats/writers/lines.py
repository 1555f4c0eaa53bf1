"""Decoded or sampled sequences, one to a line: `tagged`, `words`, `tokens` and `chars`."""

from collections.abc import Iterable, Iterator

import numpy as np

from hmmcli.alphabets import spans
from hmmcli.data.sequences import EITHER, Batch, Coded
from hmmcli.errors import UserError, listed
from hmmcli.formats.writers import check_held, is_word
from hmmcli.formats.writers.joining import each_joined, followed, interleaved
from hmmcli.inference.paths import Decoding
from hmmcli.model.rows import UNKNOWN

_FASTA_WIDTH = 70
_UNKNOWN = {"chars": "\ufffd", "fasta": "X"}


def is_label(name: str) -> bool:
    return is_word(name) and "/" not in name


def _check_steps(format_name: str, batch: Batch) -> None:
    check_held(format_name, batch.tokens, is_word, batch.where)
    for channel in batch.channels if len(batch.channels) > 1 else ():
        check_held(format_name, channel, lambda name: EITHER not in name, batch.where)


def tokens(results: Iterable[Decoding]) -> Iterator[str]:
    return _unlabelled(results, "tokens", " ")


def chars(results: Iterable[Decoding]) -> Iterator[str]:
    return _unlabelled(results, "chars", "")


def fasta(results: Iterable[Decoding]) -> Iterator[str]:
    for result in results:
        lines = "".join(_unlabelled([result], "fasta", "")).split("\n")
        for id_, line in zip(result.encoded.batch.ids, lines, strict=False):
            wrapped = [line[at : at + _FASTA_WIDTH] for at in range(0, len(line), _FASTA_WIDTH)]
            yield "\n".join([f">{id_}", *wrapped, ""])


def _unlabelled(results: Iterable[Decoding], format_name: str, between: str) -> Iterator[str]:
    for result in results:
        batch = result.encoded.batch
        _check_steps(format_name, batch)
        tokens = batch.tokens
        if not between:  # it must stay one character
            tokens = tokens.renamed(lambda name: _UNKNOWN[format_name] if name == UNKNOWN else name)
        yield from interleaved(followed(tokens, batch.offsets, between, "\n"))


def tagged(results: Iterable[Decoding]) -> Iterator[str]:
    for result in results:
        batch, states = result.encoded.batch, result.named("_")
        _check_steps("tagged", batch)
        check_held("tagged", states, is_label, batch.where)
        labels = Coded([f"/{name}" for name in states.names], states.codes)
        text = interleaved(batch.tokens, followed(labels, batch.offsets, " ", "\n"))
        if result.has_path.all():
            yield from text
        else:
            lines = zip("".join(text).split("\n"), result.has_path.tolist(), strict=False)
            yield "".join([f"{line * found}\n" for line, found in lines])


def words(results: Iterable[Decoding]) -> Iterator[str]:
    for result in results:
        batch, states = result.encoded.batch, result.encoded.model.states
        if not spans.mark_words(states):
            problem = f"words output needs the states B, M, E and S, not {listed(states)}"
            raise UserError(problem, "Train the model with --input-format segmented.")
        check_held("words", batch.tokens, is_word, batch.where)
        starts = np.zeros(len(result.states) + 1, bool)
        starts[spans.find_spans(*result.named(), batch.offsets)[0]] = True
        if batch.spaces is not None:
            starts[batch.spaces] = True
        starts[batch.offsets] = False
        names = batch.channels[0].names
        spaced = Coded(
            [*names, *[f" {name}" for name in names]],
            batch.channels[0].codes + len(names) * starts[:-1],
        )
        lines = np.array(each_joined(spaced, batch.offsets, ""), object) * result.has_path
        if batch.format in ("chars", "segmented", "tokens", "tagged"):  # blank lines stay
            rows = batch.origins.lines_of(batch.offsets[:-1]) - batch.origins.lines[0]
            filled, lines = lines, np.full(len(batch.origins.lines), "", object)
            lines[rows] = filled
        yield "\n".join([*lines.tolist(), ""])
