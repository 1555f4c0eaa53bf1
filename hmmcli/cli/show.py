"""hmmcli show"""

from typing import Annotated, Any

import typer

from hmmcli.cli.options import ModelPath, PlotPath, Runtime, check_outputs, format_option
from hmmcli.cli.outputs import REPORTS, Destination
from hmmcli.display.models import model_tables
from hmmcli.errors import UserError
from hmmcli.formats.extensions import MODEL, kind_of
from hmmcli.formats.model_files import check_model_name, load, save
from hmmcli.formats.model_files.dot import dot_lines
from hmmcli.inference import structure
from hmmcli.inference.columns import table_of
from hmmcli.model import Model
from hmmcli.model.effect_rows import effect_rows
from hmmcli.model.parameters import Parameters

_FORMATS = (*REPORTS, "dot")
_AT_REFERENCES = "the probabilities, shares and stays are those at the covariates' references"


def show(
    *,
    model_path: ModelPath,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Convert to .yaml or .npz, draw as .dot, or describe in .md, .tex, .tsv or .json.",
        ),
    ] = None,
    output_format: Annotated[str | None, format_option(_FORMATS, "table")] = None,
    plot: PlotPath = None,
    runtime: Runtime,
) -> None:
    """Check a model and look at it, or convert it.

    \b
    Example:
      hmmcli show samples/casino.yaml
    """
    converted = output if output and kind_of(output) == MODEL else None
    if converted:
        check_model_name(converted)
        if output_format:
            raise UserError("a converted model has no --format", "Leave it out.", converted)
    if output and kind_of(output) == "a picture":
        raise UserError("-o draws no pictures", "Use --plot, or -o FILE.dot.", output)
    destination = Destination(None if converted else output, output_format, _FORMATS, "table")
    check_outputs([model_path], output, plot)
    model = load(model_path, runtime.note)
    for remark in structure.remarks(model):
        runtime.note(remark)
    is_described_without_effects = not converted and destination.format != "table"
    if model.effects is not None and (plot or is_described_without_effects):
        runtime.note(_AT_REFERENCES)
    profiles = structure.profiles(model) if plot or not converted else []
    if converted:
        save(model, converted)
    elif destination.format == "dot":
        destination.write(dot_lines(model, profiles))
    elif destination.format == "table":
        parameters = Parameters(model).free_count()
        destination.draw(lambda page: model_tables(page, model, profiles, parameters))
    else:
        _describe(destination, model, profiles)
    if plot:
        from hmmcli.display.plots import save_figure
        from hmmcli.display.plots.model import plot_model

        save_figure(plot_model(model, profiles, runtime.note), plot)


def _describe(
    destination: Destination, model: Model, profiles: list[structure.StateProfile]
) -> None:
    states = [
        {
            "state": each.name,
            "start": float(start),
            "share": each.share,
            "stay": each.stay,
            "typical": each.typical,
        }
        for each, start in zip(profiles, model.start, strict=True)
    ]
    described = [
        row | {"likeliest": dict(each.likeliest)}
        for row, each in zip(states, profiles, strict=True)
    ]
    document = {"states": described, "summary": _summary(model)}
    if model.effects is not None:
        document["effects"] = [row._asdict() for row in effect_rows(model)]
    destination.write_report(document, table_of(states))


def _summary(model: Model) -> dict[str, Any]:
    return {
        "states": len(model.states),
        "channels": [channel.name for channel in model.channels if channel.name],
        "symbols": sum(len(channel.symbols) for channel in model.channels),
        "spelling_classes": sum(len(channel.classes) for channel in model.channels),
        "context": model.context,
        "order": model.order,
        "free_parameters": Parameters(model).free_count(),
        "unreachable": structure.unreachable_states(model),
        "interchangeable": structure.interchangeable_states(model),
        "training": dict(model.training),
    }
