"""Results as one strict JSON document, a sequence to a line."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from math import isfinite
from typing import TYPE_CHECKING, Any

from hmmcli.arrays import Floats
from hmmcli.formats.numbers import exact_forms
from hmmcli.formats.text import probability
from hmmcli.formats.writers.joining import each_joined
from hmmcli.model import Model
from hmmcli.sequences import Coded

if TYPE_CHECKING:
    from hmmcli.results.decoding import Decoding
    from hmmcli.results.evaluation import Evaluation
    from hmmcli.results.prediction import Prediction

_ROWS = 1000
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def _number(value: float) -> str:
    return repr(value) if isfinite(value) else "null"


def _matrix(table: Floats) -> str:
    blocks = (table[at : at + _ROWS] for at in range(0, len(table), _ROWS))
    rows = (
        zip(*[iter(exact_forms(block.ravel()))] * block.shape[1], strict=True) for block in blocks
    )
    return "[[" + "], [".join(map(", ".join, chain.from_iterable(rows))) + "]]"


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not isfinite(value) else value


def document(fields: dict[str, Any]) -> Iterator[str]:
    yield json.dumps(_finite(fields), ensure_ascii=False, allow_nan=False, indent=2) + "\n"


def _streamed(sequences: Iterable[str], summary: Callable[[], dict[str, Any]]) -> Iterator[str]:
    opening = '{"sequences": [\n'
    for text in sequences:
        yield opening + text
        opening = ",\n"
    yield f'\n],\n"summary": {_encode(_finite(summary()))}}}\n'


def evaluations(
    results: Iterable["Evaluation"], summary: Callable[[], dict[str, Any]], with_steps: bool
) -> Iterator[str]:
    def steps(result: "Evaluation", index: int) -> str:
        part = slice(*result.steps.offsets[index : index + 2])
        pairs = zip(
            result.steps.tokens[part], result.steps.log_probabilities[part].tolist(), strict=True
        )
        items = [
            f'{{"token": {_encode(token or None)}, "log_probability": {_number(value)}, '
            f'"surprise": {_number(0 - value)}}}'
            for token, value in pairs
        ]
        return f', "tokens": [{", ".join(items)}]'

    def block(result: "Evaluation") -> str:
        batch = result.encoded.batch
        columns = batch.lengths, result.log_likelihoods, result.per_token, result.impossible_at
        rows = zip(batch.ids, *(column.tolist() for column in columns), strict=True)
        return ",\n".join(
            f'{{"id": {_encode(id_)}, "length": {length}, "log_likelihood": {_number(total)}, '
            f'"per_token": {_number(mean)}, "probability": "{probability(total)}", '
            f'"impossible_at": {at or "null"}{steps(result, index) if with_steps else ""}}}'
            for index, (id_, length, total, mean, at) in enumerate(rows)
        )

    return _streamed(map(block, results), summary)


def decodings(
    results: Iterable["Decoding"], summary: Callable[[], dict[str, Any]], with_tokens: bool = False
) -> Iterator[str]:
    def extras(result: "Decoding", index: int) -> str:
        part, fields = result.encoded.batch.part(index), {}
        if with_tokens:
            fields["tokens"] = _encode(result.encoded.batch.tokens.texts(part))
        if result.posteriors is not None:
            found = result.has_path[index]
            fields["posteriors"] = _matrix(result.posteriors[part]) if found else "null"
        if result.rankings is not None:
            paths = [
                {"states": path.texts(), "log_probability": score, "share": share}
                for score, share, path in result.ranked(index)
            ]
            fields["paths"] = _encode(paths)
        return "".join(f', "{key}": {text}' for key, text in fields.items())

    def block(result: "Decoding") -> str:
        batch, states = result.encoded.batch, result.named()
        paths = each_joined(Coded([*map(_encode, states.names)], states.codes), batch.offsets, ", ")
        columns = batch.lengths, result.log_probabilities, result.has_path
        rows = zip(batch.ids, paths, *(column.tolist() for column in columns), strict=True)
        return ",\n".join(
            f'{{"id": {_encode(id_)}, "length": {length}, "log_probability": {_number(score)}, '
            f'"states": {f"[{path}]" if found else "null"}{extras(result, index)}}}'
            for index, (id_, path, length, score, found) in enumerate(rows)
        )

    return _streamed(map(block, results), summary)


def predictions(
    results: Iterable["Prediction"], summary: Callable[[], dict[str, Any]], model: Model
) -> Iterator[str]:
    def line(result: "Prediction") -> str:
        ahead = [{"symbol": name, "probability": chance} for name, chance in result.next]
        states = dict(zip(model.states, result.states, strict=True)) if ahead else None
        return _encode({"id": result.id, "next": ahead, "state": states})

    return _streamed(map(line, results), summary)
