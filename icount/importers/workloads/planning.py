"""From logged calls to a workload: each is merged, ported, shrunk, filled and perhaps dropped."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import psutil

from icount.errors import InputError, Texts, comma_separated
from icount.importers.workloads.calls import MISSHAPEN, Call, Dtype, Logged, floating_dtype
from icount.importers.workloads.filling import filled
from icount.importers.workloads.model import Fate, Workload
from icount.importers.workloads.porting import current_name, needs_gpu, ported
from icount.importers.workloads.shrinking import CannotShrink, shrunk
from icount.importers.workloads.shrinking.results import result_bytes
from icount.importers.workloads.writing import ReplayCase
from icount.results.reading import collector_paused
from icount.suite.faults import did_you_mean, first_few

_MODULE = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")

_BUILT_IN = ("aten.", "prims.")
_FAULTS_SHOWN = 5

Trial = Callable[[Sequence[Call]], Iterable[str | None]]
"""Runs the case of each call, and gives its error if it has one."""


@dataclass(frozen=True)
class Choice:
    ops: tuple[str, ...]
    top: int | None
    dtype: Dtype | None
    max_elements: int | None
    imports: tuple[str, ...]

    @classmethod
    def parse(
        cls,
        op: Texts,
        top: int | None,
        dtype: str | None,
        max_elements: int | None,
        imports: Texts,
    ) -> "Choice":
        for name, value in (("--top", top), ("--max-elements", max_elements)):
            if value is not None and value < 1:
                raise InputError(f"{name} must be above zero, not {value}")
        for module in (modules := comma_separated(imports)):
            if not _MODULE.fullmatch(module):
                raise InputError(f"--import '{module}' is not the name of a module")
        ops = tuple(pattern.replace("::", ".") for pattern in comma_separated(op))
        return cls(ops, top, floating_dtype(dtype) if dtype else None, max_elements, modules)


def chosen_ops(patterns: Sequence[str], names: Iterable[str]) -> set[str]:
    """`add`, `aten.add`, `add.Tensor` and `aten.add.Tensor` all choose the last."""
    spellings = {}
    for op in names:
        space, name, overload = op.split(".")
        spellings[op] = [name, f"{space}.{name}", f"{name}.{overload}", op]
    return _chosen("--op", patterns, spellings)


def chosen_models(patterns: Sequence[str], names: Iterable[str]) -> set[str]:
    return _chosen("--model", patterns, {name: [name.rpartition("/")[2], name] for name in names})


def _chosen(option: str, patterns: Sequence[str], spellings: dict[str, list[str]]) -> set[str]:
    """A pattern that chooses nothing is refused, since it is most likely a slip."""
    chosen: set[str] = set()
    for pattern in patterns:
        glob = pattern.casefold().replace("[", "[[]")
        found = {
            name
            for name, forms in spellings.items()
            if any(fnmatchcase(form.casefold(), glob) for form in forms)
        }
        if not found:
            known = sorted({forms[0] for forms in spellings.values()})
            near = did_you_mean(pattern, (form for forms in spellings.values() for form in forms))
            some = first_few(known, 10)
            raise InputError(f"{option} '{pattern}' matches nothing: {near or f'there are {some}'}")
        chosen |= found
    return chosen if patterns else set(spellings)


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
        fates = _without_failing(fates, trial)
    cases = _merged(fates)
    if choice.top:
        by_calls = sorted(cases, key=lambda e: (-e.weight, -sum(t.bytes for t in e.call.tensors)))
        kept = {case.call.text for case in by_calls[: choice.top]}
        cases = [case for case in cases if case.call.text in kept]
        fates = [
            _dropped(fate, f"not among the --top {choice.top}")
            if fate.case and fate.case.text not in kept
            else fate
            for fate in fates
        ]
    if not cases:
        chosen = [fate for fate in fates if fate.call.op in ops]
        causes = (f"\n{f.place}: {f.call.op}: {f.reasons[0]}" for f in chosen[:_FAULTS_SHOWN])
        raise InputError(f"no call can become a case:{''.join(causes)}")
    return Workload(tuple(fates), tuple(cases), choice.imports)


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


def _without_failing(fates: Sequence[Fate], trial: Trial) -> list[Fate]:
    cases = {case.call.text: case.call for case in _merged(fates)}
    faults = dict(zip(cases, trial(list(cases.values())), strict=True))
    return [
        _dropped(fate, f"it fails on made-up inputs: {faults[fate.case.text]}")
        if fate.case and faults[fate.case.text]
        else fate
        for fate in fates
    ]


def _memory() -> float:
    return psutil.virtual_memory().total


def _merged(fates: Sequence[Fate]) -> list[ReplayCase]:
    """Calls that differed in the log may be one after they were altered."""
    groups: dict[str, tuple[Call, Counter[str], set[str]]] = {}
    for fate in fates:
        if fate.case:
            _, times, reasons = groups.setdefault(fate.case.text, (fate.case, Counter(), set()))
            times.update(fate.times)
            reasons.update(fate.reasons)
    cases = [
        ReplayCase(call, times.total(), tuple(sorted(times)), tuple(sorted(reasons)))
        for call, times, reasons in groups.values()
    ]
    return sorted(cases, key=lambda case: (case.call.op, -case.weight, case.call.text))
