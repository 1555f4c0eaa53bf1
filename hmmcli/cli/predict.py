"""hmmcli predict"""

from collections.abc import Iterator
from contextlib import closing
from typing import Annotated

import typer

from hmmcli.cli.inputs import Input, UnknownPolicy
from hmmcli.cli.options import ModelPath, OutputPath, Runtime, check_outputs, format_option
from hmmcli.cli.outputs import TABULAR, Destination
from hmmcli.display import summaries
from hmmcli.formats.model_files import load
from hmmcli.inference import prediction
from hmmcli.inference.prediction import Prediction
from hmmcli.model.expansion import chain_of


def predict(
    *,
    model_path: ModelPath,
    top: Annotated[int, typer.Option(min=1, metavar="K", help="How many symbols to list.")] = 5,
    source: Input,
    unknown: UnknownPolicy = None,
    output: OutputPath = None,
    output_format: Annotated[str | None, format_option(TABULAR)] = None,
    runtime: Runtime,
) -> None:
    """What comes after each sequence, and which state is it in now?

    \b
    Example:
      hmmcli predict samples/boxes.yaml -s "red white red"
    """
    check_outputs([model_path, *source.paths], output)
    destination = Destination(output, output_format, TABULAR, is_live=source.is_live)
    model = load(model_path, runtime.note)
    if model.effects is not None and model.effects.terms("transitions"):
        runtime.note(prediction.COVARIATES_KEPT)
    fields = {"sequences": 0, "impossible": 0}

    def results() -> Iterator[Prediction]:
        for batch in batches:
            found = prediction.predict(
                model,
                batch,
                top=top,
                missing=source.missing_tokens,
                unknown=unknown,
                jobs=runtime.jobs,
            )
            fields["sequences"] += len(batch)
            fields["impossible"] += found.next.count([])
            yield found

    label = destination.progress_label("Predicting")
    options = source.read_options(model)
    with closing(source.batches(options, runtime, label, chain_of(model).size)) as batches:
        destination.write_results(results(), fields.copy)
    runtime.show(summaries.summary(fields))
