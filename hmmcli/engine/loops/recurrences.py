"""What the rest of the engine may use of the loops.

The build joins their modules into one extension of this name, so that the compiler can inline
across them. Python imports this file only where there is no such extension.
"""

from hmmcli.engine.loops.backward import Onward, posteriors
from hmmcli.engine.loops.expected_counts import Counts, expected_counts
from hmmcli.engine.loops.filtering import Tracks, filter_ends, filter_events
from hmmcli.engine.loops.forward import forward
from hmmcli.engine.loops.k_best import Ranking, offer_detours
from hmmcli.engine.loops.lexicon import number_words, spell_words
from hmmcli.engine.loops.packing import (
    least_above_zero,
    number_tiles,
    pack_evidence,
    pack_transitions,
    unpack_counts,
)
from hmmcli.engine.loops.sampling import Walk, draw_back, walk_on
from hmmcli.engine.loops.tiles import Direction, TiledModel, zeros_for_tiles
from hmmcli.engine.loops.trellis import Block, Scores, Trellis
from hmmcli.engine.loops.viterbi import trace_back, viterbi

__all__ = [
    "Block",
    "Counts",
    "Direction",
    "Onward",
    "Ranking",
    "Scores",
    "TiledModel",
    "Tracks",
    "Trellis",
    "Walk",
    "draw_back",
    "expected_counts",
    "filter_ends",
    "filter_events",
    "forward",
    "least_above_zero",
    "number_tiles",
    "number_words",
    "offer_detours",
    "pack_evidence",
    "pack_transitions",
    "posteriors",
    "spell_words",
    "trace_back",
    "unpack_counts",
    "viterbi",
    "walk_on",
    "zeros_for_tiles",
]
