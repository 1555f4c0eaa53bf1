"""hmmcli train-em"""

import signal
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

import typer

from hmmcli.cli.checkpoint import Checkpoint
from hmmcli.cli.em_data import training_files
from hmmcli.cli.em_options import Learning
from hmmcli.cli.exits import CheckFailed, Signalled, say
from hmmcli.cli.inputs import Input, UnknownPolicy
from hmmcli.cli.options import PlotPath, Running, TrainedPath, check_outputs
from hmmcli.cli.reports import ReportFormat, check_report, write_report
from hmmcli.display import summaries, training
from hmmcli.display.models import states_table
from hmmcli.display.progress import live
from hmmcli.display.tables import SCREENFUL, Block, error_console
from hmmcli.encoding import Encoder
from hmmcli.errors import UserError, listed
from hmmcli.formats.models import check_room, load_model, save_model
from hmmcli.formats.readers import read_all
from hmmcli.learning import starts
from hmmcli.learning.baum_welch import Run, Stop
from hmmcli.learning.unsupervised import Fit, Trainer, blank_models, choose
from hmmcli.learning.workload import Shards, Workload, take_census
from hmmcli.model import Model
from hmmcli.results import structure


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
    check_report(output, report_format)
    check_outputs([*source.paths, *filter(None, [held_out])], output, plot)
    given = load_model(learning.init, running.note) if learning.init is not None else None
    if given:
        learning.check_against(given)
    options = source.read_options(given)
    with training_files(source, options, scheduler, running) as files:
        models = (
            [given]
            if given
            else blank_models(
                files.collect(take_census),
                learning.sizes,
                source.missing_tokens,
                learning.declared,
                learning.end,
                learning.topology == "left-to-right",
            )
        )
        check_room(output, models[-1])
        encoder = Encoder(models[0], source.missing_tokens, unknown)
        data = Workload.of(files, encoder)
        if not data.tokens:
            raise UserError(
                "every token is missing, so there is nothing to learn", "Check the data."
            )
        for note in data.notes:
            running.note(note)
        other = (
            None
            if held_out is None
            else Workload.of(Shards([read_all(held_out, options)]), encoder)
        )
        session = _Session(data, learning, Checkpoint(output, learning.init, running.note), running)
        try:
            fits = session.fit(models, other)
            fit = choose(fits)
            unfinished = require_convergence and fit.stopped is not Stop.CONVERGED
            if not unfinished:
                save_model(_described(fit, learning), output)
        except (Signalled, UserError, MemoryError) as stop:
            if rescued := session.rescue(context.obj):
                _report(
                    report_format if isinstance(stop, Signalled) else None, [rescued], rescued, data
                )
            raise
    if unfinished:
        advice = session.checkpoint.keep(
            _described(fit, learning), context.obj, learning.rules.accelerated
        )
    else:
        session.checkpoint.discard()
    summary = _report(report_format, fits, fit, data)
    running.show(_tables(fits, fit, summary | ({} if unfinished else {"saved as": output})))
    for note in _notes(fit):
        running.note(note)
    if plot:
        from hmmcli.display.plots import plot_training

        plot_training(plot, fits, fit, running.note)
    if unfinished:
        raise CheckFailed(f"no convergence in {learning.max_iter:,} iterations.\n{advice}")


class _Session:
    """Training, watched by the live log and the checkpoint."""

    def __init__(
        self, data: Workload, learning: Learning, checkpoint: Checkpoint, running: Running
    ) -> None:
        self.checkpoint = checkpoint
        self._data, self._learning, self._running = data, learning, running
        self._monitor = training.Monitor()
        self._trainer = Trainer(data, learning.rules, self._watch)

    def fit(self, models: list[Model], held_out: Workload | None) -> list[Fit]:
        learning, trainer = self._learning, self._trainer
        with live(self._monitor.render, not self._running.quiet):
            if learning.init is None:
                fits = [trainer.search(model, learning.restarts, learning.seed) for model in models]
            elif learning.end and models[0].end is None:
                fits = [trainer.refine(starts.with_end(models[0], self._data))]
            else:
                fits = [trainer.refine(models[0])]
        return (
            [replace(fit, held_out=held_out.score(fit.model)) for fit in fits] if held_out else fits
        )

    def rescue(self, arguments: list[str]) -> Fit | None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # an impatient second Ctrl-C would lose it
        if fit := self._trainer.best_so_far():
            try:
                say(
                    self.checkpoint.keep(
                        _described(fit, self._learning), arguments, self._learning.rules.accelerated
                    )
                )
            except UserError as error:
                say(f"no checkpoint: {error}")
        return fit

    def _watch(self, run: Run) -> None:
        if (line := self._monitor.see(run)) and not error_console().is_terminal:
            self._running.note(line)
        self.checkpoint.offer(self._best_model)

    def _best_model(self) -> Model | None:
        fit = self._trainer.best_so_far()
        return _described(fit, self._learning) if fit else None


def _described(fit: Fit, learning: Learning) -> Model:
    facts = {
        "method": "baum-welch",
        "iterations": str(len(fit.history) - 1),
        "stopped": fit.stopped.value,
    }
    return replace(
        fit.model, training=facts | ({} if learning.init else {"seed": str(learning.seed)})
    )


def _report(report_format: str | None, fits: list[Fit], fit: Fit, data: Workload) -> dict[str, Any]:
    """Writes the full report, if one is wanted, and returns its summary."""
    sizes = {
        "sequences": data.sequences,
        "tokens": data.tokens,
        "missing": data.length - data.tokens,
    }
    summary = (
        sizes
        | {"symbols": len(fit.model.symbols)}
        | fit.fields()
        | {"iterations": len(fit.history) - 1}
    )
    if fit.attempts:
        summary |= {
            "starts": len(fit.attempts),
            "reached_best": sum(a.reached_best for a in fit.attempts),
        }
    iterations = [row._asdict() for row in fit.history]
    report = {
        "iterations": iterations,
        "starts": [
            {
                "kind": kind,
                "ended": ended,
                "iterations": len(history) - 1,
                "log_likelihood": history[-1].log_likelihood,
                "reached_best": best,
            }
            for kind, ended, history, best in fit.attempts
        ],
        "sizes": [each.fields() for each in fits],
        "summary": summary,
    }
    write_report(
        report_format, report, iterations, ["iteration", "log_likelihood", "gain", "seconds"]
    )
    return summary


def _tables(fits: list[Fit], fit: Fit, summary: dict[str, Any]) -> Iterator[Block]:
    if len(fits) > 1:
        yield training.sizes(fits, fit)
    if len(fit.attempts) > 1:
        yield training.starts(fit)
    yield training.convergence(fit.history)
    yield states_table(
        fit.model, structure.profiles(fit.model, fit.occupancy), "of the data", SCREENFUL // 2
    )
    yield from summaries.summary(summary)


def _notes(fit: Fit) -> Iterator[str]:
    yield from structure.observations(fit.model)
    idle = [
        state
        for state, tokens in zip(fit.model.states, fit.occupancy, strict=True)
        if tokens < 0.01
    ]
    if idle:
        yield f"no data went to the states {listed(idle)}, so their rows mean nothing"
    if fit.held_out == -float("inf"):
        yield "the held-out data is impossible under every model, so BIC chose; try --pseudocount"
