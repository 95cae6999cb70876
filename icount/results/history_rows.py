"""What the rows of a history must hold. SQLite itself lets any column hold anything."""

from functools import cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter

from icount.results.ranges import LARGEST, SMALLEST, is_measurable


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
