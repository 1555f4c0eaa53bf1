"""The versions of the model format."""

from hmmcli.errors import UserError, quoted
from hmmcli.model import Model, SparseTransitions

FORMAT_VERSION = 2


def version_needed(model: Model) -> int:
    """The oldest format that holds it, so that older programs can read what they understand."""
    channel, moves = model.channels[0], model.transitions
    is_richer = (
        channel.name
        or channel.contexts
        or isinstance(moves, SparseTransitions)
        or model.second_order is not None
        or model.mixed_words is not None
        or any((model.min_stay, model.fixed, model.tied, model.columns))
    )
    return 2 if is_richer else 1


def check_version(version: str, where: str) -> None:
    if version in map(str, range(1, FORMAT_VERSION + 1)):
        return
    if version.isdecimal() and float(version) > FORMAT_VERSION:
        problem = f"format version {version[:20]} is newer than this hmmcli reads"
        raise UserError(problem, "Upgrade hmmcli.", where)
    problem = f"{quoted(version)} is not a format version"
    raise UserError(problem, f"Write `version: {FORMAT_VERSION}`, or leave it out.", where)
