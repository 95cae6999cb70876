"""Cases as rows of Python functions or lines that add up, with the source that is worth reading."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from icount.errors import InputError, plural
from icount.metrics import METRICS
from icount.profile.explanation import Row, SourceFunction, largest_first
from icount.profile.outline import Outline, folded_costs, match_outline
from icount.profile.profile import Profile
from icount.profile.python import Figures, by_function
from icount.profile.rows import BY_PYTHON, By
from icount.workflows.explain.source import (
    MOST_FUNCTIONS,
    Costs,
    annotate,
    deltas_of,
    worth_reading,
)

UNATTRIBUTED = "(unattributed)"

_ROUNDING = 1e-6  # of the total; stored figures have four decimals


@dataclass
class _Side:
    costs: Costs = field(default_factory=Costs)
    outlined: dict[str, Figures] = field(default_factory=lambda: defaultdict(Figures))
    """By label, for the cases of which a baseline is one side."""


class PythonSum:
    """Takes one case at a time, so that a suite's profiles need not all be held."""

    def __init__(self, metric: str, by: By, *, differing: bool) -> None:
        self._metric, self._by = metric, by
        self._new, self._old = _Side(), _Side() if differing else None
        self._places: dict[str, tuple[str | None, int]] = {}
        self._without = self._estimated = 0

    @property
    def exact(self) -> bool:
        """A function's instructions are counted. Its lines divide them, as a trace did."""
        return self._by == "python" and METRICS[self._metric].profiled and not self._estimated

    def add(self, new: Profile, old: Profile | None, weight: float) -> None:
        sides = [(self._new, new), *([(self._old, old)] if self._old and old else [])]
        if not all(profile.python or profile.outline for _, profile in sides):
            self._without += 1
            return
        self._estimated += any(p.python and not p.python.exact for _, p in sides)
        outline = next((profile.outline for _, profile in sides if profile.outline), ())
        if outline and self._by == "line":
            raise InputError("a baseline keeps no lines: give a run, or use --by python")
        for side, profile in sides:
            if outline:
                for label, figures in self._outlined(profile, outline, profile is new):
                    side.outlined[label] = side.outlined[label].plus(figures, weight)
            elif profile.python:
                side.costs.add(profile.python, self._metric, weight)

    def finish(
        self, total: float, old_total: float | None
    ) -> tuple[tuple[Row, ...], tuple[SourceFunction, ...]]:
        """The rows, which are none for a view that is not of Python, and the source."""
        found = annotate(self._new.costs, self._old.costs if self._old else None)
        source = worth_reading(found, max(total, old_total or 0), MOST_FUNCTIONS)
        if self._by not in BY_PYTHON:
            return (), source
        spelt = _line_rows if self._by == "line" else _function_row
        rows = [row for each in found for row in spelt(each.function)]
        rows += self._outlined_rows()
        if not METRICS[self._metric].profiled:
            rows = [row for row in rows if row.inclusive or row.delta_inclusive]
        new = _rest(total, self._new)
        old = _rest(old_total or 0, self._old) if self._old else None
        if new.own or (old and old.own):
            rows.append(_row(UNATTRIBUTED, new, old))
        return largest_first(rows), source

    def warnings(self) -> Iterator[str]:
        if self._without:
            where = " on one side or both" if self._old else ""
            yield (
                f"no Python was recorded for {plural(self._without, 'case')}{where}, so that cost "
                f"is {UNATTRIBUTED}: a case in C++ runs none, and an earlier icount recorded none"
            )
        if self._estimated:
            yield f"the functions' costs are estimates in {plural(self._estimated, 'case')}"
        if self._new.outlined:
            yield "a baseline lists only some functions, and each includes the others that it calls"

    def _outlined(
        self, profile: Profile, outline: Outline, is_new: bool
    ) -> Iterator[tuple[str, Figures]]:
        """A run's profile is folded as the baseline's was. `inclusive` is only of instructions."""
        profiled = METRICS[self._metric].profiled
        for listed in profile.outline:
            own = listed.costs.get(self._metric, 0.0)
            yield listed.label, Figures(listed.calls, own, listed.inclusive if profiled else own)
        if python := profile.python:
            matched, tree = match_outline(outline, python), python.trees.get(self._metric, ())
            figures = by_function(tree)
            for index, own in folded_costs(tree, matched).items():
                label, (calls, _, inclusive) = matched[index].label, figures[index]
                if is_new:
                    self._places[label] = python.functions[index].file, python.functions[index].line
                yield label, Figures(calls, own, inclusive if profiled else own)

    def _outlined_rows(self) -> Iterator[Row]:
        for label in sorted({*self._new.outlined, *(self._old.outlined if self._old else ())}):
            old = self._old.outlined[label] if self._old else None
            row = _row(label, self._new.outlined[label], old)
            file, line = self._places.get(label, (None, None))
            name = label.partition(" (")[0] if file else label
            yield replace(row, name=name, file=file, line=line)


def _rest(total: float, side: _Side) -> Figures:
    rest = total - side.costs.total - sum(figures.own for figures in side.outlined.values())
    rest = rest if abs(rest) > _ROUNDING * total else 0.0
    return Figures(0, rest, rest)


def _row(name: str, new: Figures, old: Figures | None) -> Row:
    return Row(name, *new) if old is None else Row(name, *new, *deltas_of(old, new))


def _function_row(f: SourceFunction) -> Iterator[Row]:
    deltas = f.delta, f.delta_calls, f.delta_inclusive
    yield Row(f.name, f.calls, f.self, f.inclusive, *deltas, file=f.file, line=f.line)


def _line_rows(function: SourceFunction) -> Iterator[Row]:
    for line in function.lines:
        figures = line.hits, line.self, line.inclusive
        deltas = line.delta, line.delta_hits, line.delta_inclusive
        if any(figures) or any(deltas):
            details = {"source": line.text.strip()}
            details |= {} if line.line else {"was": f"line {line.old_line}"}
            yield Row(function.name, *figures, *deltas, details, function.file, line.line)
