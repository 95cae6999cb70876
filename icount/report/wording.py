"""Names, figures and tracebacks as text, the same in every format."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from icount.compare.causes import Cause
from icount.metrics import INSTRUCTIONS, METRICS, TIME
from icount.profile.python import STATEMENT

MULTIPLES = {
    "ns": (("s", 10**9), ("ms", 10**6), ("µs", 10**3), ("ns", 1)),
    "bytes": (("GB", 10**9), ("MB", 10**6), ("kB", 10**3), ("B", 1)),
}
_LONGEST_LINE = 160
_COMMAND = re.compile(r"^[^\S\n]*:(?=:.*::)|#(?=#\[)", re.MULTILINE)


def printable(text: str) -> str:
    """With control characters spelt out, so that a name cannot move the cursor or end a line."""
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1]
        if unicodedata.category(char)[0] == "C" or char in "\u2028\u2029"
        else char
        for char in text
    )


def amount(value: float, *, signed: bool = False) -> str:
    """Instructions or calls. An average keeps its decimals only where they matter."""
    digits = 2 if abs(value) < 10 and round(value, 2) % 1 else 0
    if not round(value, digits):
        return "0"
    return f"{value:{'+' if signed else ''},.{digits}f}"


def multiple(unit: str, value: float) -> tuple[str, int]:
    """The largest multiple of `ns` or `bytes` that this value fills, and its size."""
    multiples = MULTIPLES[unit]
    return next((found for found in multiples if value >= found[1]), multiples[-1])


def scaled(unit: str, value: float) -> str:
    """To three digits."""
    name, size = multiple(unit, value / 0.9995)  # what rounds to 1,000 takes the next multiple
    value /= size
    if name == "B":
        return f"{_fraction(value)} B"
    return f"{value:,.{2 if value < 9.995 else 1 if value < 99.95 else 0}f} {name}"


def _fraction(value: float) -> str:
    """What happens once in a thousand calls must not read as never."""
    return f"{value:.4f}".rstrip("0") if 0.0001 <= value < 0.01 else amount(value)


def figure(metric: str, value: float) -> str:
    """A time or a size has its unit. What is counted goes without, beside the metric's name."""
    unit = METRICS[metric].unit
    if unit in MULTIPLES:
        return scaled(unit, value)
    return amount(value) if unit == "instructions" else _fraction(value)


def percent(change: float | None, metric: str = INSTRUCTIONS.name) -> str:
    """An exact metric is good for one more digit than a sampled one."""
    if change is None:
        return ""
    digits = 2 if METRICS[metric].exact else 1
    return f"{change:+,.{digits}%}" if round(change * 100, digits) else f"{0:.{digits}%}"


def interval(low: float | None, high: float | None, metric: str = TIME.name) -> str:
    if low is None or high is None or low == high:
        return ""
    return f"[{percent(low, metric)}, {percent(high, metric)}]"


def ratio(change: float | None) -> str:
    """To three digits, or more where it is near 1."""
    if change is None:
        return ""
    value = 1 + change
    digits = max(0, 2 - math.floor(math.log10(value))) if value else 0
    return f"{value:,.{3 if 1 <= value < 1.1 else digits}f}x"


def ratio_interval(low: float | None, high: float | None) -> str:
    return f"[{ratio(low)}, {ratio(high)}]" if interval(low, high) else ""


class Place(NamedTuple):
    """The causes at one line, or those that have none."""

    causes: tuple[Cause, ...]

    @property
    def first(self) -> Cause:
        return self.causes[0]

    @property
    def position(self) -> str:
        """`tinynet.py:11`, or as much of that as is known."""
        file, line = self.first.file, self.first.line
        return f"{file}:{line}" if file and line else file or ""

    @property
    def function(self) -> str:
        """Empty for the statement, which its position names better."""
        name = self.first.function or ""
        return "" if name == STATEMENT and self.position else name

    @property
    def what(self) -> str:
        return ", ".join(dict.fromkeys(cause.what for cause in self.causes if cause.what))

    @property
    def source(self) -> str:
        return clipped((self.first.source or "").strip(), _LONGEST_LINE)

    @property
    def heading(self) -> str:
        """`tinynet.py:11 in normalise: now calls clone`"""
        where = " in ".join(filter(None, (self.position, self.function)))
        return ": ".join(filter(None, (where, self.what)))

    def costs(self, code: Callable[[str], str] = str) -> list[str]:
        """`aten::clone +4,210 (+1 call)`. `code` marks a name up."""
        return [
            f"{code(cause.name)} {_cost(cause)}" if cause.name != cause.function else _cost(cause)
            for cause in self.causes
        ]

    def __str__(self) -> str:
        return "; ".join(filter(None, (self.heading, ", ".join(self.costs()))))


def places(found: Iterable[Cause]) -> list[Place]:
    """In the order of each one's first cause."""
    groups: dict[object, list[Cause]] = {}
    for cause in found:
        groups.setdefault((cause.file, cause.line, cause.function), []).append(cause)
    return [Place(tuple(group)) for group in groups.values()]


def _cost(cause: Cause) -> str:
    """A bare number after an operator's name is of instructions."""
    text = amount(cause.delta, signed=True)
    if cause.metric != INSTRUCTIONS.name:
        text = f"{'-' if cause.delta < 0 else '+'}{figure(cause.metric, abs(cause.delta))}"
    if cause.metric != INSTRUCTIONS.name or cause.name == cause.function:
        text += f" {cause.metric}"
    calls = f"{amount(cause.delta_calls, signed=True)} call{'s' * (abs(cause.delta_calls) != 1)}"
    return f"{text} ({calls})" if cause.delta_calls else text


def causes(found: Iterable[Cause], *, source: bool = False) -> str:
    """On one line: `aten::clone +4,210 (+1 call), (python) +96`, after any place."""
    listed = places(found)
    parts = list(map(str, listed))
    if source and listed and listed[0].source:
        parts[0] += f"; `{listed[0].source}`"
    return "; and ".join(parts)


def cause_lines(found: Iterable[Cause]) -> Iterator[str]:
    """The first place with its line's text, then a line for each further one."""
    for index, place in enumerate(places(found)):
        if index or not place.source:
            yield f"{' and' if index else 'from'} {place}"
        else:
            yield f"from {place.heading}"
            yield f"     > {place.source}"
            yield f"     {', '.join(place.costs())}"


def without_commands(text: str, format: str = "table") -> str:
    """GitHub obeys `::name::` at the start of a line of a job's log, and `##[name]` anywhere.

    Their first character is spelt out, which changes no value in JSON or XML.
    """
    spelling = {"json": r"\u{:04x}", "junit": "&#{};"}.get(format, r"\x{:02x}")
    return _COMMAND.sub(lambda found: found[0][:-1] + spelling.format(ord(found[0][-1])), text)


def clipped(text: str, most: int) -> str:
    """Without its middle: an id ends in its parameters, and a traceback in its exception."""
    if len(text) <= most:
        return text
    start = (most - 1) // 2
    return f"{text[:start]}…{text[start + 1 - most :]}"


def lines_of(text: str) -> str:
    """Printable, but for its line breaks."""
    return "\n".join(printable(line.expandtabs()) for line in text.strip("\n").split("\n"))
