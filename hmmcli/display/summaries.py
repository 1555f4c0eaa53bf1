"""The summaries that go to standard error."""

from collections.abc import Iterator
from typing import Any

from hmmcli.display.tables import SCREENFUL, Cell, Grid, name, number

_LABELS = {
    "log_likelihood": "log-likelihood",
    "log_probability": "log-probability",
    "held_out_log_likelihood": "held-out log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
    "f1": "word F1",
    "precision": "word precision",
    "recall": "word recall",
    "impossible": "impossible sequences",
    "unknown_share": "unknown tokens",
    "missing": "missing observations",
    "without_path": "without a path",
}
_SHARES = ("accuracy", "share", "precision", "recall", "f1")
_SHOWN_IF_ANY = ("missing", "without_path", "spelling_classes")


def label(key: str) -> str:
    return _LABELS.get(key, key.replace("_", " "))


def figure(key: str, value: Any) -> Cell:
    if isinstance(value, str):
        return name(value, 60)
    if isinstance(value, int):
        return f"{value:,}"
    if key.endswith(_SHARES):
        return number(value, ".2%")
    if key in ("aic", "bic"):
        return number(value, ",.2f")
    return number(value, ".6g" if key == "perplexity" else ",.6f")


def summary(fields: dict[str, Any]) -> Iterator[Grid]:
    rows = [
        (label(key), figure(key, value))
        for key, value in fields.items()
        if not isinstance(value, list | dict) and (value or key not in _SHOWN_IF_ANY)
    ]
    yield Grid("Summary", (), rows)
    if fields.get("sequences", 0) > 1 and (quantiles := fields.get("per_token_quantiles")):
        headers = [{"0": "worst", "1": "best"}.get(q, f"{100 * float(q):g}%") for q in quantiles]
        scores = [number(score, ".4f") for score in quantiles.values()]
        yield Grid("Per-token log-likelihood, by quantile", headers, [scores], keys=0, left=())
    if states := fields.get("by_state"):
        keys = "labelled", "precision", "recall", "f1"
        cells = [[name(row["state"]), *[figure(key, row[key]) for key in keys]] for row in states]
        more = (
            f"{len(cells) - SCREENFUL} rarer states are in --format json."
            if len(cells) > SCREENFUL
            else ""
        )
        yield Grid("By state", ("state", *keys[:3], "F1"), cells[:SCREENFUL], caption=more)
    if confusions := fields.get("confusions"):
        cells = [
            [name(c["label"]), name(c["predicted"] or "no path"), f"{c['count']:,}"]
            for c in confusions
        ]
        yield Grid("Commonest confusions", ("label", "predicted", "tokens"), cells, left=(0, 1))
