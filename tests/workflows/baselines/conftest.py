import os
import shlex
import sys
import tempfile
from pathlib import Path

import pytest

import icount
from harness import RECORDED, cli
from icount.workflows.baselines.update import update_baseline


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def a():
    return icount.load_run(RECORDED / "a.json")


@pytest.fixture
def b():
    return icount.load_run(RECORDED / "b.json")


@pytest.fixture
def base(a):
    """The baseline of side A."""
    update_baseline("perf.baseline", a)
    return Path("perf.baseline")


class Replay:
    """Stands in for the measuring: gives the asked-for part of a recorded run."""

    def __init__(self, run):
        self.run = run
        self.asked = []

    def __call__(self, cases, *, options, **_):
        self.asked.append(options.measure)
        unmeasured = {"counts": {"time": None}, "time": {"instructions": None}, "both": {}}
        results = [
            self.run[(case.aliases or [case.id])[0]].model_copy(
                update={
                    "id": case.id,
                    "aliases": list(case.aliases),
                    "definition": case.definition_hash,
                    **unmeasured[options.measure],
                }
            )
            for case in cases
        ]
        run = self.run.model_copy(update={"cases": results, "pairing": None})
        if not run.complete:
            raise icount.Interrupted([run])
        return run


@pytest.fixture
def replay(monkeypatch, b):
    stand_in = Replay(b)
    monkeypatch.setattr("icount.measure.running.run", stand_in)
    return stand_in


@pytest.fixture
def paste():
    """Runs the command that is printed under a heading."""

    def run(text, heading):
        lines = text.splitlines()
        (index,) = (i for i, line in enumerate(lines) if line.startswith(heading))
        program, *arguments = shlex.split(lines[index + 1])
        assert program == "icount"
        outcome = cli(*arguments)
        assert outcome.code == 0, outcome
        return outcome

    return run
