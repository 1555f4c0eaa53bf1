"""The options of Baum-Welch training, checked against each other before any work."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from hmmcli import limits
from hmmcli.data.covariates import requests_of
from hmmcli.data.sequences import CovariateRequest
from hmmcli.errors import (
    UserError,
    check_choice,
    check_list,
    check_range,
    quoted,
    suggestion,
)
from hmmcli.model import PARTS, Model
from hmmcli.option_types import (
    BINS_OPTION,
    AsIs,
    Context,
    End,
    Option,
    Order,
    Seed,
    Symbols,
    UseLabels,
)
from hmmcli.training.bin_options import BinRequests

Topology = Literal["full", "left-to-right", "forward"]
_LARGEST_PSEUDOCOUNT = 1e15


@dataclass(frozen=True)
class EMOptions:
    """The keywords of `train_em`. Each that has an `Option` is an option of the command too."""

    states: Annotated[
        int | range | None,
        Option(
            "Search for the best model of N states, or compare sizes A to B.",
            metavar="N|A..B",
            typed_as=str | None,
        ),
    ] = None
    init: Annotated[
        Model | None, Option("Update this model instead.", metavar="MODEL", typed_as=str | None)
    ] = None
    use_labels: UseLabels = False
    clusters: Annotated[
        int, Option("K models of --states each, that never exchange.", heading="Model", metavar="K")
    ] = 1
    topology: Annotated[
        Topology,
        Option("Which transitions a search may use.", heading="Model"),
    ] = "full"
    context: Context = None
    order: Order = None
    end: End = False
    covariate: Annotated[
        Collection[str] | None,
        Option(
            "A column of numbers that shifts the start and the transitions. "
            "start:NAME or transitions:NAME shifts one. Repeatable.",
            heading="Model",
            metavar="NAME",
            typed_as=list[str],
        ),
    ] = None
    factor: Annotated[
        Collection[str] | None,
        Option(
            "Likewise, a column of categories. Repeatable.",
            heading="Model",
            metavar="NAME",
            typed_as=list[str],
        ),
    ] = None
    restarts: Annotated[
        int | None,
        Option(
            "Starts to try. Default: by the states and the data; 1 with --init.",
            heading="Search",
            metavar="N",
        ),
    ] = None
    seed: Seed = 0
    max_iter: Annotated[
        int,
        Option("Most updates in a run.", heading="Updates", metavar="N"),
    ] = 1000
    tol: Annotated[
        float,
        Option(
            "Stop at a gain under X an observed token. 0 runs all the iterations.",
            heading="Updates",
            metavar="X",
        ),
    ] = 1e-8
    accelerate: Annotated[
        bool | None,
        Option("Extrapolate where that gains. Default: in a search.", heading="Updates"),
    ] = None
    freeze: Annotated[
        Collection[str],
        Option(
            f"Leave these as they are: {','.join(PARTS)}.",
            heading="Updates",
            metavar="PARTS",
            typed_as=list[str],
        ),
    ] = ()
    pseudocount: Annotated[
        float,
        Option("Add K to every expected count that may change.", heading="Updates", metavar="K"),
    ] = 0.0
    symbols: Symbols = ()
    bins: Annotated[BinRequests | None, BINS_OPTION] = None
    as_is: AsIs = False
    # The command takes these three from the options that it shares with the other commands.
    missing: Collection[str] = ()
    unknown: str | None = None
    jobs: int | None = None

    def __post_init__(self) -> None:
        if self.states is None and self.init is None and not self.use_labels:
            remedy = "Give --states N, or --init MODEL; or --use-labels if some are known."
            raise UserError("there is no model to start from", remedy)
        check_list("freeze", self.freeze)
        check_list("symbols", self.symbols)
        self._check_values()
        self._check_freeze()
        if self.init is not None:
            self._check_against(self.init)
        self._check_shape()

    @property
    def sizes(self) -> range:
        """The numbers of states to try: none, if a model or the labels decide."""
        if self.states is None:
            return range(0)
        if isinstance(self.states, range):
            return self.states
        check_range("states", self.states, least=1)
        return range(self.states, self.states + 1)

    @property
    def covariates(self) -> tuple[CovariateRequest, ...]:
        return requests_of(self.covariate or (), self.factor or ())

    @property
    def is_search(self) -> bool:
        has_restarts = self.restarts is not None and self.restarts > 1
        return self.is_blank or has_restarts

    @property
    def accelerated(self) -> bool:
        return self.is_search if self.accelerate is None else self.accelerate

    @property
    def is_blank(self) -> bool:
        """Whether the model is made from nothing, by a search."""
        return self.init is None and self.states is not None

    def _check_values(self) -> None:
        if self.states is not None:
            check_range("states", min(self.sizes, default=0), least=1)
            limits.check_model_size(max(self.sizes) * self.clusters, 1)
        check_choice("topology", self.topology, get_args(Topology))
        check_range("clusters", self.clusters, least=1)
        if self.context:
            check_range("context", self.context, least=0, most=limits.CONTEXT)
        if self.order is not None:
            check_range("order", self.order, least=1, most=2)
        if self.restarts is not None:
            check_range("restarts", self.restarts, least=1, most=limits.RESTARTS)
        check_range("pseudocount", self.pseudocount, least=0.0, most=_LARGEST_PSEUDOCOUNT)
        check_range("seed", self.seed, least=0)
        check_range("max_iter", self.max_iter, least=0)
        check_range("tol", self.tol, least=0.0)

    def _check_freeze(self) -> None:
        frozen = set(self.freeze)
        if unknown := frozen - set(PARTS):
            part = min(unknown)
            raise UserError(f"--freeze knows no {quoted(part)}", suggestion(part, PARTS))
        if frozen == set(PARTS):
            raise UserError("everything is frozen, so there is nothing to learn", "Freeze less.")
        if self.is_blank and frozen - {"start"}:
            remedy = "Give the values with --init MODEL."
            raise UserError("--freeze would keep random numbers", remedy)

    def _check_shape(self) -> None:
        if self.clusters > 1 and self.use_labels:
            raise UserError("labels name states, which --clusters would repeat", "Leave one out.")
        is_shaped = self.clusters > 1 or self.topology != "full"
        if is_shaped and not self.is_blank:
            option = "--clusters" if self.clusters > 1 else "--topology"
            problem = f"{option} shapes a new model, and this one is given"
            raise UserError(problem, "Use --states alone.")

    def _check_against(self, model: Model) -> None:
        if self.states is not None and list(self.sizes) != [len(model.states)]:
            raise _at_odds("--states")
        if self.context not in (None, model.context):
            raise _at_odds("--context")
        if self.order not in (None, model.order):
            raise _at_odds("--order")
        adds_end = self.end and not model.has_end
        fixes_transitions = any(entry[0] == "transitions" for entry in model.fixed)
        if adds_end and (fixes_transitions or "transitions" in self.freeze):
            raise UserError("--end would change the frozen or fixed transitions", "Leave one out.")


def _at_odds(option: str) -> UserError:
    return UserError(f"{option} is at odds with the model of --init", f"Leave out {option}.")
