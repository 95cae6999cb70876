"""Where one case's cost goes, as the page shows it: by stack, line, operator and component."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from icount.compare.causes import Cause, operator_changes
from icount.metrics import METRICS
from icount.profile import codec
from icount.profile.explanation import SourceFunction, SourceLine
from icount.profile.matching import match_functions
from icount.profile.profile import Profile
from icount.profile.rows import figures
from icount.profile.symbols import readable
from icount.report import wording
from icount.results.run import Result
from icount.workflows.explain.source import annotated_source

_SMALLEST_CHANGE = 0.5  # of an instruction a call; less is what averaging over calls leaves
_TOP = 6
_LISTINGS = 4
_SHOWN_WHOLE = 16  # lines; of a longer function, only what matters and its surroundings
_SURROUNDINGS = 2
_MATTERS = 0.03  # of the function's weightiest line
_ALL = "(all)"


class _Called(NamedTuple):
    """A Python function without its source, which would make a stack slow to look up."""

    name: str
    module: str
    file: str | None
    line: int


_Stack = tuple[_Called | str, ...]


class TopRow(NamedTuple):
    name: str
    amount: float
    """A cost, or a change in it."""
    calls: float = 0.0


class StackFrame(NamedTuple):
    parent: int | None
    """An earlier frame. None for the first."""
    name: str
    place: str | None
    """Where a Python function is defined. None for an operator or a layer."""
    own: list[float]
    """On each side, as is `calls`."""
    calls: list[float]


@dataclass(frozen=True)
class Listing:
    """The source of one Python function, with its costs."""

    function: SourceFunction
    metric: str
    guilty: int | None
    """The line of the first cause."""

    @property
    def changed(self) -> bool:
        return self.function.delta is not None

    @property
    def runs_compare(self) -> bool:
        """A side that has none of a further metric was not traced for it."""
        return self.metric == profiled_metric()

    def weight(self, line: SourceLine) -> float:
        return (line.delta_inclusive or 0.0) if self.changed else line.inclusive

    @property
    def largest(self) -> float:
        return max((abs(self.weight(line)) for line in self.function.lines), default=0.0)

    @property
    def indent(self) -> int:
        """That of all its lines."""
        texts = (line.text for line in self.function.lines if line.text.strip())
        return min((len(text) - len(text.lstrip()) for text in texts), default=0)

    def rows(self) -> Iterator[SourceLine | int]:
        """A number stands for that many lines which are left out."""
        lines, floor = self.function.lines, _MATTERS * self.largest
        near = {
            index + step
            for index, line in enumerate(lines)
            if line.edited or line.line in (None, self.guilty) or abs(self.weight(line)) > floor
            for step in range(-_SURROUNDINGS, _SURROUNDINGS + 1)
        }
        for shown, group in groupby(enumerate(lines), lambda item: item[0] in near or not item[0]):
            run = [line for _, line in group]
            yield from run if shown or len(run) < 3 or len(lines) <= _SHOWN_WHOLE else [len(run)]


@dataclass(frozen=True)
class Breakdown:
    sides: list[str]
    components: dict[str, dict[str, float]]
    """side -> component -> cost. A baseline keeps no native functions, and so is not here."""
    changed: bool
    """Whether the top rows are those that changed most, or else those that cost most."""
    operators: list[TopRow]
    functions: list[TopRow]
    """Native ones, by their own cost."""
    frames: list[StackFrame]
    guilty: int | None
    """The frame of the first cause."""
    estimated: bool
    listings: list[Listing]

    @property
    def largest(self) -> float:
        return max(sum(costs.values()) for costs in self.components.values())


class _OwnCosts(NamedTuple):
    profile: Profile
    components: dict[str, float]
    functions: dict[str, float]


def profiled_metric() -> str:
    return next(name for name, metric in METRICS.items() if metric.profiled)


def breakdown_of(
    results: dict[str, Result], causes: Sequence[Cause], *, same_program: bool
) -> Breakdown | None:
    """None where no side has a profile with anything in it."""
    stored = {
        name: count.profile
        for name, result in results.items()
        if (count := result.counts.get(profiled_metric())) and count.profile
    }
    # The two profiles of an unchanged case are often the same to the byte.
    distinct = {text: results[name].id for name, text in stored.items()}
    opened = {text: _own_costs(codec.decode(text, case)) for text, case in distinct.items()}
    sides = [opened[text] for text in stored.values()]
    profiles = [side.profile for side in sides]
    if not any(profile.total for profile in profiles):
        return None
    cause = causes[0] if causes else None
    operators, functions = _most_changed(sides[0], sides[-1], cause)
    changed = bool(operators or functions)
    if not changed:
        operators, functions = _most_costly(sides[-1])
    stacks = _stacks(profiles)
    order = _in_order(stacks)
    return Breakdown(
        list(stored),
        {name: side.components for name, side in zip(stored, sides, strict=True) if side.functions},
        changed,
        operators,
        functions,
        _frames(order, stacks, profiles[-1].root),
        _guilty(order, stacks, cause) if cause else None,
        all(p.python for p in profiles) and not all(p.python and p.python.exact for p in profiles),
        _listings(profiles if same_program else profiles[-1:], cause),
    )


def _own_costs(profile: Profile) -> _OwnCosts:
    # Not `figures`, which spends most of its time on inclusive costs that are not shown.
    functions: dict[str, float] = defaultdict(float)
    for symbol, (_, own, _) in profile.functions.items():
        functions[readable(symbol, profile.libraries[symbol])] += own / profile.repeats
    components = {name: row.own for name, row in figures(profile, "component").items()}
    return _OwnCosts(profile, components, functions)


def _most_changed(old: _OwnCosts, new: _OwnCosts, cause: Cause | None) -> list[list[TopRow]]:
    """Operators are charged as causes are, so that the table and the cause name one culprit."""
    operators = [
        TopRow(found.name, found.delta, found.delta_calls)
        for found in operator_changes(old.profile, new.profile)
    ]
    functions = [
        TopRow(name, new.functions.get(name, 0.0) - old.functions.get(name, 0.0))
        for name in old.functions | new.functions
        if old.functions and new.functions
    ]
    fell = not cause and sum(row.amount for row in operators) < 0

    def top(rows: list[TopRow]) -> list[TopRow]:
        moved = (row for row in rows if abs(row.amount) > _SMALLEST_CHANGE)
        named = cause and cause.name
        largest = heapq.nlargest(_TOP, moved, key=lambda row: (row.name == named, abs(row.amount)))
        return sorted(largest, key=lambda row: (row.name != named, (row.amount < 0) != fell))

    return [top(operators), top(functions)]


def _most_costly(side: _OwnCosts) -> list[list[TopRow]]:
    operators = [TopRow(n, row.own, row.calls) for n, row in figures(side.profile, "op").items()]
    functions = [TopRow(name, own) for name, own in side.functions.items()]
    return [heapq.nlargest(_TOP, rows, lambda row: row.amount) for rows in (operators, functions)]


def _stacks(profiles: list[Profile]) -> list[dict[_Stack, tuple[float, float]]]:
    """Each side's calls and own costs. With Python's frames only if every side has them."""
    pythons = [profile.python for profile in profiles if profile.python and profile.python.stacks]
    if len(pythons) < len(profiles):
        return [
            {stack: (n / p.repeats, own / p.repeats) for stack, (n, own) in p.stacks.items()}
            for p in profiles
        ]
    newest = pythons[-1].functions
    sides = []
    for python in pythons:
        same = python.functions is newest
        became = {} if same else match_functions(python.functions, newest)
        now = (newest[became[n]] if n in became else f for n, f in enumerate(python.functions))
        named = [_Called(f.name, f.module, f.file, f.line) for f in now]
        sides.append(
            {
                tuple(named[each] if isinstance(each, int) else each for each in stack): costs
                for stack, costs in python.stacks.items()
            }
        )
    return sides


def _in_order(sides: list[dict[_Stack, tuple[float, float]]]) -> dict[_Stack, int]:
    """Every stack and all that it starts with, each numbered after its parent."""
    order: dict[_Stack, int] = {(): 0}
    for stack in (stack for side in sides for stack in side):
        missing = []
        while stack not in order:
            missing.append(stack)
            stack = stack[:-1]
        for each in reversed(missing):
            order[each] = len(order)
    return order


def _frames(
    order: dict[_Stack, int], sides: list[dict[_Stack, tuple[float, float]]], root: str
) -> list[StackFrame]:
    if any(stack and isinstance(stack[-1], _Called) for stack in order):
        root = _ALL
    frames = []
    for stack in order:
        found = [side.get(stack, (0.0, 0.0)) for side in sides]
        calls, own = ([_rounded(pair[column]) for pair in found] for column in (0, 1))
        last = stack[-1] if stack else root
        name, place = (last, None) if isinstance(last, str) else (last.name, _place(last))
        parent = order[stack[:-1]] if stack else None
        frames.append(StackFrame(parent, wording.printable(name), place, own, calls))
    return frames


def _place(function: _Called) -> str:
    return wording.printable(f"{function.file}:{function.line}") if function.file else ""


def _rounded(value: float) -> float:
    return int(value) if value == int(value) else round(value, 2)


def _guilty(
    order: dict[_Stack, int], sides: list[dict[_Stack, tuple[float, float]]], cause: Cause
) -> int | None:
    """The cause's operator below its function, or else either. Of several, what grew most."""
    grown = [sides[-1].get(stack, (0, 0))[1] - sides[0].get(stack, (0, 0))[1] for stack in order]
    for stack, index in reversed(order.items()):
        if stack:
            grown[order[stack[:-1]]] += grown[index]

    def is_its_function(frame: _Called | str) -> bool:
        return isinstance(frame, _Called) and _is_at(frame.name, frame.file, cause)

    def fit(stack: _Stack) -> int:
        if stack and stack[-1] == cause.name:
            return 3 if any(map(is_its_function, stack)) else 1
        return 2 if stack and is_its_function(stack[-1]) else 0

    best = max(order, key=lambda stack: (fit(stack), grown[order[stack]]))
    return order[best] if fit(best) else None


def _is_at(name: str, file: str | None, cause: Cause) -> bool:
    return (name, file) == (cause.function, cause.file)


def _listings(profiles: list[Profile], cause: Cause | None) -> list[Listing]:
    """Of the first cause's metric, with its function first. Without a change, what costs most."""
    new, old = profiles[-1].python, profiles[0].python if len(profiles) > 1 else None
    if new is None:
        return []
    metric = cause.metric if cause and cause.metric in new.trees else profiled_metric()
    most = len(new.functions)
    found = annotated_source(new, old, metric=metric, most=most) if old else ()
    listings = [
        Listing(each, metric, cause.line if cause and _holds(each, cause) else None)
        for each in found or annotated_source(new, metric=metric, most=most)
    ]
    return sorted(listings, key=lambda listing: listing.guilty is None)[:_LISTINGS]


def _holds(function: SourceFunction, cause: Cause) -> bool:
    lines = (line.line for line in function.lines)
    return _is_at(function.name, function.file, cause) and cause.line in lines
