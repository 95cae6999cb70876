"""An explanation for the terminal. The rows that are shown always add up to the total."""

from icount.breakdown.explanation import Explanation, Row
from icount.report import wording
from icount.report.columns import Cell, Page

_NAMES = {"op": "operator", "component": "component", "function": "function"}
_EVENTS = {
    "Dr": "data reads",
    "Dw": "data writes",
    "I1mr": "L1 instruction misses",
    "D1mr": "L1 read misses",
    "D1mw": "L1 write misses",
    "ILmr": "last-level instruction misses",
    "DLmr": "last-level read misses",
    "DLmw": "last-level write misses",
    "Bc": "conditional branches",
    "Bcm": "conditional branches mispredicted",
    "Bi": "indirect branches",
    "Bim": "indirect branches mispredicted",
}
_MOST_ROWS = 25


def explanation_table(found: Explanation, *, color: bool = False, full: bool = False) -> str:
    page = Page(color)
    page.line(_title(found), "bold")
    page.gap()
    diff = found.delta is not None
    listed = [row for row in found.rows if full or not diff or row.delta or row.delta_calls]
    listed = listed if full else listed[:_MOST_ROWS]
    rows = [_cells(row, found) for row in listed]
    if hidden := len(found.rows) - len(listed):
        own = found.total - sum(row.self for row in listed)
        delta = None if found.delta is None else found.delta - sum(r.delta or 0 for r in listed)
        rows.append(_cells(Row(f"{hidden:,} more (--all lists them)", 0, own, 0, delta), found))
    total = _cells(Row("total", 0, found.total, 0, found.delta), found)
    rows.append([Cell(cell.text, "bold") for cell in total])
    headings = [">delta", ">of old", ">delta calls", ">self", ">share", ">inclusive", ">calls"]
    page.table([*headings, _NAMES[found.by]], rows)
    page.gap()
    _events(found, page)
    return str(page)


def _title(found: Explanation) -> str:
    total = wording.amount(found.total)
    if found.old_total is not None:
        total = f"{wording.amount(found.old_total)} -> {total}"
    if not found.cases:
        return f"{total} {found.unit}"
    if len(found.cases) == 1:
        return f"{found.cases[0]}: {total} {found.unit} a call"
    return f"{len(found.cases):,} cases, each called `weight` times: {total} {found.unit}"


def _cells(row: Row, found: Explanation) -> list[Cell]:
    delta, nested = row.delta, found.by != "component"
    style = "" if not delta else "red" if delta > 0 else "green"
    return [
        Cell("" if delta is None else wording.amount(delta, signed=True), style),
        Cell(wording.percent(delta / found.old_total) if delta and found.old_total else "", style),
        Cell(wording.amount(row.delta_calls, signed=True) if row.delta_calls else ""),
        Cell(wording.amount(row.self)),
        Cell(f"{row.self / found.total:.1%}" if found.total and delta is None else ""),
        Cell(wording.amount(row.inclusive) if row.inclusive and nested else ""),
        Cell(wording.amount(row.calls) if row.calls else ""),
        Cell(row.name),
    ]


def _events(found: Explanation, page: Page) -> None:
    old = found.old_events or {}
    rows = [
        [
            Cell(_EVENTS.get(event, event)),
            Cell(wording.amount(old[event]) if event in old else ""),
            Cell(wording.amount(total)),
            Cell(wording.percent(total / old[event] - 1) if old.get(event) else ""),
        ]
        for event, total in found.events.items()
    ]
    page.table(["other events (never gated)", ">old", ">new" if old else ">total", ">change"], rows)
