"""A model as a Graphviz diagram."""

from collections.abc import Iterator

import numpy as np

from hmmcli import limits
from hmmcli.arrays import Flags, Floats
from hmmcli.errors import UserError
from hmmcli.inference.structure import StateProfile
from hmmcli.model import Model
from hmmcli.text import visible

MOST_ARROWS = 150  # beyond a state's likeliest; more cannot be read, nor laid out in good time
_LONGEST_NAME = 60
_SYMBOLS_IN_A_BOX = 3
_LEAST_SHARE = 1e-9  # so that the arrows of a state that dies out are still ranked
_SHARE_OF_START = 0.1  # as if sequences were ten tokens long


def _text(name: str) -> str:
    """Graphviz reads backslash escapes and HTML entities even inside quotes."""
    name = visible(name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…")
    return name.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def dot_lines(model: Model, profiles: list[StateProfile]) -> Iterator[str]:
    size = len(model.states)
    if size > limits.DENSE_STATES:
        problem = f"a diagram may have {limits.DENSE_STATES:,} states, not {size:,}"
        raise UserError(problem, "Use --format tsv or --plot.")
    leaving = model.leaving()
    chances = np.zeros((size + 1, size + 1))  # the last row is the start, the last column the end
    chances[:size, : leaving.shape[1]] = leaving
    chances[size, :size] = model.start
    is_drawn = _worth_drawing(chances, profiles)

    yield "digraph model {\n  rankdir=LR\n  node [shape=box, style=rounded]\n"
    if hidden := np.count_nonzero(chances) - np.count_nonzero(is_drawn):
        yield f'  label="{hidden:,} rarely taken transitions are not drawn"\n'
    yield "  start [shape=point, width=0.15]\n"
    if model.has_end:
        yield "  end [shape=point, width=0.15, peripheries=2]\n"
    for at, profile in enumerate(profiles):
        symbols = profile.likeliest[:_SYMBOLS_IN_A_BOX]
        likeliest = "  ".join(f"{_text(name)} {chance:.2g}" for name, chance in symbols)
        yield f'  s{at} [label="{_text(profile.name)}\\n{likeliest}"]\n'
    for source, target in np.argwhere(is_drawn).tolist():
        chance = chances[source, target]
        tail = f"s{source}" if source < size else "start"
        head = f"s{target}" if target < size else "end"
        yield f'  {tail} -> {head} [label="{chance:.4g}", penwidth={0.5 + 2 * chance:.2f}]\n'
    yield "}\n"


def _worth_drawing(chances: Floats, profiles: list[StateProfile]) -> Flags:
    """The arrows that are taken most often, and each state's likeliest."""
    visits = np.array([*(profile.share + _LEAST_SHARE for profile in profiles), _SHARE_OF_START])
    traffic = chances * visits[:, None]
    is_drawn = np.zeros(chances.shape, bool)
    is_drawn.flat[np.argsort(-traffic, axis=None, kind="stable")[:MOST_ARROWS]] = True
    is_drawn[np.arange(len(chances)), chances.argmax(axis=1)] = True
    return is_drawn & (chances > 0)
