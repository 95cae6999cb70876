"""A history: whole runs by commit, in one SQLite file. See docs/reference/files.md."""

import contextlib
import hashlib
import json
import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import ConfigDict, Field, Json, TypeAdapter, ValidationError

from icount.errors import InputError
from icount.files import MAX_UNPACKED_BYTES, TooLarge, inflated
from icount.metrics import INSTRUCTIONS, METRICS
from icount.results.database import damaged, transaction
from icount.results.environment import Environment
from icount.results.notes import blinding_notes, is_decisive, note_kind
from icount.results.reading import as_run, is_run, parse_json
from icount.results.run import LARGEST, Count, Note, Result, Run, Timing, in_utc, is_measurable, now

MAX_PACKING = 20
"""Beyond MAX_UNPACKED_BYTES, how many times its stored size a run may be. Real ones reach 5."""

_Text = str | None
_RunRow = tuple[int, str, str, str, _Text, _Text, _Text, int | None]
_FIGURES_COLUMNS = "id, status, definition, threshold, aliases, measurements"
_FiguresRow = tuple[
    Annotated[str, Field(min_length=1)],
    Literal["ok", "failed", "skipped"],
    _Text,
    _Text,
    Json[list[str]] | None,
    str,
]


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
    definition: str | None
    threshold: str | None
    aliases: Sequence[str]
    values: dict[str, tuple[float, float]]
    """Each metric's figure and spread."""
    measurements: str
    """As JSON. Holding them all as objects would double the time and memory of a long history."""
    notes: Sequence[Note] = ()
    """Those that can change a verdict on its counts."""
    doubted: Mapping[str, tuple[float, float]] = MappingProxyType({})
    """Like `values`, for the counts that a note leaves good only for showing a rise."""

    @classmethod
    def of(cls, case: Result) -> "Figures":
        """A figure that misses some of the work is a gap, lest it read as a speed-up."""
        counts = {name: c for name, c in case.counts.items() if not blinding_notes(case, name)}
        idle = any(note_kind(note.code).blinds in ("repeated", "all") for note in case.notes)
        timings = {} if idle else case.timings
        notes = [
            note
            for note in case.notes
            if is_decisive(note.code, INSTRUCTIONS.name) or note_kind(note.code).blinds_alone
        ]
        doubted = {name: count for name, count in case.counts.items() if name not in counts}
        brief: dict[str, object] = {**_brief(counts | timings)}
        if notes:
            brief |= {"notes": [note.model_dump() for note in notes], "doubted": _brief(doubted)}
        values = {name: _value(found) for name, found in (counts | timings).items()}
        facts = case.id, case.status, case.definition, case.threshold, case.aliases
        return cls(
            *facts, values, json.dumps(brief), notes, {n: _value(c) for n, c in doubted.items()}
        )

    @property
    def counts(self) -> dict[str, Count]:
        return {name: self.count_of(name) for name in self.values if METRICS[name].exact}

    def count_of(self, metric: str) -> Count:
        """Whole, but for its profile and simulated events."""
        brief = json.loads(self.measurements)
        return Count.model_validate((brief if metric in self.values else brief["doubted"])[metric])


class StoredRun(NamedTuple):
    """A run of a history, without its cases."""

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
                "INSERT INTO figures VALUES (?, ?, ?, ?, ?, ?, ?)",
                [(stored.lastrowid, *_as_row(Figures.of(case))) for case in run.cases],
            )
        return bool(stored.rowcount)

    def stored_runs(self, commit: str | None = None) -> list[StoredRun]:
        """Every run, or those of one commit, from the first measured to the last."""
        rows = self._database.execute(
            "SELECT id, created, environment, name, date, subject, parents, depth "
            "FROM runs JOIN commits ON name = commit_name "
            f"{'WHERE name = :name' if commit else ''} ORDER BY created, id",
            {"name": commit},
        ).fetchall()
        try:
            _reader(list[_RunRow]).validate_python(rows)
            return [
                StoredRun(id, Commit(*facts), created, Environment.model_validate_json(environment))
                for id, created, environment, *facts in rows
            ]
        except ValidationError:
            raise damaged(self._source, "a commit or an environment cannot be read") from None

    def figures(self, stored: StoredRun) -> list[Figures]:
        query = f"SELECT {_FIGURES_COLUMNS} FROM figures WHERE run = ?"
        rows = self._database.execute(query, (stored.id,)).fetchall()
        try:
            rows = _reader(list[_FiguresRow]).validate_python(rows)
            return list(map(_from_row, rows))
        except ValueError:
            raise damaged(self._source, f"a figure of run {stored.id} cannot be read") from None

    def run(self, stored: StoredRun) -> Run:
        query = "SELECT document FROM runs WHERE id = ?"
        (packed,) = self._database.execute(query, (stored.id,)).fetchone()
        source = f"{self._source}, run {stored.id}"
        try:
            text = inflated(packed, max(MAX_UNPACKED_BYTES, MAX_PACKING * len(packed))).decode()
        except TooLarge:
            raise InputError(
                f"{source} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB"
            ) from None
        except (zlib.error, UnicodeDecodeError, TypeError):
            raise damaged(self._source, f"run {stored.id} cannot be unpacked") from None
        if not is_run(document := parse_json(text, source)):
            raise damaged(self._source, f"run {stored.id} is not a run")
        return as_run(document, source)


@contextlib.contextmanager
def opened(path: str | os.PathLike[str], *, write: bool = False) -> Iterator[History]:
    with transaction(path, write) as database:
        yield History(database, os.fspath(path))


@cache
def _reader(kind: Any) -> TypeAdapter[Any]:
    """Refuses what icount cannot have written. Other commands start without building it."""
    return TypeAdapter(kind, config=ConfigDict(strict=True))


def _as_row(case: Figures) -> tuple[str | None, ...]:
    aliases = json.dumps(case.aliases) if case.aliases else None
    return case.id, case.status, case.definition, case.threshold, aliases, case.measurements


def _from_row(row: _FiguresRow) -> Figures:
    """Raises ValueError where it is damaged."""
    id, status, definition, threshold, aliases, text = row
    brief = _reader(dict[str, Any]).validate_json(text)
    figures = Figures(id, status, definition, threshold, aliases or (), _values(brief), text)
    if "notes" not in brief:
        return figures
    notes = map(Note.model_validate, _reader(list[Any]).validate_python(brief["notes"]))
    doubted = _reader(dict[str, Any]).validate_python(brief.get("doubted"))
    return figures._replace(notes=tuple(notes), doubted=_values(doubted))


def _brief(measurements: Mapping[str, Count | Timing]) -> dict[str, dict[str, Any]]:
    return {
        name: found.model_dump(exclude={"profile", "simulated"}, exclude_defaults=True)
        if isinstance(found, Count)
        else found.model_dump(include={"median_ns"})
        for name, found in measurements.items()
    }


def _values(brief: Mapping[str, Any]) -> dict[str, tuple[float, float]]:
    """A metric of a later icount is passed over."""
    values = {}
    for name in METRICS.keys() & brief.keys():
        found = (Count if METRICS[name].exact else Timing).model_validate(brief[name])
        figure, spread = values[name] = _value(found)
        raw = found.raw_per_call if isinstance(found, Count) else None
        if not (is_measurable(figure) and is_measurable(raw or 0) and spread <= LARGEST):
            raise ValueError(f"no measurement has such {name}")
    return values


def _value(found: Count | Timing) -> tuple[float, float]:
    return found.figure, found.spread if isinstance(found, Count) else 0.0
