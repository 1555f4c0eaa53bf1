"""The options of Baum-Welch training, checked against each other before any work."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import get_args

from hmmcli import limits
from hmmcli.errors import (
    UserError,
    check_choice,
    check_list,
    check_range,
    quoted,
    suggestion,
)
from hmmcli.model import PARTS, Model
from hmmcli.training.search.blanks import Topology


@dataclass(frozen=True)
class EMOptions:
    """Named as the command's options are."""

    states: int | range | None = None
    init: Model | None = None
    use_labels: bool = False
    clusters: int = 1
    topology: Topology = "full"
    context: int | None = None
    order: int | None = None
    end: bool = False
    restarts: int | None = None
    seed: int = 0
    max_iter: int = 1000
    tol: float = 1e-8
    accelerate: bool | None = None
    freeze: Collection[str] = ()
    pseudocount: float = 0.0
    symbols: Collection[str] = ()
    missing: Collection[str] = ()
    unknown: str | None = None
    jobs: int | None = None

    def __post_init__(self) -> None:
        if self.states is None and self.init is None and not self.use_labels:
            remedy = "Give --states N, or --init MODEL; or --use-labels if some are known."
            raise UserError("there is no model to start from", remedy)
        for name in "freeze", "symbols":
            check_list(name, getattr(self, name))
        self._check_values()
        if self.init is None and set(self.freeze) - {"start"} and self.states is not None:
            raise UserError(
                "--freeze would keep random numbers", "Give the values with --init MODEL."
            )
        if self.init is not None:
            self._check_against(self.init)
        if self.clusters > 1 and self.use_labels:
            raise UserError("labels name states, which --clusters would repeat", "Leave one out.")
        if (self.states is None or self.init) and (self.topology != "full" or self.clusters > 1):
            option = "--clusters" if self.clusters > 1 else "--topology"
            raise UserError(
                f"{option} shapes a new model, and this one is given", "Use --states alone."
            )

    @property
    def sizes(self) -> range:
        if self.states is None or isinstance(self.states, range):
            return self.states or range(0)
        check_range("states", self.states, 1)
        return range(self.states, self.states + 1)

    @property
    def is_search(self) -> bool:
        return (self.init is None and bool(self.sizes)) or (self.restarts or 1) > 1

    @property
    def accelerated(self) -> bool:
        return self.is_search if self.accelerate is None else self.accelerate

    def _check_values(self) -> None:
        if self.states is not None:
            check_range("states", min(self.sizes, default=0), 1)
            limits.check_model_size(max(self.sizes) * self.clusters, 1)
        check_choice("topology", self.topology, get_args(Topology))
        check_range("clusters", self.clusters, 1)
        check_range("context", self.context or 0, 0, limits.CONTEXT)
        check_range("order", 1 if self.order is None else self.order, 1, 2)
        check_range("restarts", 1 if self.restarts is None else self.restarts, 1, limits.RESTARTS)
        check_range("pseudocount", self.pseudocount, 0.0, 1e15)
        check_range("seed", self.seed, 0)
        check_range("max_iter", self.max_iter, 0)
        check_range("tol", self.tol, 0.0)
        for part in sorted(set(self.freeze) - set(PARTS)):
            raise UserError(f"--freeze knows no {quoted(part)}", suggestion(part, PARTS))
        if len(set(self.freeze)) == len(PARTS):
            raise UserError("everything is frozen, so there is nothing to learn", "Freeze less.")

    def _check_against(self, model: Model) -> None:
        own = {
            "states": (self.sizes and list(self.sizes), [len(model.states)]),
            "context": (self.context, max(len(channel.contexts) for channel in model.channels)),
            "order": (self.order, 1 + (model.second_order is not None)),
        }
        for name, (asked, has) in own.items():
            if getattr(self, name) is not None and asked != has:
                raise UserError(
                    f"--{name} is at odds with the model of --init", f"Leave out --{name}."
                )
        is_kept = "transitions" in self.freeze or any(
            each[0] == "transitions" for each in model.fixed
        )
        if self.end and model.end is None and is_kept:
            raise UserError("--end would change the frozen or fixed transitions", "Leave one out.")
