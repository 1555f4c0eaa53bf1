"""What Baum-Welch training gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hmmcli.arrays import Floats
from hmmcli.inference.summaries import information_criteria
from hmmcli.model import Model
from hmmcli.training.em.baum_welch import Iteration, Stop
from hmmcli.training.search.race import Attempt


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model
    log_likelihood: float  # of that model on all the data; NaN if it has seen only a sample
    stopped: Stop
    history: list[Iteration]
    tokens: float
    occupancy: Floats  # each state's expected number of tokens, if that was wanted
    attempts: Sequence[Attempt] = ()
    held_out: float | None = None
    sizes: Sequence["Fit"] = ()  # all that were compared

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
