"""Tokens answered as they arrive, for many sequences at once."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Floats, Ints, distinct_pairs, look_up
from hmmcli.data.covariates import design_of_events
from hmmcli.data.encoding import Unknown, missing_tokens
from hmmcli.data.live import ChannelReader, Outcomes, RememberedEvidence
from hmmcli.data.patterns import Patterns
from hmmcli.data.python import check_model
from hmmcli.data.sequences import EITHER, MISSING, Coded
from hmmcli.data.tokens import token_name
from hmmcli.engine import filtering as engine
from hmmcli.engine.strips import TiledProblem
from hmmcli.errors import UserError, check_choice, check_list, check_range, counted, quoted
from hmmcli.model import Model
from hmmcli.model.expansion import chain_of
from hmmcli.model.lookup import MISSING_OUTCOME

_ONLY_EVENT = np.zeros(1, np.intp)  # its code, in a run of one


class Step(NamedTuple):
    """What a `Filter` answers for one token, or for an end.

    Attributes
    ----------
    position : int
        From 1, among the tokens with its id. The end comes after the last.
    log_probability : float
        Given the earlier tokens with its id; -inf if it is impossible or unknown.
    window : float
        The mean of that over the id's last tokens, less missing ones; NaN if all are missing.
    state : str
        The likeliest state now.
    states : array of float
        The probability of each of the model's states. An end has those of the last token.

    Examples
    --------
    >>> step = hmmcli.Filter(hmmcli.load("samples/boxes.yaml")).update("red")
    >>> step.position, round(step.log_probability, 3), step.state
    (1, -0.616, 'box3')
    >>> step.states.round(2)
    array([0.19, 0.3 , 0.52])
    """

    position: int
    log_probability: float
    window: float
    state: str
    states: Floats


class Steps(NamedTuple):
    """The numbers of a `Step`, for each of a run of events."""

    positions: Ints
    log_probabilities: Floats
    windows: Floats
    states: Floats  # event × state


class Filter:
    """Answers each token as it arrives, given the earlier ones with the same id.

    The numbers are those of `evaluate(per_token=True)` and `predict`. An impossible or unknown
    token scores -inf, and is then passed over as a missing one. A call that raises `UserError`
    changes nothing. Memory depends on the open ids, so `end` those that are over.

    It can be pickled, to go on later. Threads must not use one at the same time.

    Parameters
    ----------
    model : Model
        From `load`, `make_model` or a trainer.
    window : int
        How many of an id's last tokens are averaged.
    missing : list of str
        Tokens that stand for a missing observation.
    unknown : str, optional
        What to do with a token that the model lacks, as for the commands' --unknown. By default
        it is guessed at if the model can, and is otherwise impossible.

    Examples
    --------
    >>> live = hmmcli.Filter(hmmcli.load("samples/boxes.yaml"), window=2)
    >>> for token in ["red", "blue", "white", "red"]:
    ...     step = live.update(token, id="job 7")
    ...     print(f"{step.log_probability:.2f} {step.window:.2f} {step.state}")
    -0.62 -0.62 box3
    -inf -inf box3
    -0.76 -inf box2
    -0.64 -0.70 box3
    >>> live.ids
    ['job 7']
    """

    def __init__(
        self,
        model: Model,
        window: int = 20,
        *,
        missing: Iterable[str] = (),
        unknown: str | None = None,
    ) -> None:
        check_model(model)
        check_range("window", window, 1, limits.WINDOW)
        if unknown is not None:
            check_choice("unknown", unknown, [*Unknown])
        self._model = model
        self._window = int(window)
        gaps = missing_tokens(missing)
        self._readers = [ChannelReader(model, each, gaps, unknown) for each in model.channels]
        self._no_history = (MISSING_OUTCOME,) * (model.context * len(model.channels))
        self._histories: dict[int, Outcomes] = {}  # by track, if the model has a context
        self._tracks: dict[Hashable, int] = {}  # by id
        self._prepare()
        self._passes = engine.OpenPasses(self._tiled, self._window, model.context)

    def _prepare(self) -> None:
        """Makes what a pickle leaves out."""
        self._tiled = engine.tiled_for_filter(chain_of(self._model))
        self._evidence = RememberedEvidence(self._model)

    def __getstate__(self) -> dict[str, Any]:
        prepared = ("_tiled", "_evidence")
        return {name: value for name, value in vars(self).items() if name not in prepared}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._prepare()

    def __repr__(self) -> str:
        return f"<Filter: {counted(len(self._tracks), 'open id')}, window {self._window}>"

    @property
    def model(self) -> Model:
        return self._model

    @property
    def window(self) -> int:
        return self._window

    @property
    def ids(self) -> list[Any]:
        """Those that have had a token, and no end since."""
        return list(self._tracks)

    @property
    def most_ids(self) -> int:
        """How many may be open at once."""
        return limits.most_open_ids(self._passes.numbers_a_track)

    def update(
        self, token: Any, id: Hashable = None, *, covariates: Mapping[str, Any] | None = None
    ) -> Step:
        """Take the next token of an id. A new id starts a sequence.

        Parameters
        ----------
        token : str or number
            None if it is missing. For several channels, a tuple in the model's order.
        id : str, or any other key, optional
        covariates : mapping, optional
            The value of each of the model's covariates at this token.

        Returns
        -------
        Step
        """
        outcomes: Outcomes = ()
        for reader, value in zip(self._readers, self._by_channel(token), strict=True):
            outcomes += (*reader.outcomes([token_name(value, reader.channel.symbol_numbers)]),)
        tiled = self._tiled
        if self._model.effects is not None:
            given = {} if covariates is None else covariates
            cells = {name: Coded([token_name(cell)], _ONLY_EVENT) for name, cell in given.items()}
            tiled, _ = self._under_covariates([id], _ONLY_EVENT, cells)
        if id not in self._tracks:
            self._open([id])

        track = self._tracks[id]
        if self._no_history:
            outcomes = self._with_history(track, outcomes)
        (row,) = self._evidence.rows([outcomes])
        event = np.array([[track, row, 0]], np.intp)
        return self._step(self._passes.advance(tiled, self._evidence.table, event))

    def update_many(
        self, ids: Coded, channels: list[Coded], covariates: Mapping[str, Coded] | None = None
    ) -> Steps:
        """`update` for a run of events, in order, whose ids may be interleaved.

        Each `Coded` is a pair: some distinct texts, and an array that indexes them for each event.
        The channels are in the model's order; or there is one, of steps such as `a|b`.
        """
        columns = [*channels, *(covariates or {}).values()]
        if any(len(column.codes) != len(ids.codes) for column in columns):
            raise UserError("the columns differ in length", "Give each a value for every event.")
        if not len(ids.codes):
            return self.end_many([])
        ids = ids.compacted()
        distinct, codes = self._distinct_outcomes(channels)
        events = np.zeros((len(codes), len(engine.EVENT_COLUMNS)), np.intp)
        tiled = self._tiled
        if self._model.effects is not None:
            tiled, variants = self._under_covariates(ids.names, ids.codes, covariates or {})
            events[:, engine.VARIANT] = variants
        self._open([name for name in dict.fromkeys(ids.names) if name not in self._tracks])

        tracks = look_up(np.array([self._tracks[name] for name in ids.names]), ids.codes)
        events[:, engine.TRACK] = tracks
        if self._no_history:
            latest = map(distinct.__getitem__, codes.tolist())
            in_context = list(map(self._with_history, tracks.tolist(), latest))
            events[:, engine.ROW] = self._evidence.rows(in_context)
        else:
            events[:, engine.ROW] = look_up(np.array(self._evidence.rows(distinct)), codes)
        return _steps(self._passes.advance(tiled, self._evidence.table, events))

    def end(self, id: Hashable = None) -> Step:
        """Close an id, and score its end. If the model has no ends, that is 0 and the window stays.

        Examples
        --------
        >>> live = hmmcli.Filter(hmmcli.load("samples/boxes.yaml"))
        >>> first = live.update("red")
        >>> live.end().log_probability, live.ids
        (0.0, [])
        """
        return self._step(self._close([id]))

    def end_many(self, ids: Sequence[Hashable]) -> Steps:
        """`end` for each of these."""
        check_list("ids", ids)
        return _steps(self._close(ids))

    def _by_channel(self, token: Any) -> Sequence[Any]:
        width = len(self._readers)
        if isinstance(token, tuple):
            values: Sequence[Any] = token
        elif width == 1:
            return (token,)
        else:
            name = token_name(token)
            values = [MISSING] * width if name == MISSING else name.split(EITHER)
        if len(values) != width:
            problem = f"{quoted(str(token))} is not a step of the model's"
            remedy = f"Give a token for each, in a tuple or joined by {EITHER}."
            raise UserError(f"{problem} {counted(width, 'channel')}", remedy)
        return values

    def _distinct_outcomes(self, channels: list[Coded]) -> tuple[list[Outcomes], Ints]:
        """Those of the channels together, and each event's number among them."""
        width = len(self._readers)
        channels = [tokens.compacted() for tokens in channels]
        if len(channels) == 1 and width > 1:
            steps = map(self._by_channel, channels[0].names)
            channels = [Coded(names, channels[0].codes) for names in zip(*steps, strict=True)]
        if len(channels) != width:
            problem = f"the model has {counted(width, 'channel')}, and this has {len(channels)}"
            raise UserError(problem, "Give the channels that the model was trained on.")

        distinct: list[Outcomes] = [()]
        codes: Ints = np.zeros(len(channels[0].codes), np.uint8)
        for reader, tokens in zip(self._readers, channels, strict=True):
            outcomes, of_name = np.unique(reader.outcomes(tokens.names), return_inverse=True)
            of_event = look_up(of_name, tokens.codes)
            before, added, codes = distinct_pairs(codes, len(distinct), of_event, len(outcomes))
            pairs = zip(before.tolist(), outcomes[added].tolist(), strict=True)
            distinct = [(*distinct[at], outcome) for at, outcome in pairs]
        return distinct, codes

    def _with_history(self, track: int, latest: Outcomes) -> Outcomes:
        """The latest outcomes join the track's history, and the oldest leave it."""
        outcomes = latest + self._histories.get(track, self._no_history)
        self._histories[track] = outcomes[: len(self._no_history)]
        return outcomes

    def _under_covariates(
        self, ids: Sequence[Hashable], codes: Ints, cells: Mapping[str, Coded]
    ) -> tuple[TiledProblem, Ints]:
        """The chain with a variant for each pattern of covariates, and each event's variant."""
        effects = self._model.effects
        assert effects is not None
        seen = {id: self._passes.tokens_seen(self._tracks[id]) for id in ids if id in self._tracks}
        events = [ids[code] for code in codes.tolist()]
        positions = []
        for id in events:
            seen[id] = seen.get(id, 0) + 1
            positions.append(seen[id])
        design = design_of_events(events, np.array(positions), cells, effects.covariates)
        chain = chain_of(self._model)
        variants = Patterns(design, chain.size).variants(chain, effects)
        return engine.tiled_for_filter(chain, variants), variants.of_row

    def _open(self, ids: list[Any]) -> None:
        most = self.most_ids
        limits.check_open_ids(len(self._tracks) + len(ids), most)
        self._tracks.update(zip(ids, self._passes.open(len(ids), most), strict=True))

    def _close(self, ids: Sequence[Hashable]) -> Floats:
        closing: dict[Hashable, int] = {}
        for id in ids:
            if id not in self._tracks or id in closing:
                remedy = "An id opens with its first token, and ends once."
                raise UserError(f"the id {quoted(str(id))} is not open", remedy)
            closing[id] = self._tracks[id]
        for id, track in closing.items():
            del self._tracks[id]
            self._histories.pop(track, None)
        return self._passes.close(self._tiled, [*closing.values()], has_end=self._model.has_end)

    def _step(self, answers: Floats) -> Step:
        states = answers[0, engine.FIRST_STATE :]
        return Step(
            position=int(answers.item(engine.POSITION)),
            log_probability=answers.item(engine.SCORE),
            window=answers.item(engine.WINDOW),
            state=self._model.states[states.argmax()],
            states=states,
        )


def _steps(answers: Floats) -> Steps:
    return Steps(
        positions=answers[:, engine.POSITION].astype(np.int64),
        log_probabilities=answers[:, engine.SCORE],
        windows=answers[:, engine.WINDOW],
        states=answers[:, engine.FIRST_STATE :],
    )
