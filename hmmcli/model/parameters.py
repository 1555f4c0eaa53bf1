"""A model's tables laid end to end as one vector, and what training may move in it.

Probabilities, counts and priors all lie in that vector, so the M-step, the search and the count of
free parameters never ask what kind of table an entry belongs to.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from hmmcli.arrays import Flags, Floats, Ints, offsets_of, sums_by
from hmmcli.caching import cached_property
from hmmcli.model import START, TRANSITIONS, WIDER, Key, Model
from hmmcli.model.constraints import fixed_by, leaders_of
from hmmcli.model.tilts import START_TILTS, TRANSITION_TILTS, effects_of, tilt_tables

Numbers = Mapping[Key, Floats]  # a vector, by table


class Parameters:
    """Zeros, `fixed` entries and `frozen` parts stay as they are, and `tied` ones stay equal."""

    def __init__(
        self, model: Model, frozen: Collection[str] = (), scales: Floats | None = None
    ) -> None:
        """`scales` are those of the terms of any covariates: see `tilts.py`."""
        self.scales = scales
        self.like = model  # every vector stands for a model like this one, with other numbers
        self.tables = model.tables | tilt_tables(model, scales)
        bounds = offsets_of([table.cells.size for table in self.tables.values()]).tolist()
        self.places = {
            key: slice(*ends) for key, ends in zip(self.tables, pairwise(bounds), strict=True)
        }
        self.initial = self.joined({key: table.numbers for key, table in self.tables.items()})

        lengths = np.concatenate([table.cells.lengths for table in self.tables.values()])
        self._row_lengths = lengths[lengths > 0]
        self._row_starts = offsets_of(self._row_lengths)[:-1]

        self.leaders = self._leaders() if model.tied else None
        is_fixed = self._fixed(frozen)
        self._is_fixed = is_fixed if is_fixed.any() else None
        self.is_movable = (self.initial > 0) & ~is_fixed
        # What a row's fixed entries leave. Summed, since 1 less those would lose a tiny share.
        self._movable_mass = self.totals(self.initial * self.is_movable) if is_fixed.any() else None

    def split(self, vector: Floats) -> dict[Key, Floats]:
        return {key: vector[place] for key, place in self.places.items()}

    def joined(self, numbers: Numbers) -> Floats:
        """With zeros for any table that is left out."""
        return np.concatenate(
            [
                numbers[key] if key in numbers else np.zeros(table.cells.size)
                for key, table in self.tables.items()
            ]
        )

    def model(self, vector: Floats) -> Model:
        numbers = self.split(vector)
        tables = {key: table.with_numbers(numbers[key]) for key, table in self.like.tables.items()}
        model = self.like.with_tables(tables)
        if model.effects is None:
            return model
        effects = effects_of(numbers, self.like, self.scales)
        return replace(model, effects=effects.against_references(model.start, model.transitions))

    @property
    def is_tilt(self) -> Flags:
        """The entries that stand for effects, and are not probabilities of the model."""
        return self.is_in_part(START_TILTS.part) | self.is_in_part(TRANSITION_TILTS.part)

    @property
    def rows(self) -> Ints:
        """Each entry's row."""
        return np.arange(len(self._row_lengths)).repeat(self._row_lengths)

    def is_in_part(self, part: str) -> Flags:
        is_inside = np.zeros(len(self.initial), bool)
        for key, place in self.places.items():
            is_inside[place] = key.part == part
        return is_inside

    def totals(self, vector: Floats) -> Floats:
        """The sum of each entry's row."""
        return np.add.reduceat(vector, self._row_starts).repeat(self._row_lengths)

    def pooled(self, counts: Floats) -> Floats:
        """With each entry's count that of all the entries tied to it."""
        return counts if self.leaders is None else sums_by(self.leaders, counts)[self.leaders]

    def m_step(self, counts: Floats, old: Floats) -> Floats:
        """Relative frequencies. A row with no counts stays as it is in `old`."""
        new = self.pooled(counts) * self._ones_where_movable
        totals = np.add.reduceat(new, self._row_starts)
        is_kept = self._is_fixed
        if not totals.all():
            is_uncounted = totals == 0
            totals[is_uncounted] = 1
            is_kept = is_uncounted.repeat(self._row_lengths) | ~self.is_movable
        new /= totals.repeat(self._row_lengths)
        if self._movable_mass is not None:
            new *= self._movable_mass
        if is_kept is not None:
            np.copyto(new, old, where=is_kept)
        return new

    @cached_property
    def _ones_where_movable(self) -> Floats:
        """Multiplying by flags would convert them at every update."""
        return self.is_movable.astype(np.float64)

    @property
    def is_free(self) -> Flags:
        """The entries that training can move, with tied ones taken once."""
        if self.leaders is None:
            return self.is_movable
        return self.is_movable & (self.leaders == np.arange(len(self.leaders)))

    def free_count(self) -> int:
        """The free entries, less one a row, since each row's sum is given."""
        is_free = self.is_free
        has_free = np.logical_or.reduceat(is_free, self._row_starts)
        return int(np.count_nonzero(is_free) - np.count_nonzero(has_free))

    def _leaders(self) -> Ints:
        """For each entry, the first one that it is tied to, which may be itself."""
        leaders = np.arange(len(self.initial))
        for key, found in leaders_of(self.like).items():
            leaders[self.places[key]] = self.places[key].start + found
        return leaders

    def _fixed(self, frozen: Collection[str]) -> Flags:
        is_fixed = np.zeros(len(self.initial), bool)
        if WIDER in self.places:  # the chain's one silent state is not learnt
            is_fixed[self.places[WIDER]] = True
        for address in (*self.like.fixed, *((part,) for part in frozen)):
            for key, is_named in fixed_by(self.like, address).items():
                is_fixed[self.places[key]] |= is_named
        if self.like.effects is not None:  # the effects on a fixed entry are fixed too
            size = len(self.like.states)
            for plain, tilts in (START, START_TILTS), (TRANSITIONS, TRANSITION_TILTS):
                flags = self.tables[plain].with_numbers(is_fixed[self.places[plain]].astype(float))
                tilted = is_fixed[self.places[tilts]].reshape(-1, flags.shape.states, size)
                tilted[:] = flags.matrix()[:, :size] > 0
        return is_fixed if self.leaders is None else self.pooled(is_fixed.astype(np.float64)) > 0
