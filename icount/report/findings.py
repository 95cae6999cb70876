"""What a comparison found, in words that are the same in every format."""

from icount.compare.model import CaseComparison, Change, Comparison, Ratio
from icount.metrics import METRICS
from icount.report.wording import interval, percent, ratio, ratio_interval

_AGAINST_A_REFERENCE = {
    "regressed": "slower",
    "improved": "faster",
    "unchanged": "as fast",
    "added": "without reference",
}


def size(change: Change, metric: str) -> str:
    return ratio(change.change) if isinstance(change, Ratio) else percent(change.change, metric)


def bounds(change: Change, metric: str) -> str:
    if isinstance(change, Ratio):
        return ratio_interval(change.low, change.high)
    return interval(change.low, change.high, metric)


def metrics(against_reference: object) -> tuple[str, ...]:
    """In the order shown. Between implementations, time leads."""
    return tuple(reversed(METRICS) if against_reference else METRICS)


def term(verdict: str, against_reference: object) -> str:
    """Between implementations, nothing has regressed or improved."""
    return _AGAINST_A_REFERENCE.get(verdict, verdict) if against_reference else verdict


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


def conclusion(comparison: Comparison) -> str:
    return f"{tally(comparison)}. {comparison.outcome}"
