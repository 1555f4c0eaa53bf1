"""hmmcli sample"""

from typing import Annotated

import typer

from hmmcli import limits
from hmmcli.cli.options import ModelPath, OutputPath, Runtime, check_outputs, format_option
from hmmcli.cli.outputs import Destination
from hmmcli.display.progress import Bar, live
from hmmcli.formats.model_files import load
from hmmcli.formats.writers import LAYOUTS, cannot_hold, laid_out
from hmmcli.inference.sampling import DEFAULT_LENGTH, samples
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
    is_plain = len(model.channels) == 1
    destination = Destination(
        output,
        output_format,
        _FORMATS,
        "chars" if model.reads_characters and is_plain else "tokens",
    )
    if destination.format in ("chars", "fasta") and (
        max(map(len, model.symbols)) > 1 or not is_plain
    ):
        raise cannot_hold(destination.format, "symbols of several characters", other="tokens")
    if model.end is not None and length:
        runtime.note("--length is not used: this model's end probabilities decide the lengths")
    drawn, label = samples(model, count, length, seed), destination.progress_label("Sampling")
    with live(Bar(label or "", None).render, bool(label) and not runtime.quiet):
        if destination.format in LAYOUTS:
            destination.write(laid_out(destination.format, drawn))
        else:
            destination.write_results(drawn, lambda: {"sequences": count, "seed": seed})
