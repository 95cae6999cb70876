"""Runs under real Valgrind, which tests share because each start costs half a minute."""

from pathlib import Path

import pytest

import icount

SUITES = Path(__file__).parent / "suites"


@pytest.fixture(scope="session")
def suites():
    return SUITES


@pytest.fixture(scope="session")
def counted():
    return icount.run(icount.load_cases(SUITES), options=icount.Options(measure="counts"))


@pytest.fixture(scope="session")
def as_change(counted):
    """Two cases of `counted` as the old and the new side of one."""

    def sides(old, new):
        renamed = (
            counted[name].model_copy(update={"id": "case", "definition": None})
            for name in (old, new)
        )
        return [counted.model_copy(update={"cases": [case]}) for case in renamed]

    return sides
