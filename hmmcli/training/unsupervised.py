"""Baum-Welch training: from a given model, from known labels, or by a search."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from math import log
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.data.covariates import columns_to_read
from hmmcli.data.encoding import encode, missing_tokens
from hmmcli.data.evidence import problem_of
from hmmcli.data.python import Data, as_batch
from hmmcli.data.sequences import Batch
from hmmcli.engine.forward import forward
from hmmcli.errors import Notify, warn
from hmmcli.model import Model
from hmmcli.model.parameters import Parameters
from hmmcli.training import overview
from hmmcli.training.bin_options import BinsKeyword, keyword_bins
from hmmcli.training.binning import in_bins
from hmmcli.training.em import priors
from hmmcli.training.em.baum_welch import Rules, Run, Start, Stop, Watch
from hmmcli.training.em.corpus import Corpus
from hmmcli.training.em.crew import Crew, side_by_side
from hmmcli.training.em.shards import Shards
from hmmcli.training.em.updates import Point, Updates
from hmmcli.training.fit import Fit, Occupancy, best_size
from hmmcli.training.initial_models import Files, drafts, initial_models
from hmmcli.training.options import EMOptions, Topology
from hmmcli.training.plausibility import check_plausible
from hmmcli.training.search.ordering import busiest_first, reordered
from hmmcli.training.search.race import Attempt
from hmmcli.training.search.search import Search
from hmmcli.training.search.starts import SAMPLE_SHARE, smoothed

_TAGGER_STRENGTH = 1000.0  # how much more a tagger weighs than the text that updates it


def train_em(
    data: Data,
    *,
    labels: Data | None = None,
    weights: Sequence[float] | None = None,
    held_out: Data | None = None,
    states: int | range | None = None,
    init: Model | None = None,
    use_labels: bool = False,
    clusters: int = 1,
    topology: Topology = "full",
    context: int | None = None,
    order: int | None = None,
    end: bool = False,
    covariate: Collection[str] | None = None,
    factor: Collection[str] | None = None,
    restarts: int | None = None,
    seed: int = 0,
    max_iter: int = 1000,
    tol: float = 1e-8,
    accelerate: bool | None = None,
    freeze: Collection[str] = (),
    pseudocount: float = 0.0,
    symbols: Collection[str] = (),
    bins: BinsKeyword = None,
    missing: Collection[str] = (),
    as_is: bool = False,
    unknown: str | None = None,
    jobs: int | None = None,
) -> Fit:
    """Learns from unlabelled or partly labelled sequences, by Baum-Welch.

    It needs `states`, `init` or labels to start from.

    Parameters
    ----------
    data : sequences
        What `read` returns, or a list of sequences: lists of tokens, or strings of characters.
    labels : sequences, optional
        The known states, shaped like `data`, with None or "_" for the rest.
    weights : list of float, optional
        How many times each sequence counts.
    held_out : sequences, optional
        Other data to score. It chooses among a range of `states`, in place of BIC.
    states : int or range, optional
        How many states to search for. Each size in a range is fitted, and the best is kept.
    init : Model, optional
        A model to start from. Its zeros stay zeros.
    use_labels : bool
        Keep to the labels that `data` brings.
    clusters : int
        Learn this many groups of `states` states, which a sequence never moves between.
    topology : str
        Which transitions a search may use, as for the command's --topology.
    context : int, optional
        How many earlier symbols an emission depends on.
    order : {1, 2}
        How many earlier states a transition depends on.
    end : bool
        Also learn how likely a sequence is to end in each state.
    covariate, factor : list of str, optional
        Columns of numbers, and of categories, that shift the start and the transitions.
        "start:NAME" and "transitions:NAME" shift one. A column of text is always categories.
        If neither is given, they are those that `read` was given; `covariate=[]` uses none.
    restarts : int, optional
        How many starts to try. By default 1 with `init`, and otherwise by the states and data.
    seed : int
        The same seed gives the same result.
    max_iter : int
        The most updates in a run.
    tol : float
        Stop when an update gains less than this for each observed token. 0 never stops early.
    accelerate : bool, optional
        Extrapolate the updates where that gains. By default, only in a search.
    freeze : list of str
        Parts of the model to leave as they are, such as "emissions".
    pseudocount : float
        Added to every expected count that may change.
    symbols : list of str
        Symbols for the model, which the data need not hold.
    bins : int, list of float or dict, optional
        Makes symbols of numbers: so many bins of equal counts, or these edges; or a map from
        channel to either. The model keeps the edges, and so takes raw numbers.
    missing : list of str
        Tokens that stand for a missing observation.
    as_is : bool
        Learn even from ids, measurements or sequences of one token, which are otherwise refused.
    unknown : str, optional
        What to do with a token that the model lacks, as for the commands' --unknown.
    jobs : int, optional
        The most threads to use.

    Returns
    -------
    Fit
        With the `model`, its `log_likelihood` and why training `stopped`.

    Examples
    --------
    >>> rolls = hmmcli.read("samples/rolls.txt", input_format="chars")
    >>> fit = hmmcli.train_em(rolls, states=2)
    >>> print(len(fit.model.states), fit.stopped)
    2 converged
    """
    settings = EMOptions(
        states=states,
        init=init,
        use_labels=use_labels or labels is not None,
        clusters=clusters,
        topology=topology,
        context=context,
        order=order,
        end=end,
        covariate=covariate,
        factor=factor,
        restarts=restarts,
        seed=seed,
        max_iter=max_iter,
        tol=tol,
        accelerate=accelerate,
        freeze=freeze,
        pseudocount=pseudocount,
        symbols=symbols,
        bins=keyword_bins(bins),
        missing=missing_tokens(missing),
        as_is=as_is,
        unknown=unknown,
        jobs=jobs,
    )
    is_for_bins = bins is not None
    columns = columns_to_read([], settings.covariates)
    batch = as_batch(data, init, labels, weights, is_for_bins=is_for_bins, covariates=columns)
    if covariate is None and factor is None:
        settings = replace(
            settings,
            covariate=[str(request) for request in batch.requests if not request.is_factor],
            factor=[str(request) for request in batch.requests if request.is_factor],
        )
    others = []
    if held_out is not None:
        others.append(
            as_batch(held_out, init, is_for_bins=is_for_bins, covariates=[*batch.covariates])
        )
    fit = Training(Shards([[batch]]), settings, others, warn, wants_occupancy=False).run()
    for note in fit.notes():
        warn(note)
    return fit


def _check_plausible(files: Files, options: EMOptions) -> None:
    given = options.init
    channels = () if given is None else given.channels
    declared = chain(options.symbols, *(channel.symbols for channel in channels))
    learns_symbols = given is None or given.guesses
    check_plausible(
        files, missing=options.missing, declared=declared, learns_symbols=learns_symbols
    )


def _occupancy_under(corpus: Corpus, parameters: Parameters, vector: Floats) -> Floats:
    return corpus.e_step(parameters, vector).occupancy


class _Moment(NamedTuple):
    """A run as it was after some iterations."""

    run: Run
    point: Point
    iterations: int

    @classmethod
    def of(cls, run: Run) -> "_Moment":
        return cls(run, run.point, len(run.history) - 1)

    @property
    def rank(self) -> tuple[int, float]:
        """A run on all the data beats any on a sample."""
        return self.run.corpus.length, self.point.objective


class Training:
    """Fits a model of each size, and knows at any moment the best that it has seen."""

    def __init__(
        self,
        files: Files,
        options: EMOptions,
        held_out: Sequence[Batch] = (),
        notify: Notify = lambda _: None,
        wants_occupancy: bool = True,
    ) -> None:
        self.options = options
        files = in_bins(
            files,
            options.bins,
            init=options.init,
            missing=options.missing,
            declared=options.symbols,
            notify=notify,
        )
        if not options.as_is:
            _check_plausible(files, options)
        drafted = drafts(files, options, notify)
        encoder = partial(
            encode,
            drafted.models[0],
            missing=options.missing,
            unknown=options.unknown,
            use_labels=options.use_labels,
        )
        self.corpus = Corpus.of_files(files, encoder, options.jobs)
        self._held_out = [encoder(batch) for batch in held_out]
        self.models = initial_models(drafted, self.corpus, options)
        self.finished: list[Fit] = []
        self._needs_last_counts = wants_occupancy or options.is_search
        self._leaders: dict[int, _Moment] = {}  # by the number of states

    def run(self, watch: Watch = lambda _: None) -> Fit:
        """Sizes and starts run on threads, but `watch` hears of one iteration at a time."""
        one_at_a_time = Lock()
        is_over = False

        def see(run: Run) -> None:
            with one_at_a_time:
                if is_over:  # on Ctrl-C, or after another thread's error
                    raise InterruptedError
                now = _Moment.of(run)
                leader = self._leaders.get(run.states)
                if leader is None or now.rank >= leader.rank:
                    self._leaders[run.states] = now
                watch(run)

        crew = Crew(self.options.jobs)
        try:
            with side_by_side(partial(self._fit, crew, see), self.models, crew.jobs) as fits:
                for fit in fits:
                    self.finished.append(fit)
        finally:
            with one_at_a_time:
                is_over = True
        best = best_size(self.finished)
        return replace(best, sizes=self.finished)

    def symbol_extremes(self) -> dict[str, Any]:
        model = self.models[0]  # every size has the same symbols
        frequencies = [
            self.corpus.frequencies(number, channel.outcomes)
            for number, channel in enumerate(model.channels)
        ]
        return overview.symbol_extremes(model, frequencies)

    def best_so_far(self) -> Fit | None:
        """By BIC where several sizes have been tried. Its model fits all the data."""
        tokens = self.corpus.tokens

        def bic(moment: _Moment) -> float:
            objective = moment.point.objective * tokens / moment.run.corpus.tokens
            free = moment.run.rules.updates.parameters.free_count()
            return free * log(max(tokens, 1)) - 2 * objective

        if not self._leaders:
            return None
        return self._as_fit(min(self._leaders.values(), key=bic), Stop.INTERRUPTED)

    def updates(self, model: Model) -> Updates:
        options = self.options
        corpus = self.corpus
        parameters = Parameters(model, options.freeze, corpus.scales)
        added = []
        if options.pseudocount:
            added.append(priors.pseudocounts(parameters, options.pseudocount))
        is_counted_from_labels = options.init is None and not options.is_blank
        if model.guesses or is_counted_from_labels:
            counts = corpus.e_step(parameters, parameters.initial).entries
            strength = _TAGGER_STRENGTH if model.guesses else 0
            added.append(priors.anchor(parameters, counts, strength, corpus.mean_weight))
        return Updates(parameters, corpus, np.sum(added, axis=0) if added else None)

    def _fit(self, crew: Crew, watch: Watch, model: Model) -> Fit:
        options = self.options
        updates = self.updates(model)
        rules = Rules(
            updates,
            options.max_iter,
            options.tol,
            options.accelerated,
            self._needs_last_counts,
            crew,
        )
        attempts: list[Attempt] = []
        if options.is_search:
            search = Search(self.corpus, rules, watch, seed=options.seed, is_blank=options.is_blank)
            run, attempts = search.run(options.restarts)
        else:
            run = Run(
                Start("given", updates.parameters.initial), self.corpus, rules, watch
            ).advance()
        fit = self._as_fit(_Moment.of(run), run.stopped or Stop.INTERRUPTED)
        return replace(fit, attempts=attempts, held_out=self._held_out_score(fit.model))

    def _as_fit(self, moment: _Moment, stopped: Stop) -> Fit:
        options = self.options
        run, point, iterations = moment
        parameters = run.rules.updates.parameters
        vector = point.vector
        log_likelihood = point.counts.log_likelihood
        if run.corpus.length < self.corpus.length:
            vector = smoothed(parameters, vector, SAMPLE_SHARE)
            log_likelihood = np.nan
        model = parameters.model(vector)
        occupancy = point.counts.occupancy
        recount = None
        if iterations == options.max_iter and not run.rules.needs_last_counts:
            recount = partial(_occupancy_under, run.corpus, parameters, vector)

        if options.is_blank and not options.use_labels:
            order = busiest_first(occupancy, options.clusters, options.topology)
            model = reordered(model, order)
            occupancy = occupancy[order]

        record = {"method": "baum-welch", "iterations": str(iterations), "stopped": stopped.value}
        if options.is_search:
            record["seed"] = str(options.seed)
        history = run.history[: iterations + 1]
        return Fit(
            replace(model, training=record),
            log_likelihood,
            stopped,
            history,
            self.corpus.tokens,
            Occupancy(occupancy, recount),
        )

    def _held_out_score(self, model: Model) -> float | None:
        if not self._held_out:
            return None
        return sum(
            part.total(forward(problem_of(model, part.observations, self.options.jobs)).totals)
            for part in self._held_out
        )
