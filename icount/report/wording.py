"""Names, figures and tracebacks as text, the same in every format."""

import math
import unicodedata
from collections.abc import Iterable

from icount.compare.causes import Cause
from icount.metrics import INSTRUCTIONS, METRICS, TIME

MULTIPLES = {
    "ns": (("s", 10**9), ("ms", 10**6), ("µs", 10**3), ("ns", 1)),
    "bytes": (("GB", 10**9), ("MB", 10**6), ("kB", 10**3), ("B", 1)),
}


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


def causes(found: Iterable[Cause]) -> str:
    """`aten::clone +4,210 (+1 call), (python) +96`"""
    parts = []
    for cause in found:
        calls = (
            f"{amount(cause.delta_calls, signed=True)} call{'s' * (abs(cause.delta_calls) != 1)}"
        )
        more = f" ({calls})" if cause.delta_calls else ""
        parts.append(f"{cause.name} {amount(cause.delta, signed=True)}{more}")
    return ", ".join(parts)


def clipped(text: str, most: int) -> str:
    """Without its middle: an id ends in its parameters, and a traceback in its exception."""
    if len(text) <= most:
        return text
    start = (most - 1) // 2
    return f"{text[:start]}…{text[start + 1 - most :]}"


def lines_of(text: str) -> str:
    """Printable, but for its line breaks."""
    return "\n".join(printable(line.expandtabs()) for line in text.strip("\n").split("\n"))
