"""Keeps EM from making zeros that it does not mean, since it can never undo one."""

import numpy as np

from hmmcli.arrays import Flags, Floats
from hmmcli.caching import cached_property
from hmmcli.model import SLIVER, emissions_key
from hmmcli.model.parameters import Parameters
from hmmcli.training.em.corpus import Corpus

_LEAST_PLAIN = 1e-300  # as small as an expected count can be told from 0


class Floor:
    """In a plain model an entry becomes 0 only if no path through the data uses it, as in the
    textbook. In a smoothed model none does.
    """

    def __init__(self, parameters: Parameters, corpus: Corpus) -> None:
        self._parameters = parameters
        self._corpus = corpus
        self._is_plain = not parameters.like.is_smoothed
        self._least = _LEAST_PLAIN if self._is_plain else SLIVER

    def applied(self, old: Floats, new: Floats) -> Floats:
        """Raises the low entries of `new`, in place."""
        is_low = new < self._least
        if not is_low.any():
            return new
        low = np.flatnonzero(is_low & self._is_guarded)
        # Later updates use the same paths as the first, so only that one can find a true zero.
        is_first_update = old is self._parameters.initial
        if self._is_plain and is_first_update and not new[low].all():
            low = low[self._is_used[low]]
        new[low] = np.maximum(new[low], np.minimum(old[low], self._least))
        return new

    @cached_property
    def _is_guarded(self) -> Flags:
        """In a plain model, not the emissions of a symbol that the data lacks."""
        is_guarded = self._parameters.is_movable.copy()
        if self._is_plain:
            for number, channel in enumerate(self._parameters.like.channels):
                occurs = self._corpus.frequencies(number, channel.outcomes) > 0
                place = self._parameters.places[emissions_key(number)]
                is_guarded[place] &= channel.tables[0].cells.by_column(occurs)
        return is_guarded

    @cached_property
    def _is_used(self) -> Flags:
        """With every row flat, no path is so unlikely that its counts underflow."""
        parameters = self._parameters
        flat = parameters.m_step(np.ones(len(parameters.initial)), parameters.initial)
        return parameters.pooled(self._corpus.e_step(parameters, flat).entries) > 0
