"""The options of train-em."""

import re
from dataclasses import dataclass, fields
from typing import Annotated, Any

import typer

from hmmcli.cli.options import Context, End, Order, Seed, Symbols, UseLabels, names_in, option
from hmmcli.errors import Notify, UserError, quoted
from hmmcli.formats.model_files import load
from hmmcli.model import PARTS
from hmmcli.training.options import EMOptions
from hmmcli.training.search.blanks import Topology


@dataclass
class Learning:
    states: Annotated[
        str | None,
        typer.Option(
            metavar="N|A..B", help="Search for the best model of N states, or compare sizes A to B."
        ),
    ] = None
    init: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Update this model instead.")
    ] = None
    use_labels: UseLabels = False
    clusters: Annotated[
        int, option("Model", metavar="K", help="K models of --states each, that never exchange.")
    ] = 1
    topology: Annotated[Topology, option("Model", help="Which transitions a search may use.")] = (
        "full"
    )
    context: Context = None
    order: Order = None
    end: End = False
    symbols: Symbols = None
    restarts: Annotated[
        int | None,
        option(
            "Search",
            metavar="N",
            help="Starts to try. Default: by the states and the data; 1 with --init.",
        ),
    ] = None
    seed: Seed = 0
    max_iter: Annotated[int, option("Updates", metavar="N", help="Most updates in a run.")] = 1000
    tol: Annotated[
        float,
        option(
            "Updates",
            metavar="X",
            help="Stop at a gain under X an observed token. 0 runs all the iterations.",
        ),
    ] = 1e-8
    accelerate: Annotated[
        bool | None,
        option(
            "Updates",
            "--accelerate/--no-accelerate",
            help="Extrapolate where that gains. Default: in a search.",
        ),
    ] = None
    freeze: Annotated[
        list[str] | None,
        option("Updates", metavar="PARTS", help=f"Leave these as they are: {','.join(PARTS)}."),
    ] = None
    pseudocount: Annotated[
        float, option("Updates", metavar="K", help="Add K to every expected count that may change.")
    ] = 0.0

    def options(self, notify: Notify, **others: Any) -> EMOptions:
        parsed: dict[str, Any] = {
            "states": None if self.states is None else _sizes(self.states),
            "init": None if self.init is None else load(self.init, notify),
            "symbols": names_in(self.symbols),
            "freeze": names_in(self.freeze),
        }
        return EMOptions(
            **{each.name: getattr(self, each.name) for each in fields(self)} | parsed | others
        )


def _sizes(text: str) -> range:
    match = re.fullmatch(r"\s*([0-9]{1,9})(?:\s*\.\.\s*([0-9]{1,9}))?\s*", text)
    sizes = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not sizes or not sizes[0]:
        raise UserError(
            f"--states cannot be {quoted(text)}", "Give a number from 1, or a range such as 2..8."
        )
    return sizes
