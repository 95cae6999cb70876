"""A profile in the formats of other viewers: KCachegrind, speedscope and flame graph tools."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from icount.errors import InputError
from icount.metrics import INSTRUCTIONS, METRICS
from icount.profile.frames import Stack
from icount.profile.profile import Profile
from icount.profile.python import Figures, Function, PythonProfile, inclusive_costs
from icount.profile.rows import BY_PYTHON, By
from icount.profile.symbols import readable
from icount.workflows.explain.counts import Counts, Part, having, parts, view_of
from icount.workflows.explain.python_rows import UNATTRIBUTED

ProfileFormat = Literal["callgrind", "speedscope", "folded"]

_SMALLEST_BRANCH = 1e-4  # of the total; what is smaller stays with its caller


class _Frame(NamedTuple):
    name: str
    file: str | None = None
    line: int | None = None

    @classmethod
    def of(cls, function: Function, line: int | None = None) -> "_Frame":
        if not function.file:
            return cls(function.label)
        return cls(function.name, function.file, line or function.line)

    def label(self, *, lines: bool = True) -> str:
        """Without lines, the stacks of two sides still match where code shifted."""
        place = f"{self.file}:{self.line}" if lines else self.file
        return f"{self.name} ({place})" if self.file else self.name


_Stacks = dict[tuple[_Frame, ...], float]


def export_profile(
    counts: Counts,
    case: str | None = None,
    *,
    format: ProfileFormat,
    by: By | None = None,
    metric: str = INSTRUCTIONS.name,
) -> str:
    """Stacks of operators are exact. Those of C functions split shared callees in proportion.

    By default, Python functions stand in one stack with the operators that they call.
    """
    by = view_of(metric, by, counts.content)
    if by == "component":
        raise InputError(f"{format} shows stacks: use --by op, python, line or function")
    chosen = [p for _, p in having(metric, [(None, p) for p in parts(counts.content, case)], [])]
    if format == "callgrind":
        if len(chosen) > 1:
            raise InputError(f"a Callgrind file holds one case: name one, such as {chosen[0].name}")
        if by in BY_PYTHON:
            return _python_callgrind(chosen[0], metric)
        return _callgrind(chosen[0])
    stacks = {part.name: _stacks(part, by, metric) for part in chosen}
    if format == "speedscope":
        return _speedscope(stacks, "bytes" if METRICS[metric].unit == "bytes" else "none")
    if format != "folded":
        raise InputError(f"format must be callgrind, speedscope or folded, not '{format}'")
    return "".join(
        f"{';'.join(_one_line(f.label(lines=by == 'line')).replace(';', ',') for f in path)} "
        f"{round(cost)}\n"
        for name, costs in stacks.items()
        for stack, cost in costs.items()
        if round(cost) and (path := (_Frame(name), *stack) if len(stacks) > 1 else stack)
    )


def _one_line(name: str) -> str:
    return " ".join(name.split())


def _stacks(part: Part, by: By | None, metric: str) -> _Stacks:
    profile = part.profile()
    costs: Iterable[tuple[tuple[_Frame, ...], float]]
    if by in BY_PYTHON or (by is None and profile.python):
        costs = _python_stacks(part, _python_of(profile), by, metric)
    else:
        if by == "function" or (by is None and not any(profile.stacks) and not part.name):
            named = _function_stacks(profile)
        else:
            named = (((profile.root, *stack), own) for stack, (_, own) in profile.stacks.items())
        costs = ((tuple(map(_Frame, stack)), cost / profile.repeats) for stack, cost in named)
    found: _Stacks = defaultdict(float)
    for stack, cost in costs:
        found[stack] += cost * part.weight
    in_order = sorted(found, key=lambda stack: [frame.label() for frame in stack])
    return {stack: found[stack] for stack in in_order if found[stack] > 0}


def _python_of(profile: Profile) -> PythonProfile:
    """Empty where there is none, as for a C++ case: all its cost is then unattributed."""
    if profile.outline:
        raise InputError("a baseline keeps no stacks of Python: give a run, or use --by op")
    return profile.python or PythonProfile((), {}, {})


def _python_stacks(
    part: Part, python: PythonProfile, by: By | None, metric: str
) -> Iterator[tuple[tuple[_Frame, ...], float]]:
    """Operators are known by the function that calls them, and not by its line."""
    rest = part.figure(metric) or 0.0
    if by != "line" and METRICS[metric].profiled:
        for stack, (_, own) in python.stacks.items():
            if stack:
                frames = (
                    _Frame(f) if isinstance(f, str) else _Frame.of(python.functions[f])
                    for f in stack
                )
                yield tuple(frames), own
                rest -= own
    else:
        tree = python.trees.get(metric, ())
        above: list[tuple[_Frame, ...]] = []

        def at(index: int, line: int) -> tuple[_Frame, ...]:
            function = python.functions[tree[index].function]
            return *above[index], _Frame.of(function, line if by == "line" else None)

        for index, frame in enumerate(tree):
            above.append(() if frame.caller is None else at(frame.caller, frame.site))
            for line, (_, own) in frame.lines.items():
                yield at(index, line), own
                rest -= own
    yield (_Frame(UNATTRIBUTED),), round(rest, 2)


def _function_stacks(profile: Profile) -> Iterator[tuple[Stack, float]]:
    """Follow each function's own cost up to the root, dividing it among callers on the way."""
    callers: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for (caller, callee), (_, cost) in profile.edges.items():
        callers[callee].append((caller, cost))
    smallest = _SMALLEST_BRANCH * profile.total
    pending: list[tuple[Stack, float]] = [
        ((s,), f[1]) for s, f in profile.functions.items() if f[1]
    ]
    while pending:
        stack, amount = pending.pop()
        ways = [
            (caller, cost) for caller, cost in callers[stack[0]] if cost and caller not in stack
        ]
        whole = sum(cost for _, cost in ways)
        ways = [way for way in ways if amount * way[1] >= smallest * whole] or sorted(
            ways, key=lambda way: -way[1]
        )[:1]
        whole = sum(cost for _, cost in ways)
        pending += [((caller, *stack), amount * cost / whole) for caller, cost in ways]
        if not ways:
            yield tuple(readable(symbol, profile.libraries[symbol]) for symbol in stack), amount


def _speedscope(stacks: dict[str, _Stacks], unit: str) -> str:
    frames: dict[_Frame, int] = {}
    profiles = [
        {
            "type": "sampled",
            "name": name or "profile",
            "unit": unit,
            "startValue": 0,
            "endValue": sum(costs.values()),
            "samples": [[frames.setdefault(f, len(frames)) for f in stack] for stack in costs],
            "weights": list(costs.values()),
        }
        for name, costs in stacks.items()
    ]
    document = {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": "icount",
        "shared": {"frames": [f._asdict() if f.file else {"name": f.name} for f in frames]},
        "profiles": profiles,
    }
    return json.dumps(document) + "\n"


def _callgrind(part: Part) -> str:
    """In whole numbers, so for as many calls as were counted; `desc:` says how many."""
    profile = part.profile()
    numbers = {symbol: number for number, symbol in enumerate(profile.functions, 1)}
    calls = defaultdict(list)
    for (caller, callee), (count, cost) in profile.edges.items():
        calls[caller].append((callee, count, cost))
    named: set[str] = set()

    def name(symbol: str) -> str:
        first = symbol not in named
        named.add(symbol)
        return f"({numbers[symbol]}) {_one_line(symbol)}" if first else f"({numbers[symbol]})"

    lines = [*_header(part, profile.repeats, profile.unit, profile.total), "fl=???"]
    for symbol, (_, own, _) in profile.functions.items():
        lines += [f"ob={profile.libraries[symbol]}", f"fn={name(symbol)}", f"0 {own}"]
        for callee, count, cost in calls[symbol]:
            lines += [f"cob={profile.libraries[callee]}", f"cfn={name(callee)}"]
            # callgrind_annotate takes the cost after `calls=0` for the caller's own.
            lines += [f"calls={max(count, 1)} 0", f"0 {cost}"]
    return "\n".join([*lines, "", f"totals: {profile.total}", ""])


def _header(part: Part, calls: int, unit: str, total: int) -> list[str]:
    lines = ["# callgrind format", "version: 1", "creator: icount", f"cmd: {_one_line(part.name)}"]
    lines += [f"desc: Calls of the statement: {calls}", "positions: line"]
    return [*lines, f"events: {'Ir' if unit == 'instructions' else unit}", f"summary: {total}", ""]


def _python_callgrind(part: Part, metric: str) -> str:
    """With files and lines, so that a viewer started in the repository shows the source."""
    profile = part.profile(functions=False)
    python, times = _python_of(profile), profile.repeats
    tree = python.trees.get(metric, ())
    own: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    calls: dict[int, dict[tuple[int, int], Figures]] = defaultdict(lambda: defaultdict(Figures))
    for frame, inclusive in zip(tree, inclusive_costs(tree), strict=True):
        for line, (_, cost) in frame.lines.items():
            own[frame.function][line] += cost
        if frame.caller is not None:
            made, call = calls[tree[frame.caller].function], (frame.site, frame.function)
            made[call] = made[call].plus(Figures(frame.calls, 0, inclusive))

    def place(index: int, prefix: str) -> list[str]:
        """Numbered, since a name that starts with a bracket could pass for a number."""
        function = python.functions[index]
        name = _one_line(f"{function.name}:{function.line}")
        file = _one_line(function.file or function.module)
        return [f"{prefix}fl=({index + 1}) {file}", f"{prefix}fn=({index + 1}) {name}"]

    lines, total = [], 0
    for index in sorted({*own, *calls}):
        whole = {line: round(cost * times) for line, cost in sorted(own[index].items())}
        total += sum(whole.values())
        lines += [*place(index, ""), *(f"{line} {cost}" for line, cost in whole.items())]
        for (site, callee), (count, _, cost) in calls[index].items():
            target = f"calls={max(1, round(count * times))} {python.functions[callee].line}"
            lines += [*place(callee, "c"), target, f"{site} {round(cost * times)}"]
    if (rest := round((part.figure(metric) or 0) * times) - total) > 0 or not lines:
        lines += ["fl=???", f"fn={UNATTRIBUTED}", f"0 {rest}"]
        total += rest
    unit = METRICS[metric].unit if METRICS[metric].profiled else metric
    return "\n".join([*_header(part, times, unit, total), *lines, "", f"totals: {total}", ""])
