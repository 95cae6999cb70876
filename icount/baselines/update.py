"""`update_baseline`: creates a baseline, or rewrites the rows of one that have moved."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from icount.baselines.choice import Choice, is_renamed, kind_of, moved_unjudged
from icount.baselines.model import Update, UpdatedRow
from icount.baselines.repeats import doubts, open_repeats
from icount.baselines.rows import GATED, mean_row, metrics_of
from icount.baselines.target import Target, open_target
from icount.compare.model import CaseComparison
from icount.compare.policy import Gate
from icount.compare.runs import Runs, compare_runs
from icount.formats.opbench_csv import with_times
from icount.plurals import plural
from icount.results.baseline import environment_of
from icount.results.baseline_writing import case_lines, format_baseline, stored_facts
from icount.results.comparability import cautions
from icount.results.run import Result, Run
from icount.results.writing import check_writable, write_atomically
from icount.suite.faults import first_few
from icount_stats import MIN_RUNS

_Measured = tuple[Result | None, ...]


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
    only: str | Iterable[str] = (),
    patterns: str | Iterable[str] = (),
    threshold: str | Iterable[str] = (),
    gate: Gate | None = None,
    dry_run: bool = False,
) -> Update:
    """Store the mean of `runs` in a baseline or an operator-benchmark CSV.

    The other arguments are written as the options of `icount baseline update` are.
    """
    target = open_target(path)
    old = target.run
    news, earlier = open_repeats(runs, old, target.source)
    choice = Choice.parse(only, patterns, [c.id for run in (old, *news) for c in run.cases])
    comparison = compare_runs(old, news, threshold=threshold, gate=gate)
    cases = [case for case in comparison.cases if choice.selects(case)]
    by_id = [{c.id: c for c in run.cases if c.status == "ok"} for run in news]
    measured = {case.id: tuple(run.get(case.id) for run in by_id) for case in cases}

    csv = target.csv is not None
    rules = _Rules(choice, metrics_of(*old.cases), set() if csv else GATED[gate], csv)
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
    warnings = [*comparison.warnings, *doubts(news), *_warnings(cases, measured, rules)]
    return Update(
        tuple(_beside(rows, earlier) if earlier and not old.cases else rows),
        dict(Counter(_why_left(case) for case in left)),
        tuple(warnings),
        3 if failed or not (usable or rows) else 0,
    )


def _metrics(case: CaseComparison, measured: _Measured, rules: _Rules) -> set[str]:
    """What the runs may put into its row. A row gains a metric only on request."""
    if case.verdict == "failed" or (rules.csv and not case.old):
        return set()
    found = metrics_of(*measured)
    wanted = (metrics_of(case.old) or rules.held) | rules.asked
    # A time that no gate reads would only be noise in the file and its diffs.
    return found & wanted if wanted else found & {"instructions"} or found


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
    """Whether the runs measure every row again under another libc, Python or Valgrind.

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
    return again == len(old.cases) and bool(differences)


def _content(target: Target, new: Run, rows: Sequence[UpdatedRow], everything: bool) -> str | bytes:
    if target.csv is not None:
        times = {row.id: row.new.time.median_ns for row in rows if row.new and row.new.time}
        return with_times(target.csv, target.source, times)
    replaced = {row.old.id for row in rows if row.old}
    cases = [case for case in target.run.cases if case.id not in replaced]
    cases += [row.new for row in rows if row.new]
    facts = stored_facts(new.environment, cases)
    if target.run.cases and not everything:
        facts |= target.run.environment.flattened()
    return format_baseline(Run(environment=environment_of(facts), cases=cases))


def _beside(rows: Sequence[UpdatedRow], earlier: Run) -> Iterator[UpdatedRow]:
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
        f"moved in time, which may be noise (give --threshold time=X%, or {MIN_RUNS} runs)": [
            case for case in cases if moved_unjudged(case)
        ],
    }
    for what, members in groups.items():
        if members:
            names = first_few([case.id for case in members])
            yield f"{plural(len(members), 'case')} {what}: {names}"
