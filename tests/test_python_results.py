"""The Python functions' signatures, notes and results."""

from dataclasses import fields
from inspect import signature
from typing import get_type_hints

import pytest
from conftest import SAMPLES

import hmmcli
from hmmcli.training.bin_options import BinsKeyword
from hmmcli.training.options import EMOptions


def test_train_em_lists_every_option_with_its_type_and_default():
    parameters = signature(hmmcli.train_em).parameters
    names = parameters.keys() - {"data", "labels", "weights", "held_out"}
    defaults = {field.name: field.default for field in fields(EMOptions)}
    assert {name: parameters[name].default for name in names} == defaults
    types = get_type_hints(EMOptions) | {"bins": BinsKeyword}  # which is parsed on the way in
    assert {name: parameters[name].annotation for name in names} == types


def test_a_class_may_be_called_0():
    models = {0: hmmcli.load(SAMPLES / "fair.yaml"), 1: hmmcli.load(SAMPLES / "casino.yaml")}
    assert hmmcli.classify(models, ["12345", "66666"]).classes == [0, 1]


def test_the_trainers_notes_are_warnings():
    with pytest.warns(hmmcli.Note, match="uniform row"):
        hmmcli.train_supervised([["a", "b"]], [["X", "Y"]], smoothing="none")
    with pytest.warns(hmmcli.Note, match="were not used"):
        hmmcli.train_em(hmmcli.read(SAMPLES / "story.tagged", needs_labels=True), states=1)
