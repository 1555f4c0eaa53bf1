"""A user's mistake, as opposed to a bug."""

import sys
import warnings
from collections.abc import Callable, Collection, Iterable
from importlib.util import find_spec
from math import inf
from typing import NamedTuple

from hmmcli.keywords import as_keywords

Notify = Callable[[str], None]

_LONGEST_QUOTE = 40  # characters
_LONGEST_COMPARED = 100  # characters of a mistyped name; comparing more would be slow
_MOST_CHOICES = 12
_INSIDE = (__package__, "contextlib")  # which wraps some of our functions


class Wording(NamedTuple):
    problem: str
    remedy: str
    where: str

    def __str__(self) -> str:
        return f"{self.where}: {self.problem}" if self.where else self.problem


class UserError(Exception):
    """A mistake in the data, the model or the options, as opposed to a bug.

    Attributes
    ----------
    problem : str
        What is wrong.
    remedy : str
        What to try.
    where : str
        The file and line, or "".

    Examples
    --------
    >>> model = hmmcli.load("samples/boxes.yaml")
    >>> try:
    ...     hmmcli.decode(model, [["red"]], top=0)
    ... except hmmcli.UserError as error:
    ...     print(error.problem)
    top= cannot be 0
    """

    def __init__(self, problem: str, remedy: str = "", where: str = "") -> None:
        """Written as the command says it, with flags. Python's users get keywords."""
        super().__init__(problem, remedy, where)
        self.for_command = Wording(problem, remedy, where)
        self.problem = as_keywords(problem)
        self.remedy = as_keywords(remedy)
        self.where = where
        if remedy:
            self.add_note(self.remedy)  # a traceback shows it

    def __str__(self) -> str:
        return str(Wording(self.problem, self.remedy, self.where))


class UncompiledWarning(UserWarning):
    """Large work is running on loops that the install could not compile."""


class Note(UserWarning):
    """The category of warning for what a command would print as a note.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(record=True, action="always", category=hmmcli.Note) as notes:
    ...     model = hmmcli.make_model("A", "xy", [1], [[1]], [[0.5, 0.499]])
    >>> print(notes[0].message)
    the emissions of state 'A' sum to 0.999 and were rescaled
    """


def warn(text: str) -> None:
    """Issue a `Note` that points at the nearest line outside this package."""
    frame = sys._getframe()
    level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _INSIDE:
        frame = frame.f_back
        level += 1
    warnings.warn(as_keywords(text), Note, stacklevel=level)


def quoted(text: str) -> str:
    """A user's text, short enough for a message."""
    if len(text) > _LONGEST_QUOTE:
        text = text[: _LONGEST_QUOTE - len("...")] + "..."
    return repr(text)


def listed(names: Iterable[str], most: int = 8) -> str:
    names = list(names)
    text = ", ".join(map(quoted, names[:most]))
    if len(names) > most:
        text += f" and {len(names) - most:,} more"
    return text


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def suggestion(typed: str, choices: Iterable[str]) -> str:
    """A remedy for a name that is none of the choices."""
    from difflib import get_close_matches

    folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(typed.casefold()[:_LONGEST_COMPARED], folded, n=1)
    if close:
        return f"Did you mean {quoted(folded[close[0]])}?"
    return f"Choose from {listed(folded.values(), most=_MOST_CHOICES)}."


def require_pandas() -> None:
    try:
        import pandas  # noqa: F401
    except ImportError:
        problem = "to_pandas() needs pandas, which is not installed"
        raise UserError(problem, "Run: pip install pandas") from None


def check_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise UserError(f"{option} cannot be {quoted(str(value))}", suggestion(str(value), choices))


def check_list(option: str, value: object) -> None:
    if isinstance(value, str):
        raise UserError(f"{option} is a string", f"Give a list, such as [{quoted(value)}].")


def check_range(option: str, value: float, least: float, most: float = inf) -> None:
    """The value must be a whole number if `least` is an int."""
    is_whole = isinstance(least, int)
    is_number = hasattr(value, "__index__" if is_whole else "__float__")
    if is_number and least <= value <= most and value != inf:
        return
    kind = "whole number" if is_whole else "number"
    bounds = f"of {least:g} or more" if most == inf else f"from {least:g} to {most:,.0f}"
    flag = "--" + option.replace("_", "-")
    raise UserError(f"{flag} cannot be {value}", f"Give a {kind} {bounds}.")


def need_extra(module: str, extra: str, option: str) -> None:
    if find_spec(module) is None:
        remedy = f'In hmmcli\'s source folder, run: pip install ".[{extra}]"'
        raise UserError(f"{option} needs {module}, which is not installed", remedy)
