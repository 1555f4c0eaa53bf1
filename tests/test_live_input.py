"""From a pipe, each sequence is handed on as soon as it is complete."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from hmmcli.errors import UserError
from hmmcli.formats.readers import read
from hmmcli.formats.readers.options import InputFormat, ReadOptions

MODEL = {"has_model": True, "symbols": frozenset("xyXY"), "states": frozenset("AB")}
WORD = "\t_" * 8 + "\n"


@contextmanager
def stream(format_name=None, **options):
    """A function that sends text, or None to end it, and gives the tokens of the next batch."""
    outlet, inlet = os.pipe()
    options = ReadOptions(format_name and InputFormat(format_name), **MODEL, **options)
    batches = read(f"/dev/fd/{outlet}", options)
    with ThreadPoolExecutor(1) as pool, open(outlet, "rb"), open(inlet, "wb", 0) as pipe:

        def answer(text):
            pipe.close() if text is None else pipe.write(text.encode())
            batch = pool.submit(next, batches, None).result(timeout=20)
            return batch and "".join(batch.tokens.texts()).lower()

        yield answer


@pytest.mark.parametrize(
    ("format_name", "options", "sent"),
    [
        (None, {}, ["x y\ny", "\n", "x x\n"]),
        (None, {"partly_labelled": True}, ["x/A y/_\n", "y/B\n", "x/A x/A\n"]),
        ("chars", {}, ["xy\n", "\ny\r\n", "xx\n"]),
        ("columns", {}, ["x\ny\n\ny\n", "\n", "x\nx\n\n"]),
        ("conllu", {}, [f"1\tx{WORD}2\ty{WORD}\n", f"1\ty{WORD}\n", f"1\tx{WORD}2\tx{WORD}\n"]),
        ("fasta", {}, [">a\nx\ny\n>b\ny\n", ">c\n", "xx\n>"]),
        ("csv", {}, ["x,y\n", "y\n", "x,x\n"]),
        ("csv", {}, ["t1;t2\nx;y\n", "y;\n", "x;x\n"]),
        ("csv", {"id_column": ("id",)}, ["id,t1,t2\np,x,y\n", "q,y,\n", "r,x,x\n"]),
    ],
)
def test_each_sequence_is_answered_before_the_next_is_sent(format_name, options, sent):
    with stream(format_name, **options) as answer:
        assert [answer(text) for text in sent] == ["xy", "y", "xx"]


def test_odd_first_lines_do_not_condemn_a_stream():
    with stream() as answer:
        sent = ["xyx\n", "x\n", "y\n", *["x y\n"] * 30, None]
        assert [answer(text) for text in sent] == ["xyx", "x", "y", *["xy"] * 30, None]


@pytest.mark.parametrize(
    ("sent", "told"),
    [
        (["x/A y/B\n"], "tagged"),
        (['{"e": "x"}\n'], "jsonl"),
        (["x\n" * 20], "columns"),
        (["x,y\n" * 20], "csv"),
    ],
)
def test_a_stream_in_the_wrong_format_is_refused_before_any_answer(sent, told):
    with stream() as answer, pytest.raises(UserError) as caught:
        answer(*sent)
    assert f"--input-format {told}" in caught.value.for_command.remedy


@pytest.mark.parametrize("count", [2, 20, 30])
def test_a_stream_of_one_word_lines_is_answered_to_its_end(count):
    with stream(guesses=True) as answer:
        assert [answer("x\n") for _ in range(count)] == ["x"] * count
        assert answer(None) is None


def test_later_labels_do_not_end_a_stream():
    with stream(partly_labelled=True) as answer:
        assert [answer("x y\n"), answer("x/A y/B\n"), answer(None)] == ["xy", "x/ay/b", None]


def test_lines_that_are_waiting_share_a_batch():
    with stream() as answer:
        assert answer("x y\n" * 3000) == "xy" * 3000
