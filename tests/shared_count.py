"""One run under real Valgrind, which all tests share because each start costs half a minute."""

import os
import shutil
import subprocess

import pytest
from filelock import FileLock

import icount
from harness import ROOT


@pytest.fixture(scope="session")
def suites(tmp_path_factory):
    """A copy of tests/measure/suites with its library built, in a folder that xdist shares."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "suites"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            shutil.copytree(ROOT / "tests/measure/suites", folder)
            subprocess.run(["cc", "-shared", "dwarf5.s", "-o", "dwarf5.so"], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="session")
def counted(suites):
    path = suites.with_name("counted.json")
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            options = icount.Options(measure="counts", jobs=2, max_memory=500 << 20)
            icount.run(icount.load_cases(suites), options=options).save(path)
    return icount.load_run(path)


def figures(run, *ids):
    """The priced and the raw count of those cases, or of all."""
    cases = [run[id] for id in ids] or run.cases
    return {c.id: (c.instructions.per_call, c.instructions.raw_per_call) for c in cases}
