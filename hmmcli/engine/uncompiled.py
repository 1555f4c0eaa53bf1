"""Tells the user when work is slow because the loops were not compiled."""

import warnings

from hmmcli.errors import UncompiledWarning

_NOTICEABLE_NANOSECONDS = 2e4  # as compiled loops would take

# Summed over the process: a search or a live pipe is large work in many small pieces.
_nanoseconds_so_far = 0.0


def warn_uncompiled(place: str) -> None:
    message = (
        f"hmmcli is not compiled {place}, so its loops are hundreds of times slower than they "
        "should be. For the reason, run: hmmcli --version"
    )
    warnings.warn(message, UncompiledWarning, stacklevel=1)


def count_uncompiled_work(nanoseconds: float) -> None:
    """Warns once, before the piece of work that makes the total noticeable."""
    global _nanoseconds_so_far
    before = _nanoseconds_so_far
    _nanoseconds_so_far += nanoseconds
    if before <= _NOTICEABLE_NANOSECONDS < _nanoseconds_so_far:
        warn_uncompiled("in this install")
