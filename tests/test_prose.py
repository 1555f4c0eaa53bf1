"""`--input-format text`: tokens, sentences, offsets, pipes and the note."""

import warnings
from unicodedata import normalize

import pytest
from conftest import SAMPLES, hmmcli, inline, refused, write
from hypothesis import given
from hypothesis import strategies as st
from test_live_input import stream

import hmmcli as library
from hmmcli.alphabets.prose import Tokenizer
from hmmcli.formats.readers import text as text_reader

AS_TEXT = "--input-format", "text"
FAMILY = "\U0001f469\u200d\U0001f467"
FLAG = "\U0001f1ea\U0001f1f8"
# So many that one word with a hyphen is a rarity among them.
WORDS = {f"w{number}" for number in range(200)}
WORDS |= {"did", "n't", "'s", "l'", "U.S.", "Dr.", "e-mail", ":)", ".", ","}


def tagger(words=WORDS):
    write("words.tagged", "".join(f"{word}/X {word}/X ./X\n" for word in sorted(words)))
    hmmcli("train-supervised", "words.tagged", "--as-is", "-o", "tagger.yaml")
    return library.load("tagger.yaml")


def entity_model():
    text = "Zoé/B-PER Roy/I-PER left/O Saint/B-LOC -/I-LOC Malo/I-LOC ./O\n"
    hmmcli("train-supervised", write("e.tagged", text * 3), "--as-is", "-o", "names.yaml")
    return "names.yaml"


@pytest.mark.parametrize(
    ("piece", "tokens"),
    [
        ("Madrid,", "Madrid ,"),
        ('("Madrid")...', '( " Madrid " ) ...'),
        ("(U.S.),", "( U.S. ) ,"),
        ("U.K.,", "U.K. ,"),
        ("didn't", "did n't"),
        ("DIDN\u2019T!?", "DID N\u2019T !?"),
        ("shan't", "shan't"),
        ("Ana's", "Ana 's"),
        ("l'été", "l' été"),
        ("O'Neil", "O'Neil"),
        ("e-mail.", "e-mail ."),
        ("free-mail", "free - mail"),
        ("yes--no", "yes -- no"),
        ("$1,200.50", "$ 1,200.50"),
        ("<ana-b@example.org>", "< ana-b@example.org >"),
        ("https://example.org/a-b.", "https://example.org/a-b ."),
        ("fine:)", "fine :)"),
        ("cafe\u0301,", "cafe\u0301 ,"),
        ("हिन्दी।", "हिन्दी ।"),
        (f"us{FAMILY},{FLAG}", f"us {FAMILY} , {FLAG}"),
    ],
)
def test_tokens(piece, tokens):
    assert Tokenizer(WORDS).tokens(piece) == tokens.split()


def test_the_models_words_decide():
    assert Tokenizer({"a"}).tokens("didn't") == ["didn't"]
    assert Tokenizer({"a"}).tokens("Dr.") == ["Dr", "."]
    assert Tokenizer({"a", "well-known"}).tokens("far-off") == ["far-off"]


@given(st.text("adint'l.-:)@s1\u0301\u200d", min_size=1))
def test_tokens_make_up_the_piece(piece):
    tokens = Tokenizer(WORDS).tokens(piece)
    assert all(tokens)
    assert "".join(tokens) == piece


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("One. Two?! Three", ["One .", "Two ?!", "Three"]),
        ("Ask Dr. Roy. Go.", ["Ask Dr. Roy .", "Go ."]),
        ('"Go!" she said. "No." Fine.', ['" Go ! " she said .', '" No . "', "Fine ."]),
        ("« Non ! » Il part.", ["« Non ! »", "Il part ."]),
        ("A wrapped\nLine.\nnext", ["A wrapped Line .", "next"]),
        ("Title\n \nBody.", ["Title", "Body ."]),
        ("你好。“再见。”好", ["你好 。", "“ 再见 。 ”", "好"]),
        ("Sí. ¿Qué? No", ["Sí .", "¿ Qué ?", "No"]),
    ],
)
def test_sentences(text, sentences):
    data = library.read(write("in.txt", text), tagger(), input_format="text")
    assert [" ".join(sentence) for sentence in data] == sentences
    assert data.ids == [str(number + 1) for number in range(len(sentences))]


@pytest.mark.parametrize("chunk", [4, 7, 1 << 22])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("form", "opening", "encoding"),
    [("NFC", "", "utf-8"), ("NFD", "\ufeff", "utf-8"), ("NFD", "", "utf-16")],
)
def test_offsets_slice_the_file(monkeypatch, chunk, newline, form, opening, encoding):
    model = library.load(entity_model())
    text = "\n  Zoé\nRoy left Saint-Malo. Zoé Roy left Saint - Malo.\n\nZoé Roy left Saint-Malo."
    text = opening + normalize(form, text).replace("\n", newline)
    write("in.txt", text.encode(encoding))
    flags = *AS_TEXT, "--encoding", encoding, "--format", "spans"
    monkeypatch.setattr(text_reader, "CHUNK", chunk)

    rows = hmmcli("decode", "names.yaml", "in.txt", *flags).rows
    names = ["Zoé Roy", "Saint-Malo", "Zoé Roy", "Saint - Malo", "Zoé Roy", "Saint-Malo"]
    assert [row["text"] for row in rows] == names
    assert [row["id"] for row in rows] == list("112233")
    written = [normalize(form, name) for name in [f"Zoé{newline}Roy", *names[1:]]]
    assert [text[int(row["char_start"]) : int(row["char_end"])] for row in rows] == written

    data = library.read("in.txt", model, input_format="text", encoding=encoding)
    table = data[[2, 0]].to_pandas()
    slices = map(slice, table.char_start, table.char_end)
    assert [normalize("NFC", text[part]) for part in slices] == data[2] + data[0]
    assert table.char_end[len(data[2]) - 1] == len(text)


def test_each_inline_sequence_is_a_text():
    given = inline("Zoé Roy left", " Zoé Roy left")
    rows = hmmcli("decode", entity_model(), *given, *AS_TEXT, "--format", "spans").rows
    assert [(row["id"], row["char_start"]) for row in rows] == [("1", "0"), ("2", "1")]


def test_a_sentence_from_a_pipe_is_answered_at_the_end_of_its_line():
    with stream("text") as answer:
        sent = ["X y. Y\n", "x!\r\n", "X\n\n", "Y. X\n", None]
        assert [answer(text) for text in sent] == ["xy.", "yx!", "x", "y.", "x"]


def test_an_unknown_token_is_placed_on_its_own_line():
    path = write("in.txt", "red white\r\nred\r\ngreen\r\n")
    assert "in.txt:3" in refused("decode", SAMPLES / "boxes.yaml", path, *AS_TEXT)


def test_what_text_cannot_serve_is_refused():
    path = write("in.txt", "One. Two.")
    assert "no model" in refused("train-em", path, *AS_TEXT, "--states", 2, "-o", "m.yaml")
    tagger()
    assert "has none" in refused("decode", "tagger.yaml", path, *AS_TEXT, "--score")
    assert "no sequences" in refused("decode", "tagger.yaml", write("empty.txt", " \n"), *AS_TEXT)
    hmmcli("train-supervised", SAMPLES / "words.txt", "--input-format=segmented", "-o", "m.yaml")
    assert "reads characters" in refused("decode", "m.yaml", path, *AS_TEXT)
    columns = "--token-column=1", "--token-column=2"
    hmmcli("train-supervised", SAMPLES / "entities.conll", *columns, "-o", "m.yaml")
    assert "several channels" in refused("decode", "m.yaml", path, *AS_TEXT)


@pytest.mark.parametrize(
    ("text", "flags", "is_noted"),
    [
        ("w1 w2, w3 Madrid.", (), True),
        ("w1 w2, w3 Madrid.", ("--input-format", "tokens"), False),
        ("w1 Capt. w3 .", (), False),
        ("w1 Dr. w3", (), False),
        ("w1 w2 C++", (), False),
    ],
)
def test_a_note_suggests_it_for_prose(text, flags, is_noted):
    tagger()
    told = hmmcli("decode", "tagger.yaml", write("in.txt", text), *flags).err
    assert ("looks like prose" in told) == is_noted


def test_the_note_names_the_keyword_in_python():
    model = tagger()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        library.read(write("in.txt", "w1 w2, w3."), model)
    assert 'input_format="text"' in str(caught[0].message)


def test_a_labelled_file_beside_prose_keeps_its_own_format():
    hmmcli("train-supervised", SAMPLES / "story.tagged", "-o", "m.yaml")
    files = write("more.tagged", "The/DET wug/NOUN slept/VERB\n"), write("raw.txt", "She slept.\n")
    options = "--init", "m.yaml", "--use-labels", "--input-format", "text", "--format", "json"
    summary = hmmcli("train-em", *files, *options, "-o", "out.yaml").json["summary"]
    assert (summary["sequences"], summary["tokens"]) == (2, 6)
    assert "wug" in library.load("out.yaml").symbols
