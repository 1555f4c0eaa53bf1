"""A model as a Graphviz diagram."""

from collections.abc import Iterator

import numpy as np

from hmmcli import limits
from hmmcli.errors import UserError
from hmmcli.formats.text import visible
from hmmcli.inference.structure import StateProfile
from hmmcli.model import Model

MOST_ARROWS = 150  # beyond a state's likeliest; more cannot be read, nor laid out in good time
_LONGEST_NAME = 60


def _text(name: str) -> str:
    """Graphviz reads backslash escapes and HTML entities even inside quotes."""
    name = visible(name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…")
    return name.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def dot_lines(model: Model, profiles: list[StateProfile]) -> Iterator[str]:
    size = len(model.states)
    if size > limits.DENSE_STATES:
        problem = f"a diagram may have {limits.DENSE_STATES:,} states, not {size:,}"
        raise UserError(problem, "Use --format tsv or --plot.")
    leaving = model.leaving([*range(size)])
    chances = np.zeros((size + 1, size + 1))  # the last row is the start, the last column the end
    chances[:size, : leaving.shape[1]], chances[size, :size] = leaving, model.start
    traffic = chances * np.array([*(profile.share + 1e-9 for profile in profiles), 0.1])[:, None]
    drawn = np.zeros(chances.shape, bool)
    drawn.flat[np.argsort(-traffic, axis=None, kind="stable")[:MOST_ARROWS]] = True
    drawn[np.arange(size + 1), chances.argmax(axis=1)] = True
    drawn &= chances > 0
    yield "digraph model {\n  rankdir=LR\n  node [shape=box, style=rounded]\n"
    if hidden := np.count_nonzero(chances) - np.count_nonzero(drawn):
        yield f'  label="{hidden:,} rarely taken transitions are not drawn"\n'
    yield "  start [shape=point, width=0.15]\n"
    if model.end is not None:
        yield "  end [shape=point, width=0.15, peripheries=2]\n"
    for at, profile in enumerate(profiles):
        likeliest = "  ".join(f"{_text(name)} {p:.2g}" for name, p in profile.likeliest[:3])
        yield f'  s{at} [label="{_text(profile.name)}\\n{likeliest}"]\n'
    for source, target in np.argwhere(drawn).tolist():
        chance = chances[source, target]
        ends = f"s{source}" if source < size else "start", f"s{target}" if target < size else "end"
        style = f'label="{chance:.4g}", penwidth={0.5 + 2 * chance:.2f}'
        yield f"  {ends[0]} -> {ends[1]} [{style}]\n"
    yield "}\n"
