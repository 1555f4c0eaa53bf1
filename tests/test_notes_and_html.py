"""The warning category and the notebook table that the Python functions share."""

from itertools import count
from traceback import format_exception

import pytest

import hmmcli
from hmmcli.errors import warn
from hmmcli.notebook import MOST_COLUMNS, MOST_ROWS, html_table


def test_a_note_points_at_the_callers_line():
    with pytest.warns(hmmcli.Note, match="careful") as caught:
        warn("careful")
    assert caught[0].filename == __file__


def test_users_text_stays_text():
    table = html_table("<b>", ["$x$"], [["\x1b<i>"]])
    assert "&lt;b&gt;" in table
    assert "<span>$</span>x<span>$</span>" in table
    assert "x1b&lt;i&gt;" in table


def test_an_endless_table_is_cut():
    table = html_table("", count(), (count() for _ in count()))
    assert table.count("<tr>") == MOST_ROWS + 2
    assert table.count("<th>") == MOST_COLUMNS + 1


def test_a_traceback_shows_the_remedy():
    assert "Mend it.\n" in format_exception(hmmcli.UserError("broken", "Mend it."))


def test_a_models_repr_is_one_line():
    model = hmmcli.make_model(["s"], ["a", "b"], [1], [[1]], [[0.5, 0.5]])
    assert repr(model) == "<Model: 1 state, 2 symbols>"
