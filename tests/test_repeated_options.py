"""An option given twice: the last setting holds, but no file or column is dropped."""

from pathlib import Path

import pytest
import typer
from conftest import general, hmmcli, refused

from hmmcli import UserError, read
from hmmcli.cli import application

NAMING = {
    *("--output", "--plot", "--init", "--labels"),
    *("--columns", "--state-column", "--weight-column", "--class-column"),
}
CASES = [
    (name, parameter.opts)
    for name, command in typer.main.get_command(application()).commands.items()
    for parameter in command.params
    if parameter.opts[0] in NAMING
]


@pytest.mark.parametrize(("command", "spellings"), CASES)
def test_a_file_or_a_column_given_twice_is_refused(command, spellings):
    message = refused(command, general(), f"{spellings[0]}=one", spellings[-1], "two")
    assert f"{spellings[0]} is given 2 times" in message
    assert not Path("two").exists()


def test_the_last_setting_holds():
    sample = ["sample", general(), "--length", 4, "--seed", 1, "--format", "tokens"]
    twice = hmmcli(*sample, "--count", 2, "--count", 3).out
    assert twice == hmmcli(*sample, "--count", 3).out
    assert len(twice.splitlines()) == 3


def test_python_refuses_several_where_one_column_belongs():
    with pytest.raises(UserError, match="weight_column names several columns"):
        read("a.csv", weight_column=["v", "w"])
