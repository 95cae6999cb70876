"""A dump's functions, buffers and calls, as an `Explanation`. TVM is not needed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from icount.errors import InputError, plural
from icount.importers.tvm.model import Call, Function, Module, Value
from icount.importers.tvm.reading import calls_from
from icount.profile.explanation import Explanation, LayerChange, Row, largest_first

_MOST_CALLS = 2**53  # a float holds no more exactly
_NAMES_SHOWN = 8


@dataclass(frozen=True)
class Buffer:
    function: str
    name: str
    role: str
    shape: tuple[int | str, ...] | None
    dtype: str | None

    @property
    def spelt(self) -> tuple[str, str]:
        """Its shape and its dtype."""
        return "?" if self.shape is None else str(self.shape).replace("'", ""), self.dtype or "?"


@dataclass(frozen=True, kw_only=True)
class ModuleExplanation(Explanation):
    subject: str
    changes: tuple[LayerChange, ...]
    buffers: tuple[Buffer, ...]
    notes: tuple[str, ...]


def list_module(new: Module, old: Module | None, entry: str | None) -> ModuleExplanation:
    """The calls that one call of `entry` makes, itself included. With `old`, their differences."""
    after, before = _rows(new, entry), None if old is None else _rows(old, entry)
    rows = list(after.values()) if before is None else _differences(before, after)
    shown = [f for f in new.functions if (f.name, f.kind) in after]
    branches = any(call.in_branch for f in shown if f.kind == "relax" for call in f.calls)
    return ModuleExplanation(
        "function",
        "calls",
        sum(row.self for row in after.values()),
        largest_first(rows),
        old_total=None if before is None else sum(row.self for row in before.values()),
        warnings=tuple(text for module in (old, new) if module and (text := _missing(module))),
        subject=f"TVM module, {plural(len(shown), 'function')}",
        changes=tuple(_changes(old, shown)) if old else (),
        buffers=tuple(buffer for function in shown for buffer in _buffers(function)),
        notes=(
            f"Calls are counted in the text, for one call of {_starts(new, entry)[1]}. "
            "Nothing was measured.",
            *["Both branches of an `if` are counted."] * branches,
        ),
    )


def _where_cut(module: Module) -> str:
    assert module.cut
    return f"{module.source}:{module.cut.line}: {module.cut}"


def _missing(module: Module) -> str | None:
    """A cut between two functions leaves valid Python, and shows only in what is called."""
    if module.cut:
        return _where_cut(module)
    defined = {function.name for function in module.functions}
    for function in module.functions:
        for call in function.calls:
            if call.kind in ("kernel", "function") and call.name not in defined:
                return (
                    f"{module.source}:{module.tree.body[-1].end_lineno}: the file ends here "
                    f"without {call.name}, which {function.name} calls: it may be cut off"
                )
    return None


def _starts(module: Module, entry: str | None) -> tuple[list[str], str]:
    names = [function.name for function in module.functions]
    if not names:
        raise InputError(f"{_where_cut(module)}, and no function before it is whole")
    if entry is not None and entry not in names:
        some = ", ".join(names[:_NAMES_SHOWN]) + ", ..." * (len(names) > _NAMES_SHOWN)
        raise InputError(f"{module.source} has no function '{entry}'. It has {some}")
    if entry or "main" in names:
        return [entry or "main"], entry or "main"
    called = {call.name for f in module.functions for call in f.calls if call.name != f.name}
    roots = [name for name in names if name not in called] or names[:1]
    return roots, roots[0] if len(roots) == 1 else "each function that nothing calls"


def _rows(module: Module, entry: str | None) -> dict[tuple[str, str], Row]:
    """By name and kind: a kernel is often named after the operator that it implements."""
    starts = tuple(Call(name, "function", 1) for name in _starts(module, entry)[0])
    caller = replace(module.functions[0], name="", calls=starts)
    counts = calls_from(replace(module, functions=(caller, *module.functions)), "")
    if counts.total() > _MOST_CALLS:
        raise InputError(f"{module.source}: its functions call each other too often to be counted")
    defined = {function.name for function in module.functions}
    rows: dict[tuple[str, str], Row] = {}
    others: Counter[tuple[str, str]] = Counter()
    for function in module.functions:
        count = counts[function.name]
        if entry and not count:
            continue
        callees = ", ".join(c.name + f" x{c.count:,}" * (c.count > 1) for c in function.calls)
        details = {"kind": function.kind, **({"callees": callees} if callees else {})}
        rows[function.name, function.kind] = Row(
            function.name, count, count, count, details=details
        )
        for call in function.calls:
            if call.kind in ("operator", "external"):
                others[call.name, call.kind] += count * call.count
            elif call.name not in defined:
                others[call.name, "not in the file"] += count * call.count
    for (name, kind), count in others.items():
        rows[name, kind] = Row(name, count, count, count, details={"kind": kind})
    return rows


def _differences(
    before: dict[tuple[str, str], Row], after: dict[tuple[str, str], Row]
) -> list[Row]:
    gone = {key: replace(row, calls=0, self=0, inclusive=0) for key, row in before.items()}
    rows = []
    for key, row in {**gone, **after}.items():
        delta = row.self - (before[key].self if key in before else 0)
        rows.append(replace(row, delta=delta, delta_calls=delta, delta_inclusive=delta))
    return rows


def _changes(old: Module, shown: list[Function]) -> Iterator[LayerChange]:
    """The buffers whose shape or dtype differs, in the functions that both modules have."""
    earlier = {(function.name, function.kind): function for function in old.functions}
    for function in shown:
        before = _types(earlier.get((function.name, function.kind), function))
        after = _types(function)
        for name in {**before, **after}:
            was, now = before.get(name, "none"), after.get(name, "none")
            if was != now:
                text = f"{function.name}.{name}: {was} -> {now}"
                yield LayerChange("buffer", text, (function.name,), (function.name,))


def _types(function: Function) -> dict[str, str]:
    return {buffer.name: " ".join(buffer.spelt) for buffer in _buffers(function)}


def _buffers(function: Function) -> Iterator[Buffer]:
    for value in function.parameters:
        yield from _flattened(function.name, value, "output" if value.written else "parameter")
    for value in function.allocations:
        yield from _flattened(function.name, value, "allocated")
    if function.result:
        yield from _flattened(function.name, function.result, "result")


def _flattened(function: str, value: Value, role: str) -> Iterator[Buffer]:
    for index, member in enumerate(value.fields):
        yield from _flattened(function, replace(member, name=f"{value.name}[{index}]"), role)
    if not value.fields:
        shape = () if value.kind == "scalar" else value.shape
        dtype = value.dtype or value.annotation or ("shape" if value.kind == "shape" else None)
        yield Buffer(function, value.name, role, shape, dtype)
