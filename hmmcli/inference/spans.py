"""The entities or words along decoded paths."""

from collections.abc import Iterator
from dataclasses import dataclass

from hmmcli.alphabets import spans
from hmmcli.arrays import Ints
from hmmcli.data.sequences import Batch, Coded
from hmmcli.errors import UserError, counted, listed
from hmmcli.inference.columns import Columns
from hmmcli.inference.paths import Decoding
from hmmcli.inference.result import Result
from hmmcli.model import Model


def check_marks_spans(model: Model) -> None:
    if not spans.mark_spans(model.states):
        problem = f"spans need BIO, BIOES or B/M/E/S states, not {listed(model.states)}"
        raise UserError(problem, "Use --format bed for runs of a state.")


@dataclass(frozen=True, repr=False)
class Spans(Result):
    decoding: Decoding

    @property
    def batch(self) -> Batch:
        return self.decoding.batch

    def _headline(self) -> str:
        return counted(len(self.batch), "sequence")

    def tables(self) -> Iterator[Columns]:
        batch = self.batch
        states = self.decoding.named()
        starts, stops = spans.find_spans(*states, batch.offsets)
        owners = batch.offsets.searchsorted(starts, "right") - 1
        table: Columns = {
            "id": Coded(batch.ids, owners),
            "start": starts - batch.offsets[owners] + 1,
            "end": stops - batch.offsets[owners],
            "type": Coded(list(map(spans.type_of, states.names)), states.codes[starts]),
            "text": self._texts(starts, stops),
        }
        if batch.extents is not None:
            table["char_start"] = batch.extents[starts, 0]
            table["char_end"] = batch.extents[stops - 1, 1]
        yield table

    def _texts(self, starts: Ints, stops: Ints) -> list[str]:
        batch = self.batch
        tokens = batch.channels[0].texts()
        bounds = zip(starts.tolist(), stops.tolist(), strict=True)
        if batch.extents is not None:  # prose has a space only where its writer left one
            precedes_gap = batch.extents[1:, 0] > batch.extents[:-1, 1]
            for at in precedes_gap.nonzero()[0].tolist():
                tokens[at] += " "
            return ["".join(tokens[start:stop]).rstrip() for start, stop in bounds]
        are_characters = self.decoding.encoded.model.reads_characters or batch.format == "chars"
        between = "" if are_characters else " "
        return [between.join(tokens[start:stop]) for start, stop in bounds]
