"""hmmcli train-em"""

from typing import Annotated

import typer

from hmmcli.cli import em_report
from hmmcli.cli.checkpoint import Checkpoint
from hmmcli.cli.em_data import training_files
from hmmcli.cli.em_options import Learning
from hmmcli.cli.em_session import Session
from hmmcli.cli.exits import CheckFailed, Signalled
from hmmcli.cli.inputs import Input, UnknownPolicy
from hmmcli.cli.options import PlotPath, Running, TrainedPath, check_outputs
from hmmcli.cli.reports import ReportFormat, check_training_output
from hmmcli.encoding import Encoder
from hmmcli.errors import UserError
from hmmcli.formats.models import check_room, load_model, save_model
from hmmcli.formats.readers import read_all
from hmmcli.learning.baum_welch import Stop
from hmmcli.learning.unsupervised import choose
from hmmcli.learning.workload import Workload, take_census


def train_em(
    *,
    context: typer.Context,
    output: TrainedPath,
    learning: Learning,
    held_out: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Score this file too, and choose the number of states by it."
        ),
    ] = None,
    require_convergence: Annotated[
        bool,
        typer.Option(
            "--require-convergence",
            help="Exit 1, saving only a checkpoint, if --max-iter is reached.",
        ),
    ] = False,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="tcp://HOST:PORT", help="Run on this Dask cluster, a file to a task."),
    ] = None,
    plot: PlotPath = None,
    source: Input,
    unknown: UnknownPolicy = None,
    report_format: ReportFormat = None,
    running: Running,
) -> None:
    """Learn a model from unlabelled sequences, by Baum-Welch.

    \b
    Example:
      hmmcli train-em samples/rolls.txt --input-format chars --states 2 -o dice.yaml
    """
    check_training_output(output, report_format)
    check_outputs([*source.paths, *filter(None, [held_out])], output, plot)
    given = (
        None if learning.init is None else learning.checked(load_model(learning.init, running.note))
    )
    options = source.read_options(given)
    with training_files(source, options, scheduler, running) as files:
        models = (
            [given] if given else learning.blanks(files.collect(take_census), source.missing_tokens)
        )
        check_room(output, models[-1])
        encoder = Encoder(models[0], source.missing_tokens, unknown)
        data = Workload.of(files, encoder)
        for note in data.notes:
            running.note(note)
        others = [] if held_out is None else [*map(encoder.encode, read_all(held_out, options))]
        checkpoint = Checkpoint(output, learning.init, running.note)
        session = Session(data, learning, checkpoint, context.obj, running)
        try:
            fits = [fit.scored_on(others) for fit in session.fit(models)]
            fit = choose(fits)
            unfinished = require_convergence and fit.stopped is not Stop.CONVERGED
            if not unfinished:
                save_model(session.described(fit), output)
                checkpoint.discard()
        except (Signalled, UserError, MemoryError) as stop:
            if (rescued := session.rescue()) and isinstance(stop, Signalled):
                em_report.report(report_format, [rescued], rescued, data)
            raise
    advice = session.keep(fit) if unfinished else ""
    summary = em_report.report(report_format, fits, fit, data)
    running.show(
        em_report.tables(fits, fit, summary | ({} if unfinished else {"saved as": output}))
    )
    for note in em_report.notes(fit):
        running.note(note)
    if plot:
        from hmmcli.display.plots import plot_training

        plot_training(plot, fits, fit, running.note)
    if unfinished:
        raise CheckFailed(f"no convergence in {learning.max_iter:,} iterations.\n{advice}")
