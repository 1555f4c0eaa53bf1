"""Baum-Welch training: from a given model, from known labels, or by a search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.data.encoding import Encoded, encode, missing_tokens
from hmmcli.data.python import Data, as_batch
from hmmcli.data.sequences import Batch
from hmmcli.engine.forward import forward
from hmmcli.errors import Notify, UserError, counted
from hmmcli.inference.summaries import information_criteria
from hmmcli.model import Model
from hmmcli.model.constraints import Constraints
from hmmcli.model.validation import read_only
from hmmcli.training import alphabet, new_words
from hmmcli.training.em import priors
from hmmcli.training.em.baum_welch import Iteration, Point, Rules, Run, Stop
from hmmcli.training.em.corpus import Shard, Shards, Workload
from hmmcli.training.em.floor import Floor
from hmmcli.training.options import EMOptions
from hmmcli.training.search import blanks
from hmmcli.training.search.race import SAMPLE_SHARE, Attempt, Search
from hmmcli.training.search.starts import Space
from hmmcli.training.vocabulary import Census, in_natural_order, nothing_to_learn

_BESIDE_LABELS = 1000.0  # how much more a tagger weighs than the raw text that updates it


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model
    log_likelihood: float  # of that model on all the data; NaN if it has seen only a sample
    stopped: Stop
    history: list[Iteration]
    tokens: float
    occupancy: Floats  # each state's expected number of tokens, if that was wanted
    attempts: Sequence[Attempt] = ()
    held_out: float | None = None
    sizes: Sequence["Fit"] = ()  # all that were compared

    def fields(self) -> dict[str, Any]:
        return {
            "states": len(self.model.states),
            "log_likelihood": self.log_likelihood,
            **information_criteria(self.model, self.log_likelihood, self.tokens),
            **({} if self.held_out is None else {"held_out_log_likelihood": self.held_out}),
            "stopped": self.stopped.value,
        }


def train_em(
    data: Data,
    *,
    labels: Data | None = None,
    weights: Sequence[float] | None = None,
    held_out: Data | None = None,
    **options: Any,
) -> Fit:
    """Learns by Baum-Welch. The other keywords are the fields of `EMOptions`."""
    options.setdefault("use_labels", labels is not None)
    settings = EMOptions(**options)
    batch = as_batch(data, settings.init, labels, weights)
    others = [] if held_out is None else [as_batch(held_out, settings.init)]
    return Training(Shards([[batch]]), settings, others, wants_occupancy=False).run()


class _Leader(NamedTuple):
    run: Run
    point: Point
    iterations: int
    space: Space


class Training:
    """Knows at any moment the best model that it has seen."""

    def __init__(
        self,
        files: Shards[list[Batch]],
        options: EMOptions,
        held_out: Sequence[Batch] = (),
        notify: Notify = lambda _: None,
        wants_occupancy: bool = True,
    ) -> None:
        self._counts_last = wants_occupancy or options.is_search
        self.options, self._is_blank = options, options.init is None and bool(options.sizes)
        self.models, known = _starting_models(files, options, notify)
        first = self.models[0]
        encoder = partial(
            encode,
            first,
            missing=options.missing,
            unknown=options.unknown,
            use_labels=options.use_labels,
        )
        self.data = Workload(
            files.transform(partial(Shard.of, encode=encoder)), len(first.states), options.jobs
        )
        if not self.data.tokens:
            raise nothing_to_learn()
        self._held_out: list[Encoded] = list(map(encoder, held_out))
        if self._is_blank:
            shape = options.topology, options.clusters, options.order or 1, options.pseudocount > 0
            self.models = [blanks.shaped(model, self.data, *shape) for model in self.models]
        else:
            if options.end and first.end is None:
                first = blanks.with_end(first, self.data)
            if known and options.max_iter:
                first = new_words.learnt(first, known, self.data, options.freeze)
            self.models = [first]
        self.finished: list[Fit] = []
        self._leaders: dict[int, _Leader] = {}

    def rules(self, model: Model) -> Rules:
        options = self.options
        constraints = Constraints(model, options.freeze)
        prior = priors.pseudocounts(model, constraints, options.pseudocount)
        if model.guesses or (options.init is None and not self._is_blank):
            strength = _BESIDE_LABELS if model.guesses else 0
            anchor = priors.anchored(
                model, self.data.expect(model), strength, self.data.mean_weight
            )
            prior = priors.added(prior, anchor)
        return Rules(
            options.max_iter,
            options.tol,
            options.accelerated,
            constraints,
            Floor(model, self.data),
            prior,
            self._counts_last,
        )

    def run(self, watch: Callable[[Run], None] = lambda _: None) -> Fit:
        """The best size: by held-out likelihood where there is one, and otherwise by BIC."""
        for model in self.models:
            self.finished.append(self._scored(self._fit(model, watch)))
        best = self.finished[0]
        if len(self.finished) > 1:
            best = max(self.finished, key=lambda fit: (fit.held_out or 0, -fit.fields()["bic"]))
        return replace(best, model=read_only(best.model), sizes=self.finished)

    def best_so_far(self) -> Fit | None:
        """By BIC where several sizes have been tried. Its model fits all the data."""

        def bic(leader: _Leader) -> float:
            scaled = leader.point.objective * self.data.tokens / leader.run.data.tokens
            return information_criteria(leader.point.model, scaled, self.data.tokens)["bic"]

        if not self._leaders:
            return None
        return self._described(min(self._leaders.values(), key=bic), Stop.INTERRUPTED)

    def _fit(self, model: Model, watch: Callable[[Run], None]) -> Fit:
        rules = self.rules(model)
        space, size = Space(model, rules.constraints, self._is_blank), len(model.states)

        def see(run: Run) -> None:
            leader = self._leaders.get(size)
            if not leader or (run.data.length, run.point.objective) >= (
                leader.run.data.length,
                leader.point.objective,
            ):
                self._leaders[size] = _Leader(run, run.point, len(run.history), space)
            watch(run)

        attempts: list[Attempt] = []
        if self.options.is_search:
            run, attempts = Search(space, self.data, rules, self.options.seed, see).run(
                self.options.restarts
            )
        else:
            run = Run(model, self.data, rules, see, "given").advance()
        fit = self._described(
            _Leader(run, run.point, len(run.history), space), run.stopped or Stop.INTERRUPTED
        )
        return replace(fit, attempts=attempts)

    def _described(self, leader: _Leader, stopped: Stop) -> Fit:
        run, (model, counts, _, _), iterations, space = leader
        log_likelihood, occupancy, options = counts.log_likelihood, counts.occupancy, self.options
        if run.data.length < self.data.length:
            model, log_likelihood = space.smoothed(model, SAMPLE_SHARE), np.nan
        if self._is_blank and not options.use_labels:  # the busiest first, whatever the seed
            blocks = occupancy.round(6).reshape(options.clusters, -1)
            within = np.argsort(-blocks * (options.topology == "full"), kind="stable")
            order = (within + blocks.shape[1] * np.arange(len(blocks))[:, None])[
                np.argsort(-blocks.sum(axis=1), kind="stable")
            ].ravel()
            model, occupancy = blanks.reordered(model, order), occupancy[order]
        facts = {"method": "baum-welch", "iterations": iterations - 1, "stopped": stopped}
        facts |= {"seed": options.seed} if options.is_search else {}
        model = replace(model, training={key: str(value) for key, value in facts.items()})
        return Fit(
            model, log_likelihood, stopped, run.history[:iterations], self.data.tokens, occupancy
        )

    def _scored(self, fit: Fit) -> Fit:
        scores = [
            part.total(forward(part.observations.problem(fit.model, self.options.jobs)).totals)
            for part in self._held_out
        ]
        return replace(fit, held_out=sum(scores)) if scores else fit


def _starting_models(
    files: Shards[list[Batch]], options: EMOptions, notify: Notify
) -> tuple[list[Model], list[int]]:
    """A model of each size. For a tagger, also each channel's number of labelled words."""
    if not options.use_labels and any(files.collect(_has_labels)):
        notify("the labels in the data were not used; --use-labels would make them fix the states")
    if options.init is not None and not options.init.guesses:
        return [_given(options.init, files, options)], []
    census = Census.pooled(files.collect(Census.of))
    if options.init is not None or not options.sizes:
        model = _from_labels(files, census, options, notify)
        if not model.guesses or "emissions" in options.freeze:
            return [model], []
        known = [len(channel.symbols) for channel in model.channels]
        return [new_words.with_new_words(model, census, missing_tokens(options.missing))], known
    labels, models = in_natural_order(census.states) if options.use_labels else (), []
    if labels and (len(options.sizes) > 1 or options.sizes[0] < len(labels)):
        problem = f"the labels name {counted(len(labels), 'state')}"
        raise UserError(problem, "Leave out --states, or give one number that is as large.")
    for size in options.sizes:
        numbered = (
            blanks.state_names(size + len(labels), options.clusters)
            if labels
            else blanks.state_names(size, options.clusters)
        )
        names = (*labels, *(name for name in numbered if name not in labels))[
            : size * options.clusters
        ]
        channels = census.blank_channels(
            len(names), options.context or 0, options.missing, options.symbols
        )
        models.append(census.blank_model(names, channels, options.end))
    return models, []


def _given(model: Model, files: Shards[list[Batch]], options: EMOptions) -> Model:
    model = _with_columns(model, next(files.collect(_columns)))
    return alphabet.with_symbols(model, options.symbols, options.freeze)


def _columns(batches: list[Batch]) -> dict[str, tuple[str, ...]]:
    return batches[0].columns


def _with_columns(model: Model, columns: dict[str, tuple[str, ...]]) -> Model:
    """It remembers this run's column options, and where its labels were if that still holds."""
    old, labels = model.columns, model.columns.get("state_column")
    if labels and old.get("format") == columns.get("format") and labels not in columns.values():
        columns = {"state_column": labels} | columns
    return replace(model, columns=columns or old)


def _has_labels(batches: list[Batch]) -> bool:
    return any(batch.ignored_labels or batch.labels for batch in batches)


def _labelled(batches: list[Batch]) -> list[Batch]:
    return [batch for batch in batches if batch.labels]


def _from_labels(
    files: Shards[list[Batch]], census: Census, options: EMOptions, notify: Notify
) -> Model:
    """What the labelled tokens give, alone or added to a given tagger."""
    from hmmcli.training.supervised.train import Counting, add_by_counting, learn_by_counting

    if options.init is not None and not (options.use_labels and census.labels):
        return _given(options.init, files, options)
    if not census.labels:
        raise UserError("no token has a label", "Label some, or give --states N.", census.source)
    labelled = [batch for some in files.collect(_labelled) for batch in some]
    if options.init is not None:
        given = _given(options.init, files, options)
        return add_by_counting(given, labelled, census, options.missing, options.freeze, notify)
    counting = Counting(
        "auto", options.end, options.context, options.order or 1, options.symbols, options.missing
    )
    return learn_by_counting(labelled, counting, notify, census).model
