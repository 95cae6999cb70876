"""The CI gate: which rows it judges, by which metric, and how to bring the baseline in line."""

import os
import shlex
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from icount.compare.matching import match_cases
from icount.compare.model import CaseComparison, Comparison
from icount.compare.policy import Gate, required_metrics
from icount.errors import InputError
from icount.results.comparability import why_counts_differ
from icount.results.run import Result, Run
from icount.suite.case import Case
from icount.suite.selection import matches
from icount.workflows.baselines.rows import KINDS, is_renamed, kind_of, metrics_of
from icount.workflows.baselines.target import Kind

Measure = Literal["counts", "time", "both"]


class Scope(NamedTuple):
    baseline: Run
    """Without the rows that were not selected."""
    unselected: int
    matched: bool
    """Some selected case has a row."""


def scope_of(
    baseline: Run, defined: Sequence[Case], selected: Sequence[Case], patterns: Sequence[str]
) -> Scope:
    """A row that no definition has any more stays in, as `removed`, unless -k passes it over."""
    suite = [Result(id=case.id, status="skipped", aliases=list(case.aliases)) for case in defined]
    chosen = {case.id for case in selected}
    rows, matched = [], False
    for match in match_cases([baseline], [Run(cases=suite)]):
        if match.new:
            wanted = match.new[0].id in chosen
            matched |= wanted and bool(match.old)
        else:
            wanted = not patterns or any(matches(match.old[0].id, p) for p in patterns)
        if wanted:
            rows += match.old
    kept = baseline.model_copy(update={"cases": rows})
    return Scope(kept, len(baseline.cases) - len(rows), matched)


def what_to_measure(
    rows: Sequence[Result], source: str, measure: Measure | None, gate: Gate | None
) -> Measure:
    """Refuses a metric that the baseline lacks, which would be measured for nothing."""
    held = metrics_of(*rows)
    measured = required_metrics(measure)
    lacking = required_metrics(gate) - held or (set() if measured & held else measured)
    if lacking:
        what, option = ("times", "time") if lacking == {"time"} else ("counts", "counts")
        raise InputError(
            f"{source} holds no {what} for these cases. To add them, run with --measure {option} "
            f"and give that run to `icount baseline update --gate {option}`"
        )
    counted = [row.instructions is not None for row in rows if row.status == "ok"]
    return measure or gate or ("counts" if all(counted) else "both" if any(counted) else "time")


_STALE = ("improved", "added")


class Advice(NamedTuple):
    purpose: str
    command: str


@dataclass(frozen=True)
class Check:
    """How a check was asked for."""

    baseline: str
    kind: Kind | None
    """None where it is a run, or a format that icount only reads."""
    judging: Sequence[str]
    """The options that decided its verdicts, which the update must share."""
    partial: bool
    """Whether rows of the baseline were not selected."""


def command_line(*words: str) -> str:
    """An icount that is not on PATH was started some other way, which must work again."""
    program = ["icount"] if shutil.which("icount") else [sys.executable, "-m", "icount"]
    return shlex.join([*program, *words])


def as_argument(path: str) -> str:
    return os.path.join(".", path) if path.startswith("-") else path


def advise(comparison: Comparison, check: Check, run: Callable[[], str]) -> list[Advice]:
    """`run` gives the file that holds the new run. It is called only where there is advice."""
    if not comparison.new.complete:
        return []
    baseline = as_argument(check.baseline)

    def update(file: str, *options: str) -> str:
        return command_line("baseline", "update", file, as_argument(run()), *options)

    cases = comparison.cases
    if check.kind == "csv":  # its rows are never added, dropped or renamed
        cases = tuple(c for c in cases if c.old and c.new and (c.fails or c.verdict == "improved"))
    groups = _groups(cases)
    if not groups:
        return []
    if not check.kind:
        purpose = f"icount cannot update {check.baseline}. To make a baseline of this run:"
        return [Advice(purpose, update(as_argument(f"{Path(baseline).stem}.baseline")))]
    if why_counts_differ(comparison.old.environment, comparison.new.environment):
        purpose = "Each kind of machine needs its own baseline. To replace this one instead:"
        return [Advice(purpose, f"rm {shlex.quote(baseline)} && {update(baseline)}")]
    return [
        Advice(purpose, update(baseline, *_choosing(members, cases, check), *check.judging))
        for purpose, members in groups.items()
    ]


def _groups(cases: Sequence[CaseComparison]) -> dict[str, list[CaseComparison]]:
    failing = [c for c in cases if c.fails and c.verdict not in ("failed", "unchanged")]
    passing = [case for case in cases if not case.fails]
    stale = [c for c in passing if c.verdict in _STALE or is_renamed(c)]
    gone = [case for case in passing if case.verdict == "removed" and case.new is None]
    edited = all(kind_of(case) == "edited" for case in failing)
    accept = "To store the edited definitions" if edited else "To accept this"
    groups = {
        f"{accept}, run the following and commit the baseline:": failing,
        "To refresh the baseline, so that it guards what improved, is new or was renamed:": stale,
        "To drop the removed cases (if they were renamed, give them `aliases` instead):": gone,
    }
    return {purpose: members for purpose, members in groups.items() if members}


def _choosing(
    members: Sequence[CaseComparison], cases: Sequence[CaseComparison], check: Check
) -> list[str]:
    """The options that choose these cases: by verdict, and by name where that would take more."""
    kinds = {
        kind_of(case) if case.fails or case.verdict in (*_STALE, "removed") else "renamed"
        for case in members
    }
    options = ["--only", ",".join(kind for kind in KINDS if kind in kinds)]
    # To the update, a case that was not selected looks removed too.
    risky = any(case.verdict == "removed" and (check.partial or case.new) for case in members)
    if risky or (members[0].fails and any(c.accepted and kind_of(c) in kinds for c in cases)):
        options += [word for case in members for word in ("-k", case.id)]
    return options
