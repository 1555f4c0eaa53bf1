"""Reading labels: all, some or none of them, and from BED intervals."""

import pytest
from conftest import write
from test_readers import CONLLU, INPUTS, batches, problem, sequences

from hmmcli.errors import UserError
from hmmcli.formats.readers import Inline, read_many
from hmmcli.formats.readers.options import ReadOptions

PARTLY = {"needs_labels": True, "partly_labelled": True}
TABLE = {"token_column": "e", "state_column": "s"}
GENOME = ">one\nACGT\nAC\n>two\nGG\n"


@pytest.mark.parametrize(
    ("name", "text", "options", "line"),
    [
        ("a.tagged", "\nx/A y/_\n", {}, 2),
        ("a.conll", "x A\ny _\n", {}, 2),
        ("a.conll", "x\tA\ny\t\n", {}, 2),
        (
            "a.conllu",
            "".join(f"{w}\t_\t{s}" + "\t_" * 6 + "\n" for w, s in [("1\tx", "A"), ("2\ty", "_")]),
            {},
            2,
        ),
        ("a.csv", "e,s\nx,A\ny,\n", TABLE, 3),
        ("a.csv", "e,s\nx,A\ny,NA\n", TABLE, 3),
        ("a.jsonl", '{"e": "x", "s": "A"}\n{"e": "y"}\n', TABLE, 2),
    ],
)
def test_a_blank_label_is_free_or_an_error(name, text, options, line):
    assert sequences(write(name, text), **options, **PARTLY)[0][1:] == (["x", "y"], ["A", "_"])
    assert problem(name, **options, needs_labels=True).startswith(
        f"{name}:{line}: 'y' has no label"
    )
    (batch,) = batches(name, **options)
    assert batch.labels is None and batch.ignored_labels == (name != "a.conll")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "x and/or y\n"),
        ("a.conll", "x\ny\n"),
        ("a.conllu", CONLLU.replace("\tN", "\t_").replace("\tV", "\t_")),
        ("a.csv", "t1,t2\nx,y\n"),
        ("a.fa", GENOME),
    ],
)
def test_a_file_may_have_no_labels(name, text):
    assert batches(write(name, text), **PARTLY)[0].labels is None
    assert not batches(name)[0].ignored_labels


def test_plain_text_is_tagged_if_its_first_line_is():
    assert sequences(write("a", "\nx/A|B y/_\n"), **PARTLY) == [("2", ["x", "y"], ["A|B", "_"])]
    assert sequences(Inline(["x/_ y/B"]), **PARTLY) == [("1", ["x", "y"], ["_", "B"])]
    assert "token/_" in problem(write("a", "x/A y/B z\n"), **PARTLY)
    for raw in 1, 9000:
        late = write("a", "and or/x\nhttp://a/b and/or his/her\n" * raw + " x/A y/_ x/B")
        assert f"a:{2 * raw + 1}: this line has labels" in problem(late, **PARTLY)
    assert batches(write("a", "GET/x PUT/y\n"), **PARTLY, states={"A"})[0].labels is None


def test_raw_text_beside_a_file_with_column_options():
    options = ReadOptions(state_column="2", among_several=True, **PARTLY)
    few, raw = read_many([write("a.conll", "x A O\n"), write("raw.txt", "x y\n")], options)
    assert (few.labels.texts(), raw.labels) == (["A"], None)


@pytest.mark.parametrize(("name", "text"), [("a.csv", "e,n\nx,1\n"), ("a.jsonl", '{"e": "x"}\n')])
def test_only_a_table_among_several_may_lack_the_state_column(name, text):
    assert batches(write(name, text), **TABLE, **PARTLY, among_several=True)[0].labels is None
    assert "'s'" in problem(name, **TABLE, **PARTLY)


@pytest.mark.parametrize(
    ("name", "options", "tokens", "labels"),
    [
        ("docstart.conll", {"state_column": "2"}, ["Oona", "sails"], ["NNP", "VBZ"]),
        ("own-columns.conllu", {}, ["dogs"], ["NOUN"]),
        ("space-token.conll", {}, ["甲", "\u3000", "乙"], ["S", "O", "S"]),
        ("ten-columns.conll", {"format_name": "conllu"}, ["dogs", "bark"], ["N", "V"]),
    ],
)
def test_ordinary_column_files(name, options, tokens, labels):
    assert [found[1:] for found in sequences(INPUTS / name, needs_labels=True, **options)] == [
        (tokens, labels)
    ]
    (batch,) = batches(INPUTS / name, keeps_text=True, **options)
    assert batch.echo.template.replace("\0", "{}").format(*labels) == (INPUTS / name).read_text()


def test_numbers_of_tokens_are_not_tokens():
    assert "--input-format conllu" in problem(INPUTS / "ten-columns.conll", needs_labels=True)
    assert sequences(INPUTS / "ten-columns.conll", token_column="1")[0][1] == ["1", "2"]


def test_intervals_label_a_genome():
    write("a.bed", "track name=x\n# note\none\t1\t3\tCpG island\none\t2\t4\tCpG island\none 4 6\n")
    (batch,) = batches(write("a.fa", GENOME), labels="a.bed", needs_labels=True)
    expected = ["background", *["CpG island"] * 3, "feature", "feature", *["background"] * 2]
    assert (batch.labels.texts(), batch.labels.codes.dtype) == (expected, "uint8")
    assert batches("a.fa", labels="a.bed")[0].ignored_labels
    assert "--labels" in problem("a.fa", needs_labels=True)


@pytest.mark.parametrize(
    ("second", "told"),
    [
        ("one\t3\t5\tb", "'b' overlaps 'a' of line 1"),
        ("two\t0\t3", "this runs past the end of 'two'"),
        ("tow\t0\t1", "there is no FASTA record 'tow'. Did you mean 'two'"),
        ("one\t5\t4", "is not a BED interval"),
        ("one\t-1\t4", "is not a BED interval"),
    ],
)
def test_bad_intervals_are_errors_with_their_line(second, told):
    write("a.bed", f"one\t0\t4\ta\n{second}\n")
    message = problem(write("a.fa", GENOME), labels="a.bed", needs_labels=True)
    assert message.startswith("a.bed:2: ") and told in message


def test_intervals_may_match_any_of_several_files():
    files = [write("a.fa", GENOME), write("b.fa", ">three\nAA\n")]
    bed = write("a.bed", "one\t0\t1\nthree\t1\t2\n")
    options = ReadOptions(labels=bed, needs_labels=True, among_several=True)
    assert list(read_many(files, options))[1].labels.texts() == ["background", "feature"]
    with pytest.raises(UserError, match="no FASTA record 'three'"):
        list(read_many(files[:1] * 2, options))


def test_raw_lines_among_segmented_ones_have_no_labels():
    text = "我们 去\n我们明天去公园\n他在 NewYork 工作过很长很长的一段时间然后回到了北京\n"
    found = sequences(write("a", text), "segmented", **PARTLY)
    assert [set(labels) for _, _, labels in found] == [set("BES"), {"_"}, {"_"}]


def test_an_interval_must_name_a_state_of_a_given_model():
    given = {"labels": write("a.bed", "one 0 1 island\none 2 3\n"), "states": {"island:C", "sea"}}
    assert "a.bed:2: 'feature' is not a state" in problem(write("a.fa", GENOME), **PARTLY, **given)
