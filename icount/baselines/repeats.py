"""The runs that an update is given, which must be repeats of one measurement."""

import os
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from icount.compare.runs import Runs, each_of
from icount.errors import InputError
from icount.formats import load_runs
from icount.results.comparability import why_counts_differ, why_not_comparable
from icount.results.run import Result, Run


class Repeats(NamedTuple):
    runs: list[Run]
    earlier: Run | None
    """The old baseline that a table of runs starts with. It is no part of their mean."""


def open_repeats(given: Runs, baseline: Run, source: str) -> Repeats:
    """Refuses runs that cannot share a file with each other, or with the rows of `baseline`."""
    named: list[tuple[str, Run]] = []
    earlier = None
    for number, item in enumerate(each_of(given), 1):
        if isinstance(item, Run):
            named.append((f"run {number}", item))
            continue
        runs = load_runs(item)
        if len(runs) > 1 and len(old := load_runs(item, old=True)) == 1:
            earlier = old[0]
        named += [(os.fspath(item), run) for run in runs]
    if not named:
        raise InputError("an update needs at least one run")
    _check_alike(named)
    for name, run in named if baseline.cases else ():
        if why := why_counts_differ(baseline.environment, run.environment):
            raise InputError(
                f"{source} and {name} cannot share a file: {why}. Keep one baseline for each, "
                f"or delete {source} to start it afresh"
            )
    return Repeats([run for _, run in named], earlier)


def doubts(runs: Sequence[Run]) -> Iterator[str]:
    if not all(run.complete for run in runs):
        yield "a run was interrupted, so the cases that it did not reach are left as they are"
    sides = {(run.pairing.id, run.pairing.side) for run in runs if run.pairing}
    if len({id for id, _ in sides}) < len(sides):
        yield "both sides of one A/B are averaged, as if they were runs of one build"


def _check_alike(named: Sequence[tuple[str, Run]]) -> None:
    for (one, a), (other, b) in combinations(named, 2):
        if why := why_counts_differ(a.environment, b.environment):
            raise InputError(f"{one} and {other} cannot be averaged: {why}")
    first: dict[str, tuple[str, Result]] = {}
    for name, run in named:
        for case in (case for case in run.cases if case.status == "ok" and case.definition):
            before, known = first.setdefault(case.id, (name, case))
            if why_not_comparable(known, case):
                raise InputError(
                    f"{before} and {name} cannot be averaged: the definition of '{case.id}' was "
                    "edited between them. Leave out the older run"
                )
