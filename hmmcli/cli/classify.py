"""hmmcli classify"""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Annotated
from unicodedata import normalize

import typer

from hmmcli.cli.exits import CheckFailed
from hmmcli.cli.inputs import Input
from hmmcli.cli.options import OutputPath, Runtime, check_outputs, format_option, named_values
from hmmcli.cli.outputs import TABULAR, Destination
from hmmcli.data.covariates import columns_to_read
from hmmcli.data.sequences import Batch
from hmmcli.display import summaries
from hmmcli.errors import UserError, check_range, listed
from hmmcli.formats.model_files import load
from hmmcli.formats.readers.options import ReadOptions
from hmmcli.inference.classification import Classification, ClassificationSummary, Classifier
from hmmcli.model import Model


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
    classifier = Classifier(loaded[""] if is_clustered else loaded, _priors(prior or []))
    summary = ClassificationSummary()

    def results(batches: Iterable[Batch]) -> Iterator[Classification]:
        for batch in batches:
            found = classifier.classify(batch, missing=source.missing_tokens, jobs=runtime.jobs)
            summary.add(found)
            yield found
        if class_column is not None:
            known = {normalize("NFC", name) for name in classifier.names}
            remedy = f"The classes are {listed(classifier.names)}."
            summary.confusions.check_some_label_is(known, "a class", remedy)

    options = _read_options(source, loaded.values(), class_column)
    label = destination.progress_label("Classifying")
    with closing(source.batches(options, runtime, label)) as batches:
        destination.write_results(results(batches), summary.fields)
    fields = summary.fields()
    runtime.show(summaries.summary(fields))
    if fail_under is not None and fields["accuracy"] < fail_under:
        raise CheckFailed(f"the accuracy, {fields['accuracy']:.6g}, is under {fail_under:g}")


def _read_options(
    source: Input, models: Collection[Model], class_column: str | None
) -> ReadOptions:
    """One way to read the data that suits every model."""
    by_model = [
        source.read_options(model, class_column=class_column, expects_new_tokens=True)
        for model in models
    ]
    if len({options.plain_format for options in by_model}) > 1 and source.input_format is None:
        problem = "some of the models read characters, and some tokens"
        raise UserError(problem, "Say which with --input-format.")
    symbols = frozenset().union(*(options.symbols for options in by_model))
    return replace(by_model[0], symbols=symbols, covariates=columns_to_read(models))


def _priors(texts: list[str]) -> dict[str, float]:
    try:
        return {name: float(text) for name, text in named_values("--prior", texts, "P").items()}
    except ValueError:
        raise UserError("a prior is not a number", "Write --prior NAME=0.25.") from None
