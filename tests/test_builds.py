"""Every build of the loops, and their uncompiled source, gives the same answers."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, general, write

import hmmcli
from hmmcli.engine import loops

# Uncompiled, a bad index is an error and not a wrong number.
REFEREES = (
    "(small and tiny and 3-) or (skipped and whole and dense) or (neighbours and small and dense) "
    "or too_small or (test_rich_models and enumeration and 7])"
)


def copy_without(*patterns):
    shutil.copytree(
        Path(hmmcli.__file__).parent, "copy/hmmcli", ignore=shutil.ignore_patterns(*patterns)
    )
    return os.environ | {"PYTHONPATH": os.path.abspath("copy")}


def python(environment, *arguments):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], env=environment, capture_output=True, text=True
    )


def test_this_install_is_compiled():
    assert loops.IS_COMPILED


@pytest.mark.parametrize("absent", ["x86_64_v4", "x86_64_v*", "*.so"])
def test_the_referees_accept_each_build(absent):
    environment = copy_without(absent)
    used = python(
        environment, "-c", "from hmmcli.engine import loops; print(loops.recurrences)"
    ).stdout
    assert "copy" in used and absent.strip("*") not in used
    tests = ROOT / "tests/test_engine.py", ROOT / "tests/test_rich_models.py"
    done = python(
        environment, "-m", "pytest", "-qx", "-p", "no:cacheprovider", *tests, "-k", REFEREES
    )
    assert done.returncode == 0, done.stdout


def test_uncompiled_loops_say_so_only_for_large_work():
    environment = copy_without("*.so")
    for length, is_told in (3, False), (5000, True):
        done = python(
            environment, "-m", "hmmcli", "evaluate", general(), write("a.txt", "x " * length)
        )
        assert (done.returncode, "python3-dev" in done.stderr) == (0, is_told)


def test_pyyaml_need_not_have_libyaml():
    code = "import sys; sys.modules['yaml._yaml'] = None; from hmmcli.__main__ import main; main()"
    assert "\t0.38\t" in python(os.environ, "-c", code, "evaluate", general(), "-s", "y").stdout
