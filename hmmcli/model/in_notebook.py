"""A model as tables for a notebook."""

from collections.abc import Iterator
from itertools import chain

from hmmcli.errors import counted
from hmmcli.model import WIDER, Key, Model
from hmmcli.model.effect_rows import EffectRow, effect_rows
from hmmcli.model.rows import named_rows
from hmmcli.notebook import MOST_ROWS, html_table

_MOST_TABLES = 12


def model_html(model: Model) -> str:
    keys = list(model.tables)
    parts = [_table(model, key) for key in keys[:_MOST_TABLES]]
    if len(keys) > _MOST_TABLES:
        parts.append(f"<p>And {counted(len(keys) - _MOST_TABLES, 'more table')}.</p>")
    if model.effects is not None:
        title = "Effects on the log-odds; the tables above hold at the references"
        parts.append(html_table(title, EffectRow._fields, effect_rows(model)))
    if model.min_stay or model.fixed or model.tied:
        parts.append(html_table("Constraints", ["kind", "on"], _constraints(model)))
    return f"<div>{''.join(parts)}</div>"


def _table(model: Model, key: Key) -> str:
    states = range(len(model.states))
    # One row more than fits, so that the table shows that it was cut.
    rows = named_rows(model, key, model.tables[key].numbers, states, most=MOST_ROWS + 1)
    title = "What transitions back off to" if key == WIDER else rows.title
    body = (chain([name], row) for name, row in zip(rows.names, rows.each_in_full(), strict=True))
    return html_table(title, ["", *rows.columns], body)


def _constraints(model: Model) -> Iterator[tuple[str, str]]:
    for state, stay in model.min_stay.items():
        yield "min_stay", f"{state}: {stay:,}"
    for address in model.fixed:
        yield "fixed", ", ".join(address)
    for group in model.tied:
        yield "tied", ", ".join(group)
