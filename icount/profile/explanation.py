"""What `explain` returns, whatever it was given: rows that add up, or their differences."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

View = Literal[
    "op", "python", "line", "component", "function", "layer", "kind", "precision", "pattern"
]

_FORMAT = 1
# The JSON has the same keys for every kind. These are their values where a kind has none.
JSON_KEYS: dict[str, Any] = {
    **dict.fromkeys(["by", "unit", "total", "rows"]),
    "cases": (),
    "old_total": None,
    "exact": True,
    "source": (),
    "metric": "instructions",
    "events": {},
    "old_events": None,
    "warnings": (),
    "subject": None,
    "settings": {},
    "old_settings": None,
    "views": {},
    "reformatting": None,
    "old_reformatting": None,
    "changes": (),
    "buffers": (),
    "notes": (),
}


@dataclass(frozen=True)
class Row:
    """Figures for one call of the statement. The deltas are None outside a difference."""

    name: str
    calls: float
    self: float
    inclusive: float
    delta: float | None = None
    """Of `self`."""
    delta_calls: float | None = None
    delta_inclusive: float | None = None
    details: dict[str, str] = field(default_factory=dict, hash=False)
    """Further columns, such as a layer's kind and precision."""
    file: str | None = None
    line: int | None = None
    """Of Python source, on the new side."""


@dataclass(frozen=True)
class SourceLine:
    """One line of Python and its cost. The deltas are None outside a difference."""

    line: int | None
    """On the new side. None for a line that only the old side has."""
    text: str
    hits: float = 0.0
    self: float = 0.0
    """With the operators and native code that it calls, and without the Python functions."""
    inclusive: float = 0.0
    delta: float | None = None
    """Of `self`."""
    delta_hits: float | None = None
    delta_inclusive: float | None = None
    old_line: int | None = None
    edited: bool = False
    """Its code is new or differs."""


@dataclass(frozen=True, kw_only=True)
class SourceFunction(Row):
    """A Python function with all its lines in order, and each removed one where it stood."""

    lines: tuple[SourceLine, ...]
    edited: bool = False
    only_in: Literal["old", "new"] | None = None
    """The one side on which it ran."""


@dataclass(frozen=True)
class LayerChange:
    """How two sides differ beyond their rows: in fusion, precision or a buffer's shape."""

    what: str
    text: str
    old: tuple[str, ...]
    new: tuple[str, ...]


@dataclass(frozen=True)
class Explanation:
    """What the breakdowns of counts, of a TensorRT engine and of a TVM module share."""

    by: View
    unit: str
    total: float
    rows: tuple[Row, ...]
    """The largest first: by `self`, or by the size of `delta`."""
    old_total: float | None = None
    warnings: tuple[str, ...] = ()

    @property
    def delta(self) -> float | None:
        return None if self.old_total is None else self.total - self.old_total

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return {"format": _FORMAT, "delta": self.delta, **deepcopy(JSON_KEYS), **asdict(self)}


@dataclass(frozen=True, kw_only=True)
class CountExplanation(Explanation):
    """Of a run's cases, or of a Callgrind file."""

    cases: tuple[str, ...]
    exact: bool
    events: dict[str, float]
    """Totals of any other events, such as simulated cache misses."""
    old_events: dict[str, float] | None
    metric: str
    source: tuple[SourceFunction, ...]
    """The Python functions to read, in the order to read them."""


def largest_first(rows: Iterable[Row]) -> tuple[Row, ...]:
    return tuple(sorted(rows, key=lambda row: (-abs(row.delta or 0), -row.self)))
