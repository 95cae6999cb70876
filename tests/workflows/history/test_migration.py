"""A history of format 1 is read as it is, and becomes format 2 when it is written to."""

import contextlib
import json
import sqlite3
import zlib

import pytest

import icount
from harness import result, run_of
from icount.results import history
from icount.results.run import Count
from readers import STORED


def sql(path, statement, *values):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, values).fetchall()


def figures(path):
    with history.opened(path) as store:
        return [store.figures(run) for run in store.stored_runs()]


@pytest.fixture
def old(db):
    with contextlib.closing(sqlite3.connect(db.path)) as database:
        database.executescript((STORED / "history_1.sql").read_text())
    return db


def test_reading_leaves_the_file_as_it_is(old):
    before = old.path.read_bytes()
    assert old.trend()["values"] == [1000, None, 1100]
    assert len(icount.runs_in_history(old.path, "v1")) == 1
    assert (old.path.read_bytes(), list(old.path.parent.iterdir())) == (before, [old.path])


def test_a_read_only_file_is_read(old, monkeypatch):
    connect = sqlite3.connect  # root could write whatever the file's mode, so tell SQLite as well
    monkeypatch.setattr(
        sqlite3, "connect", lambda url, *a, **k: connect(url.replace("=rw", "=ro"), *a, **k)
    )
    old.path.chmod(0o444)
    assert old.trend()["values"] == [1000, None, 1100]


def test_writing_migrates_every_column_to_the_last_digit(old):
    sql(old.path, "UPDATE figures SET raw = ?, calls = 16, spread = 0.5 WHERE run = 1", 1e3 / 3)
    sql(old.path, "UPDATE figures SET definition = 'd', threshold = '5%'")
    before = old.document(), figures(old.path)
    count = Count(per_call=1000, raw_per_call=1e3 / 3, calls=16, spread=0.5)
    assert before[1][0][0].count_of("instructions") == count
    assert icount.add_to_history(old.path, icount.runs_in_history(old.path, "v3"), commit="v3") == 0
    assert sql(old.path, "PRAGMA user_version") == [(2,)]
    assert (old.document(), figures(old.path)) == before


def test_migrated_figures_are_those_that_the_runs_would_get_now(old, tmp_path):
    for commit in old.order():
        runs = icount.runs_in_history(old.path, commit)
        for path in (old.path, tmp_path / "new.db"):
            icount.add_to_history(path, runs, commit=commit)
    query = "SELECT * FROM figures ORDER BY run"
    assert sql(old.path, query) == sql(tmp_path / "new.db", query)


def test_a_write_that_fails_takes_the_migration_back(old):
    before = old.path.read_bytes()
    with contextlib.suppress(KeyboardInterrupt), history.opened(old.path, write=True) as store:
        assert store.add(history.Commit("x"), run_of(result("add", 1)))
        raise KeyboardInterrupt
    assert old.path.read_bytes() == before


def test_a_users_own_tables_views_and_indexes_outlast_the_migration(old):
    sql(old.path, "CREATE TABLE migrated AS SELECT 7")
    sql(old.path, "CREATE VIEW ids AS SELECT DISTINCT id FROM figures ORDER BY id")
    sql(old.path, "CREATE INDEX by_id ON figures (id)")
    sql(old.path, "CREATE INDEX by_a_column_that_goes ON figures (id, time_ns)")
    old.counts([1])
    assert sql(old.path, "SELECT * FROM migrated, ids") == [(7, "add"), (7, "plus")]
    indexes = "SELECT name FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"
    assert sql(old.path, indexes) == [("by_id",)]


def test_an_altered_table_is_refused_and_not_migrated(old):
    sql(old.path, "ALTER TABLE figures ADD COLUMN mine")
    before = old.path.read_bytes()
    assert "is not as icount wrote it" in old.show().err
    with pytest.raises(icount.InputError, match="is not as icount wrote it"):
        old.counts([1])
    assert old.path.read_bytes() == before


@pytest.mark.parametrize("column", ["instructions", "raw", "calls", "spread", "time_ns"])
@pytest.mark.parametrize("value", ["x", -1, float("inf"), zlib.compress(b"7")], ids=repr)
def test_a_damaged_figure_is_refused_before_and_after(old, column, value):
    sql(old.path, f"UPDATE figures SET {column} = ? WHERE run = 1", value)
    assert "a figure of run 1 cannot be read" in old.show().err
    old.counts([1])
    assert "a figure of run 1 cannot be read" in old.show().err


@pytest.mark.parametrize(
    "measurements",
    [
        {"instructions": {"per_call": 5e-324}},
        {"instructions": {"per_call": 1, "raw_per_call": 1e300}},
        {"instructions": {"per_call": 1, "spread": 1e300}},
        {"instructions": {"median_ns": 1}},
        {"time": {"median_ns": 0}},
        {"time": {"median_ns": 5e-324}},
        {"time": None},
    ],
)
def test_format_2_refuses_what_no_measurement_can_be(db, measurements):
    db.counts([1000])
    sql(db.path, "UPDATE figures SET measurements = ?", json.dumps(measurements))
    assert "a figure of run 1 cannot be read" in db.show().err
