"""One rule says what is DNA, in training and in decoding."""

from collections import Counter

import pytest
from conftest import hmmcli, refused, visible, write
from hypothesis import given
from hypothesis import strategies as st
from test_readers import INPUTS

from hmmcli import load
from hmmcli.alphabets.dna import learnt_symbols, match_letters
from hmmcli.errors import UserError


@given(st.dictionaries(st.sampled_from("ACGTUNSE-1"), st.sampled_from([1, 3, 50])), st.booleans())
def test_a_new_model_reads_the_letters_it_was_trained_on(counts, protein):
    try:
        symbols = learnt_symbols(counts, protein)
    except UserError as error:
        assert "'E'" in error.problem
        symbols = learnt_symbols(counts, protein, declared="E")
    assert set(match_letters(symbols, counts, protein)) == set(counts)


def test_rna_and_dna_stand_for_each_other():
    assert match_letters("acgt", "UNE", False) == {"U": "t", "N": None}
    assert match_letters("ACGU", "T", False) == {"T": "U"}
    assert match_letters("ACGTU", "TU", False) == {"T": "T", "U": "U"}
    assert match_letters("ACGT", "AUN", True, missing="n") == {"A": "A", "N": None}
    assert learnt_symbols(Counter("ACGUUTN"), False) == set("ACGU")
    rows = hmmcli("decode", visible("ACGT"), write("a.fa", ">r\nACGU\n")).rows
    assert rows[0]["states"] == "A C G T"


def test_a_protein_file_is_never_dna():
    hmmcli("train-em", INPUTS / "silk.faa", "--states", 1, "-o", "m.yaml")
    assert "unknown token 'N'" in refused("evaluate", "m.yaml", write("a.faa", ">p\nGSYN\n"))
    assert load("m.yaml", print).symbols == tuple("AGSY")


@pytest.mark.parametrize(("hint", "symbols"), [("--missing E", "ACGT"), ("--symbols E", "ACEGNT")])
def test_a_stray_letter_is_named(hint, symbols):
    training = ["train-em", INPUTS / "stray-letter.fa", "--states", 1, "-o", "m.yaml"]
    assert hint in refused(*training)
    hmmcli(*training, *hint.split())
    assert load("m.yaml", print).symbols == tuple(symbols)
