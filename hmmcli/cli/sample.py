"""hmmcli sample"""

from typing import Annotated, Literal

import typer

from hmmcli import limits
from hmmcli.cli.options import ModelPath, OutputPath, Running, Seed, check_outputs
from hmmcli.cli.outputs import Destination
from hmmcli.display.progress import Bar, live
from hmmcli.formats.models import load_model
from hmmcli.formats.writers import cannot_hold, json, labelled_writer, tsv
from hmmcli.results import samples

Format = Literal["tokens", "chars", "fasta", "tagged", "columns", "csv", "tsv", "json"]
_DEFAULT_LENGTH = 20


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
            help=f"Tokens in each. Default: {_DEFAULT_LENGTH}. "
            "A model with end probabilities decides for itself.",
        ),
    ] = None,
    seed: Seed = 0,
    output: OutputPath = None,
    output_format: Annotated[
        Format | None,
        typer.Option(
            "--format",
            help="Default: tokens, or chars for a model of characters. From tagged on, states too.",
        ),
    ] = None,
    running: Running,
) -> None:
    """Generate sequences from a model.

    \b
    Example:
      hmmcli sample samples/casino.yaml --count 3 --length 60
    """
    check_outputs([model_path], output)
    model = load_model(model_path, running.note)
    destination = Destination(
        output, output_format, Format, "chars" if model.reads_characters else "tokens"
    )
    if destination.format in ("chars", "fasta") and max(map(len, model.symbols)) > 1:
        raise cannot_hold(destination.format, "symbols of several characters", other="tokens")
    if model.end is not None and length:
        running.note("--length is not used: this model's end probabilities decide the lengths")
    drawn = samples.sample(
        model, count, (length or _DEFAULT_LENGTH) if model.end is None else None, seed
    )
    label = destination.progress_label("Sampling")
    with live(Bar(label or "", None).render, bool(label) and not running.quiet):
        if destination.format == "json":
            destination.write(
                json.decodings(drawn, lambda: {"sequences": count, "seed": seed}, with_tokens=True)
            )
        elif destination.format == "tsv":
            destination.write(tsv.samples(drawn))
        else:
            destination.write(labelled_writer(destination.format)(drawn))
