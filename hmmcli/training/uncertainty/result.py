"""What `estimates` gives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hmmcli.arrays import Floats
from hmmcli.data.sequences import code
from hmmcli.errors import counted
from hmmcli.inference.columns import Columns
from hmmcli.inference.result import Result
from hmmcli.model import Model
from hmmcli.model.figures import Label


@dataclass(frozen=True, eq=False, repr=False)
class Estimates(Result):
    """What `estimates` returns. Its table has a row for each probability, then for each effect.

    Attributes
    ----------
    model : Model
    labels : list of named tuples
        Each row's `part`, `channel`, `state`, `outcome` and `covariate`, or "" where it has none.
    estimate : array of float
        The model's probability, or its effect in log-odds.
    standard_error, lower, upper : array of float
        The last two are the 95% interval. NaN without data, and for a figure that is fixed or at
        the boundary.
    summary : mapping
        With data: the `method`, `sequences`, `tokens`, `log_likelihood` and `free_parameters`.

    Examples
    --------
    >>> found = hmmcli.estimates(hmmcli.load("samples/casino.yaml"))
    >>> found.to_pandas().loc[3, ["part", "state", "outcome"]].tolist()
    ['transitions', 'fair', 'loaded']
    >>> float(found.estimate[3])
    0.05
    """

    model: Model
    labels: Sequence[Label]
    estimate: Floats
    standard_error: Floats
    lower: Floats
    upper: Floats
    summary: Mapping[str, Any]

    def _headline(self) -> str:
        headline = counted(len(self.labels), "figure")
        if self.summary:
            headline += f", with errors from the {self.summary['method']}"
        return headline

    def tables(self) -> Iterator[Columns]:
        names: Columns = {
            field: code([[label[at] for label in self.labels]])
            for at, field in enumerate(Label._fields)
        }
        yield names | {
            "estimate": self.estimate,
            "standard_error": self.standard_error,
            "lower": self.lower,
            "upper": self.upper,
        }
