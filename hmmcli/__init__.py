"""Discrete hidden Markov models. docs/python.md describes these functions.

Each is imported when it is first used, so that `import hmmcli` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hmmcli.data.dataset import Sequences as Sequences
    from hmmcli.data.indices import Indices as Indices
    from hmmcli.display.plotting import plot as plot
    from hmmcli.errors import Note as Note
    from hmmcli.errors import UserError as UserError
    from hmmcli.formats.model_files import load as load
    from hmmcli.formats.model_files import save as save
    from hmmcli.formats.reading import read as read
    from hmmcli.inference.classification import Classification as Classification
    from hmmcli.inference.classification import classify as classify
    from hmmcli.inference.decoding import decode as decode
    from hmmcli.inference.dictionary import Dictionary as Dictionary
    from hmmcli.inference.evaluation import Evaluation as Evaluation
    from hmmcli.inference.evaluation import evaluate as evaluate
    from hmmcli.inference.filtering import Filter as Filter
    from hmmcli.inference.filtering import Step as Step
    from hmmcli.inference.fit_check import FitCheck as FitCheck
    from hmmcli.inference.fit_check import check_fit as check_fit
    from hmmcli.inference.paths import Decoding as Decoding
    from hmmcli.inference.posteriors import posteriors as posteriors
    from hmmcli.inference.prediction import Prediction as Prediction
    from hmmcli.inference.prediction import predict as predict
    from hmmcli.inference.sampling import sample as sample
    from hmmcli.inference.score import Score as Score
    from hmmcli.inference.score import score as score
    from hmmcli.inference.trace import Trace as Trace
    from hmmcli.inference.trace import trace as trace
    from hmmcli.model import Model as Model
    from hmmcli.model.making import make_model as make_model
    from hmmcli.training.fit import Fit as Fit
    from hmmcli.training.supervised.train import train_supervised as train_supervised
    from hmmcli.training.uncertainty.estimation import estimates as estimates
    from hmmcli.training.uncertainty.result import Estimates as Estimates
    from hmmcli.training.unsupervised import train_em as train_em

__version__ = "0.3.0"

_HOMES = {
    "UserError": "errors",
    "Note": "errors",
    "Model": "model",
    "make_model": "model.making",
    "load": "formats.model_files",
    "save": "formats.model_files",
    "Sequences": "data.dataset",
    "Indices": "data.indices",
    "read": "formats.reading",
    "evaluate": "inference.evaluation",
    "decode": "inference.decoding",
    "Dictionary": "inference.dictionary",
    "posteriors": "inference.posteriors",
    "predict": "inference.prediction",
    "Filter": "inference.filtering",
    "Step": "inference.filtering",
    "classify": "inference.classification",
    "sample": "inference.sampling",
    "check_fit": "inference.fit_check",
    "FitCheck": "inference.fit_check",
    "score": "inference.score",
    "Score": "inference.score",
    "trace": "inference.trace",
    "Trace": "inference.trace",
    "plot": "display.plotting",
    "train_supervised": "training.supervised.train",
    "train_em": "training.unsupervised",
    "estimates": "training.uncertainty.estimation",
    "Estimates": "training.uncertainty.result",
    "Evaluation": "inference.evaluation",
    "Decoding": "inference.paths",
    "Prediction": "inference.prediction",
    "Classification": "inference.classification",
    "Fit": "training.fit",
}


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]


if not TYPE_CHECKING:  # or a type checker would accept any name
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        globals()[name] = value  # so that the next look-up does not come here
        return value
