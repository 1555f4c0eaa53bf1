import io
import json
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

from hmmcli.cli import run
from hmmcli.display.tables import error_console

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "samples"
BIN = Path(sys.executable).parent
ENVIRONMENT = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}

threadpool_limits(1)  # as the entry point arranges for a real process
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def _not_strict(constant):
    raise AssertionError(f"{constant} is not JSON")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=_not_strict)

    @property
    def rows(self):
        header, *rows = (line.split("\t") for line in self.out.split("\n")[:-1])
        return [dict(zip(header, row, strict=True)) for row in rows]


def hmmcli(*arguments, status=0):
    """Runs the real command line in this process, and checks its exit status unless None."""
    streams = [io.TextIOWrapper(io.BytesIO(), write_through=True) for _ in range(2)]
    error_console.cache_clear()
    with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
        code = run([str(argument) for argument in arguments])
    outcome = Outcome(code, *(stream.buffer.getvalue().decode() for stream in streams))
    assert status is None or code == status, outcome.err
    return outcome


def refused(*arguments):
    """The message of a command that must fail as bad input."""
    message = hmmcli(*arguments, status=2).err
    assert "Traceback" not in message
    return message


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def inline(*sequences):
    return [word for sequence in sequences for word in ("-s", sequence)]


def model_file(start, transitions, emissions, states="AB", symbols="xy", name="m.yaml", **more):
    parts = {"states": list(states), "symbols": list(symbols), "start": start}
    parts |= {"transitions": transitions, "emissions": emissions, **more}
    return write(name, yaml.dump(parts, Dumper=yaml.CSafeDumper))


def general(**more):
    return model_file([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], [[0.9, 0.1], [0.2, 0.8]], **more)


def visible(symbols, states=None):
    """A model whose decoded states spell out what was read."""
    size = len(symbols)
    row, identity = [1 / size] * size, [[int(i == j) for j in range(size)] for i in range(size)]
    return model_file(row, [row] * size, identity, states or symbols, symbols)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
