"""The working, for someone checking a calculation by hand: plain, unscaled probabilities."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from hmmcli import limits
from hmmcli.arrays import Floats, Ints
from hmmcli.display.sequences import MISSING_MARK
from hmmcli.display.tables import Block, Cell, Grid, name
from hmmcli.encoding import Encoded
from hmmcli.engine.textbook import forward_backward, trellis
from hmmcli.errors import UserError
from hmmcli.formats.text import probability


class _Sheet:
    """The tables of one sequence."""

    def __init__(self, encoded: Encoded, index: int) -> None:
        batch = encoded.batch
        self.tokens: Ints = batch.tokens.codes[batch.part(index)]
        self.states = encoded.model.states
        self.heading = Text.assemble("Sequence ", name(batch.ids[index], 60), "\n", style="bold")
        self._texts = batch.tokens.texts(batch.part(index))

    def table(self, title: str, columns: Sequence[str], cells: Sequence[Sequence[Cell]]) -> Grid:
        rows = [
            [str(t + 1), name(self._texts[t] or MISSING_MARK), *row] for t, row in enumerate(cells)
        ]
        return Grid(title, ("t", "token", *map(name, columns)), rows, keys=2, left=(1,))

    def of_logs(self, title: str, logs: Floats, columns: Sequence[str] = ()) -> Grid:
        cells = [[probability(value, 6) for value in row.ravel().tolist()] for row in logs]
        return self.table(title, columns or self.states, cells)


def _sheets(encoded: Encoded) -> Iterator[_Sheet]:
    cells = len(encoded.batch.tokens.codes) * len(encoded.model.states) ** 2
    if cells > limits.TRACE_CELLS:
        problem = (
            f"--trace takes up to {limits.TRACE_CELLS:,} tokens × states², and this has {cells:,}"
        )
        raise UserError(problem, "Trace less, or use decode --posteriors.", encoded.batch.source)
    return (_Sheet(encoded, index) for index in range(len(encoded.batch)))


def working(encoded: Encoded, of_viterbi: bool) -> Iterator[Block]:
    return _of_viterbi(encoded) if of_viterbi else _of_forward_backward(encoded)


def _of_forward_backward(encoded: Encoded) -> Iterator[Block]:
    for sheet in _sheets(encoded):
        alpha, beta, gamma, xi = forward_backward(encoded.chain, sheet.tokens)
        yield sheet.heading
        yield sheet.of_logs("α, forward: P(tokens 1…t, state at t)", alpha)
        rest = "tokens after t" + (" and the end" if encoded.model.end is not None else "")
        yield sheet.of_logs(f"β, backward: P({rest} | state at t)", beta)
        if gamma.max() == -float("inf"):
            yield Text("γ and ξ are undefined: the sequence is impossible.\n")
            continue
        yield sheet.of_logs("γ: P(state at t | all tokens)", gamma)
        if len(xi):
            pairs = [f"{one[:15]}→{other[:15]}" for one in sheet.states for other in sheet.states]
            yield sheet.of_logs("ξ: P(state at t → state at t+1 | all tokens)", xi, pairs)


def _of_viterbi(encoded: Encoded) -> Iterator[Block]:
    for sheet in _sheets(encoded):
        delta, psi = trellis(encoded.chain, sheet.tokens)
        yield sheet.heading
        yield sheet.of_logs("δ: P(tokens 1…t, best path to the state at t)", delta)
        names = [[name(sheet.states[at]) if at >= 0 else Text("–") for at in row] for row in psi]
        yield sheet.table("ψ: the state before it on that path", sheet.states, names)
