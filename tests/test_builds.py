"""Every build of the loops, and their uncompiled source, gives the same answers.

An install says which of them it has.
"""

import ast
import os
import platform
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from conftest import ROOT, general, write
from numpy._core._multiarray_umath import __cpu_features__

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


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has several builds")
@pytest.mark.parametrize(
    ("absent", "needed", "named"),
    [
        ("nothing", "AVX512VL", "AVX-512"),
        ("x86_64_v4", "AVX2", "AVX2"),
        ("x86_64_v*", "SSE2", "baseline x86_64"),
    ],
)
def test_the_version_names_the_instruction_set_in_use(absent, needed, named):
    if not __cpu_features__[needed]:
        pytest.skip(f"this processor lacks {needed}")
    shown = python(copy_without(absent), "-m", "hmmcli", "--version").stdout
    assert shown == f"hmmcli {hmmcli.__version__} (compiled for {named})\n"


def test_the_version_of_source_that_was_never_built_says_so():
    shown = python(copy_without("*.so"), "-m", "hmmcli", "--version").stdout
    assert "(not compiled" in shown and "no install has built" in shown


@pytest.mark.parametrize("quiet", [[], ["-q"]])
def test_uncompiled_loops_say_so_only_for_large_work(quiet):
    environment = copy_without("*.so")
    for length, notes in (3, 0), (5000, 1):
        data = write("a.txt", "x " * length)
        done = python(environment, "-m", "hmmcli", "evaluate", general(), data, *quiet)
        assert (done.returncode, done.stderr.count("not compiled")) == (0, notes)


def test_many_small_pieces_of_work_are_large_work():
    code = (
        f"import hmmcli; model = hmmcli.load({general()!r})\n"
        "for _ in range(200): hmmcli.evaluate(model, [['x'] * 30])"
    )
    done = python(copy_without("*.so"), "-W", "always", "-c", code)
    assert (done.returncode, done.stderr.count("not compiled")) == (0, 1), done.stderr


@pytest.fixture
def project():
    """A copy of the source, with stand-ins for Cython and zig, which take a minute."""
    pytest.importorskip("hatchling")
    shutil.copytree(ROOT / "hmmcli", "hmmcli", ignore=shutil.ignore_patterns("*.so", "*.txt"))
    for name in "pyproject.toml", "hatch_build.py", "README.md", ".gitignore":
        shutil.copy(ROOT / name, name)
    os.mkdir("tools")
    write("tools/cython.py", "")


def build(kind, compiler, **variables):
    """Runs what pip runs for a `wheel` or an `editable` install."""
    write("tools/ziglang.py", compiler)
    environment = os.environ | {"PYTHONPATH": "tools", "HMMCLI_MUST_COMPILE": ""} | variables
    code = f"from hatchling.build import build_{kind} as build; build('dist')"
    return python(environment, "-B", "-c", code)


def failing_with(words):
    return f"import sys; sys.exit({words!r})"


WORKING = "import sys; open(sys.argv[sys.argv.index('-o') + 1], 'w')"


@pytest.mark.parametrize("kind", ["wheel", "editable"])
@pytest.mark.parametrize(
    ("words", "lacks_headers"),
    [("fatal error: 'Python.h' file not found", True), ("error: NoSpaceLeft", False)],
)
def test_a_failed_build_installs_and_keeps_the_compilers_words(project, kind, words, lacks_headers):
    done = build(kind, failing_with(words))
    assert done.returncode == 0, done.stderr
    installed = "."
    if kind == "wheel":
        installed = "unpacked"
        shutil.unpack_archive(next(Path("dist").iterdir()), installed, "zip")
    environment = os.environ | {"PYTHONPATH": installed}
    shown = python(environment, "-P", "-m", "hmmcli", "--version").stdout
    assert shown.startswith(f"hmmcli {hmmcli.__version__} (not compiled") and words in shown
    assert ("python3-dev" in shown) == lacks_headers


def test_a_build_that_must_compile_fails_with_the_compilers_words(project):
    done = build("wheel", failing_with("error: NoSpaceLeft"), HMMCLI_MUST_COMPILE="1")
    assert done.returncode != 0 and "NoSpaceLeft" in done.stderr


def test_an_editable_build_leaves_nothing_of_the_one_before(project):
    folder = Path("hmmcli/engine/loops")
    for compiler in WORKING, failing_with("error"), WORKING:
        assert build("editable", compiler).returncode == 0
        assert any(folder.rglob("*.so")) == (compiler == WORKING)
        assert (folder / "build_failure.txt").exists() == (compiler != WORKING)


def test_the_joined_loops_are_all_the_modules_and_no_name_hides_another(project):
    hook, folder = runpy.run_path("hatch_build.py"), Path("hmmcli/engine/loops")
    modules = {path.stem for path in folder.glob("[a-z]*.py")}
    assert modules == {*hook["MODULES"], hook["EXTENSION"]}
    names = []
    for statement in ast.parse(hook["joined_source"](folder)).body:
        if isinstance(statement, ast.ImportFrom):
            assert not statement.module.startswith("hmmcli")
        elif isinstance(statement, ast.Assign):
            names += [target.id for target in statement.targets]
        elif isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names.append(statement.name)
    assert "viterbi" in names and len(names) == len(set(names))


def test_wheels_for_macos_are_tagged_with_the_version_that_they_are_built_for(project, monkeypatch):
    settings = tomllib.loads(Path("pyproject.toml").read_text())["tool"]["cibuildwheel"]
    oldest = settings["environment"]["MACOSX_DEPLOYMENT_TARGET"]
    target_flags = runpy.run_path("hatch_build.py")["target_flags"]
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(platform, "machine", lambda: "arm64")
        flags = target_flags()
    assert flags[:2] == ["-target", f"aarch64-macos.{oldest}"]


def test_pyyaml_need_not_have_libyaml():
    code = "import sys; sys.modules['yaml._yaml'] = None; from hmmcli.__main__ import main; main()"
    assert "\t0.38\t" in python(os.environ, "-c", code, "evaluate", general(), "-s", "y").stdout
