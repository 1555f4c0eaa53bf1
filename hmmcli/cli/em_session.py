"""Training, watched by the live log and the checkpoint."""

import signal
from dataclasses import replace

from hmmcli.cli.checkpoint import Checkpoint
from hmmcli.cli.em_options import Learning
from hmmcli.cli.exits import say
from hmmcli.cli.options import Running
from hmmcli.display.progress import live
from hmmcli.display.tables import error_console
from hmmcli.display.training import Monitor
from hmmcli.errors import UserError
from hmmcli.learning import starts
from hmmcli.learning.baum_welch import Run
from hmmcli.learning.unsupervised import Fit, Trainer
from hmmcli.learning.workload import Workload
from hmmcli.model import Model


class Session:
    def __init__(
        self,
        data: Workload,
        learning: Learning,
        checkpoint: Checkpoint,
        arguments: list[str],
        running: Running,
    ) -> None:
        self._data, self._learning, self._running = data, learning, running
        self._checkpoint, self._arguments = checkpoint, arguments
        self._monitor = Monitor()
        self._trainer = Trainer(data, learning.rules, self._watch)
        self._fits: list[Fit] = []

    def fit(self, models: list[Model]) -> list[Fit]:
        with live(self._monitor.render, not self._running.quiet):
            for model in models:
                self._fits.append(self._fit(model))
        return self._fits

    def _fit(self, model: Model) -> Fit:
        learning = self._learning
        if learning.init is None:
            return self._trainer.search(model, learning.restarts, learning.seed)
        lacks_end = learning.end and model.end is None
        return self._trainer.refine(starts.with_end(model, self._data) if lacks_end else model)

    def described(self, fit: Fit) -> Model:
        """The model, carrying how it was trained."""
        facts = {"method": "baum-welch", "iterations": len(fit.history) - 1, "stopped": fit.stopped}
        facts |= {} if self._learning.init else {"seed": self._learning.seed}
        return replace(fit.model, training={key: str(value) for key, value in facts.items()})

    def keep(self, fit: Fit) -> str:
        """Saves it as the checkpoint, and says how to carry on."""
        return self._checkpoint.keep(
            self.described(fit), self._arguments, self._learning.rules.accelerated
        )

    def rescue(self) -> Fit | None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # an impatient second Ctrl-C would lose it
        if fit := self._trainer.best_so_far():
            sizes = self._learning.sizes
            if len(sizes) > 1 and (left := sizes[len(self._fits) :]):
                say(f"The comparison is unfinished: --states {left[0]}..{left[-1]} remain.")
            try:
                say(self.keep(fit))
            except UserError as error:
                say(f"no checkpoint: {error}")
        return fit

    def _watch(self, run: Run) -> None:
        if (line := self._monitor.see(run)) and not error_console().is_terminal:
            self._running.note(line)
        self._checkpoint.offer(self._best_model)

    def _best_model(self) -> Model | None:
        fit = self._trainer.best_so_far()
        return self.described(fit) if fit else None
