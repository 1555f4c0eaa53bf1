"""hmmcli train-em"""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Annotated

import typer

from hmmcli.cli import em_report
from hmmcli.cli.checkpoint import Checkpoint
from hmmcli.cli.em_options import TypedEMOptions, em_options
from hmmcli.cli.exits import STOPS, CheckFailed, Signalled, say
from hmmcli.cli.inputs import Input, UnknownPolicy
from hmmcli.cli.options import (
    PlotPath,
    Runtime,
    Trace,
    check_outputs,
    option,
)
from hmmcli.cli.training_output import ReportFormat, report_destination
from hmmcli.data.covariates import columns_to_read
from hmmcli.data.sequences import Batch
from hmmcli.display.progress import live
from hmmcli.display.tables import error_console
from hmmcli.display.training import Monitor
from hmmcli.errors import UserError, need_extra
from hmmcli.formats.model_files import check_room, save
from hmmcli.formats.readers import check_intervals, read_all
from hmmcli.formats.readers.options import ReadOptions
from hmmcli.training.em.baum_welch import Run, Stop
from hmmcli.training.em.shards import Shards
from hmmcli.training.fit import Fit
from hmmcli.training.unsupervised import Training


def train_em(
    *,
    invocation: typer.Context,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="MODEL",
            help="Save the model here: YAML, or .npz. Required, except with --trace.",
        ),
    ] = None,
    typed: TypedEMOptions,
    held_out: Annotated[
        str | None,
        option(
            "Search",
            metavar="FILE",
            help="Score this file too, and choose the number of states by it.",
        ),
    ] = None,
    require_convergence: Annotated[
        bool,
        option(
            "Updates",
            "--require-convergence",
            help="Exit 1, saving only a checkpoint, if --max-iter is reached.",
        ),
    ] = False,
    source: Input,
    unknown: UnknownPolicy = None,
    report_format: ReportFormat = None,
    trace: Trace = False,
    plot: PlotPath = None,
    scheduler: Annotated[
        str | None,
        option(
            "Running", metavar="tcp://HOST:PORT", help="Run on this Dask cluster, a file to a task."
        ),
    ] = None,
    runtime: Runtime,
) -> None:
    """Learn a model from unlabelled or partly labelled sequences, by Baum-Welch.

    \b
    Example:
      hmmcli train-em samples/rolls.txt --input-format chars --states 2 -o dice.yaml
    """
    destination = report_destination(output, report_format, traced=trace)
    inputs = [*source.paths, held_out] if held_out else source.paths
    check_outputs(inputs, output, plot)
    options = em_options(
        typed, runtime.note, missing=source.missing_tokens, unknown=unknown, jobs=runtime.jobs
    )
    reading = source.read_options(
        options.init,
        options.symbols,
        partly_labelled=options.use_labels,
        covariates=columns_to_read([], options.covariates),
    )
    others = [] if held_out is None else read_all(held_out, replace(reading, among_several=True))
    reading = replace(reading, for_training=True)
    checkpoint = None
    if output is not None:
        checkpoint = Checkpoint(
            output,
            init=typed["init"],
            arguments=invocation.obj,
            accelerated=options.accelerated,
            notify=runtime.note,
        )
    with _files(source, reading, scheduler, runtime) as files:
        training = Training(files, options, others, runtime.note)
        if output is not None:
            check_room(output, training.models[-1])
        symbols = training.symbol_extremes()  # while the cluster, if any, is still there
        working = em_report.trace_update(destination, training) if trace else None
        try:
            fit = _watched(training, checkpoint, runtime)
            unfinished = require_convergence and fit.stopped is not Stop.CONVERGED
            if output is not None and checkpoint and not unfinished:
                save(fit.model, output)
                checkpoint.discard()
        except (Signalled, UserError, MemoryError) as stop:
            rescued = _rescue(training, checkpoint) if checkpoint else None
            if rescued and isinstance(stop, Signalled):
                em_report.report(destination, rescued, training.corpus, symbols, working)
            raise
    advice = checkpoint.keep(fit.model) if checkpoint and unfinished else ""
    summary = em_report.report(destination, fit, training.corpus, symbols, working)
    if output is not None and not unfinished:
        summary["saved as"] = output
    runtime.show(em_report.tables(fit, summary))
    if not runtime.quiet:  # finding them takes time
        for note in fit.notes():
            runtime.note(note)
    if plot:
        from hmmcli.display.plots import save_figure
        from hmmcli.display.plots.training import plot_training

        save_figure(plot_training(fit, runtime.note), plot)
    if unfinished:
        raise CheckFailed(f"no convergence in {options.max_iter:,} iterations.\n{advice}")


@contextmanager
def _files(
    source: Input, options: ReadOptions, scheduler: str | None, runtime: Runtime
) -> Iterator[Shards[list[Batch]]]:
    """Read here, or on a cluster."""
    if scheduler is None:
        yield Shards([list(source.batches(options, runtime, label="Reading"))])
        return
    if source.sequence or any(path == "-" or path.startswith("/dev/std") for path in source.paths):
        raise UserError(
            "workers cannot read standard input or -s", "Put the data in files that they can see."
        )
    need_extra("distributed", "cluster", "--scheduler")
    from hmmcli.training.em.cluster import ids_of, notes_of, on_cluster

    with on_cluster(scheduler, source.sources) as sources:
        files = sources.transform(partial(read_all, options=replace(options, folder=os.getcwd())))
        for note in (note for notes in files.collect(notes_of) for note in notes):
            runtime.note(note)
        check_intervals(options, (id_ for ids in files.collect(ids_of) for id_ in ids))
        yield files


def _watched(training: Training, checkpoint: Checkpoint | None, runtime: Runtime) -> Fit:
    monitor = Monitor(training.corpus.length)

    def watch(run: Run) -> None:
        line = monitor.see(run)
        if line and not error_console().is_terminal:
            runtime.note(line)
        if checkpoint and checkpoint.is_due and (best := training.best_so_far()):
            checkpoint.offer(best.model)

    with live(monitor.render, enabled=not runtime.quiet):
        return training.run(watch)


def _rescue(training: Training, checkpoint: Checkpoint) -> Fit | None:
    """Saves the best model of a run that was cut short."""
    for number in STOPS:  # an impatient second Ctrl-C would lose it
        signal.signal(number, signal.SIG_IGN)
    fit = training.best_so_far()
    if fit is None:
        return None
    sizes = training.options.sizes
    untried = sizes[len(training.finished) :]
    if len(sizes) > 1 and untried:
        say(f"The comparison is unfinished: --states {untried[0]}..{untried[-1]} remain.")
    try:
        say(checkpoint.keep(fit.model))
    except UserError as error:
        say(f"no checkpoint: {error.for_command}")
    return fit
