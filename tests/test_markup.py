"""Markdown is read back by a real parser, and LaTeX compiled by a real TeX."""

import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from conftest import SAMPLES, general, hmmcli, model_file, refused, visible, write
from markdown_it import MarkdownIt

import hmmcli as library
from hmmcli.display.markup import latex

BOXES = SAMPLES / "boxes.yaml"
DRAWS = "-s", "red white red"
TRAINING = "train-em", "--init", BOXES, *DRAWS, "--max-iter", 1
LONG = "beginning" + "-middle" * 8 + "-end"
MARKED_UP = r"a|b \| \ $x$ 5% a&b #1 _a_ {x} ~~a~~ ^ <b>x</b> [a](b) *a* `a` &lt; -- 1e-05 é α"
AWKWARD = [*MARKED_UP.split(), "\\input{x}", '"it\'s"', "\x1b[31m", "^^M", LONG]
COMMANDS = [
    ("show", BOXES),
    ("evaluate", BOXES, *DRAWS, "--trace"),
    ("evaluate", BOXES, "-s", "red white " * 30, "--per-token"),
    ("evaluate", BOXES, "-s", "red white " * 30),
    ("decode", BOXES, *DRAWS, "--trace"),
    ("decode", BOXES, *DRAWS, "--top", 3),
    ("decode", BOXES, *DRAWS, "--posteriors"),
    ("predict", BOXES, *DRAWS),
    (*TRAINING, "--trace"),
    ("train-supervised", SAMPLES / "story.tagged", "-o", "tagger.yaml"),
]


def tables_in(markdown):
    """As a reader sees them. Anything in a cell but plain text fails."""
    tables = []
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)
    for token, following in pairwise(tokens):
        if token.type == "table_open":
            tables.append([])
        elif token.type == "tr_open":
            tables[-1].append([])
        elif token.type in ("th_open", "td_open"):
            assert all(child.type == "text" for child in following.children)
            tables[-1][-1].append("".join(child.content for child in following.children))
    return tables


def awkward(command, *options):
    return hmmcli(command, visible(AWKWARD), "-s", " ".join(AWKWARD), *options).out


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_gives_markdown_tables(command):
    tables = tables_in(hmmcli(*command, "--format", "markdown").out)
    assert tables
    assert all(len(table) > 1 for table in tables)


def test_markdown_has_the_textbooks_alpha():
    hmmcli("evaluate", BOXES, *DRAWS, "--trace", "-o", "working.md")
    alpha = tables_in(Path("working.md").read_text())[0]
    assert alpha[0] == ["t", "token", "box1", "box2", "box3"]
    assert alpha[2] == ["2", "white", "0.077", "0.1104", "0.0606"]


def test_markdown_keeps_users_text_whole():
    ((_, *rows),) = tables_in(awkward("decode", "--format", "markdown"))
    expected = [text.replace("\x1b", r"\x1b") for text in AWKWARD]
    assert [row[1] for row in rows] == expected
    assert [row[2] for row in rows] == expected


def test_long_names_are_whole_inside_other_text():
    model = general(states=[LONG, "B"])
    text = hmmcli("evaluate", model, "-s", "x y", "--trace", "--format", "markdown").out
    assert tables_in(text)[3][0][2:] == [f"{LONG}→{LONG}", f"{LONG}→B", f"B→{LONG}", "B→B"]


def test_latex_sets_numbers_and_leaves_names():
    text = awkward("decode", "--format", "latex")
    assert r"& 1e-05 & 1e-05 \\" in text
    assert r"& -{}- &" in text
    assert r"\textless{}b\textgreater{}x" in text
    scores = hmmcli("evaluate", visible("xy"), "-s", "x " * 20, "--format", "latex").out
    assert r"$9.53674\times10^{-7}$" in scores  # 2 to the -20
    assert "$-$13.862944" in scores


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles():
    fragments = [hmmcli(*command, "--format", "latex").out for command in COMMANDS]
    fragments.append(awkward("decode", "--format", "latex"))
    hmmcli("show", visible(AWKWARD[:-1]), "-o", "model.tex")
    write("all.tex", "".join(fragments))
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}"
    write("paper.tex", preamble + r"\begin{document}\input{all}\input{model}\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Missing character" not in Path("paper.log").read_text(errors="replace")


def test_json_has_the_textbooks_working():
    def trace(command):
        found = hmmcli(command, BOXES, *DRAWS, "--trace", "--format", "json").json
        return found["sequences"][0]["trace"]

    sums = trace("evaluate")
    assert sums["alpha"][1] == pytest.approx([0.077, 0.1104, 0.0606])
    assert np.sum(sums["xi"], axis=2) == pytest.approx(np.array(sums["gamma"][:-1]))
    best = trace("decode")
    assert best["delta"][2] == pytest.approx([0.00756, 0.01008, 0.0147])
    assert best["psi"] == [[None] * 3, ["box3"] * 3, ["box2", "box2", "box3"]]


def test_json_has_no_posteriors_of_an_impossible_sequence():
    model = model_file([1, 0], [[1, 0], [0, 1]], [[1, 0], [0, 1]])
    found = hmmcli("evaluate", model, "-s", "x y", "--trace", "--format", "jsonl").json["trace"]
    assert found["alpha"] == [[1, 0], [0, 0]]
    assert found["gamma"] is None


def test_json_has_the_update_that_is_saved():
    trace = hmmcli(*TRAINING, "--trace", "--format", "json", "-o", "new.yaml").json["trace"]
    updated = {table["table"]: np.array(table["values"]) for table in trace["updated"]}
    pooled = {table["table"]: np.array(table["values"]) for table in trace["pooled"]}
    assert updated["Transitions"] == pytest.approx(library.load("new.yaml").transitions)
    assert pooled["Emissions"].sum(axis=0) == pytest.approx([2, 1])


def test_only_a_trace_needs_no_model_file():
    assert "New probabilities" in hmmcli(*TRAINING, "--trace").out
    assert not list(Path().iterdir())
    assert "-o" in refused(*TRAINING)
    assert "share standard output" in refused(*TRAINING, "-o", "-", "--format", "latex")


def test_heat_maps_round():
    model = model_file([1, 0], [[1, 7e-22], [0, 1]], [[0.25, 0.75], [0.5, 0.5]])
    transitions = library.plot(library.load(model)).axes[0]
    assert [text.get_text() for text in transitions.texts] == ["1", "0", "0", "1"]


def test_an_interval_has_true_minus_signs():
    assert latex._cell("(-0.06, 0.01)") == "($-$0.06, 0.01)"
