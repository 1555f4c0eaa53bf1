"""Refuses a wide table's ids and covariates, which give themselves away by values of their own."""

from collections import Counter

from hmmcli.errors import listed, quoted
from hmmcli.formats.readers.options import Source
from hmmcli.formats.readers.table_layout import Row, TableLayout

_OTHERWISE = (
    "If each row is one event, use --id-column and --token-column; "
    "if every column is an observation, --columns :"
)


def refuse_covariates(source: Source, rows: list[Row], layout: TableLayout) -> None:
    body = [cells for _, cells in rows[layout.skipped :]]
    line, known = rows[max(layout.skipped - 1, 0)][0], set(source.options.known_symbols)
    values: dict[int, list[str]] = {}
    for cells in body:
        for at, cell in enumerate(cells):
            if cell and at != layout.id:
                values.setdefault(at, []).append(cell)
    titles = {at: name for at, name in enumerate(layout.header or ()) if name}

    def title(at: int) -> str:
        return titles.get(at, str(at + 1))

    if layout.id is not None and len(values) == 1:
        remedy = "For a row an event, add --token-column. A wide table has a cell for each token."
        raise source.error(line, "each row holds a single observation", remedy)
    enough = len(body) > (1 if titles else 2)
    if layout.id is None and (title(0).lower() == "id" or (enough and _are_ids(values, known))):
        problem = f"column {quoted(title(0))} looks like ids, not observations"
        raise source.error(line, problem, f"Use --id-column {title(0)}. {_OTHERWISE}")
    group = _largest_group({at: set(column) for at, column in values.items()})
    # The last columns of a ragged table are too sparse to share values with the rest.
    full = (
        at
        for at, column in sorted(values.items())
        if at < max(group) or 2 * len(column) > len(body)
    )
    strays = [at for at in full if at not in group and not known.issuperset(values[at])]
    if enough and [at for at in strays if titles or 2 * len(values[at]) > len(body)]:
        problem = f"the values in {listed(map(title, strays), 4)} are unlike the other columns'"
        where = f"--columns {title(min(group))}:{title(max(group))}"
        raise source.error(line, problem, f"If they are covariates, use {where}. {_OTHERWISE}")


def _are_ids(values: dict[int, list[str]], known: set[str]) -> bool:
    """Whether the first column never repeats, and mostly has values found nowhere else."""
    first = values.get(0, [])
    spread = Counter(value for column in values.values() for value in set(column))
    own = sum(spread[value] == 1 and value not in known for value in first)
    return len(set(first)) == len(first) and own > len(first) / 2


def _largest_group(values: dict[int, set[str]]) -> set[int]:
    """The largest set of columns that are linked by sharing values; the later among equals."""
    groups: list[tuple[set[int], set[str]]] = []
    for at, seen in sorted(values.items()):
        linked = [group for group in groups if not seen.isdisjoint(group[1])]
        groups = [group for group in groups if seen.isdisjoint(group[1])]
        columns, pooled = linked[0] if linked else (set(), set())
        for others in [*linked[1:], ({at}, seen)]:
            columns |= others[0]
            pooled |= others[1]
        groups.append((columns, pooled))
    return max((columns for columns, _ in reversed(groups)), key=len, default=set())
