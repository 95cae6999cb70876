"""The SQLite file: whole runs, concurrent writers, versions and faulty files."""

import contextlib
import sqlite3
import subprocess
import sys

import pytest

from harness import RECORDED, cli, result, saved
from icount.results import database, history
from icount.results.opening import load_run
from icount.workflows.history.recording import runs_in_history

# Forking after the imports lets many real processes meet at the file within microseconds.
RACE = """
import multiprocessing, sys
from icount.results.history import Commit, opened
from icount.results.run import Count, Result, Run

def write(writer, barrier):
    for path in sys.argv[1:]:
        barrier.wait(60)
        for name, count in (("shared", 1), (f"writer{writer}", writer)):
            cases = [Result(id=f"c{n}", instructions=Count(per_call=count)) for n in range(20)]
            with opened(path, write=True) as store:
                store.add(Commit(name), Run(cases=cases))
            with opened(path) as store:
                assert all(len(store.figures(run)) == 20 for run in store.stored_runs())

context = multiprocessing.get_context("fork")
barrier = context.Barrier(8)
writers = [context.Process(target=write, args=(n, barrier)) for n in range(8)]
for process in writers:
    process.start()
for process in writers:
    process.join()
sys.exit(any(process.exitcode for process in writers))
"""

CRASH = """
import os, sys
from icount.results.history import Commit, opened
from icount.results.run import Count, Result, Run

# Large enough to spill out of SQLite's cache into the file.
cases = [Result(id=f"{n:0900}", instructions=Count(per_call=1)) for n in range(4000)]
with opened(sys.argv[1], write=True) as store:
    store.add(Commit("half"), Run(cases=cases))
    os._exit(0)
"""


def sql(path, script):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def add_one(path):
    run = saved(path.with_name("run.json"), result("add", 1))
    return cli("history", "add", path, run, "--commit", "x")


def test_a_real_run_comes_back_whole(db):
    assert cli("history", "add", db.path, RECORDED / "a.json", "--commit", "v1").code == 0
    assert cli("history", "get", db.path, "v1").out == load_run(RECORDED / "a.json").to_json()


def test_adding_a_run_twice_stores_it_once(db):
    assert "Added 1 run" in add_one(db.path).err
    again = add_one(db.path)
    assert (again.code, len(runs_in_history(db.path, "x"))) == (0, 1)
    assert "Nothing added" in again.err


def test_get_asks_which_of_several_runs(db):
    db.counts([1000])
    db.repeat(result("add", 1001))
    assert "give --run 1 to 2" in cli("history", "get", db.path, "c0").err
    second = cli("history", "get", db.path, "c0", "--run", 2).json()
    assert second["cases"][0]["instructions"]["per_call"] == 1001
    assert "no commit 'c9'" in cli("history", "get", db.path, "c9").err


@pytest.mark.slow
def test_processes_that_race_to_create_and_fill_a_history_lose_nothing(tmp_path):
    paths = [tmp_path / f"folder{n}" / "history.db" for n in range(4)]
    subprocess.run([sys.executable, "-c", RACE, *paths], check=True)
    for path in paths:
        with history.opened(path) as store:
            last = [(run.commit.name, store.figures(run)[-1]) for run in store.stored_runs()]
        found = [(name, case.count_of("instructions").per_call) for name, case in last]
        assert sorted(found) == [("shared", 1), *((f"writer{n}", n) for n in range(8))]
        assert list(path.parent.iterdir()) == [path]


@pytest.mark.slow
def test_a_writer_that_dies_halfway_leaves_the_history_as_it_was(db):
    db.counts([1000])
    size = db.path.stat().st_size
    subprocess.run([sys.executable, "-c", CRASH, db.path], check=True)
    assert db.path.stat().st_size > size
    assert db.order() == ["c0"]


def test_a_lock_that_is_never_released_is_reported(db, monkeypatch):
    db.counts([1000])
    monkeypatch.setattr(database, "_WAIT_SECONDS", 0)
    with history.opened(db.path, write=True):
        assert "locked by another process" in add_one(db.path).err


def test_a_deleted_run_is_gone_and_leaves_nothing_to_the_next(db):
    db.counts([1000, 9999])
    sql(db.path, "DELETE FROM runs WHERE commit_name = 'c1'")
    db.counts([1001])
    assert db.trend()["values"] == [1000, 1001]


def _newer(path):
    add_one(path)
    sql(path, "PRAGMA user_version = 3")


def _cut_off(path):
    add_one(path)
    path.write_bytes(path.read_bytes()[:6000])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_text("\n"), "is not a history"),
        (lambda path: path.write_bytes((RECORDED / "a.json").read_bytes()), "is not a history"),
        (lambda path: sql(path, "CREATE TABLE runs (x)"), "is not a history"),
        (_newer, "format 3, and this icount reads up to 2: upgrade icount"),
        (_cut_off, "is damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_left_alone(db, make, message):
    make(db.path)
    before = db.path.read_bytes()
    for outcome in (add_one(db.path), db.show()):
        assert outcome.code == 2
        assert f"{db.path} " in outcome.err
        assert message in outcome.err
    assert db.path.read_bytes() == before


def test_showing_a_missing_history_does_not_create_it(db):
    outcome = db.show()
    assert (outcome.code, db.path.exists()) == (2, False)


def test_an_empty_file_becomes_a_history_whatever_its_name(db):
    db.path = db.path.with_name("a b?c#d%20.db")
    db.path.touch()
    assert "holds no runs" in db.show().err
    db.counts([1000])
    assert db.order() == ["c0"]
    assert list(db.path.parent.iterdir()) == [db.path]


def test_one_bad_file_keeps_all_the_others_out(db, tmp_path):
    db.counts([1000])
    good, empty = saved(tmp_path / "good.json", result("add", 1)), saved(tmp_path / "empty.json")
    assert cli("history", "add", db.path, good, empty, "--commit", "x").code == 2
    assert db.order() == ["c0"]
