"""Room for paths through the states, and a block of one as the loops take it."""

import numpy as np

from hmmcli.arrays import Ints, index_type
from hmmcli.engine.problem import Problem
from hmmcli.engine.sweep import Block

_TO_FIND = -1  # as in `loops/viterbi.py`


def blank_paths(problem: Problem, count: int) -> Ints:
    """Path × token."""
    return np.zeros((count, len(problem.sequences.rows)), index_type(problem.chain.size))


def blank_piece(path: Ints, block: Block) -> Ints:
    """Room for a block's states, and then the path's state at the token after them."""
    tokens = block.tokens
    piece = np.empty(tokens.stop - tokens.start + 1, np.intc)
    piece.fill(_TO_FIND)
    if tokens.stop < len(path):
        piece[-1] = path[tokens.stop]
    return piece


def keep_piece(path: Ints, block: Block, piece: Ints) -> None:
    path[block.tokens] = piece[:-1]
