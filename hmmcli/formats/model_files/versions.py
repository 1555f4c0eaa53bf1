"""The versions of the model format."""

from hmmcli import limits
from hmmcli.errors import UserError, quoted
from hmmcli.formats.model_files.schema import VERSION_WITH_BINS, VERSION_WITH_EFFECTS, fields_of
from hmmcli.formats.model_files.sections import every_cut
from hmmcli.model import Model

FORMAT_VERSION = 3


def version_needed(model: Model) -> int:
    """The oldest format that has its keys, so that older programs can read what they understand."""
    versions = [field.version for field in fields_of(model)]
    versions += [cut.section.version for cut in every_cut(model)]
    if model.channels[0].name or len(model.states) > limits.DENSE_STATES:
        versions.append(2)
    if any(channel.bin_edges for channel in model.channels):
        versions.append(VERSION_WITH_BINS)
    if model.effects is not None:
        versions.append(VERSION_WITH_EFFECTS)
    return max(versions)


def check_version(version: str, where: str) -> None:
    if version in map(str, range(1, FORMAT_VERSION + 1)):
        return
    if version.isdecimal() and float(version) > FORMAT_VERSION:
        problem = f"format version {version[:20]} is newer than this hmmcli reads"
        raise UserError(problem, "Upgrade hmmcli.", where)
    problem = f"{quoted(version)} is not a format version"
    raise UserError(problem, f"Write `version: {FORMAT_VERSION}`, or leave it out.", where)
