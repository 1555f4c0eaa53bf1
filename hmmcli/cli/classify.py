"""hmmcli classify"""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Annotated
from unicodedata import normalize

import typer

from hmmcli.cli.exits import CheckFailed
from hmmcli.cli.inputs import Input
from hmmcli.cli.options import OutputPath, Runtime, check_outputs, format_option, named_values
from hmmcli.cli.outputs import TABULAR, Destination
from hmmcli.display import summaries
from hmmcli.errors import UserError, check_range, listed
from hmmcli.formats.model_files import load
from hmmcli.inference import classification
from hmmcli.inference.classification import Classification, ClassificationSummary


def classify(
    *,
    model: Annotated[
        list[str],
        typer.Option(
            metavar="NAME=FILE",
            help="A class and its model; repeat it. Or one FILE, "
            "whose groups of states are the classes.",
        ),
    ],
    prior: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=P", help="A class's probability beforehand. Repeatable."),
    ] = None,
    class_column: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Score against the true classes in this column."),
    ] = None,
    fail_under: Annotated[
        float | None,
        typer.Option(
            metavar="X", help="With --class-column, exit 1 if the accuracy (0 to 1) is below X."
        ),
    ] = None,
    source: Input,
    output: OutputPath = None,
    output_format: Annotated[str | None, format_option(TABULAR)] = None,
    runtime: Runtime,
) -> None:
    """Which model made each sequence?

    \b
    Example:
      hmmcli classify --model mixed=samples/casino.yaml --model fair=samples/fair.yaml -s 66616
    """
    destination = Destination(output, output_format, TABULAR, is_live=source.is_live)
    check_range("fail_under", fail_under or 0, 0.0, 1)
    if fail_under is not None and class_column is None:
        raise UserError("--fail-under gates on accuracy", "Add --class-column.")
    is_clustered = len(model) == 1 and ("=" not in model[0] or os.path.exists(model[0]))
    paths = {"": model[0]} if is_clustered else named_values("--model", model, "FILE")
    check_outputs([*paths.values(), *source.paths], output)
    loaded = {name: load(path, runtime.note) for name, path in paths.items()}
    models, chances = loaded[""] if is_clustered else loaded, _priors(prior or [])
    names, summary = list(classification.classes_of(models, chances)[0]), ClassificationSummary()

    def results() -> Iterator[Classification]:
        for batch in batches:
            found = classification.classify(
                models, batch, prior=chances, missing=source.missing_tokens, jobs=runtime.jobs
            )
            summary.add(found)
            yield found
        if class_column is not None:
            known = {normalize("NFC", name) for name in names}
            summary.confusions.check_some_label_is(
                known, "a class", f"The classes are {listed(names)}."
            )

    each = [
        source.read_options(one, class_column=class_column, expects_new_tokens=True)
        for one in loaded.values()
    ]
    if len({options.plain_format for options in each}) > 1 and source.input_format is None:
        raise UserError(
            "some of the models read characters, and some tokens", "Say which with --input-format."
        )
    options = replace(each[0], symbols=frozenset().union(*(options.symbols for options in each)))
    with closing(
        source.batches(options, runtime, destination.progress_label("Classifying"))
    ) as batches:
        destination.write_results(results(), summary.fields)
    runtime.show(summaries.summary(fields := summary.fields()))
    if fail_under is not None and fields["accuracy"] < fail_under:
        raise CheckFailed(f"the accuracy, {fields['accuracy']:.6g}, is under {fail_under:g}")


def _priors(texts: list[str]) -> dict[str, float]:
    try:
        return {name: float(text) for name, text in named_values("--prior", texts, "P").items()}
    except ValueError:
        raise UserError("a prior is not a number", "Write --prior NAME=0.25.") from None
