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
    "impossible": "impossible sequences",
    "unknown_share": "unknown tokens",
    "missing": "missing observations",
    "log_odds": "log-odds",
    "tokens_in_no_model": "tokens that no model has",
    "without_path": "without a path",
}
_SHARES = ("accuracy", "share", "precision", "recall", "f1")
_SHOWN_IF_ANY = ("missing", "without_path", "spelling_classes", "tokens_in_no_model")


def label(key: str) -> str:
    return _LABELS.get(key, key.replace("_", " "))


def figure(key: str, value: Any) -> Cell:
    if isinstance(value, str):
        return name(value, 60)
    if isinstance(value, int):
        return f"{value:,}"
    if key in ("tokens", "missing", "labelled", "count"):  # weighted
        return number(value, ",.10g")
    if key.endswith(_SHARES):
        return number(value, ".2%")
    if key in ("aic", "bic"):
        return number(value, ",.2f")
    return number(value, ".6g" if key == "perplexity" else ",.6f")


def summary(fields: dict[str, Any]) -> Iterator[Grid]:
    rows = [
        (label(key), figure(key, value))
        for key, value in fields.items()
        if not isinstance(value, list | dict)
        and (value or key not in _SHOWN_IF_ANY)
        and key not in ("precision", "recall", "f1")
    ]
    if "f1" in fields:
        overall = {"type": "all", "labelled": sum(row["labelled"] for row in fields["by_type"])}
        by_type = [row for row in fields["by_type"] if row["type"]]
        yield _retrieval("Spans", "type", [fields | overall, *by_type])
    yield Grid("Summary", (), rows)
    if classes := fields.get("classes"):
        yield Grid(
            "Classes",
            ("class", "sequences"),
            [(name(c), figure("count", n)) for c, n in classes.items()],
        )
    if fields.get("sequences", 0) > 1 and (quantiles := fields.get("per_token_quantiles")):
        headers = [{"0": "worst", "1": "best"}.get(q, f"{100 * float(q):g}%") for q in quantiles]
        scores = [number(score, ".4f") for score in quantiles.values()]
        yield Grid("Per-token log-likelihood, by quantile", headers, [scores], keys=0, left=())
    for kind in "state", "class":
        if found := fields.get(f"by_{kind}"):
            yield _retrieval(f"By {kind}", kind, found)
    if confusions := fields.get("confusions"):
        cells = [
            [name(c["label"]), name(c["predicted"] or "none"), figure("count", c["count"])]
            for c in confusions
        ]
        yield Grid("Commonest confusions", ("label", "predicted", "times"), cells, left=(0, 1))


def _retrieval(title: str, kind: str, rows: list[dict[str, Any]]) -> Grid:
    keys = "labelled", "precision", "recall", "f1"
    cells = [
        [name(row[kind]), *[figure(key, row[key]) for key in keys]] for row in rows[:SCREENFUL]
    ]
    more = f"{len(rows) - SCREENFUL:,} rarer ones are in --format json." * (len(rows) > SCREENFUL)
    return Grid(title, (kind, *keys[:3], "F1"), cells, caption=more)
