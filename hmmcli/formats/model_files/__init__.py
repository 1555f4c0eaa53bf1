"""Loads and saves a model in the format that its path names."""

import os

import numpy as np

from hmmcli import limits
from hmmcli.errors import Notify, UserError, warn
from hmmcli.formats import files
from hmmcli.formats.extensions import MODEL, kind_of
from hmmcli.formats.readers.text import display_name, read_chunks
from hmmcli.model import Model

_NUMBER_CHARACTERS = 30  # at most, with its margin and punctuation


def is_npz(path: str) -> bool:
    return path.lower().endswith(".npz")


def check_model_name(path: str) -> None:
    """Refuses a name that promises something other than what would be written."""
    is_packed_npz = files.split_extension(path)[1] == ".npz" and not is_npz(path)
    if is_packed_npz or kind_of(path) not in (None, MODEL):
        raise UserError("a model cannot be saved under this extension", "Use .yaml or .npz.", path)


def load(path: "str | os.PathLike[str]", notify: Notify = warn) -> Model:
    """Read a model from its file, and check it.

    Parameters
    ----------
    path : str or path
        A NumPy file if it ends in `.npz`, and otherwise YAML, which may be compressed.
    notify : function of a str, optional
        Hears of rows that were rescaled to sum to 1. By default, each is a `Note` warning.

    Returns
    -------
    Model
        A fault in the file raises `UserError`, whose `where` gives the place.

    Examples
    --------
    >>> import hmmcli
    >>> hmmcli.load("samples/boxes.yaml")
    <Model: 3 states, 2 symbols>
    """
    path = os.fspath(path)
    if is_npz(path):
        from hmmcli.formats.model_files.npz_reader import read_npz_model

        return read_npz_model(path, notify)
    from hmmcli.formats.model_files.yaml_reader import read_yaml_model

    name = display_name(path)
    chunks = []
    size = 0
    for chunk in read_chunks(path, "utf-8", encoding_remedy="Save the model as UTF-8."):
        chunks.append(chunk)
        size += len(chunk)
        if size > limits.YAML_CHARACTERS:
            raise _too_large(name)
    return read_yaml_model("".join(chunks), name, notify)


def save(model: Model, path: "str | os.PathLike[str]") -> None:
    """Write a model to a file, from which `load` gives an equal one.

    Parameters
    ----------
    model : Model
    path : str or path
        A NumPy file if it ends in `.npz`, and otherwise YAML.

    Returns
    -------
    None
        An old file is replaced whole, or on an error left as it was.

    Examples
    --------
    >>> import hmmcli
    >>> model = hmmcli.load("samples/boxes.yaml")
    >>> hmmcli.save(model, "boxes.npz")
    >>> hmmcli.load("boxes.npz") == model
    True
    """
    if not isinstance(model, Model):
        raise UserError("this is not a model", "Call save(model, path). A fit has a `.model`.")
    check_model_name(path := os.fspath(path))
    for channel in model.channels:  # whatever is saved must load
        held_in_full = channel.outcomes if channel.tables[0].cells.is_dense else 1
        limits.check_model_size(len(model.states), held_in_full, path, is_dense=False)
    if is_npz(path):
        from hmmcli.formats.model_files.npz_writer import write_npz_model

        with files.replacing(path) as stream:
            write_npz_model(model, stream)
        return
    from hmmcli.formats.model_files.yaml_writer import yaml_lines

    size = 0
    with files.text_output(path) as write:
        for text in yaml_lines(model):
            size += len(text)
            if size > limits.YAML_CHARACTERS:
                raise _too_large(path)
            write(text)


def check_room(path: str, model: Model) -> None:
    """Refuses, before training, a model that YAML might not hold afterwards."""
    if is_npz(path):
        return
    numbers = sum(np.count_nonzero(table.numbers) for table in model.tables.values())
    names = sum(len(symbol) for channel in model.channels for symbol in channel.symbols)
    as_lists = _NUMBER_CHARACTERS * numbers
    # Training can leave a row sparse enough to be written with its names, but then half is gone.
    named_rows = min(len(model.states), numbers / len(model.symbols))
    as_maps = as_lists / 2 + names * named_rows
    if names + max(as_lists, as_maps) > limits.YAML_CHARACTERS:
        raise _too_large(path)


def _too_large(name: str) -> UserError:
    problem = f"a YAML model may have at most {limits.YAML_CHARACTERS:,} characters"
    return UserError(problem, "Keep a model this large in a .npz file.", name)
