"""From plain text to coded tokens and back, against `str.split` and `str.join`."""

import random
import sys

import numpy as np
import pytest

import hmmcli
from hmmcli.engine.loops import lexicon, recurrences
from hmmcli.engine.words import Speller, words_of
from hmmcli.formats.readers import words

SPACES = [char for char in map(chr, range(sys.maxunicode + 1)) if char.isspace()]
LETTERS = [char for char in map(chr, range(1, 256)) if not char.isspace()] + [*"字😀\udcff\u200b"]


def drawn_text(seed, letters, length):
    draw = random.Random(seed)
    kinds = draw.choices([letters, SPACES, "\n"], [12, 3, 1], k=length)
    return "".join(map(draw.choice, kinds))


@pytest.mark.parametrize("loop", [recurrences, lexicon], ids=["installed", "uncompiled"])
@pytest.mark.parametrize("letters", ["ab", LETTERS], ids=["alike", "varied"])
@pytest.mark.parametrize("length", [0, 1, 2, 30, 5000])
def test_words_are_those_of_split(monkeypatch, loop, letters, length):
    monkeypatch.setattr("hmmcli.engine.words.recurrences", loop)
    for seed in range(5):
        text = drawn_text(seed, letters, length)
        names, codes, line_ends = words_of(text)
        assert names == list(dict.fromkeys(text.split()))
        assert [names[code] for code in codes] == text.split()
        newlines = [at for at, char in enumerate(text) if char == "\n"]
        assert line_ends.tolist() == [len(text[:at].split()) for at in newlines]


def test_a_long_block_is_cut_between_tokens(monkeypatch, tmp_path):
    monkeypatch.setattr(words, "_PIECE_CHARACTERS", 7)
    text = drawn_text(0, "abc", 2000).replace("\r", " ") + " " * 30 + "x" * 30
    path = tmp_path / "tokens.txt"
    path.write_text(text, encoding="utf-8")
    expected = [line.split() for line in text.split("\n") if line.split()]
    assert list(hmmcli.read(path, input_format="tokens")) == expected


@pytest.mark.parametrize("loop", [recurrences, lexicon], ids=["installed", "uncompiled"])
@pytest.mark.parametrize("length", [0, 1, 300])
def test_spelling_is_joining(monkeypatch, loop, length):
    monkeypatch.setattr("hmmcli.engine.words.recurrences", loop)
    names = ["", "a ", "\0", "字😀\n", "\udcff", "long" * 40]
    codes = np.random.default_rng(0).integers(len(names), size=length, dtype=np.uint8)
    assert Speller(names).text_of(codes) == "".join(names[code] for code in codes)


@pytest.mark.parametrize("code", [-1, 2])
def test_a_code_without_a_name_never_reaches_the_loop(code):
    with pytest.raises(IndexError, match="no name"):
        Speller(["a", "b"]).text_of(np.array([0, code]))
