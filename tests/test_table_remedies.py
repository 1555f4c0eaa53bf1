"""Following a table's refusal gives the right result, and it asks for no option already given."""

import re
import shlex

import pytest
from conftest import hmmcli, refused, visible, write

LONG = "id,t,e,s\np,2,b,b\np,1,a,a\nq,1,b,b\nq,2,b,b\n"
JSON = '{"id":"p","e":"a"}\n{"id":"q","e":"b"}\n{"id":"p","e":"b"}\n{"id":"q","e":"b"}\n'
ROW_NAMES = ",id,e\n0,p,a\n1,p,b\n2,q,b\n3,q,b\n"
BOTH = ["ab", "bb"]
# The file, the options given, words of the refusal, the options that it leads to, and the result.
CASES = [
    (
        LONG,
        "--header",
        "--token-column NAME and --id-column",
        "--token-column e --id-column id",
        ["ba", "bb"],
    ),
    (LONG, "--id-column id", "add --token-column NAME.", "--token-column e", ["ba", "bb"]),
    (LONG, "--id-column id --time-column t", "add --token-column.", "--token-column e", BOTH),
    (
        LONG,
        "--id-column id --state-column s",
        "add --token-column.",
        "--token-column e",
        ["ba", "bb"],
    ),
    (
        LONG,
        "--state-column s",
        "add --id-column and --token-column.",
        "--id-column id --token-column e",
        ["ba", "bb"],
    ),
    (
        LONG,
        "--id-column id --token-column e --score",
        "with --state-column",
        "--state-column s",
        ["ba", "bb"],
    ),
    (ROW_NAMES, "", "--token-column NAME and --id-column", "--token-column e --id-column id", BOTH),
    (JSON, "", "with --id-column", "--token-column e --id-column id", BOTH),
    (JSON, "--id-column id", "with --token-column:", "--token-column e", BOTH),
    ("e\na\nb\n", "", "add --token-column e if", "--token-column e", ["ab"]),
    ("e\na\nb\n", "--header", "add --token-column 1.", "--token-column 1", ["ab"]),
    ("7\na\nb\n", "", "add --token-column 1 --header if", "--token-column 1 --header", ["ab"]),
    (
        "a\nb\nb\n",
        "",
        "or else --token-column 1 --no-header",
        "--token-column 1 --no-header",
        ["abb"],
    ),
    ("a\nb\na\n", "--no-header", "add --token-column 1.", "--token-column 1", ["aba"]),
    ("a\nb\na\n", "", "For a token each, --columns 1", "--columns 1", ["a", "b", "a"]),
    ("p1,a\np1,b\n", "--id-column 1", "add --token-column", "--token-column 2", ["ab"]),
    ("p1,a\np2,b\n", "--id-column 1", "For a token each, --columns :", "--columns :", ["a", "b"]),
    ("p,a,b\nq,b,b\nr,a,a\n", "--no-header", "Add --id-column 1", "--id-column 1", [*BOTH, "aa"]),
    ("id,t1,t2\np,a,b\np,b,b\n", "--id-column id", "--columns :", "--columns :", BOTH),
    (
        "id,age,t1,t2\np,3,a,b\nq,4,b,b\n",
        "--id-column id",
        "Add --columns t1:t2",
        "--columns t1:t2",
        BOTH,
    ),
    (
        "who,t1,t2\np,a,b\nq,b,b\n",
        "",
        "Add --id-column who --columns t1:t2",
        "--id-column who --columns t1:t2",
        BOTH,
    ),
    (
        'n,"t,1","t,2"\n5,a,b\n5,b,b\n',
        "--header",
        "Add --columns t,1:t,2",
        "--columns t,1:t,2",
        BOTH,
    ),
    ("pre,age,post\na,3,b\nb,4,b\n", "--header", "A,B,C", "--columns pre,post", BOTH),
    ("pre,post\na,b\nb,b\n", "", "add --header --columns :", "--header --columns :", BOTH),
    ("pre,post\na,b\nb,b\n", "--columns :", "Add --header or", "--header", BOTH),
    ("c,b\nb,b\n", "", "--no-header", "--no-header", ["cb", "bb"]),
    (
        "c\na,a,b,b\nb,b,a,a\n",
        "",
        "for data, use --no-header",
        "--no-header",
        ["c", "aabb", "bbaa"],
    ),
    ("x,y\nt1,t2\na,b\nb,b\n", "", "Choose the columns by name", "--columns t1:t2", BOTH),
]


def flags_in(text):
    found = set(re.findall(r"--[a-z-]+", text))
    return found | {"--header", "--no-header"} if found & {"--header", "--no-header"} else found


@pytest.mark.parametrize(("text", "given", "hint", "added", "expected"), CASES)
def test_a_remedy_works(text, given, hint, added, expected):
    path = write("a.jsonl" if text.startswith("{") else "a.csv", text)
    # A first row is in doubt only if the model lacks one of its tokens.
    symbols = "ab" if text.startswith("c") else "abc"
    command = ["decode", visible(symbols), path, *shlex.split(given), "--format", "json"]
    message = " ".join(refused(*command).split())
    assert hint in message
    assert flags_in(message).isdisjoint(flags_in(given) - {"--time-column"})

    command[1] = visible("abc")
    command = [word for word in command if word != "--score"]
    found = hmmcli(*command, *shlex.split(added)).json["sequences"]
    assert ["".join(each["states"]) for each in found] == expected


def test_a_remedy_says_which_option_must_go():
    command = ["decode", visible("ab"), write("a.csv", LONG), "--time-column", "t"]
    assert "add --token-column, and leave out --columns" in refused(*command, "--columns", "e")
    assert "Choose one" in refused(*command, "--columns", "e", "--token-column", "e")
    (found,) = hmmcli(*command, "--token-column", "e", "--format", "json").json["sequences"]
    assert found["states"] == list("abbb")


def test_a_format_that_is_given_is_not_asked_for():
    options = ["--id-column", "id", "--token-column", "e", "--time-column", "t"]
    command = ["evaluate", visible("ab"), write("a.txt", LONG), *options]
    assert "change the format to" in refused(*command, "--input-format", "tokens")
    assert [row["id"] for row in hmmcli(*command, "--input-format", "csv").rows] == ["p", "q"]
