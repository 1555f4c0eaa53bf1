"""How well a model's decoded states agree with known labels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from hmmcli.data.python import Data, as_batch
from hmmcli.data.sequences import UNLABELLED, Batch
from hmmcli.errors import UserError, quoted, warn
from hmmcli.inference.columns import Columns, Record, table_of
from hmmcli.inference.decoding import Method, decode
from hmmcli.inference.result import Result
from hmmcli.inference.scoring import Scorer
from hmmcli.inference.summaries import DecodingSummary
from hmmcli.model import Model

if TYPE_CHECKING:
    from hmmcli.inference.dictionary import Dictionary
    from hmmcli.inference.dictionary.entries import Phrases


@dataclass(frozen=True, eq=False, repr=False)
class Score(Result):
    """What `score` gives: the summary of `decode --score`. Its table is `by_state`.

    Attributes
    ----------
    accuracy : float
        The share of tokens whose decoded state is their label.
    known_accuracy, unknown_accuracy : float or None
        The same, among the tokens that the model has and lacks. None if there are none.
    precision, recall, f1 : float or None
        Of whole spans, as conlleval counts them. None unless the states are span labels.
    by_state, by_type : list of dict
        `labelled`, `precision`, `recall` and `f1` for each `state`, and each `type` of span.
    confusions : list of dict
        The `label`, `predicted` and `count` of the ten commonest mistakes.
    sequences, tokens, missing, without_path : int
        How much data there was. Weights may make `tokens` and `missing` fractional.
    log_probability : float
        Of all the tokens and their decoded paths.
    unknown_share : float
        The share of tokens that the model lacks.

    Examples
    --------
    >>> model = hmmcli.load("samples/boxes.yaml")
    >>> found = hmmcli.score(model, [["red", "white", "red"]], [["box3", "box2", "box3"]])
    >>> found.confusions
    [{'label': 'box2', 'predicted': 'box3', 'count': 1}]
    """

    accuracy: float
    known_accuracy: float | None
    unknown_accuracy: float | None
    by_state: list[Record]
    confusions: list[Record]
    sequences: int
    tokens: float
    missing: float
    without_path: int
    log_probability: float
    unknown_share: float
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    by_type: list[Record] = field(default_factory=list)

    def tables(self) -> Iterator[Columns]:
        yield table_of(self.by_state)

    def _headline(self) -> str:
        if self.f1 is None:
            return f"accuracy {self.accuracy:.2%}"
        return f"accuracy {self.accuracy:.2%}, F1 of spans {self.f1:.2%}"


def score(
    model: Model,
    data: Data,
    labels: Data | None = None,
    *,
    method: Method = "viterbi",
    dictionary: "Dictionary | Phrases | None" = None,
    missing: Iterable[str] = (),
    unknown: str | None = None,
    jobs: int | None = None,
) -> Score:
    """Decode sequences without their labels, and compare the states with the labels.

    Parameters
    ----------
    model : Model
    data : Sequences or list of sequences
    labels : list of sequences, optional
        The true state of every token; by default, the labels that `data` was read with.
        A token without one is refused. A label that the model lacks counts as wrong.
    method : "viterbi" or "posterior"
        The most probable path, or the most probable state at each token.
    dictionary : Dictionary, path, list of str or mapping, optional
        Phrases that each stay one span. A `Dictionary` is prepared once, and the rest at each call.
    missing : list of str
        Tokens that stand for no observation.
    unknown : "error", "missing", "impossible" or "guess-or-impossible", optional
        What to make of a token that the model lacks. By default it is guessed at if the
        model can, and is otherwise an error.
    jobs : int, optional
        The most threads to use.

    Returns
    -------
    Score
        `.accuracy`, `.f1` for span labels, `.by_state`, `.confusions` and more.

    Examples
    --------
    >>> model = hmmcli.load("samples/boxes.yaml")
    >>> hmmcli.score(model, [["red", "white", "red"]], [["box3", "box2", "box3"]])
    <Score: accuracy 66.67%>
    """
    batch = _fully_labelled(as_batch(data, model, labels))
    decoding = decode(
        model,
        batch,
        method=method,
        dictionary=dictionary,
        missing=missing,
        unknown=unknown,
        jobs=jobs,
    )
    scorer = Scorer(model)
    scorer.add(decoding)
    scorer.check()
    summary = DecodingSummary()
    summary.add(decoding)
    if summary.without_path.count:
        warn(f"no path through {summary.without_path}, whose tokens all count as wrong")
    fields: dict[str, Any] = summary.fields() | scorer.fields()
    return Score(**fields)


def _fully_labelled(batch: Batch) -> Batch:
    """With its labels as a reader of files would leave them."""
    if batch.labels is None:
        remedy = "Give labels=, or read the data with needs_labels=True."
        raise UserError("there are no labels to compare with", remedy)
    labels = batch.labels.compacted().renamed(lambda name: name.strip() or UNLABELLED).composed()
    position = labels.first([name == UNLABELLED for name in labels.names])
    if position is not None:
        problem = f"{quoted(batch.tokens.at(position))} has no label ({batch.describe(position)})"
        raise UserError(problem, "Label it, or leave its sequence out.")
    return replace(batch, labels=labels)
