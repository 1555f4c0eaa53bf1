"""Loads and saves a model in the format that its path names."""

from hmmcli import limits
from hmmcli.errors import Notify, UserError
from hmmcli.formats import files
from hmmcli.formats.writers import format_of
from hmmcli.formats.yaml_reader import read_yaml_model
from hmmcli.model import Model


def is_npz(path: str) -> bool:
    return path.lower().endswith(".npz")


def check_model_name(path: str) -> None:
    """Refuses a name that promises something other than what would be written."""
    extension = files.split_extension(path)[1]
    if not is_npz(path) and (extension in (".npz", ".dot") or format_of(path)):
        raise UserError("a model cannot be saved under this extension", "Use .yaml or .npz.", path)


def load_model(path: str, notify: Notify) -> Model:
    if is_npz(path):
        from hmmcli.formats.npz import read_npz_model

        return read_npz_model(path, notify)
    name, chunks, size = files.display_name(path), [], 0
    for chunk in files.read_chunks(path, "utf-8", encoding_remedy="Save the model as UTF-8."):
        chunks.append(chunk)
        size += len(chunk)
        if size > limits.YAML_CHARACTERS:
            raise _too_large(name)
    return read_yaml_model("".join(chunks), name, notify)


def save_model(model: Model, path: str) -> None:
    if is_npz(path):
        from hmmcli.formats.npz import write_npz_model

        with files.replacing(path) as stream:
            write_npz_model(model, stream)
        return
    from hmmcli.formats.yaml_writer import yaml_lines

    size = 0
    with files.text_output(path) as write:
        for text in yaml_lines(model):
            size += len(text)
            if size > limits.YAML_CHARACTERS:
                raise _too_large(path)
            write(text)


def check_room(path: str, model: Model) -> None:
    """Refuses, before training, a model that YAML could not hold afterwards."""
    if not is_npz(path) and 30 * model.free_parameters() > limits.YAML_CHARACTERS:
        raise _too_large(path)


def _too_large(name: str) -> UserError:
    problem = f"a YAML model may have at most {limits.YAML_CHARACTERS:,} characters"
    return UserError(problem, "Keep a model this large in a .npz file.", name)
