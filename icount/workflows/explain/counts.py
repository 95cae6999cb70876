"""A case, a suite or a Callgrind file as rows that add up, or as a difference."""

import difflib
import os
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

from icount.compare.matching import match_cases
from icount.errors import InputError, MeasurementError, plural
from icount.metrics import INSTRUCTIONS, METRICS
from icount.profile import codec
from icount.profile.attribution import profile_of_file
from icount.profile.explanation import CountExplanation, Row, largest_first
from icount.profile.profile import Profile
from icount.profile.python import Figures
from icount.profile.rows import BY_PYTHON, By, figures
from icount.results.comparability import (
    OUTDATED,
    is_outdated,
    side_of_first_pricing,
    why_environments_differ,
    why_not_comparable,
)
from icount.results.opening import BASELINE, Source, read_run
from icount.results.reading import File, Kind
from icount.results.run import Result, Run
from icount.suite.selection import matches
from icount.workflows.explain.python_rows import PythonSum

_CALLGRIND = re.compile(
    r"(?:^|\A\s+)(?:# callgrind format|events:(?: |$)|creator: callgrind|positions: |f[ln]=)",
    re.MULTILINE,
)
_ESTIMATED = (
    "this file does not keep operators apart by their callers, so `self` is an estimate. For exact "
    "figures record it with --separate-callers500='at::_ops::*'"
)


@dataclass(frozen=True)
class Part:
    """A case or a Callgrind file. A suite's profiles are decoded one at a time."""

    name: str
    weight: float
    origin: Result | Profile

    def profile(self, *, functions: bool = True) -> Profile:
        if isinstance(self.origin, Profile):
            return self.origin
        count = self.origin.instructions
        assert count is not None
        assert count.profile is not None
        profile = codec.decode(count.profile, self.name, functions=functions)
        return replace(profile, events=count.simulated or {})

    def figure(self, metric: str) -> float | None:
        return self.origin.figure(metric) if isinstance(self.origin, Result) else None


_Pair = tuple[Part | None, Part]


class Counts(NamedTuple):
    """What a breakdown is made of."""

    source: str
    content: Run | Profile
    weighted: bool = True
    """False for a baseline, which keeps no `weight`."""


def _read_callgrind(file: File) -> Profile:
    if not os.path.isfile(file.source):
        raise InputError(f"{file.source} is a pipe: save the Callgrind profile to a file")
    return profile_of_file(Path(file.source))


CALLGRIND = Kind(lambda file: _CALLGRIND.search(file.start.replace("\r", "\n")), _read_callgrind)


def read_counts(file: File) -> Counts:
    """A file that is neither JSON nor a baseline goes to Callgrind's parser, which says why not."""
    baseline = BASELINE.recognises(file)
    content = read_run(file) if baseline or file.is_json else CALLGRIND.read(file)
    return Counts(file.source, content, not baseline)


def open_counts(source: Source) -> Counts:
    return Counts("a run", source) if isinstance(source, Run) else read_counts(File(source))


def has_profile(result: Result) -> bool:
    return result.instructions is not None and result.instructions.profile is not None


def parts(source: Run | Profile, case: str | None) -> list[Part]:
    """The one case with this id; else those that it matches as a pattern, each with its weight."""
    if isinstance(source, Profile):
        return [Part("", 1.0, source)]
    exact = [result for result in source.cases if result.id == case]
    chosen = exact or [r for r in source.cases if case is None or matches(r.id, case)]
    if not chosen:
        ids = [result.id for result in source.cases]
        near = difflib.get_close_matches(case or "", ids, 3, 0.4) or ids[:5]
        raise InputError(f"the run has no case '{case}'. It has {', '.join(near) or 'none'}")
    found = [Part(r.id, 1.0 if exact else r.weight, r) for r in chosen if has_profile(r)]
    if found:
        return found
    first = chosen[0]
    if all(result.status != "ok" for result in chosen):
        raise MeasurementError(
            f"'{first.id}' has no profile. It {_why_unmeasured(first)}: {first.reason}"
        )
    raise InputError(
        f"{f'{case!r}' if case else 'the run'} has no profile: only counts on the fork engine "
        "have one. Measure it with --measure counts"
    )


def _why_unmeasured(result: Result) -> str:
    return "failed" if result.status == "failed" else "was skipped"


@dataclass
class _Sum:
    rows: dict[str, Figures] = field(default_factory=lambda: defaultdict(Figures))
    events: dict[str, float] = field(default_factory=dict)
    total: float = 0.0
    unit: str = ""
    exact: bool = True

    def add(self, part: Part, by: By, metric: str) -> Profile:
        native = by in ("component", "function")
        profile = part.profile(functions=native)
        if native and profile.total and not profile.functions:
            raise InputError(f"a baseline keeps no C functions: give a run to see it by {by}")
        self.unit, self.exact = profile.unit, self.exact and profile.exact
        if METRICS[metric].profiled:
            self.total += part.weight * profile.total / profile.repeats
        else:
            self.total += part.weight * (part.figure(metric) or 0)
            self.unit = METRICS[metric].unit
        for event, amount in profile.events.items():
            self.events[event] = self.events.get(event, 0.0) + part.weight * amount
        for name, row in () if by in BY_PYTHON else figures(profile, by).items():
            self.rows[name] = self.rows[name].plus(row, part.weight)
        return profile


def explain_counts(
    source: Counts,
    case: str | None = None,
    *,
    against: Counts | None = None,
    by: By | None = None,
    metric: str = INSTRUCTIONS.name,
) -> CountExplanation:
    """Break down a case of a run, a whole run weighted by `weight`, or a Callgrind file.

    `by` defaults to `op`, or to `function` for a file that holds no operator. Any metric but
    instructions is known only by Python, and `by` then defaults to `line`.
    """
    new = source.content
    if isinstance(new, Profile) and case is not None:
        raise InputError(
            f"{source.source} is a Callgrind file, which has no cases: leave out '{case}'"
        )
    by = view_of(metric, by, new)
    by = by or ("function" if isinstance(new, Profile) and not any(new.stacks) else "op")
    new_parts, old_parts = parts(new, case), None
    warnings: list[str] = []
    old = None if against is None else against.content
    if old is not None:
        old_parts, new_parts = _paired(old, new, new_parts, case, warnings)
    elif isinstance(new, Run) and case is None and len(new_parts) < len(new.cases):
        warnings.append(f"{len(new.cases) - len(new_parts)} cases without a profile are left out")
    if len(new_parts) > 1 and not source.weighted:
        if isinstance(old, Run) and old_parts and against and against.weighted:
            weights = [old[part.name].weight for part in old_parts]
            old_parts, new_parts = (
                [replace(part, weight=weight) for part, weight in zip(side, weights, strict=True)]
                for side in (old_parts, new_parts)
            )
        else:
            warnings.append("a baseline keeps no `weight`, so each case counts once")
    pairs = having(metric, list(zip(old_parts or repeat(None), new_parts, strict=False)), warnings)
    after, before = _Sum(), None if old_parts is None else _Sum()
    python = PythonSum(metric, by, differing=before is not None)
    for was, part in pairs:
        former = before.add(was, by, metric) if before and was else None
        python.add(after.add(part, by, metric), former, part.weight)
    if before and before.unit != after.unit:
        raise InputError(f"one side counts {before.unit} and the other {after.unit}")
    exact = by != "op" or (after.exact and (before is None or before.exact))
    warnings += [] if exact else [_ESTIMATED]
    rows, listing = python.finish(after.total, before.total if before else None)
    if by in BY_PYTHON:
        exact = python.exact
        warnings += python.warnings()
    else:
        rows = _rows(after, before)
    return CountExplanation(
        by,
        after.unit,
        after.total,
        rows,
        old_total=before.total if before else None,
        warnings=tuple(warnings),
        cases=tuple(part.name for _, part in pairs if part.name),
        exact=exact,
        events=after.events,
        old_events=before.events if before else None,
        metric=metric,
        source=listing,
    )


def view_of(metric: str, by: By | None, source: Run | Profile) -> By | None:
    """Refuses a view that this metric or kind of file does not have."""
    if metric not in METRICS or not METRICS[metric].exact:
        known = ", ".join(name for name, each in METRICS.items() if each.exact)
        raise InputError(f"--metric '{metric}' has no breakdown: use {known}")
    if not METRICS[metric].profiled:
        if by and by not in BY_PYTHON:
            raise InputError(f"{metric} is not known by {by}: use --by python or --by line")
        by = by or "line"
    if by in BY_PYTHON and isinstance(source, Profile):
        raise InputError(
            "a Callgrind file names no Python functions: give a run, or use --by function"
        )
    return by


def having(metric: str, pairs: list[_Pair], warnings: list[str]) -> list[_Pair]:
    """The cases whose sides all have this metric."""
    if METRICS[metric].profiled:
        return pairs
    found = [pair for pair in pairs if all(p.figure(metric) is not None for p in pair if p)]
    if not found:
        where = " on both sides" if pairs[0][0] else ""
        raise InputError(f"none of these cases has {metric}{where}: measure with --measure counts")
    if len(found) < len(pairs):
        warnings.append(f"{plural(len(pairs) - len(found), 'case')} without {metric} left out")
    return found


def _paired(
    old: Run | Profile,
    new: Run | Profile,
    chosen: list[Part],
    case: str | None,
    warnings: list[str],
) -> tuple[list[Part], list[Part]]:
    if isinstance(old, Profile) and isinstance(new, Profile):
        return parts(old, None), chosen
    if isinstance(old, Profile) or isinstance(new, Profile):
        raise InputError(
            "a run's counts are priced and for one call, and a Callgrind file's are neither: "
            "give two runs or two files"
        )
    if cause := why_environments_differ(old.environment, new.environment, "instructions"):
        warnings.append(f"the counts are not comparable: {cause}")
    known = {part.name: part for part in parts(old, None)}
    renamed = {m.new[0].id: m.old[0].id for m in match_cases([old], [new]) if m.old and m.new}
    pairs = []
    for part in chosen:
        assert isinstance(part.origin, Result)
        names = (part.name, *part.origin.aliases, renamed.get(part.name))
        other = next((known[name] for name in names if name in known), None)
        if other:
            assert isinstance(other.origin, Result)
            if cause := why_not_comparable(other.origin, part.origin):
                warnings.append(f"{part.name}: {cause}")
            sides = other.origin.counts, part.origin.counts
            first = side_of_first_pricing(old.environment, new.environment)
            if first and is_outdated(*(sides if first == "old" else sides[::-1])):
                warnings.append(f"{part.name}: {OUTDATED}")
            pairs.append((Part(other.name, part.weight, other.origin), part))
    if not pairs:
        raise MeasurementError(f"the old run has no profile of {case or 'any of these cases'}")
    lone = len(chosen) - len(pairs) + (0 if case else max(0, len(known) - len(pairs)))
    if lone:
        warnings.append(f"{lone} cases with a profile on only one side are left out")
    return [before for before, _ in pairs], [after for _, after in pairs]


def _rows(after: _Sum, before: _Sum | None) -> tuple[Row, ...]:
    rows = []
    for name in sorted({*after.rows, *(before.rows if before else ())}):
        new = after.rows[name]
        if before:
            old = before.rows[name]
            deltas = (new.own - old.own, new.calls - old.calls, new.inclusive - old.inclusive)
            rows.append(Row(name, *new, *deltas))
        else:
            rows.append(Row(name, *new))
    return largest_first(rows)
