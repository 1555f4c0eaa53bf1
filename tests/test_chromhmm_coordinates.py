"""Tracks are in the genome's coordinates, whatever the bins and however the files were cut."""

from pathlib import Path

import pytest
from conftest import ROOT, hmmcli, refused, write

PIECES = [ROOT / "tests" / "inputs" / f"cell_chr1.{number}_binary.txt" for number in (0, 1)]


@pytest.fixture(autouse=True)
def one_state_model(scratch_folder):
    hmmcli("train-em", *PIECES, "--states", 1, "--bin-size", 1000, "-o", "m.yaml")


def marks(chromosome, bins):
    return write(f"c_{chromosome}_binary.txt", f"c\t{chromosome}\nK4\tK27\n" + "0\t1\n" * bins)


def intervals(*arguments, model="m.yaml", track="bed"):
    lines = hmmcli("decode", model, *arguments, "--format", track).out.splitlines()
    return [(name, int(start), int(stop)) for name, start, stop, _ in map(str.split, lines)]


def test_pieces_lie_end_to_end_in_the_bins_of_training():
    expected = [("chr1", 0, 3000), ("chr1", 3000, 6000)]
    assert intervals(*PIECES) == expected
    state = hmmcli("decode", "m.yaml", PIECES[0]).rows[0]["states"].split()[0]
    assert intervals(*PIECES, "--state", state, track="bedgraph") == expected


def test_the_bin_size_outlives_retraining_and_yields_to_the_option():
    whole = marks("chr2", 2)
    hmmcli(
        "train-em",
        whole,
        "--init",
        "m.yaml",
        "--token-column",
        "K4",
        "--token-column",
        "K27",
        "-o",
        "again.npz",
    )
    assert intervals(whole, model="again.npz") == [("chr2", 0, 2000)]
    assert intervals(whole, "--bin-size", 50) == [("chr2", 0, 100)]


def test_a_spoilt_bin_size_is_an_error():
    write("m.yaml", Path("m.yaml").read_text().replace("1000", "1kb"))
    assert "bin_size cannot be '1kb'" in refused("decode", "m.yaml", PIECES[0])


def test_a_pieces_number_places_it_in_the_shells_order():
    files = marks("chr1.0", 4), marks("chr1.10", 1), marks("chr1.2", 4)
    assert intervals(*files) == [("chr1", 0, 4000), ("chr1", 40000, 41000), ("chr1", 8000, 12000)]


def test_an_absent_mark_is_named_and_may_be_given_as_missing():
    one_mark = write("c_binary.txt", "c\tchr1\nK4\n1\n")
    assert "needs the marks 'K4', 'K27'" in refused("decode", "m.yaml", one_mark)
    assert intervals(write("c_binary.txt", "c\tchr1\nK4\tK27\n1\t2\n")) == [("chr1", 0, 1000)]


def test_an_accessions_version_is_no_piece():
    assert intervals(marks("GL000192.1", 2)) == [("GL000192.1", 0, 2000)]
    cut = marks("GL000192.1.0", 2), marks("GL000192.1.1", 1)
    assert intervals(*cut) == [("GL000192.1", 0, 2000), ("GL000192.1", 2000, 3000)]


def test_a_piece_without_the_first_asks_and_both_remedies_work():
    message = refused("decode", "m.yaml", marks("chr1.1", 2), "--format", "bed")
    assert "'chr1.0'" in message and "'chr1.1.0'" in message
    assert intervals(marks("chr1.0", 3), marks("chr1.1", 2))[1] == ("chr1", 3000, 5000)
    assert intervals(marks("chr1.1.0", 2)) == [("chr1.1", 0, 2000)]


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("chr1", "chr1.0", "whole and in pieces"),
        ("chr1.0", "chr1", "whole and in pieces"),
        ("chr1.0", "chr1.1", "more bins than piece 0"),
        ("gl000220.1", "gl000220.0", "after a later piece"),
    ],
)
def test_files_that_cannot_be_placed_together_are_refused(first, second, cause):
    assert cause in refused("decode", "m.yaml", marks(first, 2), marks(second, 3), "-o", "x.bed")
