"""hmmcli show"""

from typing import Annotated, Literal

import typer

from hmmcli.cli.options import PLOT_EXTENSIONS, ModelPath, PlotPath, Running, check_outputs
from hmmcli.cli.outputs import Destination
from hmmcli.display.models import model_tables
from hmmcli.errors import UserError
from hmmcli.formats.dot import dot_lines
from hmmcli.formats.files import split_extension
from hmmcli.formats.models import check_model_name, load_model, save_model
from hmmcli.formats.writers import json, tsv
from hmmcli.results import structure

Format = Literal["table", "tsv", "json", "dot"]
_MODELS = (".yaml", ".yml", ".npz")


def show(
    *,
    model_path: ModelPath,
    plot: PlotPath = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Convert to .yaml or .npz, draw as .dot, or describe in .tsv or .json.",
        ),
    ] = None,
    output_format: Annotated[
        Format | None, typer.Option("--format", help="Default: table.")
    ] = None,
    running: Running,
) -> None:
    """Check a model and look at it, or convert it.

    \b
    Example:
      hmmcli show samples/casino.yaml
    """
    extension = split_extension(output or "")[1]
    converts = extension in _MODELS
    if converts and output_format:
        raise UserError("a converted model has no --format", "Leave it out.", output or "")
    if output and converts:
        check_model_name(output)
    if extension in PLOT_EXTENSIONS:
        raise UserError("-o draws no pictures", "Use --plot, or -o FILE.dot.", output or "")
    default = "dot" if extension in (".dot", ".gv") else "table"
    destination = Destination(output, output_format, Format, default)
    check_outputs([model_path], output, plot)
    model = load_model(model_path, running.note)
    for observation in structure.observations(model):
        running.note(observation)
    profiles = structure.profiles(model) if plot or not converts else []
    states = [
        {"state": state, "start": float(start), "share": share, "stay": stay, "typical": typical}
        for (state, share, stay, typical), start in zip(profiles, model.start, strict=False)
    ]
    if output and converts:
        save_model(model, output)
    elif destination.format == "dot":
        destination.write(dot_lines(model, profiles))
    elif destination.format == "json":
        summary = {
            "states": len(model.states),
            "symbols": len(model.symbols),
            "spelling_classes": len(model.classes),
            "free_parameters": model.free_parameters(),
            "unreachable": structure.unreachable_states(model),
            "interchangeable": structure.interchangeable_states(model),
            "training": dict(model.training),
        }
        destination.write(json.document({"states": states, "summary": summary}))
    elif destination.format == "tsv":
        destination.write(tsv.records(states, list(states[0])))
    else:
        destination.draw(lambda page: model_tables(page, model, profiles))
    if plot:
        from hmmcli.display.plots import plot_model

        plot_model(plot, model, profiles, running.note)
