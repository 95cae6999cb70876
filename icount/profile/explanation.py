"""What `explain` returns, whatever it was given: rows that add up, or their differences."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

View = Literal["op", "component", "function", "layer", "kind", "precision", "pattern"]

_FORMAT = 1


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


@dataclass(frozen=True)
class Share:
    layers: int
    self: float
    share: float | None
    """Of the total, unless that is zero."""


@dataclass(frozen=True)
class LayerChange:
    """Layers that two engines fuse differently, or run in another precision."""

    what: str
    text: str
    old: tuple[str, ...]
    new: tuple[str, ...]


@dataclass(frozen=True)
class Buffer:
    function: str
    name: str
    role: str
    shape: tuple[int | str, ...] | None
    dtype: str | None


@dataclass(frozen=True)
class Explanation:
    by: View
    unit: str
    total: float
    rows: tuple[Row, ...]
    """The largest first: by `self`, or by the size of `delta`."""
    cases: tuple[str, ...] = ()
    old_total: float | None = None
    exact: bool = True
    events: dict[str, float] = field(default_factory=dict)
    """Totals of any other events, such as simulated cache misses."""
    old_events: dict[str, float] | None = None
    warnings: tuple[str, ...] = ()
    subject: str | None = None
    """What is shown, if it is an engine or a module. Only those have the fields below."""
    settings: dict[str, str] = field(default_factory=dict)
    old_settings: dict[str, str] | None = None
    views: dict[View, tuple[Row, ...]] = field(default_factory=dict)
    """The same total, broken down in other ways."""
    reformatting: Share | None = None
    old_reformatting: Share | None = None
    changes: tuple[LayerChange, ...] = ()
    buffers: tuple[Buffer, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def delta(self) -> float | None:
        return None if self.old_total is None else self.total - self.old_total

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return {"format": _FORMAT, "delta": self.delta, **asdict(self)}
