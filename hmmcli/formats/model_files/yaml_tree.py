"""YAML as text and line numbers, straight from libyaml's events.

PyYAML's loaders would turn names such as `no` and `010` into other types, let a repeated key
win silently, and take several times as long.
"""

from typing import Any

import yaml

from hmmcli import limits
from hmmcli.errors import UserError, quoted

_Parser = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader


class Node:
    """A list, or a map with its `keys`."""

    __slots__ = ("keys", "line", "lines", "size", "values")

    def __init__(self, line: int, is_map: bool) -> None:
        self.line = line
        self.keys: list[str] | None = [] if is_map else None
        self.values: list[Node | str] = []
        self.lines: list[int] = []  # of the values, or in a map of the keys
        self.size = 0  # values in all, aliases expanded


def parse(text: str, source: str) -> Node | str | None:
    try:
        return _build(_Parser(text), source)
    except yaml.MarkedYAMLError as error:
        # An unclosed bracket is noticed late, so point at where it opened.
        opened = error.context_mark if "flow" in (error.context or "") else None
        mark = opened or error.problem_mark
        where = f"{source}:{mark.line + 1}" if mark else source
        problem = f"not valid YAML: {error.problem} {error.context or ''}".rstrip()
        remedy = "Check brackets and commas, indent with spaces, and quote names with punctuation."
        if error.problem_mark and _starts_row_without_comma(text, error.problem_mark):
            problem = "commas are missing between the rows, as when NumPy prints a matrix"
            remedy = "Put one between rows, and between numbers: [[0.8, 0.2], [0.1, 0.9]]."
        elif error.problem_mark and text.startswith("```", error.problem_mark.index):
            problem = "this is a Markdown fence, and no part of the model"
            remedy = "Remove the lines that start with ```."
        raise UserError(problem, remedy, where) from None
    except yaml.YAMLError as error:
        problem = f"not valid YAML: {str(error).splitlines()[0]}"
        raise UserError(problem, "Remove that character.", source) from None


def _starts_row_without_comma(text: str, mark: Any) -> bool:
    return text.startswith("[", mark.index) and text[: mark.index].rstrip().endswith("]")


def _build(parser: Any, source: str) -> Node | str | None:
    documents = node = Node(1, is_map=False)
    parents: list[tuple[Node, str | None]] = []
    anchors: dict[str | None, Node | str] = {}
    values = node.values
    lines = node.lines
    aliased = 0
    scalar = yaml.ScalarEvent
    for event in iter(parser.get_event, None):
        line = event.start_mark.line + 1
        if type(event) is scalar:
            values.append(event.value)
            lines.append(line)
            if event.anchor:
                anchors[event.anchor] = event.value
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(parents) == limits.YAML_DEPTH:
                problem = f"lists and maps are nested more than {limits.YAML_DEPTH} deep"
                raise UserError(problem, "No model needs so many levels.", f"{source}:{line}")
            parents.append((node, event.anchor))
            node = Node(line, isinstance(event, yaml.MappingStartEvent))
            values = node.values
            lines = node.lines
        elif isinstance(event, yaml.CollectionEndEvent):
            child = _finished(node, source)
            node, anchor = parents.pop()
            anchors[anchor] = child
            values = node.values
            lines = node.lines
            values.append(child)
            lines.append(child.line)
            node.size += child.size
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                problem = f"the alias *{event.anchor} refers to nothing complete above it"
                raise UserError(problem, "If it is a name, quote it.", f"{source}:{line}")
            values.append(target := anchors[event.anchor])
            lines.append(line)
            size = target.size if isinstance(target, Node) else len(target)
            node.size = node.size + size
            aliased = aliased + size
            if aliased > limits.YAML_ALIASED_VALUES:
                problem = f"aliases stand for more than {limits.YAML_ALIASED_VALUES:,} values"
                raise UserError(problem, "Write the values out.", f"{source}:{line}")
    filled = [at for at, value in enumerate(documents.values) if value]
    if len(filled) > 1:
        where = f"{source}:{documents.lines[filled[1]]}"
        raise UserError("a second YAML document starts here", "Keep one model a file.", where)
    return documents.values[filled[0]] if filled else None


def _finished(node: Node, source: str) -> Node:
    node.size += len(node.values)
    if node.keys is None:
        return node
    keys = node.values[::2]
    node.values = node.values[1::2]
    node.lines = node.lines[::2]
    node.keys = [key for key in keys if isinstance(key, str)]
    if len(set(node.keys)) < len(keys):
        seen: dict[str, int] = {}
        for key, line in zip(keys, node.lines, strict=True):
            where = f"{source}:{line}"
            if isinstance(key, Node):
                raise UserError("a key is a list or a map", "If it is a name, quote it.", where)
            if key in seen:
                problem = f"the key {quoted(key)} is repeated (first on line {seen[key]})"
                comma = " For decimals write 0.5, not a decimal comma." if key.isdecimal() else ""
                raise UserError(problem, f"Remove or rename one.{comma}", where)
            seen[key] = line
    return node
