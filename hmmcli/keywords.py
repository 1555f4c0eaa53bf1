"""Rewords a message for Python: `--input-format chars` becomes `input_format="chars"`.

Messages are written once, in the command's words. Users' text stands in quotes in them, and is
left alone.
"""

import json
import re

_QUOTED = r"""(?<![\w)])(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_WORD = r"[^\s;]*[^\s;,.)]"
_QUOTE_OR_FLAG = re.compile(
    rf"{_QUOTED}|(?<![\w-])--(?P<flag>[a-z][a-z-]*)(?: (?!--)(?P<next>{_QUOTED}|{_WORD}))?"
)
# What has another name in Python.
_PHRASES = {
    "decode --posteriors": "`posteriors`",
    "train-em --": "train_em with --",
    "a --model NAME=FILE": "a model",
    "--bins -1,0,1": "bins=[-1, 0, 1]",
    "--channel NAME=FILE": "a map of paths",
    "--channel": "a map of paths",
    "--labels FILE.bed": 'labels="FILE.bed"',
    "--no-header": "header=False",
    "--plot-range": "positions=",
    "--plot-sequence": "sequence=",
    "--trace": "`trace`",
}
_QUOTE_OR_PHRASE = re.compile("|".join([_QUOTED, *map(re.escape, _PHRASES)]))
_SWITCHES = {"accelerate", "as-is", "end", "header", "per-token", "posteriors", "use-labels"}
_LISTS = {"covariate", "factor", "freeze", "missing", "symbols"}
# After these flags a word is the value, unless the sentence goes on with one of `_PROSE`.
_TAKE_WORDS = re.compile(r".*-column|columns|input-format|method|unknown|encoding|covariate|factor")
_PROSE = {"and", "or", "is", "for", "if", "to", "with", "cannot", "names", "repeats", "must"}
_PLACEHOLDER = re.compile(r"[A-Z]+|[A-Z]\.\.[A-Z]")


def as_keywords(message: str) -> str:
    if "--" not in message:
        return message
    message = _QUOTE_OR_PHRASE.sub(lambda found: _PHRASES.get(found[0], found[0]), message)
    return _QUOTE_OR_FLAG.sub(_reworded, message)


def _reworded(found: re.Match[str]) -> str:
    flag = found["flag"]
    if flag is None:
        return found[0]
    word = found["next"]
    keyword = flag.replace("-", "_") + "="
    if flag in _SWITCHES:
        keyword += "True"
    elif word is not None and _is_value(flag, word):
        return keyword + _literal(flag, word)
    return keyword if word is None else f"{keyword} {word}"


def _is_value(flag: str, word: str) -> bool:
    if _TAKE_WORDS.fullmatch(flag):
        return word not in _PROSE
    return not word[0].islower()


def _literal(flag: str, word: str) -> str:
    is_quoted = word[0] in "'\""
    if flag in _LISTS:
        return json.dumps([word[1:-1]] if is_quoted else word.split(","), ensure_ascii=False)
    is_number = word.isdecimal() and flag != "columns"
    if is_quoted or is_number or _PLACEHOLDER.fullmatch(word):
        return word
    return json.dumps(word, ensure_ascii=False)
