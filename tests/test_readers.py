import bz2
import gzip
import lzma
from pathlib import Path
from unicodedata import normalize

import pytest
from conftest import SAMPLES, general, hmmcli, refused, visible, write
from hypothesis import given, settings
from hypothesis import strategies as st

from hmmcli import limits, load
from hmmcli.errors import UserError
from hmmcli.formats.readers import read
from hmmcli.formats.readers import text as reading
from hmmcli.formats.readers.options import REPEATABLE, InputFormat, ReadOptions

INPUTS = Path(__file__).with_name("inputs")
REST = "\t_" * 6
CONLLU = (
    f"# sent_id = s1\n# text = éb\n1-2\téb\t_\t_{REST}\n1\té\t_\tN{REST}\n2\tb\t_\tV{REST}\n"
    f"2.1\tc\t_\tX{REST}\n\n1\t#\t_\tN{REST}\n"
)
# A file of each format that holds `é b` and `#`, with the options that read it, and its ids.
FILES = {
    "tokens": ("é b\n#\n", {}, ["1", "2"]),
    "chars": ("éb\n#\n", {}, ["1", "2"]),
    "tagged": ("é/N b/V\n#/N\n", {}, ["1", "2"]),
    "columns": ("é x N\nb x V\n\n# x N\n", {}, ["1", "4"]),
    "conllu": (CONLLU, {}, ["s1", "8"]),
    "segmented": ("é b\n#\n", {}, ["1", "2"]),
    "csv": ("who,t1,t2\np,é,b\nq,#,\n", {"id_column": "who", "columns": "t1:t2"}, ["p", "q"]),
    "jsonl": (
        '{"who": "p", "what": "é"}\n{"who": "q", "what": "#"}\n{"what": "b", "who": "p"}\n',
        {"id_column": "who", "token_column": "what"},
        ["p", "q"],
    ),
    "csv long": (
        "who;what\np;é\nq;#\np;b\n",
        {"id_column": "who", "token_column": "what"},
        ["p", "q"],
    ),
}
AS_SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "mark": lambda text: "\ufeff" + text,
    "no final newline": lambda text: text[:-1],
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "blank lines": lambda text: text + "\n \n\n",
    "decomposed": lambda text: normalize("NFD", text),
}


def batches(data, format_name=None, **options):
    for option in REPEATABLE:
        if isinstance(options.get(option), str):
            options[option] = (options[option],)
    data = str(data) if isinstance(data, Path) else data
    return list(read(data, ReadOptions(format_name and InputFormat(format_name), **options)))


def problem(data, format_name=None, **options):
    """The message for a file that must be refused."""
    with pytest.raises(UserError) as caught:
        batches(data, format_name, **options)
    return f"{caught.value.for_command}. {caught.value.for_command.remedy}"


def sequences(path, format_name=None, **options):
    """Each sequence as its id and its tokens, with its labels if they are asked for."""
    found = []
    for batch in batches(path, format_name, **options):
        for index, id_ in enumerate(batch.ids):
            labels = [batch.labels.texts(batch.part(index))] if options.get("needs_labels") else []
            found.append((id_, batch.tokens.texts(batch.part(index)), *labels))
    return found


@pytest.mark.parametrize("saved", AS_SAVED)
@pytest.mark.parametrize("kind", FILES)
def test_files_as_people_save_them(kind, saved):
    text, options, ids = FILES[kind]
    found = sequences(write("data", AS_SAVED[saved](text)), kind.split()[0], **options)
    assert found == [(ids[0], ["é", "b"]), (ids[1], ["#"])]


@pytest.mark.parametrize("kind", [*FILES, "fasta"])
def test_block_boundaries_change_nothing(kind, monkeypatch):
    text, options, _ = FILES.get(kind, (">a\nAC\nGT\n>b\nT\n", {}, None))
    header = text[: text.index("\n") + 1] * kind.startswith("csv")
    write("data", header + (text[len(header) :] + "\n") * 40)
    whole = sequences("data", kind.split()[0], **options)
    for size in 1, 7, 64, 201:
        monkeypatch.setattr(reading, "CHUNK", size)
        assert sequences("data", kind.split()[0], **options) == whole


def test_labels():
    assert sequences(write("a.tagged", "\t1/2/cd //X\n"), needs_labels=True) == [
        ("1", ["1/2", "/"], ["cd", "X"])
    ]
    assert sequences(write("a.conllu", CONLLU), needs_labels=True)[0][2] == ["N", "V"]
    write("a.conll", "New York\tN\tB\nis\tV\tO\n")
    assert sequences("a.conll", needs_labels=True) == [("1", ["New York", "is"], ["B", "O"])]
    assert sequences("a.conll", needs_labels=True, state_column="2")[0][2] == ["N", "V"]
    assert sequences(write("a", "我\u3000图书馆  学习\n"), "segmented", needs_labels=True)[0][
        2
    ] == list("SBMEBE")


def test_only_a_newline_ends_a_line():
    assert sequences(write("a", "a\x85b\u2028c\x0cd\n")) == [("1", list("abcd"))]


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_whole_and_cut_off(suffix, module):
    packed = module.compress(b"".join(b">%d\nxy\n" % n for n in range(3000)))
    assert len(hmmcli("evaluate", general(), write(f"a.fa.{suffix}", packed)).rows) == 3000
    for kept in len(packed) // 2, len(packed) - 3:
        assert "cut off" in refused("evaluate", general(), write(f"a.fa.{suffix}", packed[:kept]))


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le"])
def test_other_encodings_are_named_not_guessed(encoding):
    write("a.txt", "中 文\n".encode(encoding))
    assert "--encoding" in refused("decode", visible("中文"), "a.txt")
    assert hmmcli("decode", "m.yaml", "a.txt", "--encoding", encoding).rows[0]["states"] == "中 文"


def test_fasta_ignores_case_and_knows_dna_from_protein():
    write("a.fa", ">one first\nacNG\nrT\n>empty\n>two\nA")
    outcome = hmmcli("evaluate", visible("acgt"), "a.fa", "--format", "json")
    assert [(s["id"], s["length"]) for s in outcome.json["sequences"]] == [("one", 6), ("two", 1)]
    assert (outcome.json["summary"]["tokens"], outcome.json["summary"]["missing"]) == (5, 2)
    assert "a.fa:4: an empty record" in outcome.err
    assert (
        hmmcli("evaluate", visible("ACGTN"), "a.fa", "--format", "json").json["summary"]["missing"]
        == 1
    )
    assert "a.fa:2: unknown token 'N'" in refused("evaluate", visible("ACGTRLE"), "a.fa")
    for letters, symbols in ("ACGTNACGT" * 3 + "R", "ACGT"), ("MKNLAEN", "AEKLMN"):
        hmmcli("train-em", write("b.fa", f">b\n{letters}"), "--states", 1, "-o", "out.yaml")
        assert load("out.yaml", print).symbols == tuple(symbols)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,a,b,c\np,,x,y\nq,y,,x\nr,x,,\n", {"id_column": "id"}),
        (
            "Survey, 2020\n\nid;a;b;c\np;;x;y\n;;;\nq;y;;x\nr;x\n",
            {"id_column": "ID", "columns": "a:c"},
        ),
        (
            "Survey\nid\tsex\ta\tb\tc\np\tf\t\tx\ty\nq\tm\ty\t\tx\nr\tf\tx\n",
            {"id_column": "1", "columns": "3:5"},
        ),
        (
            'sep=,\n"id", "3", "2", "1"\n"p", "", "x", "y"\n"q", y , , x\n"r", x,,\n',
            {"id_column": "id", "columns": "3:1"},
        ),
        (
            "id,8:00,9:00,10:00,z\np,,x,y,1\nq,y,,x,2\nr,x,,,3\n",
            {"id_column": "id", "columns": "8:00:10:00"},
        ),
        ("p,,x,y\nq,y,,x\nr,x\n", {"id_column": "1"}),
        (",a,b,c\np,,x,y\nq,y,,x\nr,x\n", {"id_column": "1"}),
        (
            "n,id,e\n1,p,\n2,q,y\n3,r,x\n\n4,p,x\n5,q,\n6,q,x\n7,p,y\n",
            {"id_column": "2", "token_column": "3"},
        ),
    ],
)
def test_tables(text, options):
    expected = [("p", ["", "x", "y"]), ("q", ["y", "", "x"]), ("r", ["x"])]
    assert sequences(write("a.csv", text), **options) == expected


def test_a_first_row_is_never_lost_as_a_header():
    write("a.tsv", "u1\tSmith, J\nu2\tJones, K\nu2\tJones, K\n")
    found = sequences("a.tsv", id_column="1", token_column="2")
    assert found == [("u1", ["Smith, J"]), ("u2", ["Jones, K"] * 2)]
    write("a.csv", "new,other\nx,y\ny,x\n")
    assert "--no-header" in refused("evaluate", general(), "a.csv", "--fail-under", -5)
    assert len(sequences(write("a.csv", "x,y\ny,x,x,z,w\ny,y\nx\nx,x\n"))) == 5


def test_line_numbers_count_newlines_inside_cells():
    write("a.csv", 'id,a,b\n"p\np",x,y\nq,x,z\n')
    assert refused("evaluate", general(), "a.csv", "--id-column", "id").startswith(
        "a.csv:4: unknown token 'z'"
    )


@pytest.mark.parametrize(
    ("name", "text", "options", "told"),
    [
        ("a.txt", "", [], "no sequences"),
        ("a.txt", "a,b,a\nb,b,a\n", [], "--input-format csv"),
        ("a.txt", "a, b, a\nb, b, a\n", [], "--input-format csv"),
        ("a.txt", "今天天气很好\n我们去公园\n", [], "--input-format chars"),
        ("a.txt", ">one\nACGT\nACGA\n", [], "--input-format fasta"),
        ("a.txt", "a\nb\na\na\nb\n", [], "--input-format columns"),
        ("a.csv", "name,a,b\nann,x,y\nbo,y,x\ncy,x,x\n", [], "--id-column name"),
        ("a.csv", "sex,a,b\nf,x,y\nm,y,x\nf,x,x\n", [], "--columns a:b"),
        ("a.csv", "1,2,3\n2,2,1\n1,3,3\n", [], "--no-header"),
        ("a.csv", "id,e\np,x\np,y\nq,x\n", ["--id-column", "id"], "--token-column"),
        (
            "a.csv",
            "a,b\nx,y\nx,y,x\n",
            ["--header", "--columns", "a:b"],
            "a.csv:3: this row has 3 cells",
        ),
        ("a.csv", 'a,b\nx,"y\nx,y\n', [], "a.csv:2: a quote"),
        ("a.csv", "aa,b\nx,y\n", ["--columns", "a:b"], "Did you mean 'aa'"),
        ("a.csv", "Survey\nx,y\ny,x\nx,x\n", [], "a.csv:1: this row is unlike"),
        ("a.csv", "a,b,c\nid,s,t\np,x,y\nq,y,x\nr,x,x\n", ["--id-column", 1], "two rows"),
        ("a.csv", "id,age,s,t\np,31,x,y\nq,45,y,x\n", ["--id-column", "id"], "--columns s:t"),
        ("a.csv", "id,e\np,x\nTotal\n", ["--id-column=id", "--token-column=e"], "a.csv:3:"),
        ("a.tsv", 'e\tn\n"\t1\nx\t2\n"\t3\n', ["--token-column=e"], "a.tsv:2: a quote"),
        ("a.txt", "u,a,2024 10:00\nu,b,2024 11:00\nv,a,2024 12:00\n", [], "--input-format csv"),
        ("a.conll", "a X\nb\n", [], "a.conll:2:"),
        ("a.conllu", "1 a _ X\n", [], "a.conllu:1:"),
        ("a.conllu", CONLLU.replace("\n\n", "\n"), [], "a.conllu:7: a sentence starts"),
        ("a.fa", "ACGT\n", [], "no >header"),
        ("a.fa", ">a\nACGT>b\nAC\n", [], "a.fa:2:"),
        ("a.txt", "a b\n", ["--columns", "1:2"], "--input-format csv"),
    ],
)
def test_nothing_is_learnt_from_a_misread_file(name, text, options, told):
    assert told in refused("train-em", write(name, text), *options, "--states", 2, "-o", "out.yaml")


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("x y\nx Y\n", "a.txt:2: unknown token 'Y'"),
        ("X\n", "letter case"),
        ("x,y,x\n", "format csv"),
        ("xyx\n", "format chars"),
    ],
)
def test_unknown_tokens_say_what_may_be_wrong(text, told):
    assert told in refused("evaluate", general(), write("a.txt", text))


def test_a_model_that_guesses_does_not_guess_at_a_misread_file():
    hmmcli("train-supervised", SAMPLES / "story.tagged", "-o", "m.yaml")
    text = (SAMPLES / "story.tagged").read_text()
    assert "--input-format tagged" in refused("decode", "m.yaml", write("a.txt", text))
    columns = text.replace("\n", "\n\n").replace(" ", "\n").replace("/", " ")
    assert "--input-format columns" in refused("decode", "m.yaml", write("a.txt", columns))
    assert hmmcli("decode", "m.yaml", "a.txt", "--input-format", "tokens").rows


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('{"user": "u", "event": "a b"}\n', "--input-format jsonl"),
        ("@r1 first\nACGT\n+\nIIII\n", "FASTQ"),
        ("cell\tchr1\nK4\tK27\n0\t1\n1\t1\n", "--input-format chromhmm"),
        ("the\ncan\n\nwe\ngo\n", "--input-format columns"),
    ],
)
@pytest.mark.parametrize("model", [{}, {"has_model": True, "guesses": True}])
def test_plain_text_that_is_plainly_something_else(text, told, model):
    assert told in problem(write("a.txt", text), **model)
    assert [tokens for _, tokens in sequences("a.txt", "tokens", **model)] == [
        line.split() for line in text.split("\n") if line
    ]


def test_a_word_a_line_is_not_a_sequence_a_word():
    hmmcli("train-supervised", INPUTS / "small.tagged", "-o", "m.yaml")
    decoding = ["decode", "m.yaml", INPUTS / "word-a-line.txt"]
    assert "--input-format columns" in refused(*decoding)
    rows = hmmcli(*decoding, "--input-format", "columns").rows
    assert [row["length"] for row in rows] == ["3", "3"]
    assert len(hmmcli("decode", "m.yaml", "-s", "the", "-s", "can").rows) == 2


def test_joined_channels_are_not_unspaced_text():
    model = {"has_model": True, "symbols": frozenset("xy01"), "channel_names": ("a", "b")}
    assert sequences(write("a", "x|0 y|1\n"), **model) == [("1", ["x|0", "y|1"])]


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 100)
    assert "a.txt:1: a sequence is longer" in refused(
        "evaluate", general(), write("a.txt", "x " * 60)
    )


@settings(max_examples=50)
@given(st.data())
@pytest.mark.parametrize("kind", [*FILES, "fasta", "model"])
def test_mangled_files_never_give_a_traceback(kind, data):
    others = {
        "fasta": ">a b\nACGT\nNNac\n>c\nT\n",
        "model": Path(__file__).with_name("models").joinpath("version-1.yaml").read_text(),
    }
    text, options, _ = FILES.get(kind) or (others[kind], {}, None)
    content = bytearray(text.encode())
    pieces = st.sampled_from(
        [b"", b"\xff", b"\0", *(bytes([c]) for c in b'\n\t ,;"/>#-:[]{}*&0.e')]
    )
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(content)))
        content[at : at + data.draw(st.integers(0, 12))] = data.draw(pieces)
    write("data", bytes(content))
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    flags += ["--input-format", kind.split()[0]]
    commands = (
        [("show", "data")]
        if kind == "model"
        else [
            ("train-em", "data", *flags, "--states", 1, "-o", "out.yaml"),
            ("train-supervised", "data", *flags, "-o", "out.yaml"),
        ]
    )
    for command in commands:
        outcome = hmmcli(*command, status=None)
        assert outcome.status in (0, 2), outcome.err
