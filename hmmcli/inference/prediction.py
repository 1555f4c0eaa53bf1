"""What comes after sequences."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from hmmcli.arrays import Floats
from hmmcli.data.covariates import design_of_next_tokens
from hmmcli.data.encoding import Encoded, encode
from hmmcli.data.observations import as_context
from hmmcli.data.patterns import Patterns
from hmmcli.data.python import Data, as_batch
from hmmcli.data.sequences import Batch, Coded
from hmmcli.engine.forward import filtered, predicted
from hmmcli.engine.problem import Chain, Variants
from hmmcli.errors import check_range, counted
from hmmcli.inference.columns import ByName, Columns, Record, values_of
from hmmcli.inference.next_symbols import NextSymbol, Ranking, likeliest_steps
from hmmcli.inference.result import Result
from hmmcli.model import Model
from hmmcli.model.expansion import folded
from hmmcli.model.rows import END

Contexts = tuple[tuple[int, ...], ...]  # for each channel, its last symbols, the latest first
COVARIATES_KEPT = "the next token is taken to have the same covariates as each sequence's last"


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Result):
    """What `predict` returns. Its table has a row for each next symbol of each sequence.

    Attributes
    ----------
    next : list
        For each sequence, pairs of symbol and probability, the likeliest first.
    states : array of float
        Sequence × state: the probabilities at the last token.

    Examples
    --------
    >>> model = hmmcli.load("samples/boxes.yaml")
    >>> hmmcli.predict(model, [["red"]]).states.round(2)
    array([[0.19, 0.3 , 0.52]])
    """

    encoded: Encoded
    next: list[Ranking]  # symbols and their probabilities; empty after an impossible sequence
    states: Floats  # sequence × state, at the last token; NaN after an impossible sequence

    @property
    def batch(self) -> Batch:
        return self.encoded.batch

    def _headline(self) -> str:
        return counted(len(self.batch), "sequence")

    def tables(self) -> Iterator[Columns]:
        rows: list[tuple[int, int | None, str, float]] = []
        for sequence, ranking in enumerate(self.next):
            if not ranking:  # an impossible sequence has a row too
                rows.append((sequence, None, "", np.nan))
            for rank, (symbol, probability) in enumerate(ranking, 1):
                rows.append((sequence, rank, symbol, probability))
        owners = np.array([sequence for sequence, _, _, _ in rows])
        yield {
            "id": Coded(self.batch.ids, owners),
            "rank": [rank for _, rank, _, _ in rows],
            "symbol": [symbol for _, _, symbol, _ in rows],
            "probability": np.array([probability for _, _, _, probability in rows]),
            "state": ByName(self.encoded.model.states, self.states[owners]),
        }

    def iter_records(self) -> Iterator[Record]:
        states = values_of(ByName(self.encoded.model.states, self.states))
        for id_, ranking, state in zip(self.batch.ids, self.next, states, strict=True):
            ahead = [{"symbol": name, "probability": chance} for name, chance in ranking]
            yield {"id": id_, "next": ahead, "state": state}


def predict(
    model: Model,
    data: Data,
    *,
    top: int = 5,
    missing: Iterable[str] = (),
    unknown: str | None = None,
    jobs: int | None = None,
) -> Prediction:
    """The likeliest next symbols after each sequence, and the state that it is in.

    The next token is taken to have the same covariates as the last, if the model has any.

    Parameters
    ----------
    model : Model
        From `load`, `make_model` or a trainer.
    data : sequences
        What `read` returns, or a list of sequences: lists of tokens, or strings of characters.
    top : int
        How many symbols to give for each sequence.
    missing : list of str
        Tokens that stand for a missing observation.
    unknown : str, optional
        What to do with a token that the model lacks, as for the commands' --unknown.
    jobs : int, optional
        The most threads to use.

    Returns
    -------
    Prediction
        With `next` and `states`.

    Examples
    --------
    >>> model = hmmcli.load("samples/boxes.yaml")
    >>> symbol, probability = hmmcli.predict(model, [["red"]]).next[0][0]
    >>> symbol, round(probability, 3)
    ('red', 0.541)
    """
    check_range("top", top, 1)
    encoded = encode(model, as_batch(data, model), missing, unknown)
    problem = encoded.problem(jobs)
    now = filtered(problem)  # sequence × node, at the last token
    ends = np.minimum(now @ problem.chain.end, 1) if model.has_end else np.zeros(len(now))
    variants = None
    if problem.variants is not None:
        variants = _variants_of_next_tokens(encoded, problem.chain)
    # P(the sequence goes on, and to this state)
    ahead = folded(model, predicted(problem.chain, now, variants)) * (1 - ends[:, None])

    rankings = _next_steps(encoded, ahead, top)
    for ranking, end in zip(rankings, ends.tolist(), strict=True):
        if end:
            ranking.append((END, end))
        ranking.sort(key=lambda pair: -pair[1])
        del ranking[top:]

    states = np.minimum(folded(model, now), 1)
    states[~now.any(axis=1)] = np.nan
    return Prediction(encoded, rankings, states)


def _variants_of_next_tokens(encoded: Encoded, chain: Chain) -> Variants:
    """With a row for each sequence."""
    effects = encoded.model.effects
    assert effects is not None
    design = design_of_next_tokens(encoded.batch, effects.covariates)
    return Patterns(design, chain.size).variants(chain, effects)


def _next_steps(encoded: Encoded, ahead: Floats, top: int) -> list[Ranking]:
    """Each sequence's candidates. Those that end in the same context are taken together."""
    next_symbol = cache(NextSymbol)  # groups may differ in only one of their channels
    rankings: list[Ranking] = [[] for _ in ahead]
    for contexts, sequences in _by_final_context(encoded).items():
        channels = list(map(next_symbol, encoded.model.channels, contexts))
        found = likeliest_steps(channels, ahead[sequences], top)
        for sequence, ranking in zip(sequences, found, strict=True):
            rankings[sequence] = ranking
    return rankings


def _by_final_context(encoded: Encoded) -> dict[Contexts, list[int]]:
    observations = encoded.observations
    last_rows = observations.sequences.rows[observations.sequences.offsets[1:] - 1]
    by_channel = []
    for channel, outcomes in zip(encoded.model.channels, observations.outcomes, strict=True):
        # The last token joins the context, and the oldest one leaves it.
        contexts = as_context(outcomes[:-1, last_rows], channel)
        by_channel.append(map(tuple, contexts.T.tolist()))
    groups: dict[Contexts, list[int]] = {}
    for sequence, final in enumerate(zip(*by_channel, strict=True)):
        groups.setdefault(final, []).append(sequence)
    return groups
