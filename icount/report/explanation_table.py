"""An explanation for the terminal. The rows that are shown always add up to the total."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from icount.errors import plural
from icount.importers.tensorrt.views import EngineExplanation, Share
from icount.importers.tvm.listing import ModuleExplanation
from icount.metrics import INSTRUCTIONS
from icount.profile.explanation import (
    CountExplanation,
    Explanation,
    LayerChange,
    Row,
    SourceFunction,
    SourceLine,
)
from icount.profile.frames import PYTHON
from icount.profile.rows import BY_PYTHON
from icount.report import wording
from icount.report.columns import Cell, Page

_NAMES = {"op": "operator", "python": "function", "line": "function"}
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
_MOST_LISTINGS = 3
_MOST_LINES = 12
_MUCH = 0.2  # of the count
_NOTABLE = 0.02  # of a function's cost, or of its change
_AFTER_THE_NAME = ("place", "source", "was", "callees")  # details that can be as long as a name


@dataclass(frozen=True)
class _Columns:
    """Which figures a kind of explanation shows for a row."""

    own: str
    """The heading of `self`."""
    amount: Callable[..., str] = wording.amount
    shares: bool = True
    inclusive: bool = False
    calls: str = ""
    """Their heading. Without one, they are left out."""
    judged: bool = False
    """Colour reads as a verdict, which only counts get."""


def counts_table(found: CountExplanation, *, color: bool = False, full: bool = False) -> str:
    page = Page(color)
    amount = partial(_of_metric, found.metric)
    unit = found.unit if found.metric == INSTRUCTIONS.name else found.metric
    title = f"{_totals(found, amount)} {unit}"
    if len(found.cases) == 1:
        title = f"{found.cases[0]}: {title} a call"
    elif found.cases:
        title = f"{len(found.cases):,} cases, each called `weight` times: {title}"
    page.line(title, "bold")
    page.gap()
    calls = "hits" if found.by == "line" else "calls"
    if found.metric != INSTRUCTIONS.name and found.delta is not None:
        calls = ""  # a side that has none of the metric was not traced for it
    columns = _Columns("self", amount, inclusive=found.by != "component", calls=calls, judged=True)
    _rows(found, columns, None if full else _MOST_ROWS, page)
    if found.by in BY_PYTHON or (found.by == "op" and _python_matters(found)):
        most = None if full or found.by in BY_PYTHON else _MOST_LISTINGS
        for function in found.source[:most]:
            _listing(function, columns, full, page)
        if found.by == "op":
            page.line("`--by python` gives a row to each function, and `--by line` to each line.")
            page.gap()
    _events(found, page)
    return str(page)


def _of_metric(metric: str, value: float, *, signed: bool = False) -> str:
    text = wording.figure(metric, abs(value))
    if text.split()[0] == "0":
        return "0"
    return f"{'-' if value < 0 else '+' * signed}{text}"


def _python_matters(found: CountExplanation) -> bool:
    """A change is worth its source wherever it was spent, and a cost where Python spent it."""
    python = sum(row.self for row in found.rows if row.name == PYTHON)
    return bool(found.source) and (found.delta is not None or python > _MUCH * found.total)


def _listing(function: SourceFunction, shown: _Columns, full: bool, page: Page) -> None:
    """Beside each line is its cost with all that it calls, as in a line profiler."""
    state = {"old": " (no longer runs)", "new": " (did not run before)", None: ""}
    edited = " (edited)" if function.edited else ""
    page.line(
        f"{_place(function)} {function.name}{edited}{state[function.only_in]}".strip(), "bold"
    )
    lines = function.lines
    margin = min((len(t) - len(t.lstrip()) for n in lines if (t := n.text.expandtabs())), default=0)
    wanted = range(len(lines)) if full else _worth_showing(lines)
    rows: list[list[Cell]] = []
    for index, line in enumerate(lines):
        if index not in wanted:
            rows += [[*[Cell("")] * 5, Cell("  ...")]] if index - 1 in wanted else []
            continue
        delta, more = line.delta_inclusive, line.delta_hits if shown.calls else None
        mark = "-" if line.line is None and function.edited else "+" if line.edited else " "
        rows.append(
            [
                Cell(shown.amount(delta, signed=True) if delta else "", _style(delta)),
                Cell(wording.amount(more, signed=True) if more else ""),
                Cell(shown.amount(line.inclusive) if line.inclusive else ""),
                Cell(wording.amount(line.hits) if line.hits else ""),
                Cell(str(line.line or "")),
                Cell(f"{mark} {line.text.expandtabs()[margin:]}"),
            ]
        )
    page.table([">delta", ">delta hits", ">inclusive", ">hits", ">line", "  source"], rows)
    page.gap()


def _worth_showing(lines: Sequence[SourceLine]) -> Collection[int]:
    """The first line and those that ran, or the dearest of many, each between its neighbours."""
    stakes = [abs(n.inclusive if n.delta_inclusive is None else n.delta_inclusive) for n in lines]
    chosen = [
        i for i, n in enumerate(lines) if i and (n.hits or n.edited or not n.line or stakes[i])
    ]
    if len(chosen) > _MOST_LINES:
        floor = _NOTABLE * sum(stakes)
        dearest = sorted((i for i in chosen if stakes[i] > floor), key=lambda i: -stakes[i])
        chosen = [*dearest[: _MOST_LINES // 2], *[i for i in chosen if lines[i].edited][:2]]
    return {0, *(index + step for index in chosen for step in (-1, 0, 1))}


def _place(row: Row) -> str:
    return f"{row.file}:{row.line}" if row.file and row.line else row.file or ""


def _style(delta: float | None) -> str:
    return ("red" if delta > 0 else "green") if delta else ""


def engine_table(found: EngineExplanation, *, color: bool = False, full: bool = False) -> str:
    page, timed = Page(color), found.unit == "ms"
    digits = 3 if max(found.total, found.old_total or 0) >= 1 else 4
    amount: Callable[..., str] = partial(_milliseconds, digits) if timed else wording.amount
    page.line(_title(found, amount), "bold")
    shares = filter(None, (found.old_reformatting, found.reformatting))
    told = (f"{amount(one.self)} ms in " * timed + _share(one) for one in shares)
    page.line(f"Reformatting: {' -> '.join(told)}")
    page.gap()
    _settings(found, page)
    views = {found.by: found.rows, **found.views}
    for by in sorted(views, key=lambda by: by == "layer"):
        most = _MOST_ROWS if by == found.by else _MOST_IN_BRIEF
        whole = full or len(views[by]) <= most + 1
        columns = _Columns(found.unit, amount, calls="layers" if timed and by != "layer" else "")
        _rows(replace(found, by=by, rows=views[by]), columns, None if whole else most, page)
    _changes(found.changes, full, page)
    for note in found.notes:
        page.line(note)
    return str(page)


def module_table(found: ModuleExplanation, *, color: bool = False, full: bool = False) -> str:
    page = Page(color)
    page.line(_title(found, wording.amount), "bold")
    page.gap()
    _rows(found, _Columns(found.unit, shares=False), None, page)
    _changes(found.changes, full, page)
    _buffers(found, page)
    for note in found.notes:
        page.line(note)
    return str(page)


def _totals(found: Explanation, amount: Callable[..., str]) -> str:
    return " -> ".join(amount(n) for n in (found.old_total, found.total) if n is not None)


def _title(found: EngineExplanation | ModuleExplanation, amount: Callable[..., str]) -> str:
    total = _totals(found, amount)
    return f"{found.subject}: {total} {found.unit.removesuffix('s' * (total == '1'))}"


def _milliseconds(digits: int, value: float, *, signed: bool = False) -> str:
    return f"{value:{'+' if signed else ''},.{digits}f}" if round(value, digits) else "0"


def _share(share: Share) -> str:
    return plural(share.layers, "layer") + ("" if share.share is None else f" ({share.share:.1%})")


def _rows(found: Explanation, shown: _Columns, most: int | None, page: Page) -> None:
    listed = list(found.rows)
    if most:
        listed = [row for row in listed if found.delta is None or _changed(row)][:most]
    if found.by in BY_PYTHON:
        listed = [replace(row, details={"place": _place(row), **row.details}) for row in listed]
    details = list(dict.fromkeys(key for row in listed for key in row.details))
    columns = [key for key in details if key not in _AFTER_THE_NAME]
    columns += ["", *(key for key in details if key in _AFTER_THE_NAME)]
    rows = [_cells(row, found, shown, columns) for row in listed]
    if hidden := len(found.rows) - len(listed):
        own = max(0, found.total - sum(row.self for row in listed))
        delta = None if found.delta is None else found.delta - sum(r.delta or 0 for r in listed)
        rest = Row(f"{hidden:,} more (--all lists them)", 0, own, 0, delta)
        rows.append(_cells(rest, found, shown, columns))
    total = _cells(Row("total", 0, found.total, 0, found.delta), found, shown, columns)
    rows.append([Cell(cell.text, "bold") for cell in total])
    headings = [
        ">delta",
        ">of old",
        f">delta {shown.calls}",
        f">{shown.own}",
        ">share",
        ">inclusive",
    ]
    names = [key or _NAMES.get(found.by, found.by) for key in columns]
    page.table([*headings, f">{shown.calls}", *names], rows)
    page.gap()


def _changed(row: Row) -> bool:
    differs = "was" in row.details or "->" in row.details.get("precision", "")
    return bool(row.delta or row.delta_calls or differs)


def _cells(row: Row, found: Explanation, shown: _Columns, columns: list[str]) -> list[Cell]:
    """`columns` are keys of `details`, and the empty one stands for the name."""
    delta, shared = row.delta, shown.shares and row.delta is None
    style = _style(delta) if shown.judged else ""
    change = delta / found.old_total if delta and found.old_total and shown.shares else None
    delta_calls = row.delta_calls if shown.calls else None
    return [
        Cell("" if delta is None else shown.amount(delta, signed=True), style),
        Cell(wording.percent(change, "instructions" if shown.judged else "time"), style),
        Cell(wording.amount(delta_calls, signed=True) if delta_calls else ""),
        Cell(shown.amount(row.self)),
        Cell(f"{row.self / found.total:.1%}" if found.total and shared else ""),
        Cell(shown.amount(row.inclusive) if row.inclusive and shown.inclusive else ""),
        Cell(wording.amount(row.calls) if row.calls and shown.calls else ""),
        *(Cell(row.details.get(key, "") if key else row.name) for key in columns),
    ]


def _settings(found: EngineExplanation, page: Page) -> None:
    new, old = found.settings, found.old_settings
    rows = []
    for key in {**new, **(old or {})}:
        values = dict.fromkeys(side.get(key, "(not given)") for side in (old, new) if side)
        rows.append([Cell(key), Cell(" -> ".join(values))])
    lone = "" if old is None or (old and new) else " (new engine)" if new else " (old engine)"
    page.table(["setting", f"value{lone}"], rows)
    page.gap()


def _changes(changes: Sequence[LayerChange], full: bool, page: Page) -> None:
    most = None if full else _MOST_IN_BRIEF
    alike = list(Counter((change.what, change.text) for change in changes).items())
    rows = [[Cell(f"{count:,}"), Cell(what), Cell(text)] for (what, text), count in alike[:most]]
    if hidden := sum(count for _, count in alike[len(rows) :]):
        rows.append([Cell(f"{hidden:,}"), Cell(""), Cell("more (--all lists them)")])
    page.table([">count", "change", "old -> new"], rows)
    page.gap()


def _buffers(found: ModuleExplanation, page: Page) -> None:
    rows, above = [], None
    for buffer in found.buffers:
        function, above = buffer.function if buffer.function != above else "", buffer.function
        rows.append([*map(Cell, (function, buffer.name, buffer.role, *buffer.spelt))])
    page.table(["function", "buffer", "role", "shape", "dtype"], rows)
    page.gap()


def _events(found: CountExplanation, page: Page) -> None:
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
    page.table(["other events", ">old", ">new" if old else ">total", ">change"], rows)
