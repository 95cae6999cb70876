"""`update_baseline`: creates a baseline, or rewrites the rows of one that have moved."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

from icount.compare.model import CaseComparison, Comparison
from icount.compare.policy import gated_metrics, parse_gate
from icount.compare.runs import compare_runs
from icount.compare.summary import about, on_missing_figures
from icount.errors import InputError, Texts
from icount.files import check_writable, write_atomically
from icount.metrics import METRICS
from icount.results.baseline import case_lines, environment_of, format_baseline, stored_facts
from icount.results.comparability import (
    cautions,
    may_be_of_first_pricing,
    other_variables,
    side_of_first_pricing,
    why_baseline_differs,
    why_counts_differ,
    why_not_comparable,
)
from icount.results.formats.opbench import with_times
from icount.results.opening import Runs, load_runs
from icount.results.run import Result, Run
from icount.workflows.baselines.rows import (
    Choice,
    is_renamed,
    kind_of,
    mean_row,
    metrics_of,
    moved_unjudged,
)
from icount.workflows.baselines.target import Target, open_target
from icount_stats import MIN_RUNS

_Measured = tuple[Result | None, ...]
"""One case in each run."""


@dataclass(frozen=True)
class UpdatedRow:
    id: str
    change: str
    """Its verdict, or `edited`, `outdated` or `renamed`."""
    old: Result | None
    runs: tuple[Result | None, ...]
    """None for a run that did not measure it."""
    new: Result | None
    """None where the row was dropped."""


@dataclass(frozen=True)
class Update:
    rows: tuple[UpdatedRow, ...]
    """The rows that changed, by id. With none, the file was not touched."""
    left: dict[str, int]
    """How many other cases there are of each verdict."""
    warnings: tuple[str, ...]
    exit_code: int
    """3 where a chosen case had failed, or the runs held nothing for this file."""


class _Repeats(NamedTuple):
    runs: list[Run]
    earlier: Run | None
    """The old baseline that a table of runs starts with. It is no part of their mean."""


def _open_repeats(given: Runs, baseline: Run, source: str) -> _Repeats:
    """Refuses runs that cannot share a file with each other, or with the rows of `baseline`."""
    opened = load_runs(given)
    named = [(one.name, one.run) for one in opened]
    earlier = next((one.earlier for one in reversed(opened) if one.earlier), None)
    if not named:
        raise InputError("an update needs at least one run")
    _check_alike(named)
    for name, run in named if baseline.cases else ():
        if why := why_baseline_differs(baseline.environment, run.environment):
            raise InputError(
                f"{source} and {name} cannot share a file: {why}. Keep one baseline for each, "
                f"or delete {source} to start it afresh"
            )
    return _Repeats([run for _, run in named], earlier)


def _doubts(runs: Sequence[Run]) -> Iterator[str]:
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


@dataclass(frozen=True)
class _Rules:
    choice: Choice
    held: set[str]
    """The metrics of the file."""
    asked: set[str]
    """The metrics that `gate` adds to it."""
    csv: bool
    everything: bool = False


def update_baseline(
    path: str | os.PathLike[str],
    runs: Runs,
    *,
    only: Texts = (),
    patterns: Texts = (),
    threshold: Texts = (),
    gate: Texts | None = None,
    dry_run: bool = False,
) -> Update:
    """Store the mean of `runs` in a baseline or an operator-benchmark CSV.

    The other arguments are written as the options of `icount baseline update` are.
    """
    target = open_target(path)
    old = target.run
    news, earlier = _open_repeats(runs, old, target.source)
    choice = Choice.parse(only, patterns, [c.id for run in (old, *news) for c in run.cases])
    comparison = compare_runs(old, news, threshold=threshold, gate=gate)
    cases = [case for case in comparison.cases if choice.selects(case)]
    by_id = [{c.id: c for c in run.cases if c.status == "ok"} for run in news]
    measured = {case.id: tuple(run.get(case.id) for run in by_id) for case in cases}

    csv = target.csv is not None
    asked = set() if csv else set(gated_metrics(parse_gate(gate)))
    rules = _Rules(choice, metrics_of(*old.cases), asked, csv)
    rules = replace(rules, everything=_changes_environment(old, news[-1], cases, measured, choice))
    planned = {case.id: _plan(case, measured[case.id], rules) for case in cases}
    rows = sorted(filter(None, planned.values()), key=lambda row: row.id)
    if rows:
        content = _content(target, news[-1], rows, rules.everything)
        check_writable(path)
        if not dry_run:
            write_atomically(path, content)

    left = [case for case in cases if not planned[case.id]]
    usable = any(_metrics(case, measured[case.id], rules) for case in cases)
    failed = not choice.only and any(case.verdict == "failed" for case in cases)
    warnings = [
        *_remaining_warnings(comparison, rows),
        *_doubts(news),
        *_warnings(cases, measured, rules),
    ]
    if old.cases and not rules.everything:
        warnings += filter(None, [other_variables(old.environment, news[-1].environment)])
    return Update(
        tuple(_with_old_results(rows, earlier) if earlier and not old.cases else rows),
        dict(Counter(_why_left(case) for case in left)),
        tuple(warnings),
        3 if failed or not (usable or rows) else 0,
    )


def _remaining_warnings(comparison: Comparison, rows: Sequence[UpdatedRow]) -> list[str]:
    """Its warnings, without those that ask for this very update."""
    written = {row.id for row in rows}
    rest = [case for case in comparison.cases if case.id not in written]
    mended = set(on_missing_figures(comparison.cases)) - set(on_missing_figures(rest))
    kept = [warning for warning in comparison.warnings if warning not in mended]
    return list(dict.fromkeys([*kept, *on_missing_figures(rest)])) if mended else kept


def _metrics(case: CaseComparison, measured: _Measured, rules: _Rules) -> set[str]:
    """What the runs may put into its row. A row gains a time or a count only on request."""
    if case.verdict == "failed" or (rules.csv and not case.old):
        return set()
    found = metrics_of(*measured)
    wanted = (metrics_of(case.old) or rules.held) | rules.asked
    if any(METRICS[name].exact for name in wanted):
        wanted |= {name for name, metric in METRICS.items() if metric.exact and not metric.headline}
    # A time that no gate reads would only be noise in the file and its diffs.
    return found & wanted if wanted else {name for name in found if METRICS[name].exact} or found


def _plan(case: CaseComparison, measured: _Measured, rules: _Rules) -> UpdatedRow | None:
    old, kind, choice = case.old, kind_of(case), rules.choice
    if kind == "removed":
        dropped = choice.drops(case) and not rules.csv
        return UpdatedRow(case.id, kind, old, measured, None) if dropped else None
    results = [result for result in measured if result]
    metrics = _metrics(case, measured, rules)
    if metrics and (rules.everything or choice.rewrites(case, results)):
        new = mean_row(results, metrics, None if kind == "edited" else old)
    elif old and not choice.only and (gained := metrics - metrics_of(old)):
        new = mean_row(results, gained, old)
    elif old and choice.renames(case):
        new = old
    else:
        return None
    if old and list(case_lines(old)) == list(case_lines(new)):
        if rules.csv or not (is_renamed(case) or rules.everything):
            return None
        kind = "renamed" if is_renamed(case) else kind
    name = old.id if old and rules.csv else case.id
    return UpdatedRow(name, kind, old, measured, new.model_copy(update={"id": name}))


def _changes_environment(
    old: Run,
    new: Run,
    cases: Sequence[CaseComparison],
    measured: dict[str, _Measured],
    choice: Choice,
) -> bool:
    """Whether the runs measure every row again under another libc, Python, Valgrind or --env.

    Only then can the file name the new environment, and be true of all its rows.
    """
    if choice.only or choice.patterns:
        return False
    again = sum(
        case.verdict != "failed" and metrics_of(case.old) <= metrics_of(*measured[case.id])
        for case in cases
        if case.old
    )
    differences = cautions(old.environment, new.environment, timed=True)
    variables = other_variables(old.environment, new.environment)
    return again == len(old.cases) and bool(differences or variables)


def _content(target: Target, new: Run, rows: Sequence[UpdatedRow], everything: bool) -> str | bytes:
    if target.csv is not None:
        times = {row.id: row.new.time.median_ns for row in rows if row.new and row.new.time}
        return with_times(target.csv, target.source, times)
    replaced = {row.old.id for row in rows if row.old}
    cases = [case for case in target.run.cases if case.id not in replaced]
    cases += [row.new for row in rows if row.new]
    facts = stored_facts(new.environment, cases)
    stored, env = target.run.environment, new.environment.env
    if target.run.cases and not everything:
        kept = stored_facts(stored, target.run.cases)
        counted = {row.id for row in rows if _is_counted(row)}
        older = any(may_be_of_first_pricing(c.counts) for c in cases if c.id not in counted)
        if side_of_first_pricing(stored, new.environment) and not older:
            kept.pop("counting.pricing", None)
        facts |= kept
        env = stored.env if stored.states_env else env
    return format_baseline(Run(environment=environment_of(facts, env), cases=cases))


def _is_counted(row: UpdatedRow) -> bool:
    """Its count comes from the runs, or they confirm it."""
    counts = [result.instructions for result in row.runs if result and result.instructions]
    stored = row.new and row.new.instructions
    return bool(stored and counts and bool(stored.adjusted) == any(c.adjusted for c in counts))


def _with_old_results(rows: Sequence[UpdatedRow], earlier: Run) -> Iterator[UpdatedRow]:
    before = {case.id: case for case in earlier.cases}
    return (replace(row, old=before.get(row.id)) for row in rows)


def _why_left(case: CaseComparison) -> str:
    return "skipped" if case.verdict == "removed" and case.new else kind_of(case)


def _warnings(
    cases: Sequence[CaseComparison], measured: dict[str, _Measured], rules: _Rules
) -> Iterator[str]:
    unusable = [
        case
        for case in cases
        if case.verdict not in ("failed", "removed")
        and not _metrics(case, measured[case.id], rules)
    ]
    groups = {
        "not stored, having failed": [case for case in cases if case.verdict == "failed"],
        "not stored, since no row is ever added to the CSV": [
            case for case in unusable if rules.csv and not case.old
        ],
        "not stored, since the runs lack the metric that the file holds or --gate asks for": [
            case for case in unusable if case.old or not rules.csv
        ],
        "not dropped, since no row is ever taken from the CSV": [
            c for c in cases if rules.csv and c.verdict == "removed" and rules.choice.drops(c)
        ],
    }
    for name in METRICS:
        way_out = f"give --threshold {name}=X%, or {MIN_RUNS} runs"
        moved = [case for case in cases if name in moved_unjudged(case)]
        groups[f"moved in {name}, which may be noise ({way_out})"] = moved
    for what, members in groups.items():
        yield from about([case.id for case in members], what)
