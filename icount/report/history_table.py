"""Trends for the terminal: a table for each metric, then the change points, the newest first."""

import statistics
from collections import Counter
from collections.abc import Sequence

from icount.compare.weighing import MOVED
from icount.errors import plural
from icount.metrics import METRICS, Metric
from icount.report import wording
from icount.report.columns import Cell, Page
from icount.report.wording import clipped
from icount.workflows.history.commits import short
from icount.workflows.history.model import CaseTrends, ChangePoint, Trend, Trends
from icount_stats import MIN_SERIES

_STYLES = {"regressed": "red", "improved": "green"}
_MOST_ROWS = 30
_LONGEST_SUBJECT = 50
_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 20


def least_span(metric: Metric) -> float:
    """What a picture spans at least, or the last digit of a steady figure would fill it."""
    return 0.01 if metric.exact else 0.1


def history_table(trends: Trends, *, color: bool = False, full: bool = False) -> str:
    page = Page(color)
    first, last = trends.commits[0], trends.commits[-1]
    subject = f" {clipped(last.subject, _LONGEST_SUBJECT)}" if last.subject else ""
    since = f" since {short(first.name)}" if first is not last else ""
    page.line(
        f"{plural(len(trends.commits), 'commit')}{since}. This change: {short(last.name)}{subject}"
    )
    for metric in METRICS:
        _metric_table(page, trends, metric, full)
    _change_table(page, trends, full)
    page.footnotes()
    for case in trends.cases:
        if not case.shown:
            style = "red" if case.status == "failed" else "dim"
            page.line(f"{case.id} has no figure at any commit ({case.status} at the last).", style)
    for name, sampled in METRICS.items():
        if not sampled.exact and any(name in case.shown for case in trends.cases):
            page.line(_caveat(sampled, len(trends.commits)), "dim")
    page.line(_tally(trends), "bold")
    return str(page)


def _caveat(sampled: Metric, commits: int) -> str:
    what = "Times" if sampled.unit == "ns" else f"Samples of {sampled.name}"
    need = f" Change points in {sampled.name} take {MIN_SERIES} commits." * (commits < MIN_SERIES)
    return f"{what} also move with the machine: confirm with `icount ab`.{need}"


def _metric_table(page: Page, trends: Trends, metric: str, full: bool) -> None:
    found = [(case, case.shown[metric]) for case in trends.cases if metric in case.shown]
    quiet = sum(_is_quiet(*row) for row in found)
    folded = not full and quiet > _MOST_ROWS
    shown = [row for row in found if not (folded and _is_quiet(*row))]
    page.gap()
    page.table(
        ["case", "trend", f">{metric}", ">this change", ">drift before", ">total", "notes"],
        [_row(page, case, trend, metric) for case, trend in shown],
    )
    if folded:
        page.line(f"{quiet:,} cases with steady {metric} are not shown; --all lists them.", "dim")


def _is_quiet(case: CaseTrends, trend: Trend) -> bool:
    return not (case.status == "failed" or trend.moved or trend.flags)


def _row(page: Page, case: CaseTrends, trend: Trend, metric: str) -> list[Cell]:
    words: list[str] = [*trend.flags]
    notes = [*trend.notes, *(f"it was called {id}" for id in case.former_ids)]
    verdict = trend.verdict
    if _is_overruled(case, trend, metric):
        verdict = case.verdict
        notes.insert(0, str(case.reason))
    if verdict and (verdict in MOVED or verdict != trend.verdict or _doubtful(trend, metric)):
        words.insert(0, verdict)
    if case.failed_at:
        count, last = plural(len(case.failed_at), "commit"), short(case.failed_at[-1])
        notes.append(f"it failed at {count}, last at {last}")
    style = _STYLES.get(verdict or "", "")
    if trend.latest is None:
        gap = "absent" if case.status == "ok" else case.status
        latest = Cell(gap, "red" if gap == "failed" else "dim")
    else:
        latest = Cell(wording.figure(metric, trend.latest))
    return [
        Cell(case.id),
        Cell(_bars(trend.values, least_span(METRICS[metric]))),
        latest,
        Cell(wording.percent(trend.change, metric), style),
        Cell(wording.percent(trend.drift, metric), "yellow" * ("drift" in trend.flags)),
        Cell(wording.percent(trend.total, metric)),
        Cell((", ".join(words) + page.marks(notes)).strip(), style or "yellow"),
    ]


def _is_overruled(case: CaseTrends, trend: Trend, metric: str) -> bool:
    """A row must not read better or worse than its case, once every metric is weighed."""
    if trend.verdict in MOVED:
        return trend.verdict != case.verdict
    hidden = trend.verdict == "unchanged" and METRICS[metric].headline
    return hidden and case.verdict == "inconclusive"


def _doubtful(trend: Trend, metric: str) -> bool:
    """One sample a commit is nearly always inconclusive, which is not worth a word in each row."""
    return trend.verdict == "inconclusive" and METRICS[metric].exact


def _bars(values: Sequence[float | None], least: float) -> str:
    """A long series is thinned to medians. A dot is a gap."""
    count = min(len(values), _MOST_BARS)
    heights = []
    for index in range(count):
        share = values[index * len(values) // count : (index + 1) * len(values) // count]
        measured = [value for value in share if value is not None]
        heights.append(statistics.median(measured) if measured else None)
    known = [height for height in heights if height is not None]
    span = max(max(known) - min(known), least * min(known)) or 1.0
    return "".join(
        "·" if height is None else _BARS[round((height - min(known)) / span * (len(_BARS) - 1))]
        for height in heights
    )


def _change_table(page: Page, trends: Trends, full: bool) -> None:
    places = {commit.name: place for place, commit in enumerate(trends.commits)}
    found = [
        (case.id, metric, point)
        for case in trends.cases
        for metric, trend in case.shown.items()
        for point in trend.change_points
    ]
    found.sort(key=lambda row: -places[row[2].commit])
    # Where rows must go, the steps within the threshold go first.
    kept = sorted(range(len(found)), key=lambda index: found[index][2].verdict not in MOVED)
    rows: list[list[Cell] | Cell] = []
    for id, metric, point in (found[i] for i in sorted(kept if full else kept[:_MOST_ROWS])):
        commit = trends.commits[places[point.commit]]
        certain = (commit.parents or "").split()[:1] == [point.after] and point.until == commit.name
        subject = clipped(commit.subject or "", _LONGEST_SUBJECT) if certain else ""
        rows.append(
            [
                Cell(_commit_range(point)),
                Cell(id if METRICS[metric].headline else f"{id} {metric}"),
                Cell(wording.figure(metric, point.old)),
                Cell(wording.figure(metric, point.new)),
                Cell(wording.percent(point.change, metric), _STYLES.get(point.verdict, "")),
                Cell((subject + page.marks(point.notes)).strip(), "dim"),
            ]
        )
    page.gap()
    page.table(["changed in", "case", ">old", ">new", ">change", ""], rows)
    if hidden := len(found) - len(rows):
        page.line(f"{hidden:,} older or smaller change points are not shown; --all lists them.")


def _commit_range(point: ChangePoint) -> str:
    return f"{short(point.after)}..{short(point.until)}"


def _tally(trends: Trends) -> str:
    counts: Counter[str] = Counter()
    for case in trends.cases:
        found = case.shown.values()
        counts.update({case.verdict or "", *(flag for trend in found for flag in trend.flags)})
    labels = {
        "regressed": "regressed in this change",
        "improved": "improved in this change",
        "failed": "failed",
        "drift": "drifted",
        "unstable": "unstable",
        "two-state": "two-state",
    }
    counts["failed"] = sum(case.status == "failed" for case in trends.cases)
    parts = ", ".join(f"{counts[word]:,} {label}" for word, label in labels.items() if counts[word])
    points = sum(len(t.change_points) for case in trends.cases for t in case.shown.values())
    cases = plural(len(trends.cases), "case")
    return f"{cases}{f': {parts}' if parts else ''}. {plural(points, 'change point')}."
