"""Draws the README's pictures from the real commands. Run with `make pictures`."""

import io
import os
import pty
import re
import shlex
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

os.chdir(Path(__file__).parent.parent)
os.environ |= {"COLUMNS": "80", "TERM": "xterm-256color"}


def on_terminal(arguments):
    chunks = []

    def record(terminal):
        chunks.append(os.read(terminal, 4096))
        return chunks[-1]

    status = pty.spawn([sys.executable, "-m", "hmmcli", *shlex.split(arguments)], record)
    assert status == 0
    return Text.from_ansi(b"".join(chunks).decode().replace("\r\n", "\n").rstrip())


traced = 'decode samples/boxes.yaml -s "red white red" --trace -q'
console = Console(file=io.StringIO(), record=True, width=72)
console.print(Text(f"$ hmmcli {traced}\n"), on_terminal(traced), sep="\n")
svg = console.export_svg(title="", unique_id="terminal")
Path("docs/terminal.svg").write_text(re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL))
on_terminal("decode samples/casino.yaml samples/rolls.txt --plot docs/casino.png -q")
