"""The summaries that go to standard error."""

from collections.abc import Iterator
from typing import Any

from hmmcli.display.tables import LONGEST_ID, SCREENFUL, Cell, Grid, name, number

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
_RETRIEVAL = ("precision", "recall", "f1")
_SHARES = ("accuracy", "share", *_RETRIEVAL)
_EXTREME_QUANTILES = {"0": "worst", "1": "best"}
_SHOWN_IF_ANY = ("missing", "without_path", "spelling_classes", "tokens_in_no_model")
_CRITERIA = ("aic", "bic")
# Both criteria are approximations for large samples, and say nothing of a textbook exercise.
_LEAST_TOKENS_FOR_CRITERIA = 100
# With fewer, even the 5% quantile is only the worst score again.
_LEAST_SEQUENCES_FOR_QUANTILES = 20


def label(key: str) -> str:
    return _LABELS.get(key, key.replace("_", " "))


def figure(key: str, value: Any) -> Cell:
    if isinstance(value, str):
        return name(value, most=LONGEST_ID)
    if isinstance(value, int):
        return f"{value:,}"
    if key in ("tokens", "missing", "labelled", "count"):  # weighted
        return number(value, ",.10g")
    if key.endswith(_SHARES):
        return number(value, ".2%")
    if key in _CRITERIA:
        return number(value, ",.2f")
    return number(value, ".6g" if key == "perplexity" else ",.6f")


def summary(fields: dict[str, Any]) -> Iterator[Grid]:
    fields = _suited_to_the_data(fields)
    if "f1" in fields:
        yield _spans(fields)
    rows = [
        (label(key), figure(key, value)) for key, value in fields.items() if _has_row(key, value)
    ]
    yield Grid("Summary", headers=(), rows=rows)
    if fields.get("commonest_symbols"):
        yield _symbols(fields["commonest_symbols"], fields["rarest_symbols"])
    if fields.get("classes"):
        yield _classes(fields["classes"])
    if fields.get("per_token_quantiles"):
        yield _quantiles(fields["per_token_quantiles"])
    if fields.get("by_state"):
        yield _retrieval("By state", "state", fields["by_state"])
    if fields.get("by_class"):
        yield _retrieval("By class", "class", fields["by_class"])
    if fields.get("confusions"):
        yield _confusions(fields["confusions"])


def _suited_to_the_data(fields: dict[str, Any]) -> dict[str, Any]:
    """Without the figures that need more data than there is. JSON keeps them."""
    left_out: list[str] = []
    if fields.get("tokens", 0) < _LEAST_TOKENS_FOR_CRITERIA:
        left_out += _CRITERIA
    if fields.get("sequences", 0) < _LEAST_SEQUENCES_FOR_QUANTILES:
        left_out.append("per_token_quantiles")
    return {key: value for key, value in fields.items() if key not in left_out}


def _has_row(key: str, value: Any) -> bool:
    if isinstance(value, list | dict) or key in _RETRIEVAL:  # these have tables of their own
        return False
    return bool(value) or key not in _SHOWN_IF_ANY


def _spans(fields: dict[str, Any]) -> Grid:
    labelled = sum(row["labelled"] for row in fields["by_type"])
    overall = fields | {"type": "all", "labelled": labelled}
    by_type = [row for row in fields["by_type"] if row["type"]]
    return _retrieval("Spans", "type", [overall, *by_type])


def _symbols(commonest: list[dict[str, Any]], rarest: list[dict[str, Any]]) -> Grid:
    def cells(record: dict[str, Any]) -> list[Cell]:
        symbol = record["symbol"]
        if symbol.isspace():
            symbol = repr(symbol)
        if record["channel"]:
            symbol = f"{record['channel']}: {symbol}"
        return [name(symbol), figure("count", record["count"])]

    rows = [[*cells(common), *cells(rare)] for common, rare in zip(commonest, rarest, strict=True)]
    return Grid("Symbols", ("commonest", "times", "rarest", "times"), rows, left=(0, 2))


def _classes(counts: dict[str, float]) -> Grid:
    rows = [(name(class_name), figure("count", count)) for class_name, count in counts.items()]
    return Grid("Classes", ("class", "sequences"), rows)


def _quantiles(scores: dict[str, float]) -> Grid:
    headers = [
        _EXTREME_QUANTILES.get(quantile, f"{100 * float(quantile):g}%") for quantile in scores
    ]
    row = [number(score, ".4f") for score in scores.values()]
    return Grid("Per-token log-likelihood, by quantile", headers, [row], keys=0, left=())


def _confusions(confusions: list[dict[str, Any]]) -> Grid:
    rows = [
        [name(each["label"]), name(each["predicted"] or "none"), figure("count", each["count"])]
        for each in confusions
    ]
    return Grid("Commonest confusions", ("label", "predicted", "times"), rows, left=(0, 1))


def _retrieval(title: str, kind: str, records: list[dict[str, Any]]) -> Grid:
    """Precision and recall for each state, class or type of span."""
    rows = []
    for record in records[:SCREENFUL]:
        figures = [figure(key, record[key]) for key in ("labelled", *_RETRIEVAL)]
        rows.append([name(record[kind]), *figures])
    caption = ""
    if len(records) > SCREENFUL:
        caption = f"{len(records) - SCREENFUL:,} rarer ones are in --format json."
    return Grid(title, (kind, "labelled", "precision", "recall", "F1"), rows, caption=caption)
