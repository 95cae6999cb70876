"""An explanation for the terminal. The rows that are shown always add up to the total."""

from collections import Counter
from dataclasses import replace

from icount.errors import plural
from icount.profile.explanation import Explanation, Row, Share
from icount.report import wording
from icount.report.columns import Cell, Page

_NAMES = {"op": "operator"}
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
_MOST_IN_BRIEF = 12
_AFTER_THE_NAME = ("was", "callees")  # details that can be as long as a name


def explanation_table(found: Explanation, *, color: bool = False, full: bool = False) -> str:
    page = Page(color)
    page.line(_title(found), "bold")
    if found.reformatting:
        shares = filter(None, (found.old_reformatting, found.reformatting))
        page.line(f"Reformatting: {' -> '.join(_share(share, found) for share in shares)}")
    page.gap()
    _settings(found, page)
    views = {found.by: found.rows, **found.views}
    for by in sorted(views, key=lambda by: by == "layer"):
        most = _MOST_ROWS if by == found.by else _MOST_IN_BRIEF
        whole = full or bool(found.buffers) or (bool(found.subject) and len(views[by]) <= most + 1)
        _rows(replace(found, by=by, rows=views[by]), None if whole else most, page)
    _changes(found, None if full else _MOST_IN_BRIEF, page)
    _buffers(found, page)
    _events(found, page)
    for note in found.notes:
        page.line(note)
    return str(page)


def _title(found: Explanation) -> str:
    total = _amount(found.total, found)
    if found.old_total is not None:
        total = f"{_amount(found.old_total, found)} -> {total}"
    if found.subject:
        unit = found.unit.removesuffix("s") if total == "1" else found.unit
        return f"{found.subject}: {total} {unit}"
    if not found.cases:
        return f"{total} {found.unit}"
    if len(found.cases) == 1:
        return f"{found.cases[0]}: {total} {found.unit} a call"
    return f"{len(found.cases):,} cases, each called `weight` times: {total} {found.unit}"


def _amount(value: float, found: Explanation, *, signed: bool = False) -> str:
    if not _timed(found):
        return wording.amount(value, signed=signed)
    digits = 3 if max(found.total, found.old_total or 0) >= 1 else 4
    return f"{value:{'+' if signed else ''},.{digits}f}" if round(value, digits) else "0"


def _timed(found: Explanation) -> bool:
    return found.subject is not None and found.unit == "ms"


def _share(share: Share, found: Explanation) -> str:
    time = f"{_amount(share.self, found)} ms in " if _timed(found) else ""
    part = "" if share.share is None else f" ({share.share:.1%})"
    return f"{time}{plural(share.layers, 'layer')}{part}"


def _rows(found: Explanation, most: int | None, page: Page) -> None:
    listed = list(found.rows)
    if most:
        listed = [row for row in listed if found.delta is None or _changed(row)][:most]
    details = list(dict.fromkeys(key for row in listed for key in row.details))
    columns = [key for key in details if key not in _AFTER_THE_NAME]
    columns += ["", *(key for key in details if key in _AFTER_THE_NAME)]
    rows = [_cells(row, found, columns) for row in listed]
    if hidden := len(found.rows) - len(listed):
        own = max(0, found.total - sum(row.self for row in listed))
        delta = None if found.delta is None else found.delta - sum(r.delta or 0 for r in listed)
        rest = Row(f"{hidden:,} more (--all lists them)", 0, own, 0, delta)
        rows.append(_cells(rest, found, columns))
    total = _cells(Row("total", 0, found.total, 0, found.delta), found, columns)
    rows.append([Cell(cell.text, "bold") for cell in total])
    own_is, calls_are = (found.unit, "layers") if found.subject else ("self", "calls")
    headings = [">delta", ">of old", f">delta {calls_are}", f">{own_is}", ">share", ">inclusive"]
    names = [key or _NAMES.get(found.by, found.by) for key in columns]
    page.table([*headings, f">{calls_are}", *names], rows)
    page.gap()


def _changed(row: Row) -> bool:
    differs = "was" in row.details or "->" in row.details.get("precision", "")
    return bool(row.delta or row.delta_calls or differs)


def _cells(row: Row, found: Explanation, columns: list[str]) -> list[Cell]:
    """`columns` are keys of `details`, and the empty one stands for the name."""
    delta, nested = row.delta, found.by != "component" and not found.subject
    shared = delta is None and not found.buffers  # a listing of calls has no costs to share
    counted = not found.subject or (_timed(found) and found.by != "layer")
    # Colour would read as a verdict, and two engines get none.
    style = "" if not delta or found.subject else "red" if delta > 0 else "green"
    metric = "time" if found.subject else "instructions"
    change = delta / found.old_total if delta and found.old_total else None
    return [
        Cell("" if delta is None else _amount(delta, found, signed=True), style),
        Cell("" if found.buffers else wording.percent(change, metric), style),
        Cell(wording.amount(row.delta_calls, signed=True) if row.delta_calls and counted else ""),
        Cell(_amount(row.self, found)),
        Cell(f"{row.self / found.total:.1%}" if found.total and shared else ""),
        Cell(wording.amount(row.inclusive) if row.inclusive and nested else ""),
        Cell(wording.amount(row.calls) if row.calls and counted else ""),
        *(Cell(row.details.get(key, "") if key else row.name) for key in columns),
    ]


def _settings(found: Explanation, page: Page) -> None:
    new, old = found.settings, found.old_settings
    rows = []
    for key in {**new, **(old or {})}:
        values = dict.fromkeys(side.get(key, "(not given)") for side in (old, new) if side)
        rows.append([Cell(key), Cell(" -> ".join(values))])
    lone = "" if old is None or (old and new) else " (new engine)" if new else " (old engine)"
    page.table(["setting", f"value{lone}"], rows)
    page.gap()


def _changes(found: Explanation, most: int | None, page: Page) -> None:
    alike = list(Counter((change.what, change.text) for change in found.changes).items())
    rows = [[Cell(f"{count:,}"), Cell(what), Cell(text)] for (what, text), count in alike[:most]]
    if hidden := sum(count for _, count in alike[len(rows) :]):
        rows.append([Cell(f"{hidden:,}"), Cell(""), Cell("more (--all lists them)")])
    page.table([">count", "change", "old -> new"], rows)
    page.gap()


def _buffers(found: Explanation, page: Page) -> None:
    rows, above = [], None
    for buffer in found.buffers:
        shape = "?" if buffer.shape is None else str(buffer.shape).replace("'", "")
        function, above = buffer.function if buffer.function != above else "", buffer.function
        rows.append([*map(Cell, (function, buffer.name, buffer.role, shape, buffer.dtype or "?"))])
    page.table(["function", "buffer", "role", "shape", "dtype"], rows)
    page.gap()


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
