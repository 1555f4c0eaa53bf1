"""hmmcli sample"""

from typing import Annotated

import typer

from hmmcli import limits
from hmmcli.cli.options import ModelPath, OutputPath, Runtime, check_outputs, format_option
from hmmcli.cli.outputs import Destination
from hmmcli.display.progress import Bar, live
from hmmcli.formats.model_files import load
from hmmcli.formats.writers import OWN_WRITERS, cannot_hold, written_as
from hmmcli.inference.sampling import AT_REFERENCES, DEFAULT_LENGTH, LENGTH_UNUSED, samples
from hmmcli.option_types import Seed

_FORMATS = ("tokens", "chars", "fasta", "tagged", "columns", "csv", "tsv", "json", "jsonl")


def sample(
    *,
    model_path: ModelPath,
    count: Annotated[int, typer.Option(min=1, metavar="K", help="How many sequences.")] = 1,
    length: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=limits.SAMPLE_LENGTH,
            metavar="T",
            help=f"Tokens in each. Default: {DEFAULT_LENGTH}. "
            "A model with end probabilities decides for itself.",
        ),
    ] = None,
    output: OutputPath = None,
    output_format: Annotated[
        str | None, format_option(_FORMATS, "tokens, or chars for a model of characters")
    ] = None,
    seed: Seed = 0,
    runtime: Runtime,
) -> None:
    """Generate sequences from a model.

    \b
    Example:
      hmmcli sample samples/casino.yaml --count 3 --length 60
    """
    check_outputs([model_path], output)
    model = load(model_path, runtime.note)
    has_one_channel = len(model.channels) == 1
    default = "chars" if model.reads_characters and has_one_channel else "tokens"
    destination = Destination(output, output_format, _FORMATS, default=default)
    if destination.format in ("chars", "fasta"):
        longest_symbol = max(map(len, model.symbols))
        if longest_symbol > 1 or not has_one_channel:
            raise cannot_hold(destination.format, "symbols of several characters", other="tokens")
    if model.end is not None and length:
        runtime.note(LENGTH_UNUSED)
    if model.effects is not None:
        runtime.note(AT_REFERENCES)
    drawn = samples(model, count, length, seed)
    label = destination.progress_label("Sampling")
    bar = Bar(label or "", total=None)
    with live(bar.render, enabled=label is not None and not runtime.quiet):
        if destination.format in OWN_WRITERS:
            destination.write(written_as(destination.format, drawn))
        else:
            destination.write_results(drawn, lambda: {"sequences": count, "seed": seed})
