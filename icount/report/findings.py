"""What a comparison found, in words that are the same in every format.

A headline metric has columns of its own. A further one is shown only for a case in which it moved
or was asked for, so that a table does not grow with the number of metrics.
"""

from icount.compare.model import (
    Across,
    CaseComparison,
    Change,
    Comparison,
    Mean,
    Ratio,
    may_be_noise,
)
from icount.compare.weighing import follows_instructions
from icount.metrics import FIRST_CALL, METRICS, TIME
from icount.report.wording import figure, interval, percent, ratio, ratio_interval
from icount_stats import Estimate

UNSETTLED = "?"
LEGEND = f"A figure marked {UNSETTLED} is unsettled, and may be noise."

_AGAINST_A_REFERENCE = {
    "regressed": "slower",
    "improved": "faster",
    "unchanged": "as fast",
    "added": "without reference",
}


def size(change: Change, metric: str) -> str:
    as_ratio = _reads_as_ratio(change, metric)
    text = ratio(change.change) if as_ratio else percent(change.change, metric)
    return text + UNSETTLED * may_be_noise(metric, change)


def bounds(change: Change, metric: str) -> str:
    if _reads_as_ratio(change, metric):
        return ratio_interval(change.low, change.high)
    return interval(change.low, change.high, metric)


def _reads_as_ratio(change: Change, metric: str) -> bool:
    """Further metrics may grow a thousandfold, and 3,255x reads better than +325,433.33%."""
    return isinstance(change, Ratio) or (not METRICS[metric].headline and (change.change or 0) >= 9)


def metrics(against_reference: object = None) -> list[str]:
    """In the order shown. Between implementations counts rank nothing, so they come last."""
    return sorted(METRICS, key=lambda name: bool(against_reference) and METRICS[name].exact)


def headlines(against_reference: object = None) -> list[str]:
    return [name for name in metrics(against_reference) if METRICS[name].headline]


def changes(case: CaseComparison) -> dict[str, Change]:
    return {name: case.changes[name] for name in metrics(case.reference) if name in case.changes}


def shown(case: CaseComparison) -> dict[str, Change]:
    """The changes that people read."""
    return {
        name: change
        for name, change in changes(case).items()
        if METRICS[name].headline or _asked(case, name) or _moved(case, name)
    }


def further(case: CaseComparison) -> dict[str, Change]:
    """Those of them that have no column."""
    return {name: change for name, change in shown(case).items() if not METRICS[name].headline}


def _asked(case: CaseComparison, metric: str) -> bool:
    """It was given a threshold of its own, or it gates where another exact metric does not."""
    change = case.changes[metric]
    if change.threshold not in (None, str(METRICS[metric].threshold)):
        return True
    exact = (other for name, other in case.changes.items() if METRICS[name].exact)
    return change.gates and any(c.method != "not judged" and not c.gates for c in exact)


def _moved(case: CaseComparison, metric: str) -> bool:
    """Where nothing is judged, as between variants or edited cases, all would be inconclusive."""
    change = case.changes[metric]
    if change.method == "not judged":
        headline = any(c.gates for name, c in case.changes.items() if METRICS[name].headline)
        return change.gates and case.comparable and change.old != change.new and not headline
    gating = {name: c for name, c in case.changes.items() if c.gates or name == metric}
    return change.verdict != "unchanged" and not follows_instructions(metric, gating)


def shown_metrics(comparison: Comparison) -> list[str]:
    found = {name for case in comparison.cases for name in further(case)}
    return [name for name, metric in METRICS.items() if metric.headline or name in found]


def old_to_new(metric: str, change: Change, arrow: str = "->") -> str:
    return f"{figure(metric, change.old)} {arrow} {figure(metric, change.new)}"


def movement(metric: str, change: Change, arrow: str = "->") -> str:
    """`1.00 MB -> 1.50 MB a call (+50.00%, regressed)`. A change from zero has no percentage."""
    within_run = isinstance(change, Ratio)
    parts = [
        f"{size(change, metric)} {bounds(change, metric)}".strip(),
        "" if within_run and not change.gates else term(change.verdict, within_run),
    ]
    said = ", ".join(filter(None, parts))
    per = FIRST_CALL.unit if metric == FIRST_CALL.name else "a call"
    return f"{old_to_new(metric, change, arrow)} {per}" + f" ({said})" * bool(said)


def term(verdict: str, against_reference: object) -> str:
    """Between implementations, nothing has regressed or improved."""
    return _AGAINST_A_REFERENCE.get(verdict, verdict) if against_reference else verdict


def verdict(case: CaseComparison) -> str:
    gating = (change for change in changes(case).values() if change.gates)
    labels = ["threshold only"] * any(change.method == "threshold only" for change in gating)
    labels += ["accepted"] * case.accepted
    name = term(case.verdict, case.reference)
    return f"{name} ({', '.join(labels)})" if labels else name


def remarks(case: CaseComparison) -> list[str]:
    """The footnotes of a case: what its row cannot say. A failure's traceback is not among them."""
    gating = (c for c in shown(case).values() if c.gates and case.verdict != "regressed")
    open_reasons = [change.reason for change in gating if change.reason]
    if case.verdict == "inconclusive" or (
        case.verdict in ("added", "removed") and case.old and case.new
    ):
        open_reasons.insert(0, case.reason)
    return list(dict.fromkeys([*open_reasons, *case.notes]))


def ungated(comparison: Comparison) -> list[str]:
    """Lines on what is shown and decides nothing: unsettled figures, and whole metrics."""
    return [LEGEND] * any(map(shows_noise, comparison.cases)) + ungated_metrics(comparison)


def shows_noise(case: CaseComparison) -> bool:
    return any(may_be_noise(*item) for item in shown(case).items())


def ungated_metrics(comparison: Comparison) -> list[str]:
    lines = []
    for metric in shown_metrics(comparison):
        found = [case.changes[metric] for case in comparison.cases if metric in case.changes]
        if found and not any(change.gates for change in found):
            why = found[0].reason if found[0].method == "not judged" else None
            what = "ratio of" if comparison.across else "change in"
            lines.append(f"The {what} {metric} decides no verdict{f': {why}' if why else ''}.")
    return lines


def means(comparison: Comparison) -> dict[str, Estimate]:
    """Not of further metrics, which often change from zero: a mean would leave those out."""
    if sum(bool(case.changes) for case in comparison.cases) < 2:
        return {}
    return {
        name: mean
        for name, mean in comparison.overall.items()
        if METRICS[name].headline and is_clear(name, mean.low, mean.high)
    }


def variant_means(across: Across) -> dict[str, Mean]:
    return {
        name: mean
        for name, mean in across.means.items()
        if mean.cases > 1 and is_clear(TIME.name, mean.time.low, mean.time.high)
    }


def is_clear(metric: str, low: float | None, high: float | None) -> bool:
    """Of a mean or a sum: its interval, if any, gives it a direction or shows it to be small."""
    if low is None or high is None or low > 0 or high < 0:
        return True
    return max(-low, high) <= METRICS[metric].threshold.fraction


def overall(comparison: Comparison) -> str:
    """Empty where there is nothing to average."""
    if comparison.across:
        ratios = [
            f"{name} takes {ratio(mean)} {ratio_interval(*ends)}".strip()
            + f" the time of {reference} in {cases:,} cases"
            for name, (reference, cases, (mean, *ends)) in variant_means(comparison.across).items()
        ]
        return f"Geometric mean: {'; '.join(ratios)}." if ratios else ""
    parts = [
        f"{metric} {percent(mean, metric)} {interval(low, high, metric)}".strip()
        for metric, (mean, low, high) in means(comparison).items()
    ]
    return f"Geometric mean: {', '.join(parts)}." if parts else ""


def tally(comparison: Comparison) -> str:
    counts = [(term(name, comparison.across), n) for name, n in comparison.tally.items()]
    counts.append(("skipped", len(comparison.skipped)))
    return ", ".join(f"{count:,} {name}" for name, count in counts if count) or "no cases"


def conclusion(comparison: Comparison) -> str:
    return f"{tally(comparison)}. {comparison.outcome}"
