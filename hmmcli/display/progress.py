"""What moves on a terminal while work lasts. Elsewhere, and for quick work, nothing is drawn."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING

from rich.console import RenderableType

from hmmcli.display.tables import error_console

if TYPE_CHECKING:
    from rich.live import Live

_DELAY = 1.0  # seconds
_BAR_WIDTH = 30


@contextmanager
def live(render: Callable[[], RenderableType], *, enabled: bool) -> Iterator[None]:
    if not (enabled and error_console().is_terminal):
        yield
        return
    display: Live | None = None

    def start() -> None:
        nonlocal display
        from rich.live import Live

        display = Live(
            console=error_console(),
            get_renderable=render,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        display.start(refresh=True)

    timer = threading.Timer(_DELAY, start)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        if display is not None:
            display.stop()


class Bar:
    """Fills as bytes are dealt with. It pulses while the share is unknown."""

    def __init__(self, label: str, total: int | None) -> None:
        self._label = label
        self._total = total
        self._read = 0
        self._done = 0  # a batch is read some time before it is dealt with
        self._began = monotonic()

    def on_read(self, size: int) -> None:
        self._read += size

    def on_batch(self) -> None:
        self._done = self._read

    def render(self) -> RenderableType:
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        total = self._total if self._done else None
        share = f"{self._done / total:.0%}" if total else ""
        line = Table.grid(padding=(0, 1))
        line.add_row(
            self._label,
            ProgressBar(total=total, completed=self._done, width=_BAR_WIDTH),
            share,
            f"{monotonic() - self._began:.0f} s",
        )
        return line
