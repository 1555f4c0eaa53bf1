"""hmmcli predict"""

from collections.abc import Iterator
from contextlib import closing
from typing import Annotated, Literal

import typer

from hmmcli.cli.inputs import Input, UnknownPolicy, encoded
from hmmcli.cli.options import FORMAT, ModelPath, OutputPath, Running, check_outputs
from hmmcli.cli.outputs import Destination
from hmmcli.display import sequences, summaries
from hmmcli.encoding import Encoder
from hmmcli.formats.models import load_model
from hmmcli.formats.writers import json, tsv
from hmmcli.results.prediction import Prediction, Predictor

Format = Literal["table", "tsv", "json"]


def predict(
    *,
    model_path: ModelPath,
    top: Annotated[int, typer.Option(min=1, metavar="K", help="How many symbols to list.")] = 5,
    source: Input,
    unknown: UnknownPolicy = None,
    output: OutputPath = None,
    output_format: Annotated[Format | None, FORMAT] = None,
    running: Running,
) -> None:
    """What comes after each sequence, and which state is it in now?

    \b
    Example:
      hmmcli predict samples/boxes.yaml -s "red white red"
    """
    destination = Destination(output, output_format, Format)
    check_outputs([model_path, *source.paths], output)
    model = load_model(model_path, running.note)
    encoder, predictor = Encoder(model, source.missing_tokens, unknown), Predictor(model, top)
    fields = {"sequences": 0, "impossible": 0}

    def results() -> Iterator[Prediction]:
        for part in encoded(batches, encoder):
            for prediction in predictor(part):
                fields["sequences"] += 1
                fields["impossible"] += not prediction.next
                yield prediction

    label = destination.progress_label("Predicting")
    with closing(source.batches(source.read_options(model), running, label)) as batches:
        if destination.format == "json":
            destination.write(json.predictions(results(), fields.copy, model))
        elif destination.format == "tsv":
            destination.write(tsv.predictions(results(), model))
        else:
            destination.draw(lambda page: sequences.predictions(page, results(), model))
    running.show(summaries.summary(fields))
