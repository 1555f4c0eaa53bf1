"""A user's mistake, as opposed to a bug."""

from collections.abc import Callable, Collection, Iterable

Notify = Callable[[str], None]


class UserError(Exception):
    """Shown as `where: problem`, then the remedy."""

    def __init__(self, problem: str, remedy: str = "", where: str = "") -> None:
        super().__init__(problem, remedy, where)
        self.problem, self.remedy, self.where = problem, remedy, where

    def __str__(self) -> str:
        return f"{self.where}: {self.problem}" if self.where else self.problem


class UncompiledWarning(UserWarning):
    """Large work is running on loops that the install could not compile."""


def quoted(text: str) -> str:
    """A user's text, short enough for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(names: Iterable[str], most: int = 8) -> str:
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(typed: str, choices: Iterable[str]) -> str:
    """A remedy for a name that is none of the choices."""
    from difflib import get_close_matches

    folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(typed.casefold()[:100], folded, 1)
    if close:
        return f"Did you mean {quoted(folded[close[0]])}?"
    return f"Choose from {listed(folded.values(), 12)}."


def check_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise UserError(f"{option} cannot be {quoted(str(value))}", suggestion(str(value), choices))


def check_list(option: str, value: object) -> None:
    if isinstance(value, str):
        raise UserError(f"{option} is a string", f"Give a list, such as [{quoted(value)}].")


def check_range(option: str, value: float, least: float, most: float = float("inf")) -> None:
    """The value must be a whole number if `least` is an int."""
    is_whole = isinstance(least, int)
    is_number = hasattr(value, "__index__" if is_whole else "__float__")
    if not is_number or not least <= value <= most or value == float("inf"):
        bound = f"from {least:g} to {most:,.0f}" if most < float("inf") else f"of {least:g} or more"
        remedy = f"Give a {'whole ' * is_whole}number {bound}."
        raise UserError(f"--{option.replace('_', '-')} cannot be {value}", remedy)
