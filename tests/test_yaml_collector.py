"""Loading YAML pauses Python's garbage collector, and leaves it as it was."""

import gc

import pytest

import hmmcli

MODEL = "start: {a: 1}\ntransitions: {a: {a: 1}}\nemissions: {a: {x: 1}}\n"


@pytest.fixture(params=[True, False])
def is_enabled(request):
    if not request.param:
        gc.disable()
    yield request.param
    gc.enable()


def test_the_collector_is_as_it_was_after_a_model_loads(tmp_path, is_enabled):
    path = tmp_path / "model.yaml"
    path.write_text(MODEL)
    assert hmmcli.load(path).states == ("a",)
    assert gc.isenabled() == is_enabled


def test_the_collector_is_as_it_was_after_a_model_is_refused(tmp_path, is_enabled):
    path = tmp_path / "model.yaml"
    path.write_text(MODEL + "states: [")
    with pytest.raises(hmmcli.UserError, match="not valid YAML"):
        hmmcli.load(path)
    assert gc.isenabled() == is_enabled
