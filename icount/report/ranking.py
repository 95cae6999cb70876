"""A ranking of operators for the terminal, a pull request or a spreadsheet."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields

from icount.compare.operators import Ranked, Ranking, Total
from icount.errors import plural
from icount.metrics import METRICS
from icount.report import findings, markdown, spreadsheet, wording
from icount.report.columns import Cell, Page
from icount.report.tables import conclude
from icount.workflows.baselines.check import Advice

_HEADINGS = ("calls", "old {}", "new {}", "difference", "change", "interval", "cases regressed")
_MOST_LEFT_OUT = 10
# Shared among two or more metrics. With the longest names, they keep under GitHub's limit.
_MOST_ROWS_POSTED, _MOST_LEFT_OUT_POSTED = 40, 10


def ranking_table(ranking: Ranking, *, color: bool = False, full: bool = False) -> str:
    page, comparison = Page(color), ranking.comparison
    for metric, ranked in _shown(ranking).items():
        rows = [
            [Cell(text, style) for text in (row.name, *_cells(row, metric))]
            for row in _with_total(ranked)
            for style in ["bold" if row is ranked.total else "red" * bool(row.regressed)]
        ]
        page.table(["operator", *(f">{text.format(metric)}" for text in _HEADINGS)], rows)
        if ranked.left_out:
            page.gap()
            page.line(_left_out(ranked, metric), "yellow")
            shown = ranked.left_out if full else ranked.left_out[:_MOST_LEFT_OUT]
            for case in shown:
                page.line(f"    {case.id}: {case.reason}")
            if more := len(ranked.left_out) - len(shown):
                page.line(f"    and {more:,} more; --all lists them.", "dim")
        page.gap()
    for line in _cautions(ranking):
        page.line(line)
    conclude(page, comparison)
    return str(page)


def ranking_markdown(ranking: Ranking, steps: Sequence[Advice] | None = None) -> str:
    blocks = markdown.head(ranking.comparison, _cautions(ranking))
    tables = _shown(ranking)
    for metric, ranked in tables.items():
        blocks += _markdown_table(ranked, metric, max(2, len(tables)))
    blocks += markdown.advice(ranking.comparison, steps)
    return "\n\n".join(blocks) + "\n"


def ranking_csv(ranking: Ranking) -> str:
    rows: list[spreadsheet.Row] = []
    for metric, ranked in ranking.metrics.items():
        rows += [{"metric": metric, **asdict(row)} for row in _with_total(ranked)]
        rows += [
            {"metric": metric, "name": case.id, "calls": case.calls, "left_out": case.reason}
            for case in ranked.left_out
        ]
    *figures, unsettled = (field.name for field in fields(Total))
    return spreadsheet.as_csv(["metric", *figures, "left_out", unsettled], rows)


def _shown(ranking: Ranking) -> dict[str, Ranked]:
    wanted = findings.shown_metrics(ranking.comparison)
    return {metric: ranked for metric, ranked in ranking.metrics.items() if metric in wanted}


def _markdown_table(ranked: Ranked, metric: str, tables: int) -> Iterator[str]:
    largest = sorted(ranked.rows, key=lambda row: -abs(row.delta))[: _MOST_ROWS_POSTED // tables]
    rows = [[markdown.name(r.name), *_cells(r, metric)] for r in ranked.rows if r in largest]
    if rows:
        rows.append(["**total**", *_cells(ranked.total, metric)])
        headings = ["operator", *(text.format(metric) for text in _HEADINGS)]
        yield markdown.table(headings, [":--", *["--:"] * len(_HEADINGS)], rows)
    if more := len(ranked.rows) - len(largest):
        yield f"The total includes {plural(more, 'more operator')} with smaller differences."
    if ranked.left_out:
        shown = ranked.left_out[: _MOST_LEFT_OUT_POSTED // tables]
        lines = [
            f"- {markdown.name(c.id, in_table=False)}: {markdown.prose(c.reason)}" for c in shown
        ]
        if more := len(ranked.left_out) - len(shown):
            lines.append(f"- and {more:,} more")
        yield from (_left_out(ranked, metric), "\n".join(lines))


def _with_total(ranked: Ranked) -> list[Total]:
    return [*ranked.rows, ranked.total] if ranked.rows else []


def _cells(row: Total, metric: str) -> list[str]:
    sign, size = "+" if row.delta > 0 else "-", wording.figure(metric, abs(row.delta))
    mark = findings.UNSETTLED * _may_be_noise(row, metric)
    return [
        wording.amount(row.calls),
        wording.figure(metric, row.old),
        wording.figure(metric, row.new),
        ("0" if size == wording.figure(metric, 0) else sign + size) + mark,
        wording.percent(row.change, metric) + mark * (row.change is not None),
        wording.interval(row.low, row.high, metric),
        f"{row.regressed:,} of {row.cases:,}" if row.regressed else "",
    ]


def _may_be_noise(row: Total, metric: str) -> bool:
    """A few unsettled cases among many need not unsettle their sum."""
    if row.unsettled in (0, row.cases):
        return bool(row.unsettled)
    return row.low is None or not findings.is_clear(metric, row.low, row.high)


def _left_out(ranked: Ranked, metric: str) -> str:
    weights = [case.calls for case in ranked.left_out if case.calls is not None]
    calls = sum(weights) if len(weights) == len(ranked.left_out) else None
    share = f", {calls / (calls + ranked.total.calls):.1%} of the calls" if calls else ""
    return f"Left out of the total {metric}: {plural(len(ranked.left_out), 'case')}{share}."


def _cautions(ranking: Ranking) -> list[str]:
    """Sums of times that were never judged may be no more than the machine's drift."""
    rows = ((row, name) for name, ranked in _shown(ranking).items() for row in _with_total(ranked))
    lines = [findings.LEGEND] * any(_may_be_noise(*row) for row in rows)
    lines += findings.ungated_metrics(ranking.comparison)
    for metric in (name for name in _shown(ranking) if not METRICS[name].exact):
        found = (case.changes.get(metric) for case in ranking.comparison.cases)
        gating = [change for change in found if change and change.gates]
        if gating and all(change.method == "not judged" for change in gating):
            lines.append(f"No change in {metric} was judged: {gating[0].reason}.")
    return lines
