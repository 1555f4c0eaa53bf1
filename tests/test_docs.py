"""The docs run as written, and miss nothing."""

import doctest
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from conftest import ENVIRONMENT, ROOT, SAMPLES, hmmcli, write

import hmmcli as package
from hmmcli import limits
from hmmcli.cli import COMMANDS, application

PAGES = [ROOT / "README.md", SAMPLES / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = [page for page in PAGES if page.name != "recipes.md"]
EXAMPLE = r"(?s)```(console|python)\n(.*?)```"
RECIPES = (ROOT / "docs" / "recipes.md").read_text().split("\n## ")[1:]


@pytest.fixture(autouse=True)
def samples_here(scratch_folder):
    shutil.copytree(SAMPLES, "samples", ignore=shutil.ignore_patterns("out"))


def shell(command):
    return subprocess.run(command, shell=True, env=ENVIRONMENT, capture_output=True, text=True)


def command_and_output(step):
    """A command is one line, or runs on to the end of the here-document that it opens."""
    command, output = step.split("\n", 1)
    if opening := re.search(r"<<'(\w+)'", command):
        closing = re.search(rf"(?m)^{opening[1]}\n", output)
        assert closing, f"the here-document never ends: {command}"
        return f"{command}\n{output[: closing.end()]}", output[closing.end() :]
    return command, output


@pytest.mark.parametrize(
    "text",
    [*(text for text in map(Path.read_text, MANUAL) if re.search(EXAMPLE, text)), *RECIPES],
    ids=lambda t: t.split("\n")[0],
)
def test_examples_print_what_they_show(text):
    """A page's blocks run in order, in one folder. So do those of each recipe."""
    blocks = re.findall(EXAMPLE, text)
    assert blocks
    for language, block in blocks:
        if language == "python":
            steps = [(f"{sys.executable} {write('example.py', block)}", block.rpartition("# ")[2])]
        else:
            steps = [command_and_output(step) for step in re.split(r"(?m)^\$ ", block)[1:]]
        for command, shown in steps:
            done = shell(command)
            assert (done.returncode, done.stdout.rstrip()) == (0, shown.rstrip()), done.stderr


def test_the_python_page_runs_as_one_session():
    page = str(ROOT / "docs" / "python.md")
    failed, _ = doctest.testfile(page, module_relative=False, verbose=False, encoding="utf-8")
    assert not failed
    assert len(Path("conditions.csv").read_text().splitlines()) == 1 + 5 * 25
    assert Path("p17.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_documented_and_every_example_in_help_runs(name):
    page = (ROOT / "docs" / "commands.md").read_text()
    sections = page.split("\n## ")[1:]
    (shared,) = (section for section in sections if section.startswith("Shared options\n"))
    (own,) = (section for section in sections if section.startswith(f"{name}\n"))
    for parameter in typer.main.get_command(application()).commands[name].params:
        for flag in (flag for flag in parameter.opts if flag.startswith("-")):
            assert re.search(rf"`[^`]*(?<![\w-]){flag}(?![\w-])", shared + own), flag
    example = hmmcli(name, "-h").out.split("Example:\n")[1].split("\n")[0]
    assert shell(example).returncode == 0


def test_the_model_in_the_docs_loads_and_every_limit_is_stated():
    page = (ROOT / "docs" / "formats.md").read_text()
    models = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    models = [model for model in models if "effects:" not in model]  # see test_effects_files.py
    examples = ("walk", 0.3), ("dogs bark", 7.525e-7), ("clear|calm", 0.375), ("C G", 0.075225)
    for model, (tokens, chance) in zip(models, examples, strict=True):
        (row,) = hmmcli("evaluate", write("m.yaml", model), "-s", tokens).rows
        assert float(row["probability"]) == chance
    assert all(f"| {value:,} |" in page for key, value in vars(limits).items() if key.isupper())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_every_python_function_is_documented():
    page = (ROOT / "docs" / "python.md").read_text()
    assert all(re.search(rf"`(hmmcli\.)?{name}\b", page) for name in package.__all__)


def test_a_failed_gate_fails_again_on_the_next_make():
    assert [shell("make -C samples LEAST_ACCURACY=1").returncode for _ in range(2)] == [2, 2]
    assert shell("make -C samples").returncode == 0
    assert shell("make -C samples --question").returncode == 0
