"""The other Pythons that scripts/install-tools.sh puts into .tools."""

import pytest

from harness import ROOT

VERSIONS = ("3.10", "3.12", "3.13", "3.14", "3.14t", "3.15")
"""Beside that of the tests themselves."""


def installed(name):
    folder = ROOT / f".tools/python-{name}"
    if not folder.exists():
        pytest.skip(f"`make test-exhaustive` installs {folder.name}, given conda and apt-get")
    return folder


def longest(values):
    marks = [pytest.mark.exhaustive, pytest.mark.longest]
    return [pytest.param(value, marks=marks) for value in values]
