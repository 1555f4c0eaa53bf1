"""Which rules for spans, such as "I-X follows B-X or I-X", some labels keep."""

import numpy as np

from hmmcli import limits
from hmmcli.alphabets import spans
from hmmcli.arrays import Flags
from hmmcli.errors import Notify, counted
from hmmcli.training.supervised.counting import LabelCounts

_MISLABELLED = 0.25  # of the spans; past this, the labels follow no grammar that we know


def allowed_steps(grammar: spans.Grammar) -> Flags:
    """From each state to each, and then to the end."""
    return np.column_stack([grammar.steps, grammar.end])


def grammar_of(
    states: tuple[str, ...], counts: LabelCounts, notify: Notify
) -> spans.Grammar | None:
    """The rules that the labels keep best, if they mostly keep any."""
    if not spans.mark_spans(states) or len(states) > limits.DENSE_STATES:
        return None
    best = min(spans.grammars(states), key=lambda grammar: _broken_steps(grammar, counts))
    broken = _broken_steps(best, counts)
    if broken > max(_MISLABELLED * _span_count(states, counts), 1):
        notify("the labels look like those of spans but often break their rules, so none are kept")
        return None
    if broken:
        steps = counted(round(broken), "step")
        notify(f"{steps} in the labels broke the rules for spans, and went uncounted")
    return best


def _broken_steps(grammar: spans.Grammar, counts: LabelCounts) -> float:
    steps = counts.steps
    is_allowed = allowed_steps(grammar)[steps.states, steps.columns]
    return float(counts.start[~grammar.start].sum() + steps.numbers[~is_allowed].sum())


def _span_count(states: tuple[str, ...], counts: LabelCounts) -> float:
    """The steps that leave a span."""
    steps = counts.steps
    is_in_span = ~spans.has_role(states, "O")[steps.states]
    continues = np.append(spans.has_role(states, "IE"), False)[steps.columns]
    return float(steps.numbers[is_in_span & ~continues].sum())
