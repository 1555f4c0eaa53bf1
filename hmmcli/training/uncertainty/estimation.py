"""Every probability and effect of a model, with standard errors and 95% intervals."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Flags, Floats, log
from hmmcli.data.encoding import encode, missing_tokens
from hmmcli.data.python import Data, as_batch, check_model
from hmmcli.data.sequences import Batch
from hmmcli.errors import Notify, UserError, check_range, warn
from hmmcli.inference.columns import whole
from hmmcli.model import Model
from hmmcli.model.figures import Figures
from hmmcli.model.folding import with_full_rows_folded
from hmmcli.model.parameters import Parameters
from hmmcli.training.em.corpus import Corpus
from hmmcli.training.em.priors import pseudocounts
from hmmcli.training.em.shards import Shards
from hmmcli.training.em.updates import Updates
from hmmcli.training.options import EMOptions
from hmmcli.training.uncertainty.bootstrap import Bootstrap
from hmmcli.training.uncertainty.information import standard_errors
from hmmcli.training.uncertainty.maximum import nearby_maximum
from hmmcli.training.uncertainty.result import Estimates

_TAILS = (0.025, 0.975)
_NORMAL_QUANTILE = 1.959963984540054  # at the upper of those
_NOTABLE_DRIFT = 0.25  # standard errors between the model and the exact maximum


def estimates(
    model: Model,
    data: Data | None = None,
    bootstrap: int = 0,
    seed: int = 0,
    *,
    labels: Data | None = None,
    weights: Sequence[float] | None = None,
    use_labels: bool = False,
    freeze: Collection[str] = (),
    pseudocount: float = 0.0,
    missing: Collection[str] = (),
    unknown: str | None = None,
    jobs: int | None = None,
) -> Estimates:
    """Every probability and effect and, given the data, its standard error and 95% interval.

    It raises `UserError` if the model is not at a maximum for the data, is not identified, or has
    too many free parameters.

    Parameters
    ----------
    model : Model
        From `train_em`, or loaded.
    data : sequences, optional
        Those that the model was fitted to.
    bootstrap : int
        Refit to this many resamples of the sequences. With 0, use the observed information.
    seed : int
        The same seed gives the same resamples.
    labels, weights, use_labels, freeze, pseudocount, missing, unknown
        As they were given to `train_em`.
    jobs : int, optional
        The most threads to use.

    Returns
    -------
    Estimates
        With `estimate`, `standard_error`, `lower` and `upper` for each of its `labels`.

    Examples
    --------
    >>> tosses = [["heads"] * 30 + ["tails"] * 70]
    >>> coin = hmmcli.train_em(tosses, states=1).model
    >>> table = hmmcli.estimates(coin, tosses).to_pandas().set_index("outcome")
    >>> table.loc["heads", "estimate":].astype(float).round(3).to_dict()
    {'estimate': 0.3, 'standard_error': 0.046, 'lower': 0.218, 'upper': 0.397}
    """
    check_model(model)
    training = EMOptions(
        init=model,
        use_labels=use_labels or labels is not None,
        seed=seed,
        freeze=freeze,
        pseudocount=pseudocount,
        missing=missing_tokens(missing),
        unknown=unknown,
        jobs=jobs,
    )
    estimation = Estimation(model, training, bootstrap)
    if data is None:
        return estimation.without_data()
    return estimation.with_errors(lambda: [as_batch(data, model, labels, weights)], warn)


@dataclass(frozen=True)
class Estimation:
    model: Model
    training: EMOptions  # how it was fitted
    resamples: int

    def __post_init__(self) -> None:
        check_range("bootstrap", self.resamples, least=0, most=limits.RESAMPLES)
        if self.resamples == 1:
            raise UserError("one resample has no spread", "Try --bootstrap 1000.")

    def without_data(self) -> Estimates:
        if self.resamples:
            raise UserError("--bootstrap needs data", "Give what the model was fitted to.")
        parameters = Parameters(self._folded())
        figures = Figures(parameters)
        values = figures.values(parameters.initial)
        errors, lower, upper = np.full((3, len(values)), np.nan)
        return Estimates(self.model, figures.labels, values, errors, lower, upper, summary={})

    def with_errors(
        self,
        read: Callable[[], list[Batch]],
        notify: Notify,
        on_refit: Callable[[], None] = lambda: None,
    ) -> Estimates:
        """The data is read only once the model is known to be small enough."""
        training = self.training
        model = self._folded()
        free_parameters = Parameters(model, training.freeze).free_count()
        limits.check_parameters_with_errors(free_parameters)
        corpus = self._corpus(model, read())
        parameters = Parameters(model, training.freeze, corpus.scales)
        prior = pseudocounts(parameters, training.pseudocount) if training.pseudocount else None
        bootstrap = Bootstrap(corpus, parameters, prior) if self.resamples else None
        updates = Updates(parameters, corpus, prior)
        top = nearby_maximum(updates, corpus)

        figures = Figures(parameters)
        values = figures.values(parameters.initial)
        errors = standard_errors(figures, updates, corpus, top)
        if (abs(figures.values(top.vector) - values) > _NOTABLE_DRIFT * errors).any():
            notify(
                "training stopped a little short of the maximum; for closer estimates, "
                "carry on with train-em --init MODEL --accelerate --tol 1e-12"
            )
        if bootstrap:
            refitted = []
            for vector in bootstrap.refits(top.vector, self.resamples, training.seed):
                refitted.append(figures.values(vector))
                on_refit()
            spread = [np.std(refitted, axis=0, ddof=1), *np.quantile(refitted, _TAILS, axis=0)]
            errors, lower, upper = np.where(np.isnan(errors), np.nan, spread)
        else:
            lower, upper = _intervals(values, errors, figures.is_effect)

        summary = {
            "method": "bootstrap" if bootstrap else "observed information",
            "sequences": corpus.sequences,
            "tokens": whole(corpus.tokens),
            "log_likelihood": corpus.log_likelihood(parameters, parameters.initial),
            "free_parameters": free_parameters,
        }
        if bootstrap:
            summary |= {"resamples": self.resamples, "seed": training.seed}
        return Estimates(self.model, figures.labels, values, errors, lower, upper, summary)

    def _folded(self) -> Model:
        if self.training.pseudocount:  # it goes to the back-off weights too, and so settles them
            return self.model
        return with_full_rows_folded(self.model, self.training.freeze)

    def _corpus(self, model: Model, batches: list[Batch]) -> Corpus:
        training = self.training
        encoder = partial(
            encode,
            model,
            missing=training.missing,
            unknown=training.unknown,
            use_labels=training.use_labels,
        )
        return Corpus.of_files(Shards([batches]), encoder, training.jobs)


def _intervals(values: Floats, errors: Floats, is_effect: Flags) -> Floats:
    """The lower and upper ends. A probability's are symmetric in its logit, so stay in 0 to 1."""
    margins = _NORMAL_QUANTILE * np.array([-errors, errors])
    ends = values + margins
    inside = ~is_effect & (values > 0) & (values < 1)
    chances = values[inside]
    logits = log(chances / (1 - chances)) + margins[:, inside] / (chances * (1 - chances))
    with np.errstate(over="ignore"):
        ends[:, inside] = 1 / (1 + np.exp(-logits))
    return np.where(is_effect, ends, ends.clip(0, 1))
