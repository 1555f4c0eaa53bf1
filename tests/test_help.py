"""What --help lists, and what a summary shows."""

import json
import re

import pytest
import typer
from conftest import SAMPLES, hmmcli, refused, write

from hmmcli.cli import COMMANDS, application

BOXES = SAMPLES / "boxes.yaml"


@pytest.fixture(params=[80, 100])
def columns(request, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(request.param))
    return request.param


def unwrapped(text):
    return "".join(text.split())


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_whole_descriptions_and_no_python_types(name, columns):
    command = typer.main.get_command(application()).commands[name]
    overview = hmmcli("--help").out
    assert unwrapped(command.help.split("\n\n")[0]) in unwrapped(overview)
    assert max(map(len, overview.splitlines())) <= columns
    own = hmmcli(name, "--help").out
    for parameter in command.params:
        assert unwrapped(parameter.help or "") in unwrapped(own)
    for text in overview, own:
        _, after_usage = text.split("\n\n", 1)
        assert "..." not in after_usage
        assert not re.search(r"<\w|\b(str|int|float|bool|None)\b|list\[", text)


def test_the_main_commands_come_first_and_apart(columns):
    _, main, others, _ = re.split(r"Main commands:|Other commands:|Options:", hmmcli("-h").out)
    main, others = (re.findall(r"^  (\S+)", part, re.MULTILINE) for part in (main, others))
    assert main == ["evaluate", "decode", "train-supervised", "train-em"]
    assert sorted(main + others) == sorted(COMMANDS)


@pytest.mark.parametrize(
    "flag",
    [
        "--channel",
        "--labels",
        "--label-separator",
        "--bin-size",
        "--state-column",
        "--columns",
        "--weight-column",
        "--jobs",
    ],
)
def test_filter_neither_lists_nor_takes_an_option_that_it_has_no_use_for(flag):
    assert flag in hmmcli("evaluate", "-h").out
    assert flag not in hmmcli("filter", "-h").out
    events = write("events.csv", "n,ball\n1,red\n")
    message = refused("filter", BOXES, events, "--token-column", "ball", flag, 1)
    assert f"No such option: {flag}" in message


def test_filter_lists_only_the_formats_that_it_reads():
    assert "FORMATcsv,jsonl,tokens,chars.Default" in unwrapped(hmmcli("filter", "-h").out)


def test_an_exercise_has_a_short_summary_and_whole_json():
    outcome = hmmcli("evaluate", BOXES, "-s", "red white red", "--format", "json")
    assert "log-likelihood" in outcome.err
    assert not re.search("AIC|BIC|quantile", outcome.err)
    assert {"aic", "bic", "per_token_quantiles"} <= json.loads(outcome.out)["summary"].keys()


@pytest.mark.parametrize(("tokens", "is_shown"), [(99, False), (100, True)])
def test_aic_and_bic_need_a_hundred_tokens(tokens, is_shown):
    data = write("balls.txt", "red white " * 49 + "red " * (tokens - 98))
    scored = hmmcli("evaluate", BOXES, data).err
    trained = hmmcli("train-em", data, "--states", 1, "-o", "model.yaml").err
    for summary in scored, trained:
        assert ("AIC" in summary) == is_shown
        assert ("BIC" in summary) == is_shown


@pytest.mark.parametrize(("sequences", "is_shown"), [(19, False), (20, True)])
def test_quantiles_need_twenty_sequences(sequences, is_shown):
    data = write("balls.txt", "red white\n" * sequences)
    assert ("quantile" in hmmcli("evaluate", BOXES, data).err) == is_shown
