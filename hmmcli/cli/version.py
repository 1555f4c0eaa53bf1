"""What `--version` prints."""

from textwrap import indent

from hmmcli import __version__
from hmmcli.engine import loops
from hmmcli.text import visible

_NO_HEADERS = "'Python.h' file not found"


def version_report() -> str:
    if loops.IS_COMPILED:
        return f"hmmcli {__version__} (compiled for {loops.instruction_set()})"
    reason = loops.why_uncompiled()
    if _NO_HEADERS in reason:
        remedy = "Install Python's headers (python3-dev on Debian), then install hmmcli again."
    else:
        remedy = "Mend that, then install hmmcli again."
    heading = f"hmmcli {__version__} (not compiled, so large work is slow)"
    return "\n".join([heading, indent(visible(reason, "\n"), "  "), remedy])
