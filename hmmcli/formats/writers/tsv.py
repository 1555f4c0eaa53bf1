"""Results as TSV, with one header row."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hmmcli.arrays import Floats, Ints
from hmmcli.errors import quoted
from hmmcli.formats.numbers import exact_forms
from hmmcli.formats.text import probability, visible
from hmmcli.formats.writers import cannot_hold
from hmmcli.formats.writers.joining import SLICE, each_joined
from hmmcli.model import Model
from hmmcli.sequences import Coded

if TYPE_CHECKING:
    from hmmcli.results.decoding import Decoding
    from hmmcli.results.evaluation import Evaluation
    from hmmcli.results.prediction import Prediction


def cell(text: str) -> str:
    """Control characters are escaped, and a leading quote is quoted so that it opens nothing."""
    text = visible(text.replace("\\", "\\\\"))
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text


def cells(texts: Sequence[str]) -> Sequence[str]:
    joined = "".join(texts)
    plain = joined.isprintable() and "\\" not in joined and '"' not in joined
    return texts if plain else list(map(cell, texts))


def _numbers(values: Floats | Ints) -> list[str]:
    """Shortest exact forms; an undefined one is an empty cell."""
    texts = exact_forms(values + 0)  # adding 0 turns -0.0 into 0.0
    return [text.replace("nan", "") for text in texts] if np.isnan(values).any() else texts


def _rows(*columns: Iterable[str]) -> str:
    return "\n".join([*map("\t".join, zip(*columns, strict=True)), ""])


def _header(*names: str) -> str:
    return "\t".join(cells(names)) + "\n"


def _headed(header: str, blocks: Iterator[str]) -> Iterator[str]:
    """Nothing is written before the first rows exist, so that an early error leaves no header."""
    yield header + next(blocks, "")
    yield from blocks


def _by_token(
    ids: list[str], offsets: Ints, rows: int
) -> Iterator[tuple[slice, list[str], list[str]]]:
    """Slices of the tokens, with their `id` and `position` columns."""
    names = np.array(cells(ids), object)
    for at in range(0, offsets[-1], rows):
        positions = np.arange(at, min(at + rows, offsets[-1]))
        owners = np.searchsorted(offsets, positions, side="right") - 1
        yield (
            slice(at, at + rows),
            names[owners].tolist(),
            _numbers(positions - offsets[owners] + 1),
        )


def evaluations(results: Iterable["Evaluation"]) -> Iterator[str]:
    blocks = (
        _rows(
            cells(result.encoded.batch.ids),
            _numbers(result.encoded.batch.lengths),
            _numbers(result.log_likelihoods),
            _numbers(result.per_token),
            map(probability, result.log_likelihoods.tolist()),
            [str(position) if position else "" for position in result.impossible_at.tolist()],
        )
        for result in results
    )
    names = "id", "length", "log_likelihood", "per_token", "probability", "impossible_at"
    return _headed(_header(*names), blocks)


def steps(results: Iterable["Evaluation"]) -> Iterator[str]:
    def blocks() -> Iterator[str]:
        for result in results:
            found = result.steps
            for part, *keys in _by_token(result.encoded.batch.ids, found.offsets, SLICE):
                logs = found.log_probabilities[part]
                yield _rows(*keys, cells(found.tokens[part]), _numbers(logs), _numbers(-logs))

    return _headed(_header("id", "position", "token", "log_probability", "surprise"), blocks())


def _path_cells(states: Coded, offsets: Ints) -> list[str]:
    if (
        at := states.first([len(name.split()) > 1 or name != name.strip() for name in states.names])
    ) is not None:
        what = f"the state {quoted(states.at(at))} in a list separated by spaces"
        raise cannot_hold("tsv", what, other="json or --format csv")
    escaped = Coded([visible(name.replace("\\", "\\\\")) for name in states.names], states.codes)
    paths = each_joined(escaped, offsets, " ")
    if any(name.startswith('"') for name in states.names):
        return ['"' + path.replace('"', '""') + '"' if path[:1] == '"' else path for path in paths]
    return paths


def decodings(results: Iterable["Decoding"]) -> Iterator[str]:
    def block(result: "Decoding") -> str:
        batch = result.encoded.batch
        paths = _path_cells(result.named(), batch.offsets)
        for index in np.flatnonzero(~result.has_path):
            paths[index] = ""
        scores = _numbers(result.log_probabilities)
        return _rows(cells(batch.ids), _numbers(batch.lengths), scores, paths)

    return _headed(_header("id", "length", "log_probability", "states"), map(block, results))


def rankings(results: Iterable["Decoding"]) -> Iterator[str]:
    def block(result: "Decoding") -> str:
        batch, heads, tails, paths = result.encoded.batch, [], [], []
        for index, (id_, length) in enumerate(
            zip(cells(batch.ids), batch.lengths.tolist(), strict=True)
        ):
            for rank, (score, share, path) in enumerate(result.ranked(index), 1):
                heads.append(f"{id_}\t{length}\t{score}")
                tails.append(f"{rank}\t{share}")
                paths.append(path.codes)
            if not result.has_path[index]:
                heads.append(f"{id_}\t{length}\t-inf")
                tails.append("\t")
                paths.append(np.array([len(result.encoded.model.states)], np.uint16))
        states = Coded([*result.encoded.model.states, ""], np.concatenate(paths))
        return _rows(heads, _path_cells(states, np.cumsum([0, *map(len, paths)])), tails)

    names = "id", "length", "log_probability", "states", "rank", "share"
    return _headed(_header(*names), map(block, results))


def posteriors(results: Iterable["Decoding"], model: Model) -> Iterator[str]:
    def blocks() -> Iterator[str]:
        for result in results:
            batch, states, table = result.encoded.batch, result.named(), result.posteriors
            assert table is not None
            table[np.repeat(~result.has_path, batch.lengths)] = np.nan
            for part, *keys in _by_token(batch.ids, batch.offsets, SLICE // len(model.states) + 1):
                names = cells(batch.tokens.texts(part)), cells(states.texts(part))
                yield _rows(*keys, *names, *map(_numbers, table[part].T))

    return _headed(_header("id", "position", "token", "state", *model.states), blocks())


def samples(results: Iterable["Decoding"]) -> Iterator[str]:
    blocks = (
        _rows(
            *keys, cells(result.encoded.batch.tokens.texts(part)), cells(result.named().texts(part))
        )
        for result in results
        for part, *keys in _by_token(result.encoded.batch.ids, result.encoded.batch.offsets, SLICE)
    )
    return _headed(_header("id", "position", "token", "state"), blocks)


def predictions(results: Iterable["Prediction"], model: Model) -> Iterator[str]:
    def block(result: "Prediction") -> str:
        id_, states = cell(result.id), "\t".join(map(repr, result.states))
        if not result.next:
            return id_ + "\t" * (3 + len(result.states)) + "\n"
        ranked = enumerate(result.next, 1)
        return "".join([f"{id_}\t{n}\t{cell(name)}\t{p}\t{states}\n" for n, (name, p) in ranked])

    names = "id", "rank", "symbol", "probability", *model.states
    return _headed(_header(*names), map(block, results))


def records(rows: Sequence[dict[str, Any]], names: Sequence[str]) -> Iterator[str]:
    """A small report."""

    def text(value: Any) -> str:
        return "" if value is None else " ".join(value) if isinstance(value, list) else str(value)

    yield _header(*names)
    for row in rows:
        yield _header(*[text(row[name]) for name in names])
