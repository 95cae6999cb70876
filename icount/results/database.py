"""Opens, creates or migrates the SQLite file of a history. Code that it holds is never run."""

import contextlib
import json
import os
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from icount.errors import InputError
from icount.files import check_writable
from icount.results.reading import too_new

FORMAT = 2

_APPLICATION = int.from_bytes(b"icnt", "big")
_WAIT_SECONDS = 120
_SMALLEST_DATABASE = 512
_PLAIN_INDEX = re.compile(r'CREATE (UNIQUE )?INDEX [\w" ]+\([\w", ]+\)', re.IGNORECASE)

# AUTOINCREMENT keeps a new run from inheriting the figures of one that was deleted by hand.
_TABLES = {
    "commits": """CREATE TABLE commits (
    name TEXT PRIMARY KEY, date TEXT, subject TEXT, parents TEXT, depth INTEGER)""",
    "runs": """CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, commit_name TEXT NOT NULL REFERENCES commits,
    digest TEXT NOT NULL, created TEXT NOT NULL, environment TEXT NOT NULL,
    document BLOB NOT NULL, UNIQUE (commit_name, digest))""",
    "figures": """CREATE TABLE figures (
    run INTEGER NOT NULL REFERENCES runs, id TEXT NOT NULL, status TEXT NOT NULL,
    definition TEXT, threshold TEXT, aliases TEXT, measurements TEXT NOT NULL,
    PRIMARY KEY (run, id)) WITHOUT ROWID""",
}
_TABLES_1 = _TABLES | {
    "figures": """CREATE TABLE figures (
    run INTEGER NOT NULL REFERENCES runs, id TEXT NOT NULL, status TEXT NOT NULL,
    instructions REAL, raw REAL, calls INTEGER, spread REAL, time_ns REAL,
    definition TEXT, threshold TEXT, aliases TEXT, PRIMARY KEY (run, id)) WITHOUT ROWID""",
}
_FIGURES_FROM_1 = """SELECT run, id, status, definition, threshold, aliases,
    measurements_1(instructions, raw, calls, spread, time_ns) AS measurements FROM main.figures"""


@contextlib.contextmanager
def transaction(path: str | os.PathLike[str], write: bool) -> Iterator[sqlite3.Connection]:
    """All that the block writes is stored, or none of it. Writing creates the file.

    The journal is SQLite's default and not WAL, so that copying the one file copies everything.
    """
    source, file = os.fspath(path), Path(path).resolve()
    if write:
        check_writable(path)
        file.parent.mkdir(parents=True, exist_ok=True)
    elif not file.exists():
        raise InputError(f"{source}: no such file: `icount history add` creates a history")
    # SQLite would take a file of one byte for an empty one, and overwrite it.
    if file.exists() and (not file.is_file() or 0 < file.stat().st_size < _SMALLEST_DATABASE):
        raise _foreign(source)
    address = f"{file.as_uri()}?mode={'rwc' if write else 'rw'}"
    try:
        database = sqlite3.connect(address, timeout=_WAIT_SECONDS, isolation_level=None, uri=True)
        with contextlib.closing(database):
            database.execute("PRAGMA trusted_schema = OFF")
            # A writer locks before it looks, so only one of a race creates the tables.
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            _prepare(database, source, write)
            yield database
            database.execute("COMMIT")
    except sqlite3.DatabaseError as error:
        raise _explained(error, source) from None


def _prepare(database: sqlite3.Connection, source: str, write: bool) -> None:
    queries = "PRAGMA application_id", "PRAGMA user_version", "SELECT count(*) FROM sqlite_master"
    application, version, tables = (database.execute(query).fetchone()[0] for query in queries)
    if not (application or version or tables):
        if not write:
            raise no_runs(source)
        database.execute(f"PRAGMA application_id = {_APPLICATION}")
        database.execute(f"PRAGMA user_version = {FORMAT}")
        for statement in _TABLES.values():
            database.execute(statement)
    elif application != _APPLICATION:
        raise _foreign(source)
    elif version > FORMAT:
        raise too_new(source, version, FORMAT)
    elif found := _foreign_code(database, _TABLES if version == FORMAT else _TABLES_1, write):
        raise InputError(
            f"{source} is not as icount wrote it: SQLite would run code in {found}. "
            "Drop that, or add the runs to a new history"
        )
    elif version < FORMAT:
        database.create_function("measurements_1", 5, _measurements_1)
        if write:
            _migrate(database)
        else:  # A temporary view is no part of the file, and stands in for the table of its name.
            database.execute(f"CREATE TEMP VIEW figures AS {_FIGURES_FROM_1}")


def _measurements_1(
    per_call: object, raw: object, calls: object, spread: object, time_ns: object
) -> str:
    """Format 1's columns as format 2's JSON. A damaged value is kept, for the reader to refuse."""
    found: dict[str, object] = {}
    if per_call is not None:
        count = {
            "per_call": per_call,
            "raw_per_call": raw,
            "calls": calls,
            "spread": spread or None,
        }
        found["instructions"] = {key: value for key, value in count.items() if value is not None}
    if time_ns is not None:
        found["time"] = {"median_ns": time_ns}
    return json.dumps(found, default=repr)


def _migrate(database: sqlite3.Connection) -> None:
    """By way of a copy, since renaming the table would rewrite the user's views of it."""
    indexes = database.execute(
        "SELECT sql FROM sqlite_master AS own WHERE type = 'index' AND lower(tbl_name) = 'figures' "
        "AND sql IS NOT NULL AND NOT EXISTS (SELECT * FROM pragma_index_info(own.name) "
        "WHERE name IN ('instructions', 'raw', 'calls', 'spread', 'time_ns'))"
    ).fetchall()
    for statement in (
        f"CREATE TEMP TABLE migrated AS {_FIGURES_FROM_1}",
        "DROP TABLE figures",
        _TABLES["figures"],
        "INSERT INTO figures SELECT * FROM temp.migrated",
        *(sql for (sql,) in indexes),
        f"PRAGMA user_version = {FORMAT}",
    ):
        database.execute(statement)


def _foreign_code(database: sqlite3.Connection, tables: dict[str, str], write: bool) -> str | None:
    """Something that SQLite would run on icount's tables, such as a trigger or a computed column.

    A user's own tables, views and plain indexes are never run, nor is a trigger while reading.
    """
    own = {name: _spaced(sql) for name, sql in tables.items()}
    query = "SELECT type, name, tbl_name, sql FROM sqlite_master WHERE sql IS NOT NULL"
    for row in database.execute(query):
        kind, name, table, sql = map(_spaced, row)
        if table.lower() not in own or sql == own[table.lower()] or _PLAIN_INDEX.fullmatch(sql):
            continue
        if write or not sql.startswith("CREATE TRIGGER "):
            return f"the {kind[:20]} {name[:60]!r}"
    return None


def _spaced(text: object) -> str:
    return " ".join(str(text).split())


def no_runs(source: str) -> InputError:
    return InputError(f"{source} holds no runs: `icount history add` stores them")


def _foreign(source: str) -> InputError:
    return InputError(f"{source} is not a history: `icount history add DB RUN` creates one as DB")


def damaged(source: str, cause: object) -> InputError:
    return InputError(f"{source} is damaged ({cause}): restore a copy, or add the runs anew")


def _explained(error: sqlite3.DatabaseError, source: str) -> InputError:
    """By the message, since Python 3.10 does not give SQLite's error codes."""
    if "not a database" in str(error):
        return _foreign(source)
    if "locked" in str(error):
        return InputError(f"{source} was locked by another process for {_WAIT_SECONDS} s: retry")
    if "malformed" in str(error) or "no such" in str(error):
        return damaged(source, error)
    return InputError(f"{source}: {error}")
