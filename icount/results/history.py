"""A history: whole runs by commit, in one SQLite file. docs/history.md describes the format."""

import contextlib
import hashlib
import json
import os
import sqlite3
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError

from icount.errors import InputError
from icount.files import MAX_UNPACKED_BYTES, TooLarge, inflated
from icount.results.comparability import is_blind
from icount.results.database import damaged, transaction
from icount.results.environment import Environment
from icount.results.reading import as_run, is_run, parse_json
from icount.results.run import LARGEST, SMALLEST, Result, Run, in_utc, is_measurable, now


def _measurable(figure: float) -> float:
    if not is_measurable(figure):
        raise ValueError("too small")
    return figure


_Text = str | None
_Spread = Annotated[float, Field(ge=0, le=LARGEST)]
_Count = Annotated[_Spread, AfterValidator(_measurable)]
_Entry = tuple[int, str, str, str, _Text, _Text, _Text, int | None]
_Figures = tuple[
    Annotated[str, Field(min_length=1)],
    Literal["ok", "failed", "skipped"],
    _Count | None,
    _Count | None,
    Annotated[int, Field(ge=1)] | None,
    _Spread | None,
    Annotated[float, Field(ge=SMALLEST, le=LARGEST)] | None,
    _Text,
    _Text,
    _Text,
]


def check_commits(rows: list[Any]) -> None:
    """Raises ValidationError for a row of `History.entries` that icount cannot have written."""
    _adapters()[0].validate_python(rows)


def check_figures(rows: list[Any]) -> None:
    """The same for the rows of `History.figures`."""
    _, figures, aliases = _adapters()
    figures.validate_python(rows)
    for listed in {row[-1] for row in rows} - {None}:
        aliases.validate_json(listed)


@cache
def _adapters() -> tuple[TypeAdapter[Any], TypeAdapter[Any], TypeAdapter[Any]]:
    """Built on first use, so that other commands start without them."""
    strict = ConfigDict(strict=True, allow_inf_nan=False)
    return (
        TypeAdapter(list[_Entry], config=strict),
        TypeAdapter(list[_Figures], config=strict),
        TypeAdapter(list[str], config=strict),
    )


MAX_PACKING = 20
"""Beyond MAX_UNPACKED_BYTES, how many times its stored size a run may be. Real ones reach 5."""


@dataclass(frozen=True)
class Commit:
    """A field is None where neither git nor the user said."""

    name: str
    date: str | None = None
    """In ISO 8601, UTC."""
    subject: str | None = None
    parents: str | None = None
    """Their hashes, with spaces between."""
    depth: int | None = None
    """How many commits it can reach, which is more than any of its ancestors can."""


class Figures(NamedTuple):
    """What a trend needs of one result. Reading these spares unpacking every run."""

    id: str
    status: str
    instructions: float | None
    raw: float | None
    calls: int | None
    spread: float | None
    time_ns: float | None
    definition: str | None
    threshold: str | None
    aliases: str | None
    """A JSON list."""

    @classmethod
    def of(cls, case: Result) -> "Figures":
        """A count that misses some of the work is a gap, lest it read as a speed-up."""
        count = None if is_blind(case, "instructions") else case.instructions
        return cls(
            case.id,
            case.status,
            count.per_call if count else None,
            count.raw_per_call if count else None,
            count.calls if count else None,
            count.spread if count else None,
            case.figure("time"),
            case.definition,
            case.threshold,
            json.dumps(case.aliases) if case.aliases else None,
        )


class Entry(NamedTuple):
    """A stored run, without its samples and profiles."""

    id: int
    commit: Commit
    created: str
    environment: Environment


class History:
    """One transaction on a history: see `opened`."""

    def __init__(self, database: sqlite3.Connection, source: str) -> None:
        self._database = database
        self._source = source

    def add(self, commit: Commit, run: Run) -> bool:
        """False where the commit has this very run already."""
        self._database.execute(
            "INSERT INTO commits VALUES (:name, :date, :subject, :parents, :depth) "
            "ON CONFLICT (name) DO UPDATE SET date = coalesce(:date, date), "
            "subject = coalesce(:subject, subject), parents = coalesce(:parents, parents), "
            "depth = coalesce(:depth, depth)",
            vars(commit),
        )
        # Without the defaults, a run keeps its digest when a later icount adds a field.
        digest = hashlib.sha256(run.model_dump_json(exclude_defaults=True).encode()).hexdigest()
        stored = self._database.execute(
            "INSERT OR IGNORE INTO runs VALUES (NULL, ?, ?, ?, ?, ?)",
            (
                commit.name,
                digest,
                in_utc(run.created) or now(),
                run.environment.model_dump_json(exclude_defaults=True),
                zlib.compress(run.to_json().encode()),
            ),
        )
        if stored.rowcount:
            self._database.executemany(
                f"INSERT INTO figures VALUES (?{', ?' * len(Figures._fields)})",
                [(stored.lastrowid, *Figures.of(case)) for case in run.cases],
            )
        return bool(stored.rowcount)

    def entries(self, commit: str | None = None) -> list[Entry]:
        """Every run, or those of one commit, from the first measured to the last."""
        rows = self._database.execute(
            "SELECT id, created, environment, name, date, subject, parents, depth "
            "FROM runs JOIN commits ON name = commit_name "
            f"{'WHERE name = :name' if commit else ''} ORDER BY created, id",
            {"name": commit},
        ).fetchall()
        try:
            check_commits(rows)
            return [
                Entry(id, Commit(*facts), created, Environment.model_validate_json(environment))
                for id, created, environment, *facts in rows
            ]
        except ValidationError:
            raise damaged(self._source, "a commit or an environment cannot be read") from None

    def figures(self, entry: Entry) -> list[Figures]:
        query = f"SELECT {', '.join(Figures._fields)} FROM figures WHERE run = ?"
        rows = self._database.execute(query, (entry.id,)).fetchall()
        try:
            check_figures(rows)
        except ValidationError:
            raise damaged(self._source, f"a figure of run {entry.id} cannot be read") from None
        return list(map(Figures._make, rows))

    def run(self, entry: Entry) -> Run:
        query = "SELECT document FROM runs WHERE id = ?"
        (packed,) = self._database.execute(query, (entry.id,)).fetchone()
        source = f"{self._source}, run {entry.id}"
        try:
            text = inflated(packed, max(MAX_UNPACKED_BYTES, MAX_PACKING * len(packed))).decode()
        except TooLarge:
            raise InputError(
                f"{source} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB"
            ) from None
        except (zlib.error, UnicodeDecodeError, TypeError):
            raise damaged(self._source, f"run {entry.id} cannot be unpacked") from None
        if not is_run(document := parse_json(text, source)):
            raise damaged(self._source, f"run {entry.id} is not a run")
        return as_run(document, source)


@contextlib.contextmanager
def opened(path: str | os.PathLike[str], *, write: bool = False) -> Iterator[History]:
    with transaction(path, write) as database:
        yield History(database, os.fspath(path))
