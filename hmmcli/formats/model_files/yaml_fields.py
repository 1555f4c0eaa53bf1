"""Reads each form of plain field from YAML."""

import re
from typing import Any, assert_never

from hmmcli.errors import quoted
from hmmcli.formats.model_files.schema import Field, Form
from hmmcli.formats.model_files.yaml_values import Entry, Values

_WHOLE_NUMBER = re.compile("[0-9]{1,18}")


def read_field(values: Values, field: Field, entry: Entry) -> Any:
    title = field.name
    example = field.example
    match field.form:
        case Form.UNIT:
            if entry.value not in ("tokens", "chars"):
                problem = f"{title} is neither tokens nor chars"
                raise values.error(entry.line, problem, "Choose one.")
            return entry.value == "chars"
        case Form.NAMES:
            return values.names(entry, title)
        case Form.LISTS_OF_NAMES:
            items = values.items(entry, title, example)
            return tuple(values.names(item, f"each item of {title}", example) for item in items)
        case Form.TEXT_BY_NAME:
            return {key: values.text(item, key) for key, item in values.map(entry, title).items()}
        case Form.NAMES_BY_NAME:
            return {key: values.names(item, key) for key, item in values.map(entry, title).items()}
        case Form.STAY_BY_NAME:
            stays = values.map(entry, title, example)
            return {key: _stay(values, item) for key, item in stays.items()}
        case _:
            assert_never(field.form)


def _stay(values: Values, entry: Entry) -> int:
    text = values.text(entry, "a stay")
    if not _WHOLE_NUMBER.fullmatch(text):
        problem = f"a stay cannot be {quoted(text)}"
        raise values.error(entry.line, problem, "Give a whole number of tokens.")
    return int(text)
