"""The working of `--trace`, as records for JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.data.sequences import Batch
from hmmcli.engine.textbook import ForwardBackward, ViterbiTables
from hmmcli.inference.columns import Columns, Record
from hmmcli.inference.working import working
from hmmcli.model import Key, Model
from hmmcli.model.rows import named_tables

if TYPE_CHECKING:
    from hmmcli.inference.evaluation import Evaluation
    from hmmcli.inference.paths import Decoding
    from hmmcli.training.working import Update


@dataclass
class Traced:
    """A result whose records each have a `trace`."""

    result: "Evaluation | Decoding"
    of_viterbi: bool

    @property
    def batch(self) -> Batch:
        return self.result.batch

    def tables(self) -> Iterator[Columns]:
        return self.result.tables()

    def iter_records(self) -> Iterator[Record]:
        encoded = self.result.encoded
        states = encoded.model.states
        pairs = zip(self.result.iter_records(), working(encoded, self.of_viterbi), strict=True)
        for index, (record, found) in enumerate(pairs):
            tokens = self.batch.tokens.texts(self.batch.part(index))
            trace: Record = {"states": states, "tokens": [token or None for token in tokens]}
            if isinstance(found, ViterbiTables):
                trace |= _viterbi(found, states)
            else:
                trace |= _forward_backward(found)
            yield record | {"trace": trace}


def _viterbi(found: ViterbiTables, states: Sequence[str]) -> Record:
    return {
        "delta": np.exp(found.delta).tolist(),
        "psi": [[states[at] if at >= 0 else None for at in row] for row in found.psi],
        "log_delta": found.delta.tolist(),
    }


def _forward_backward(found: ForwardBackward) -> Record:
    is_possible = found.gamma.max() > -np.inf
    return {
        "alpha": np.exp(found.alpha).tolist(),
        "beta": np.exp(found.beta).tolist(),
        "gamma": np.exp(found.gamma).tolist() if is_possible else None,
        "xi": np.exp(found.xi).tolist() if is_possible else None,
        "log_alpha": found.alpha.tolist(),
        "log_beta": found.beta.tolist(),
    }


def update_record(update: "Update") -> Record:
    model = update.before
    updated = {key: table.numbers for key, table in update.after.tables.items()}
    return {
        "sequences": [
            {"id": id_, "counts": _tables(model, counts)} for id_, counts in update.by_sequence
        ],
        "pooled": _tables(model, update.pooled),
        "prior": _tables(model, update.prior),
        "updated": _tables(model, updated),
    }


def _tables(model: Model, by_table: Mapping[Key, Floats]) -> list[Record]:
    records = []
    for _, found in named_tables(model, by_table):
        records.append(
            {
                "table": found.title,
                "rows": found.names,
                "columns": found.columns,
                "values": found.table.matrix(found.shown).tolist(),
            }
        )
    return records
