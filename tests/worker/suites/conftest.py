import textwrap

import pytest

import icount
from icount.measure import native, rehearsal
from icount.measure.build import locate
from icount.measure.side import Side


@pytest.fixture(scope="session")
def write():
    def write(folder, files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(textwrap.dedent(text).lstrip("\n"))
        return folder

    return write


@pytest.fixture(scope="session")
def tried():
    """The state of each case after its native trial, by its id."""

    def tried(*definitions, **keywords):
        build = locate(None, None)
        side = Side.of(build, icount.load_cases(*definitions, **keywords))
        with native.native_server(build, counts=False) as server:
            *_, side = rehearsal.rehearse(side, server, icount.Options(), lambda step: None)
        return side.states

    return tried
