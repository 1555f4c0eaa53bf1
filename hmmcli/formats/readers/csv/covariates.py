"""In a wide table, a covariate that changes along the row is a series: `age1 age2 age3`."""

import re

from hmmcli.errors import quoted
from hmmcli.formats.readers.source import Source

_LAST_NUMBER = re.compile(r"(\d+)\D*$")


def series_of(header: list[str], name: str) -> dict[str, int]:
    """The columns that are the name and a number, by that number."""
    pattern = re.compile(rf"{re.escape(name)}[ ._-]?(\d+)", re.IGNORECASE)
    matches = enumerate(map(pattern.fullmatch, header))
    return {match[1].lstrip("0"): column for column, match in matches if match}


def for_each_step(
    source: Source, line: int, name: str, series: dict[str, int], steps: list[str]
) -> list[int]:
    """A step's column is the one with the last number in the step's name."""
    columns: list[int] = []
    for step in steps:
        number = _LAST_NUMBER.search(step)
        column = series.get(number[1].lstrip("0")) if number else None
        if column is None or column in columns:
            problem = f"the covariate {quoted(name)} has no column for the step {quoted(step)}"
            remedy = (
                "Give each step a number of its own, and the covariate a column that ends in it."
            )
            raise source.error(line, problem, remedy)
        columns.append(column)
    return columns
