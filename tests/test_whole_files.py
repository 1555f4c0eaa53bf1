"""No part of a compressed file is lost, and no file's name promises what it does not hold."""

import bz2
import gzip
import io
import lzma
import random
import shutil
from pathlib import Path

import pytest
from conftest import ROOT, hmmcli, refused, write
from xopen import xopen

import hmmcli as library

INPUTS = ROOT / "tests" / "inputs"
SWITCH = INPUTS / "switch.yaml"


def zstd_compress(data):
    packed = io.BytesIO()
    with xopen(packed, "wb", format="zst", threads=0) as stream:
        stream.write(data)
    return packed.getvalue()


COMPRESS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd_compress}


def lengths(path):
    return [int(row["length"]) for row in hmmcli("evaluate", SWITCH, path).rows]


def test_xz_streams_with_padding_between_them_are_all_read():
    assert lengths(INPUTS / "padded.txt.xz") == [3] * 6


def test_a_damaged_second_bzip2_stream_is_an_error():
    assert "damaged" in refused("evaluate", SWITCH, INPUTS / "damaged.txt.bz2")


@pytest.mark.parametrize("kind", COMPRESS)
def test_every_stream_is_read(kind):
    streams = map(COMPRESS[kind], [b"a\n", b"", b"a b\na ", b"b a\n"])
    assert lengths(write(f"x.txt.{kind}", b"".join(streams))) == [1, 2, 3]


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz"])
def test_long_streams_and_long_padding(kind):
    noise = random.Random(0).randbytes(100_000).hex()
    stream = COMPRESS[kind](f"{noise} b\n".encode()) + bytes(200_000)
    data = library.read(write(f"x.txt.{kind}", stream * 2), input_format="tokens")
    assert list(data) == [[noise, "b"]] * 2


@pytest.mark.parametrize("kind", COMPRESS)
def test_whatever_befalls_a_later_stream_it_is_read_or_refused(kind):
    first = COMPRESS[kind](b"a b\n")
    second = COMPRESS[kind](b"b b a\n")
    for cut in range(1, len(second)):
        with pytest.raises(library.UserError, match="cut off or damaged"):
            library.read(write(f"x.txt.{kind}", first + second[:cut]))
    for tail in (b"b b a\n", b"X" + second[1:], bytes(4) + b"X"):
        with pytest.raises(library.UserError, match="cut off or damaged"):
            library.read(write(f"x.txt.{kind}", first + tail))


@pytest.mark.parametrize("options", [[], ["--input-format", "csv"], ["--encoding", "latin-1"]])
def test_a_workbook_is_called_one(options):
    message = refused("evaluate", SWITCH, INPUTS / "book.xlsx", *options)
    assert "workbook" in message and "CSV" in message and "--encoding" not in message


def test_text_under_a_workbooks_name_is_read():
    assert lengths(write("export.xls", "a\tb\ta\n")) == [3]


@pytest.mark.parametrize("ending", [".bgz", ".BGZ", ".lz4", ".zstd", ".gzip", ".lzma", ".Z"])
def test_a_compression_that_is_not_written_is_refused(ending):
    assert "cannot compress" in refused("decode", SWITCH, "-s", "a b", "-o", f"x.bed{ending}")
    with pytest.raises(library.UserError, match="cannot compress"):
        library.save(library.load(SWITCH), f"m.yaml{ending}")
    assert not list(Path().iterdir())


def test_the_names_that_those_refusals_suggest_give_bed():
    genome = write("g.fa.bgz", gzip.compress(b">chr1\naaa\n"))
    assert "bgzip -c x.bed > x.bed.bgz" in refused("decode", SWITCH, genome, "-o", "x.bed.bgz")
    for name in ["x.bed", *(f"x.bed.{kind}" for kind in COMPRESS)]:
        hmmcli("decode", SWITCH, genome, "-o", name)
        with xopen(name, threads=0) as track:
            assert track.read() == "chr1\t0\t3\tcalm\n"
        assert name == "x.bed" or not Path(name).read_bytes().startswith(b"chr1")


def test_a_sequence_with_nothing_observed_fails_the_gate():
    shutil.copy(INPUTS / "renamed-field.jsonl", "log.jsonl")
    command = "evaluate", SWITCH, "log.jsonl", "--id-column", "id", "--token-column", "event"
    outcome = hmmcli(*command, "--fail-under", "-0.5", "--format", "json", status=1)
    assert "1 of 2 sequences" in outcome.err
    assert "no observed token: y" in outcome.err
    hmmcli(*command)
