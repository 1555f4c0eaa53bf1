"""Every public name has an example, and it runs."""

import doctest
import shutil
from inspect import signature

import pytest
from conftest import SAMPLES

import hmmcli

FUNCTIONS = [name for name in hmmcli.__all__ if name.islower()]


@pytest.mark.parametrize("name", hmmcli.__all__)
def test_the_examples_run(name):
    shutil.copytree(SAMPLES, "samples")
    found = doctest.DocTestFinder().find(getattr(hmmcli, name), name, globs={"hmmcli": hmmcli})
    assert any(test.name == name and test.examples for test in found), "it has no example"
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    report = []
    for test in found:
        runner.run(test, out=report.append)
    assert not runner.failures, "".join(report)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_described(name):
    function = getattr(hmmcli, name)
    described = function.__doc__.partition("Parameters")[2].partition("Examples")[0]
    assert [each for each in signature(function).parameters if each not in described] == []
