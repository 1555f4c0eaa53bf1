"""Keeps EM from making zeros that it does not mean, since it can never undo one."""

from functools import cached_property

import numpy as np

from hmmcli.arrays import Flags, Floats
from hmmcli.model import SLIVER, emissions_key
from hmmcli.model.parameters import Parameters
from hmmcli.training.em.corpus import Corpus

_LEAST_PLAIN = 1e-300  # as small as an expected count can be told from 0


class Floor:
    """In a plain model an entry becomes 0 only if no path through the data uses it, as in the
    textbook. In a smoothed model none does.
    """

    def __init__(self, parameters: Parameters, corpus: Corpus) -> None:
        self._parameters, self._corpus = parameters, corpus
        self._is_plain = not parameters.like.is_smoothed
        self._least = _LEAST_PLAIN if self._is_plain else SLIVER

    def applied(self, old: Floats, new: Floats) -> Floats:
        least = np.minimum(old, self._least)
        is_low = new < least
        if not is_low.any():
            return new
        if self._is_plain:
            is_low &= ~self._is_absent_symbol
            if not new[is_low].all():  # only then is it worth a pass to find out why
                is_low &= self._is_used | (new > 0)
        return np.where(is_low, least, new)

    @cached_property
    def _is_absent_symbol(self) -> Flags:
        is_absent = np.zeros(len(self._parameters.initial), bool)
        for number, channel in enumerate(self._parameters.like.channels):
            frequencies = self._corpus.frequencies(number, channel.outcomes)
            place = self._parameters.places[emissions_key(number)]
            is_absent[place] = (frequencies == 0)[channel.tables[0].cells.columns]
        return is_absent

    @cached_property
    def _is_used(self) -> Flags:
        """With every row flat, no path is so unlikely that its counts underflow."""
        parameters = self._parameters
        flat = parameters.m_step(np.ones(len(parameters.initial)), parameters.initial)
        return parameters.pooled(self._corpus.e_step(parameters, flat).entries) > 0
