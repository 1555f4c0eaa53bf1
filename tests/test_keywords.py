"""From Python, messages name keywords and not flags."""

import ast
import re
from pathlib import Path

import pytest
from conftest import SAMPLES, refused, write

import hmmcli
from hmmcli.keywords import as_keywords


@pytest.mark.parametrize(
    ("command", "python"),
    [
        ("Use --input-format chars.", 'Use input_format="chars".'),
        ("--max-iter cannot be -1", "max_iter= cannot be -1"),
        ("Add --header or --no-header.", "Add header=True or header=False."),
        ("Add --id-column 1; or --columns :", 'Add id_column=1; or columns=":"'),
        (
            "Add --token-column 'my word' --id-column id.",
            "Add token_column='my word' id_column=\"id\".",
        ),
        ("see --token-column and --state-column.", "see token_column= and state_column=."),
        ("Add --missing E; or --symbols E,F.", 'Add missing=["E"]; or symbols=["E", "F"].'),
        ("Give --states N, or --init MODEL.", "Give states=N, or init=MODEL."),
        (
            "the model's '--end' isn't \"it's --trace\"; --end is",
            "the model's '--end' isn't \"it's --trace\"; end=True is",
        ),
    ],
)
def test_rewording(command, python):
    assert as_keywords(command) == python


def test_no_message_below_the_command_line_keeps_a_flag():
    package = Path(hmmcli.__file__).parent
    texts = [
        node.value
        for layer in ("alphabets", "data", "formats", "inference", "model", "training")
        for path in (package / layer).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant)
        and isinstance(node.value, str)
        and re.search(" --[a-z]", node.value)
    ]
    assert len(texts) > 50
    assert [text for text in texts if re.search(" --[a-z]", as_keywords(text))] == []


def test_a_remedy_works_as_python_says_it():
    write("a.txt", "ACGTTGCAACGTAGCTAGCTAGGATCGATCGATGCATGCAT" * 9 + "\nGATTACA\n")
    assert "--input-format chars" in refused("train-em", "a.txt", "--states", 2, "-o", "m.yaml")
    with pytest.raises(hmmcli.UserError) as caught:
        hmmcli.train_em(hmmcli.read("a.txt"), states=2)
    assert 'input_format="chars"' in caught.value.remedy
    assert hmmcli.train_em(
        hmmcli.read("a.txt", input_format="chars"), states=1
    ).model.symbols == tuple("ACGT")


def test_a_token_that_looks_like_a_flag_stays_as_it_is():
    with pytest.raises(hmmcli.UserError, match="unknown token '--max-iter'") as caught:
        hmmcli.evaluate(hmmcli.load(SAMPLES / "boxes.yaml"), [["--max-iter"]])
    assert 'unknown="missing"' in caught.value.remedy
