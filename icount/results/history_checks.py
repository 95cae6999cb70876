"""What a history must hold before icount trusts it. SQLite itself lets a file hold anything."""

import re
import sqlite3
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter

from icount.results.ranges import LARGEST, SMALLEST, is_measurable

_PLAIN_INDEX = re.compile(r'CREATE (UNIQUE )?INDEX [\w" ]+\([\w", ]+\)', re.IGNORECASE)


def foreign_code(database: sqlite3.Connection, schema: str, write: bool) -> str | None:
    """Something that SQLite would run on icount's tables, such as a trigger or a computed column.

    A user's own tables, views and plain indexes are never run, nor is a trigger while reading.
    """
    own = {sql.split()[2]: sql for sql in map(_spaced, schema.split(";")) if "TABLE" in sql}
    query = "SELECT type, name, tbl_name, sql FROM sqlite_master WHERE sql IS NOT NULL"
    for row in database.execute(query):
        kind, name, table, sql = map(_spaced, row)
        if table.lower() not in own or sql == own[table.lower()] or _PLAIN_INDEX.fullmatch(sql):
            continue
        if write or not sql.startswith("CREATE TRIGGER "):
            return f"the {kind[:20]} {name[:60]!r}"
    return None


def check_commits(rows: list[Any]) -> None:
    """Raises ValidationError for a row of `History.entries` that icount cannot have written."""
    _adapters()[0].validate_python(rows)


def check_figures(rows: list[Any]) -> None:
    """The same for the rows of `History.figures`."""
    _, figures, aliases = _adapters()
    figures.validate_python(rows)
    for listed in {row[-1] for row in rows} - {None}:
        aliases.validate_json(listed)


def _spaced(text: object) -> str:
    return " ".join(str(text).split())


def _measurable(figure: float) -> float:
    if not is_measurable(figure):
        raise ValueError("too small")
    return figure


@cache
def _adapters() -> tuple[TypeAdapter[Any], TypeAdapter[Any], TypeAdapter[Any]]:
    """Built on first use, so that other commands start without them."""
    strict = ConfigDict(strict=True, allow_inf_nan=False)
    return (
        TypeAdapter(list[_Entry], config=strict),
        TypeAdapter(list[_Figures], config=strict),
        TypeAdapter(list[str], config=strict),
    )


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
