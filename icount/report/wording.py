"""Figures and summaries in words, the same in every format."""

import math
import unicodedata
from collections.abc import Iterable

from icount.breakdown.causes import Cause
from icount.compare.model import CaseComparison, Change, Comparison, Ratio

_TIME_UNITS = (("s", 1e9), ("ms", 1e6), ("µs", 1e3), ("ns", 1.0))
METRICS = ("instructions", "time")
_AGAINST_A_REFERENCE = {
    "regressed": "slower",
    "improved": "faster",
    "unchanged": "as fast",
    "added": "without reference",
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


def duration(nanoseconds: float) -> str:
    fitting = (unit for unit in _TIME_UNITS if nanoseconds >= 0.9995 * unit[1])
    unit, size = next(fitting, _TIME_UNITS[-1])
    value = nanoseconds / size
    return f"{value:,.{2 if value < 9.995 else 1 if value < 99.95 else 0}f} {unit}"


def figure(metric: str, value: float) -> str:
    return duration(value) if metric == "time" else amount(value)


def percent(change: float | None, metric: str = "instructions") -> str:
    """Counts are good for one more digit than times."""
    if change is None:
        return ""
    digits = 1 if metric == "time" else 2
    return f"{change:+,.{digits}%}" if round(change * 100, digits) else f"{0:.{digits}%}"


def interval(low: float | None, high: float | None, metric: str = "time") -> str:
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


def size(change: Change, metric: str) -> str:
    return ratio(change.change) if isinstance(change, Ratio) else percent(change.change, metric)


def bounds(change: Change, metric: str) -> str:
    if isinstance(change, Ratio):
        return ratio_interval(change.low, change.high)
    return interval(change.low, change.high, metric)


def metrics(against_reference: object) -> tuple[str, ...]:
    """In the order shown. Between implementations, time leads."""
    return METRICS[::-1] if against_reference else METRICS


def term(verdict: str, against_reference: object) -> str:
    """Between implementations, nothing has regressed or improved."""
    return _AGAINST_A_REFERENCE.get(verdict, verdict) if against_reference else verdict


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


def verdict(case: CaseComparison) -> str:
    gating = (change for change in changes(case).values() if change.gates)
    labels = ["threshold only"] * any(change.method == "threshold only" for change in gating)
    labels += ["accepted"] * case.accepted
    name = term(case.verdict, case.reference)
    return f"{name} ({', '.join(labels)})" if labels else name


def changes(case: CaseComparison) -> dict[str, Change]:
    order = metrics(case.reference)
    return {metric: change for metric in order if (change := getattr(case, metric))}


def remarks(case: CaseComparison) -> list[str]:
    """The footnotes of a case: what its row cannot say. A failure's traceback is not among them."""
    gating = (c for c in changes(case).values() if c.gates and case.verdict != "regressed")
    open_reasons = [change.reason for change in gating if change.reason]
    if case.verdict == "inconclusive" or (
        case.verdict in ("added", "removed") and case.old and case.new
    ):
        open_reasons.insert(0, case.reason)
    return list(dict.fromkeys([*open_reasons, *case.notes]))


def ungated(comparison: Comparison) -> list[str]:
    """For each metric that is shown and decides nothing, a line that says so."""
    lines = []
    for metric in METRICS:
        shown = [change for case in comparison.cases if (change := getattr(case, metric))]
        if shown and not any(change.gates for change in shown):
            why = shown[0].reason if shown[0].method == "not judged" else None
            what = "ratio of" if comparison.across else "change in"
            lines.append(f"The {what} {metric} decides no verdict{f': {why}' if why else ''}.")
    return lines


def overall(comparison: Comparison) -> str:
    """Empty where there is nothing to average."""
    if comparison.across:
        means = [
            f"{name} takes {ratio(mean)} {ratio_interval(*ends)}".strip()
            + f" the time of {reference} in {cases:,} cases"
            for name, (reference, cases, (mean, *ends)) in comparison.across.means.items()
            if cases > 1
        ]
        return f"Geometric mean: {'; '.join(means)}." if means else ""
    if sum(bool(changes(case)) for case in comparison.cases) < 2:
        return ""
    parts = [
        f"{metric} {percent(mean, metric)} {interval(low, high, metric)}".strip()
        for metric, (mean, low, high) in comparison.overall.items()
    ]
    return f"Geometric mean: {', '.join(parts)}." if parts else ""


def tally(comparison: Comparison) -> str:
    counts = [(term(name, comparison.across), n) for name, n in comparison.tally.items()]
    counts.append(("skipped", len(comparison.skipped)))
    return ", ".join(f"{count:,} {name}" for name, count in counts if count) or "no cases"
