"""The costs of Python functions beside their source, for one side or matched across two."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from icount.metrics import INSTRUCTIONS
from icount.profile.explanation import SourceFunction, SourceLine
from icount.profile.matching import LineMatch, match_functions, match_lines
from icount.profile.python import STATEMENT, Figures, Function, PythonProfile, by_function, by_line

MOST_FUNCTIONS = 8

_SMALLEST_COST = 0.01  # of the total
_SMALLEST_CHANGE = 0.001  # of the total: two copies of one build differ by less
_BESIDE_THE_LARGEST = 0.1  # a smaller change is not worth a listing of its own


@dataclass
class _Cost:
    figures: Figures = field(default_factory=Figures)
    lines: dict[int, Figures] = field(default_factory=dict)
    charged: float = 0.0
    """Its own cost and, for the user's code, that of the libraries which it calls."""


@dataclass
class Costs:
    """Of one side, added up over cases."""

    functions: dict[Function, _Cost] = field(default_factory=lambda: defaultdict(_Cost))

    @property
    def total(self) -> float:
        return sum(cost.figures.own for cost in self.functions.values())

    def add(self, python: PythonProfile, metric: str, weight: float = 1.0) -> "Costs":
        tree = python.trees.get(metric, ())
        # Also those outside this tree: one that starts to leak is matched with its old source.
        costs = [self.functions[function] for function in python.functions]
        for index, figures in by_function(tree).items():
            costs[index].figures = costs[index].figures.plus(figures, weight)
        for (index, line), figures in by_line(tree).items():
            lines = costs[index].lines
            lines[line] = lines.get(line, Figures()).plus(figures, weight)
        payers: list[int | None] = []
        for frame in tree:
            above = None if frame.caller is None else payers[frame.caller]
            payers.append(frame.function if python.functions[frame.function].is_users else above)
            for payer in {frame.function, payers[-1]}:
                if payer is not None:
                    costs[payer].charged += weight * sum(own for _, own in frame.lines.values())
        return self


class Annotated(NamedTuple):
    function: SourceFunction
    stake: float
    """The cost, or the change, that reading its source would account for."""
    has_source: bool


def annotated_source(
    new: PythonProfile,
    old: PythonProfile | None = None,
    *,
    metric: str = INSTRUCTIONS.name,
    most: int = MOST_FUNCTIONS,
) -> tuple[SourceFunction, ...]:
    """The functions to read, in the order to read them. Empty where the sides cost the same."""
    before = None if old is None else Costs().add(old, metric)
    after = Costs().add(new, metric)
    return worth_reading(annotate(after, before), max(after.total, (before or after).total), most)


def annotate(new: Costs, old: Costs | None) -> list[Annotated]:
    """Every function that ran on either side."""
    if old is None:
        return [_alone(function, cost) for function, cost in new.functions.items() if cost.lines]
    olds, news = list(old.functions), list(new.functions)
    was = {news[b]: olds[a] for a, b in match_functions(olds, news).items()}
    kept = set(was.values())
    pairs: list[tuple[Function | None, Function | None]] = [(was.get(f), f) for f in news]
    pairs += [(f, None) for f in olds if f not in kept]
    return [
        _compared(a, old.functions[a] if a else _Cost(), b, new.functions[b] if b else _Cost())
        for a, b in pairs
        if (a and old.functions[a].lines) or (b and new.functions[b].lines)
    ]


def worth_reading(found: list[Annotated], total: float, most: int) -> tuple[SourceFunction, ...]:
    """Edited functions come first, since a change elsewhere usually follows from them."""
    found = [each for each in found if each.has_source]
    # A statement of one line has nothing to show that the total does not.
    found = [
        each for each in found if each.function.name != STATEMENT or len(each.function.lines) > 1
    ] or found
    floor = _SMALLEST_COST * total
    if found and found[0].function.delta is not None:
        largest = max(each.stake for each in found)
        floor = max(_SMALLEST_CHANGE * total, _BESIDE_THE_LARGEST * largest)
    found = [each for each in found if max(each.stake, _reach(each.function)) > floor]
    found.sort(key=lambda each: (not each.function.edited, -each.stake))
    return tuple(each.function for each in found[:most])


def _reach(function: SourceFunction) -> float:
    """An edit may answer for all that changed below it, as when it passes another argument."""
    return abs(function.delta_inclusive or 0) if function.edited else 0


def deltas_of(old: Figures, new: Figures) -> tuple[float, float, float]:
    """In the order of a `Row`. Rounded, since sums in another order differ in their last bits."""
    calls, own, inclusive = (round(b - a, 6) + 0.0 for a, b in zip(old, new, strict=True))
    return own, calls, inclusive


def _name(function: Function) -> str:
    return function.name if function.file else function.label


def _numbers(function: Function, cost: _Cost) -> list[int]:
    return sorted({*range(function.line, function.line + len(function.source)), *cost.lines})


def _alone(function: Function, cost: _Cost) -> Annotated:
    lines = tuple(
        SourceLine(line, function.text(line), *cost.lines.get(line, Figures()))
        for line in _numbers(function, cost)
    )
    found = SourceFunction(
        _name(function), *cost.figures, file=function.file, line=function.line, lines=lines
    )
    return Annotated(found, cost.charged, bool(function.source))


def _compared(old: Function | None, before: _Cost, new: Function | None, after: _Cost) -> Annotated:
    shown = new or old
    assert shown is not None
    match = match_lines(old, new, before.lines) if old and new else LineMatch({}, frozenset(), {})
    lines = tuple(_compared_lines(old, before, new, after, match))
    edited = bool(match.edited or match.removed)
    found = SourceFunction(
        _name(shown),
        *after.figures,
        *deltas_of(before.figures, after.figures),
        file=shown.file,
        line=new.line if new else None,
        lines=lines,
        edited=edited,
        only_in=None if old and new else "new" if new else "old",
    )
    direct = sum(line.delta_inclusive or 0 for line in lines if line.edited or line.line is None)
    stake = max(abs(after.charged - before.charged), abs(direct) if edited else 0)
    return Annotated(found, stake, bool(shown.source))


def _compared_lines(
    old: Function | None, before: _Cost, new: Function | None, after: _Cost, match: LineMatch
) -> Iterator[SourceLine]:
    nothing = Figures()
    old_line = {b: a for a, b in match.new_line.items()}
    last_kept = max(match.new_line, default=0)
    gone: dict[float, list[SourceLine]] = defaultdict(list)
    for line in _numbers(old, before) if old else ():
        if line not in match.new_line and (
            not new or line in match.removed or line in before.lines
        ):
            assert old is not None
            deltas = deltas_of(before.lines.get(line, nothing), nothing)
            place: float = match.removed.get(line, math.inf)
            place = math.inf if line > last_kept and place in old_line else place
            gone[place].append(SourceLine(None, old.text(line), *nothing, *deltas, line))
    for line in sorted({*_numbers(new, after), *old_line}) if new else ():
        assert new is not None
        yield from gone.pop(line, ())
        figures, was = after.lines.get(line, nothing), old_line.get(line)
        deltas = deltas_of(nothing if was is None else before.lines.get(was, nothing), figures)
        yield SourceLine(line, new.text(line), *figures, *deltas, was, line in match.edited)
    for rest in gone.values():
        yield from rest
