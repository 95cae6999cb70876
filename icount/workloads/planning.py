"""From logged calls to a workload: each is merged, ported, shrunk, filled and perhaps dropped."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from icount.errors import InputError
from icount.results.reading import collector_paused
from icount.workloads.calls import MISSHAPEN, Call, Logged
from icount.workloads.choice import Choice, chosen_ops
from icount.workloads.filling import filled
from icount.workloads.model import Fate, Workload
from icount.workloads.porting import current_name, needs_gpu, ported
from icount.workloads.shrinking import CannotShrink, shrunk
from icount.workloads.shrinking.results import result_bytes
from icount.workloads.writing import Entry

_BUILT_IN = ("aten.", "prims.")
_FAULTS_SHOWN = 5

Trial = Callable[[Sequence[Call]], Iterable[str | None]]
"""Runs the case of each call, and gives its error if it has one."""


@collector_paused()
def plan(logged: Iterable[Logged], choice: Choice, trial: Trial | None = None) -> Workload:
    fates = _distinct(logged)
    names = {fate.call.op for fate in fates}
    ops = chosen_ops(choice.ops, names | set(map(current_name, names)))
    ops |= {name for name in names if current_name(name) in ops}
    memory = _memory()
    fates = [
        _decided(f, choice, memory) if f.call.op in ops else _dropped(f, "not chosen by --op")
        for f in fates
    ]
    if trial:
        fates = _tried(fates, trial)
    entries = _merged(fates)
    if choice.top:
        by_calls = sorted(entries, key=lambda e: (-e.weight, -sum(t.bytes for t in e.call.tensors)))
        kept = {entry.call.text for entry in by_calls[: choice.top]}
        entries = [entry for entry in entries if entry.call.text in kept]
        fates = [
            _dropped(fate, f"not among the --top {choice.top}")
            if fate.case and fate.case.text not in kept
            else fate
            for fate in fates
        ]
    if not entries:
        chosen = [fate for fate in fates if fate.call.op in ops]
        causes = (f"\n{f.place}: {f.call.op}: {f.reasons[0]}" for f in chosen[:_FAULTS_SHOWN])
        raise InputError(f"no call can become a case:{''.join(causes)}")
    return Workload(tuple(fates), tuple(entries), choice.imports)


def _distinct(logged: Iterable[Logged]) -> list[Fate]:
    """A row without a count stands for one call, unless a log of that model has the count."""
    found: dict[str, tuple[Logged, Counter[str], Counter[str]]] = {}
    for line in logged:
        _, counted, rows = found.setdefault(line.call.text, (line, Counter(), Counter()))
        (rows if line.times is None else counted)[line.model] += line.times or 1
    return [
        Fate(
            line.place,
            line.call,
            {**rows, **counted},
            None,
            (line.obstacle,) if line.obstacle else (),
        )
        for line, counted, rows in found.values()
    ]


def _decided(fate: Fate, choice: Choice, memory: float) -> Fate:
    call = fate.call
    if fate.reasons:
        return fate
    if needs_gpu(call):
        return _dropped(fate, f"{call.op} needs CUDA")
    if not call.op.startswith(_BUILT_IN) and not choice.imports:
        return _dropped(fate, f"{call.op} is not part of torch: name its module with --import")
    try:
        call, reasons = ported(call, choice.dtype)
        smaller = shrunk(call, choice.max_elements) if choice.max_elements else call
        if smaller is not call:
            reasons.append(f"shrunk by --max-elements {choice.max_elements}")
        call = filled(smaller, resized=smaller is not call)
        size = sum(tensor.bytes for tensor in call.tensors) + result_bytes(call)
    except CannotShrink as cause:
        return _dropped(fate, f"over --max-elements, and {cause}")
    except MISSHAPEN:
        return _dropped(fate, f"these are not arguments that {call.op} takes")
    if size > memory:
        limit = f"this machine's memory of {memory / 2**30:,.0f} GiB"
        return _dropped(fate, f"its tensors are too large for {limit}: use --max-elements")
    return fate._replace(case=call, reasons=tuple(reasons))


def _dropped(fate: Fate, reason: str) -> Fate:
    return fate._replace(case=None, reasons=(reason,))


def _tried(fates: Sequence[Fate], trial: Trial) -> list[Fate]:
    cases = {entry.call.text: entry.call for entry in _merged(fates)}
    faults = dict(zip(cases, trial(list(cases.values())), strict=True))
    return [
        _dropped(fate, f"it fails on made-up inputs: {faults[fate.case.text]}")
        if fate.case and faults[fate.case.text]
        else fate
        for fate in fates
    ]


def _memory() -> float:
    try:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, OSError, ValueError):  # the suite checks again, wherever it runs
        return math.inf


def _merged(fates: Sequence[Fate]) -> list[Entry]:
    """Calls that differed in the log may be one after they were altered."""
    groups: dict[str, tuple[Call, Counter[str], set[str]]] = {}
    for fate in fates:
        if fate.case:
            _, times, reasons = groups.setdefault(fate.case.text, (fate.case, Counter(), set()))
            times.update(fate.times)
            reasons.update(fate.reasons)
    entries = [
        Entry(call, times.total(), tuple(sorted(times)), tuple(sorted(reasons)))
        for call, times, reasons in groups.values()
    ]
    return sorted(entries, key=lambda entry: (entry.call.op, -entry.weight, entry.call.text))
