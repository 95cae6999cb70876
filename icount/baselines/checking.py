"""What `icount check` settles before it measures: which rows it judges, and by which metric."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from icount.baselines.rows import GATED, metrics_of
from icount.compare.matching import match_cases
from icount.compare.policy import Gate
from icount.errors import InputError
from icount.results.run import Result, Run
from icount.suite import Case, matches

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
    lacking = GATED[gate] - held or (set() if GATED[measure] & held else GATED[measure])
    if lacking:
        what, option = ("times", "time") if lacking == {"time"} else ("counts", "counts")
        raise InputError(
            f"{source} holds no {what} for these cases. To add them, run with --measure {option} "
            f"and give that run to `icount baseline update --gate {option}`"
        )
    counted = [row.instructions is not None for row in rows if row.status == "ok"]
    return measure or gate or ("counts" if all(counted) else "both" if any(counted) else "time")
