import contextlib
import sqlite3

import pytest

import icount
from harness import result, run_of


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def history(tmp_path):
    """Makes h.db with the commits v1 and v2, and gives a function that runs SQL on it."""
    for commit, count in (("v1", 1000), ("v2", 1100)):
        icount.add_to_history("h.db", run_of(result("add", count, 50)), commit=commit)

    def alter(script, *values):
        with contextlib.closing(sqlite3.connect("h.db")) as database, database:
            database.execute(script, values) if values else database.executescript(script)

    return alter
