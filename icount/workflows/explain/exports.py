"""A profile in the formats of other viewers: KCachegrind, speedscope and flame graph tools."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from icount.errors import InputError
from icount.profile.frames import Stack
from icount.profile.profile import Profile
from icount.profile.rows import By
from icount.profile.symbols import readable
from icount.workflows.explain.counts import Counts, Part, parts

ProfileFormat = Literal["callgrind", "speedscope", "folded"]

_SMALLEST_BRANCH = 1e-4  # of the total; what is smaller stays with its caller


def export_profile(
    counts: Counts, case: str | None = None, *, format: ProfileFormat, by: By | None = None
) -> str:
    """Stacks of operators are exact. Those of functions split shared callees in proportion."""
    if by == "component":
        raise InputError(f"{format} shows stacks: use --by op or --by function")
    chosen = parts(counts.content, case)
    if format == "callgrind":
        if len(chosen) > 1:
            raise InputError(f"a Callgrind file holds one case: name one, such as {chosen[0].name}")
        return _callgrind(chosen[0])
    stacks = {part.name: _stacks(part, by) for part in chosen}
    if format == "speedscope":
        return _speedscope(stacks)
    if format != "folded":
        raise InputError(f"format must be callgrind, speedscope or folded, not '{format}'")
    return "".join(
        f"{';'.join(_one_line(frame).replace(';', ',') for frame in path)} {round(cost)}\n"
        for name, costs in stacks.items()
        for stack, cost in costs.items()
        if round(cost) and (path := (name, *stack) if len(stacks) > 1 else stack)
    )


def _one_line(name: str) -> str:
    return " ".join(name.split())


def _stacks(part: Part, by: By | None) -> dict[Stack, float]:
    profile = part.profile()
    found: dict[Stack, float] = defaultdict(float)
    if by == "function" or (by is None and not any(profile.stacks) and not part.name):
        costs = _function_stacks(profile)
    else:
        costs = (((profile.root, *stack), own) for stack, (_, own) in profile.stacks.items())
    for stack, cost in costs:
        found[stack] += cost * part.weight / profile.repeats
    return {stack: cost for stack, cost in sorted(found.items()) if cost > 0}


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


def _speedscope(stacks: dict[str, dict[Stack, float]]) -> str:
    frames: dict[str, int] = {}
    profiles = [
        {
            "type": "sampled",
            "name": name or "profile",
            "unit": "none",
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
        "shared": {"frames": [{"name": name} for name in frames]},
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

    lines = ["# callgrind format", "version: 1", "creator: icount", f"cmd: {_one_line(part.name)}"]
    lines += [f"desc: Calls of the statement: {profile.repeats}", "positions: line"]
    lines += [f"events: {'Ir' if profile.unit == 'instructions' else profile.unit}"]
    lines += [f"summary: {profile.total}", "", "fl=???"]
    for symbol, (_, own, _) in profile.functions.items():
        lines += [f"ob={profile.libraries[symbol]}", f"fn={name(symbol)}", f"0 {own}"]
        for callee, count, cost in calls[symbol]:
            lines += [f"cob={profile.libraries[callee]}", f"cfn={name(callee)}"]
            # callgrind_annotate takes the cost after `calls=0` for the caller's own.
            lines += [f"calls={max(count, 1)} 0", f"0 {cost}"]
    return "\n".join([*lines, "", f"totals: {profile.total}", ""])
