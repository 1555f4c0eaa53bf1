"""Allows only the states that keep a dictionary's matches whole, as labels would."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import latin_runs
from hmmcli.arrays import Flags, Floats, Ints, index_type, ranges
from hmmcli.caching import cached_property
from hmmcli.data.encoding import Encoded, tokens_by_channel, with_boundaries, word_boundaries
from hmmcli.data.observations import Observations
from hmmcli.engine.forward import forward
from hmmcli.engine.posteriors import posteriors
from hmmcli.inference.dictionary import Dictionary
from hmmcli.inference.dictionary.marking import ALONE, FIRST, LAST, MIDDLE, PLACES
from hmmcli.inference.dictionary.trie import Matches, joined, longest_from_the_left

_STRETCH_TOKENS = 1 << 15  # searched at a time, so that the temporary arrays stay in cache


def with_whole_phrases(encoded: Encoded, dictionary: Dictionary, jobs: int | None) -> Encoded:
    """With a segmenter's rules for spaces and Latin runs too, since a match may overrule one."""
    matcher = _Matcher(encoded, dictionary, jobs)
    matches = matcher.longest()
    forced = matcher.forcing(matches)
    if not len(matches.starts):
        return forced
    is_stuck = forward(forced.problem(jobs)).totals == -np.inf
    if not is_stuck.any():
        return forced
    forced = matcher.forcing(matcher.salvaged(matches, is_stuck))
    has_path = forward(forced.problem(jobs)).totals > -np.inf  # if not, no match was to blame
    lost_a_match = is_stuck & has_path
    return replace(forced, lost_a_match=lost_a_match) if lost_a_match.any() else forced


class _Matcher:
    """One batch and one dictionary."""

    def __init__(self, encoded: Encoded, dictionary: Dictionary, jobs: int | None) -> None:
        self._encoded = encoded
        self._dictionary = dictionary
        self._marking = dictionary.marking
        self._jobs = jobs
        self._offsets = encoded.batch.offsets
        self._token_count = int(self._offsets[-1])
        self._boundaries = word_boundaries(encoded)

    def longest(self) -> Matches:
        def choose(occurrences: Iterator[Matches], stretch: slice) -> Matches:
            return longest_from_the_left(occurrences, stretch.stop - stretch.start)

        return self._typed(self._searched(choose))

    def salvaged(self, matches: Matches, is_stuck: Flags) -> Matches:
        """With those of the stuck sequences chosen again, so that each keeps a path."""
        from hmmcli.inference.dictionary.salvage import Salvage

        is_in_stuck = is_stuck.repeat(self._encoded.batch.lengths)

        def choose(occurrences: Iterator[Matches], stretch: slice) -> Matches:
            return joined([each.select(is_in_stuck[stretch][each.starts]) for each in occurrences])

        candidates = self._typed(self._searched(choose))
        salvage = Salvage(
            self._marking,
            candidates,
            outside=self._with_labels(self._unforced).problem(),
            inside=self._with_labels(self._encoded).problem(),
        )
        kept = [salvage.matches_of(sequence) for sequence in np.flatnonzero(is_stuck).tolist()]
        return joined([matches.select(~is_in_stuck[matches.starts]), *kept])

    def forcing(self, matches: Matches) -> Encoded:
        starts, stops, kinds = matches
        marking = self._marking
        within = marking.within.reshape(-1, marking.within.shape[-1])
        free = len(within)
        lengths = stops - starts
        codes = np.full(self._token_count, free, index_type(free + 1))
        first_codes = (kinds * len(PLACES)).astype(codes.dtype)
        long = np.flatnonzero(lengths > 2)
        middles = lengths[long] - 2
        codes[ranges(starts[long] + 1, middles)] = (first_codes[long] + MIDDLE).repeat(middles)
        codes[stops - 1] = first_codes + LAST
        codes[starts] = np.where(lengths == 1, first_codes + ALONE, first_codes + FIRST)
        is_free = codes == free

        encoded = self._encoded
        if self._boundaries is not None:
            boundaries = np.where(is_free, self._boundaries, latin_runs.FREE)
            encoded = with_boundaries(encoded, boundaries)
        observations = _allowing(encoded.observations, within, codes)
        if not marking.after.all():
            followed = ~self._is_end_of_sequence[stops]
            observations = self._beside(
                observations, marking.after, stops[followed], kinds[followed]
            )
        if not marking.before.all():
            # After another match, that one's rule for the next token keeps the two apart.
            preceded = ~self._is_end_of_sequence[starts] & is_free[starts - 1]
            observations = self._beside(
                observations, marking.before, starts[preceded] - 1, kinds[preceded]
            )
        return replace(encoded, observations=observations)

    def _beside(
        self, observations: Observations, masks: Flags, positions: Ints, kinds: Ints
    ) -> Observations:
        codes = np.full(self._token_count, len(masks), index_type(len(masks) + 1))
        codes[positions] = kinds
        return _allowing(observations, masks, codes)

    def _with_labels(self, encoded: Encoded) -> Encoded:
        """With labels that rule nothing out, since a tagger's evidence is wider under labels."""
        no_masks = np.empty((0, len(encoded.model.states)), bool)
        codes = np.zeros(self._token_count, np.uint8)
        return replace(encoded, observations=_allowing(encoded.observations, no_masks, codes))

    @cached_property
    def _unforced(self) -> Encoded:
        if self._boundaries is None:
            return self._encoded
        return with_boundaries(self._encoded, self._boundaries)

    @cached_property
    def _is_end_of_sequence(self) -> Flags:
        """At the place before each token, and after the last. Either end counts."""
        flags = np.zeros(self._token_count + 1, bool)
        flags[self._offsets] = True
        return flags

    def _searched(self, choose: Callable[[Iterator[Matches], slice], Matches]) -> Matches:
        """What `choose` takes from the occurrences in each stretch of whole sequences."""
        batch = self._encoded.batch
        is_barrier = self._is_end_of_sequence.copy()
        if self._dictionary.is_for_segmenter and batch.spaces is not None:
            is_barrier[batch.spaces] = True
        is_edge = np.ones(self._token_count + 1, bool)
        if self._boundaries is not None:
            is_edge[:-1] = self._boundaries != latin_runs.JOINED
        tokens = tokens_by_channel(self._encoded.model, batch)[0]
        trie = self._dictionary.trie
        numbered = trie.numbered(tokens.names)

        wanted_cuts = np.arange(0, self._token_count, _STRETCH_TOKENS)
        cuts = np.union1d(
            self._offsets[self._offsets.searchsorted(wanted_cuts)], self._offsets[-1:]
        )
        found = []
        for first, end in pairwise(cuts.tolist()):
            stretch = slice(first, end)
            places = slice(first, end + 1)
            occurrences = trie.matches(
                numbered, tokens.codes[stretch], is_edge[places], is_barrier[places]
            )
            starts, stops, kinds = choose(occurrences, stretch)
            found.append(Matches(starts + first, stops + first, kinds))
        return joined(found)

    def _typed(self, matches: Matches) -> Matches:
        """Where the scheme needs it, each with the type that the model expects most of it."""
        marking = self._marking
        if not (marking.needs_single_types and marking.has_several_types(matches.kinds).any()):
            return matches
        expected = self._expected_before[matches.stops] - self._expected_before[matches.starts]
        expected[~marking.types_of_kind[matches.kinds]] = -np.inf
        return matches._replace(kinds=expected.argmax(axis=1))

    @cached_property
    def _expected_before(self) -> Floats:
        """Position × type: how many of the earlier tokens are expected to have it."""
        states_of_type = self._marking.states_of_type
        cells = self._token_count * states_of_type.shape[1]
        limits.check_numbers(cells, "choosing the matches' types", "Give each phrase one type.")
        gamma = posteriors(self._unforced.problem(self._jobs), keeps_gamma=True).gamma
        assert gamma is not None
        by_type = np.nan_to_num(gamma @ states_of_type.T)  # an impossible sequence has NaN
        return np.vstack([np.zeros(len(states_of_type)), by_type.cumsum(axis=0)])


def _allowing(observations: Observations, masks: Flags, codes: Ints) -> Observations:
    """The masks are code × state, and the code past the last leaves a token free."""
    every_state = np.ones(masks.shape[1], bool)
    return observations.allowing(np.vstack([masks, every_state]).T, codes)
