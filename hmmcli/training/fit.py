"""What Baum-Welch training gives."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hmmcli.arrays import Floats
from hmmcli.errors import counted, listed
from hmmcli.inference import structure
from hmmcli.inference.columns import Columns, table_of
from hmmcli.inference.result import Result
from hmmcli.inference.summaries import information_criteria
from hmmcli.model import Model
from hmmcli.training.em.baum_welch import Iteration, Stop
from hmmcli.training.overview import too_little_data
from hmmcli.training.search.race import Attempt

_IDLE = 0.01  # a state with fewer expected tokens than this was given no data


class Occupancy:
    """Each state's expected tokens. A run that skipped its last counts makes them when asked."""

    def __init__(self, latest: Floats, recount: Callable[[], Floats] | None = None) -> None:
        self.latest = latest  # while a recount is owed, those that the last update came from
        self._recount = recount

    def final(self) -> Floats:
        if recount := self._recount:
            self.latest = recount()
            self._recount = None  # lets go of the data
        return self.latest

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the numbers, and never the data."""
        return Occupancy, (self.final(),)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """What `train_em` returns. Its table has a row for each iteration.

    Attributes
    ----------
    model : Model
        The trained model.
    log_likelihood : float
        Of the data under that model.
    stopped : str
        "converged" or "max-iterations".
    history : list of named tuples
        The starting point, and then each iteration.
    tokens : float
        How many were observed, each counted by its sequence's weight.
    occupancy : array of float
        Each state's expected number of tokens.
    attempts : list
        The starts that a search tried.
    held_out : float or None
        The log-likelihood of the held-out data.
    sizes : list of Fit
        One for each number of states that was compared.

    Examples
    --------
    >>> rolls = hmmcli.read("samples/rolls.txt", input_format="chars")
    >>> fit = hmmcli.train_em(rolls, init=hmmcli.load("samples/casino.yaml"), max_iter=3)
    >>> fit.to_pandas()["iteration"].tolist()
    [0, 1, 2, 3]
    >>> round(fit.occupancy.sum()) == fit.tokens
    True
    """

    model: Model
    log_likelihood: float  # of that model on all the data; NaN if it has seen only a sample
    stopped: Stop
    history: list[Iteration]
    tokens: float
    _occupancy: Occupancy
    attempts: Sequence[Attempt] = ()
    held_out: float | None = None
    sizes: Sequence["Fit"] = ()  # all that were compared

    _internals = ("fields", "notes")

    @property
    def occupancy(self) -> Floats:
        """Each state's expected number of tokens under `model`."""
        return self._occupancy.final()

    def _headline(self) -> str:
        return (
            f"{counted(len(self.model.states), 'state')}, "
            f"log-likelihood {self.log_likelihood:.6g}, "
            f"{counted(len(self.history) - 1, 'iteration')}, {self.stopped.value}"
        )

    def tables(self) -> Iterator[Columns]:
        iterations = [row._asdict() for row in self.history]
        yield table_of(iterations, ["iteration", "log_likelihood", "gain", "seconds"])

    def notes(self) -> list[str]:
        """What the model's owner should know of it."""
        notes = structure.remarks(self.model)
        occupancies = zip(self.model.states, self._occupancy.latest, strict=True)
        idle = [state for state, tokens in occupancies if tokens < _IDLE]
        if idle:
            notes.append(f"no data went to the states {listed(idle)}, so their rows mean nothing")
        if self.held_out == -float("inf"):
            notes.append(
                "the held-out data is impossible under every model, so BIC chose; try --pseudocount"
            )
        notes += too_little_data(self.fields()["free_parameters"], self.tokens)
        sizes = [len(fit.model.states) for fit in self.sizes]
        if len(sizes) > 1 and len(self.model.states) == max(sizes):
            notes.append("the largest size tried has won, so more states may do better still")
        return notes

    def fields(self) -> dict[str, Any]:
        fields = {"states": len(self.model.states), "log_likelihood": self.log_likelihood}
        fields |= information_criteria(self.model, self.log_likelihood, self.tokens)
        if self.held_out is not None:
            fields["held_out_log_likelihood"] = self.held_out
        return fields | {"stopped": self.stopped.value}


def best_size(fits: Sequence[Fit]) -> Fit:
    """By held-out likelihood where there is one, and otherwise by BIC."""
    if len(fits) == 1:
        return fits[0]
    return max(fits, key=lambda fit: (fit.held_out or 0, -fit.fields()["bic"]))
