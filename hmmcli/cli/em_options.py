"""The options of train-em, checked against each other before any work."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

import typer

from hmmcli import limits
from hmmcli.cli.options import End, Seed, Symbols, finite, names_in
from hmmcli.errors import UserError, listed, quoted, suggestion
from hmmcli.learning.baum_welch import Rules
from hmmcli.learning.unsupervised import blank_models
from hmmcli.learning.workload import Census
from hmmcli.model import PARTS, Model


@dataclass
class Learning:
    states: Annotated[
        str | None,
        typer.Option(
            metavar="N|A..B", help="Search for the best model of N states, or compare sizes A to B."
        ),
    ] = None
    init: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Make textbook updates of this model instead."),
    ] = None
    restarts: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=limits.RESTARTS,
            metavar="N",
            help="Random starts to try. Default: by the number of states and the data.",
        ),
    ] = None
    seed: Seed = 0
    max_iter: Annotated[int, typer.Option(min=0, metavar="N", help="Most updates in a run.")] = 1000
    tol: Annotated[
        float,
        typer.Option(
            min=0,
            metavar="X",
            callback=finite,
            help="Stop at a gain under X an observed token. 0 runs all the iterations.",
        ),
    ] = 1e-8
    accelerate: Annotated[
        bool | None,
        typer.Option(
            "--accelerate/--no-accelerate",
            help="Leap ahead where that gains. Default: on, except with --init.",
        ),
    ] = None
    end: End = False
    freeze: Annotated[
        list[str] | None,
        typer.Option(metavar="PARTS", help=f"Leave these as they are: {','.join(PARTS)}."),
    ] = None
    pseudocount: Annotated[
        float,
        typer.Option(
            min=0,
            max=1e15,
            metavar="K",
            callback=finite,
            help="Add K to every expected count that is not a fixed zero.",
        ),
    ] = 0.0
    topology: Annotated[
        Literal["full", "left-to-right"], typer.Option(help="Which transitions a search may use.")
    ] = "full"
    symbols: Symbols = None

    def __post_init__(self) -> None:
        if self.states is None and self.init is None:
            raise UserError("there is no model to start from", "Give --states N, or --init MODEL.")
        self.sizes = range(0) if self.states is None else _sizes(self.states)
        self.declared = names_in(self.symbols)
        frozen = frozenset(names_in(self.freeze))
        for part in sorted(frozen - set(PARTS)):
            raise UserError(f"--freeze knows no {quoted(part)}", suggestion(part, PARTS))
        if len(frozen) == len(PARTS):
            raise UserError("everything is frozen, so there is nothing to learn", "Freeze less.")
        if self.init is None and frozen - {"start"}:
            raise UserError(
                "--freeze would keep random numbers", "Give the values with --init MODEL."
            )
        if self.init is not None and (self.topology != "full" or (self.restarts or 1) > 1):
            option = "--restarts" if self.restarts else "--topology"
            raise UserError(
                f"{option} is for a search, and --init gives the one start", "Leave one out."
            )
        accelerated = self.init is None if self.accelerate is None else self.accelerate
        self.rules = Rules(self.max_iter, self.tol, accelerated, self.pseudocount, frozen)

    def blanks(self, censuses: Iterable[Census], missing: list[str]) -> list[Model]:
        one_way = self.topology == "left-to-right"
        return blank_models(censuses, self.sizes, missing, self.declared, self.end, one_way)

    def checked(self, model: Model) -> Model:
        where = self.init or ""
        if self.sizes and list(self.sizes) != [len(model.states)]:
            problem = (
                f"--states {self.states} is at odds with this model's {len(model.states)} states"
            )
            raise UserError(problem, "Leave out --states.", where)
        if lacking := [symbol for symbol in self.declared if symbol not in model.symbols]:
            raise UserError(
                f"--symbols names {listed(lacking)}, which this model lacks",
                "Add them to it.",
                where,
            )
        if self.end and model.end is None and "transitions" in self.rules.frozen:
            raise UserError("--end would change the frozen transitions", "Leave one out.", where)
        return model


def _sizes(text: str) -> range:
    match = re.fullmatch(r"\s*([0-9]{1,9})(?:\s*\.\.\s*([0-9]{1,9}))?\s*", text)
    sizes = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not sizes or not sizes[0]:
        raise UserError(
            f"--states cannot be {quoted(text)}", "Give a number from 1, or a range such as 2..8."
        )
    limits.check_model_size(sizes[-1], 1)
    return sizes
