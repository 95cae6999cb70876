"""What a report shows of a case's profiles: components, the top rows, and the tree of stacks."""

import heapq
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from icount.breakdown.rows import figures
from icount.profile import codec
from icount.profile.profile import Profile
from icount.profile.symbols import readable
from icount.report.wording import printable
from icount.results.run import Result

_TOP = 6
_SMALLEST_CHANGE = 0.5  # of an instruction a call; less is what averaging over calls leaves


class Top(NamedTuple):
    name: str
    own: float
    delta: float | None


@dataclass(frozen=True)
class Anatomy:
    """In instructions for one call of the statement."""

    components: dict[str, dict[str, float]]
    """side -> component -> cost"""
    changed: bool
    """Whether the top rows are those that changed most, or else those that cost most."""
    operators: list[Top]
    functions: list[Top]
    tree: list[Any]
    """[name, own cost on each side, calls on each side, children]"""

    @property
    def largest(self) -> float:
        return max(sum(costs.values()) for costs in self.components.values())


class _Side(NamedTuple):
    profile: Profile
    components: dict[str, float]
    operators: dict[str, float]
    functions: dict[str, float]


def anatomy_of(results: dict[str, Result]) -> Anatomy | None:
    """None where no side has a profile with anything in it."""
    stored = {
        name: result.instructions.profile
        for name, result in results.items()
        if result.instructions and result.instructions.profile
    }
    # The two profiles of an unchanged case are often the same to the byte.
    distinct = {text: results[name].id for name, text in stored.items()}
    opened = {text: _side(codec.decode(text, case)) for text, case in distinct.items()}
    sides = [opened[text] for text in stored.values()]
    if not any(side.profile.total for side in sides):
        return None
    operators, functions = [side.operators for side in sides], [side.functions for side in sides]
    changed = bool(_most_changed(operators) or _most_changed(functions))
    top = _most_changed if changed else _most_costly
    return Anatomy(
        {name: side.components for name, side in zip(stored, sides, strict=True)},
        changed,
        top(operators),
        top(functions),
        _tree([side.profile for side in sides]),
    )


def _side(profile: Profile) -> _Side:
    # Not `figures`, which spends most of its time on inclusive costs that are not shown.
    functions: dict[str, float] = defaultdict(float)
    for symbol, (_, own, _) in profile.functions.items():
        functions[readable(symbol, profile.libraries[symbol])] += own / profile.repeats
    return _Side(
        profile,
        {name: row.own for name, row in figures(profile, "component").items()},
        {name: row.own for name, row in figures(profile, "op").items()},
        functions,
    )


def _most_changed(sides: list[dict[str, float]]) -> list[Top]:
    old, new = sides[0], sides[-1]
    deltas = {name: new.get(name, 0.0) - old.get(name, 0.0) for name in old | new}
    names = heapq.nlargest(_TOP, deltas, key=lambda name: abs(deltas[name]))
    return [Top(n, new.get(n, 0.0), deltas[n]) for n in names if abs(deltas[n]) > _SMALLEST_CHANGE]


def _most_costly(sides: list[dict[str, float]]) -> list[Top]:
    new = sides[-1]
    return [Top(name, new[name], None) for name in heapq.nlargest(_TOP, new, key=new.__getitem__)]


def _tree(profiles: list[Profile]) -> list[Any]:
    stacks = {stack[:n] for p in profiles for stack in p.stacks for n in range(len(stack) + 1)}
    nodes: dict[tuple[str, ...], list[Any]] = {}
    for stack in sorted(stacks):
        calls, own = (
            [_short(p.stacks.get(stack, (0, 0))[column] / p.repeats) for p in profiles]
            for column in (0, 1)
        )
        nodes[stack] = [printable(stack[-1] if stack else profiles[-1].root), own, calls, []]
        if stack:
            nodes[stack[:-1]][-1].append(nodes[stack])
    return nodes[()]


def _short(value: float) -> float:
    return int(value) if value.is_integer() else round(value, 2)
