"""`compare_runs`: the verdicts on two sides, and whether they pass."""

import math
from dataclasses import replace
from itertools import product

from icount.compare.cases import Context, compare_case
from icount.compare.matching import Match, match_cases
from icount.compare.model import VERDICTS, CaseComparison, Comparison
from icount.compare.policy import Policy
from icount.compare.summary import enforce, overall, warnings_on
from icount.errors import InputError, Texts, plural
from icount.metrics import METRICS, Thresholds
from icount.results.comparability import side_of_first_pricing, why_environments_differ
from icount.results.opening import Runs, load_runs
from icount.results.run import Pairing, Run, last_line


def compare_runs(
    old: Runs,
    new: Runs,
    *,
    threshold: Texts = (),
    gate: Texts | None = None,
    fail_on: Texts = (),
    accept: Texts = (),
) -> Comparison:
    """Judge `new` against `old`. Each is a run, a file, or several of one build.

    The other arguments are written as the options of `icount compare` are.
    """
    policy = Policy.parse(threshold, gate, fail_on, accept)
    given = _opened(old, old=True), _opened(new, old=False)
    olds, news = map(_distinct, given)
    doubled = ["a run that was given twice counts once"] * (len(olds + news) < sum(map(len, given)))
    pairing = _pairing(olds, news)
    if pairing:
        stored = Thresholds.parse(pairing.threshold or ())
        policy = replace(
            policy, thresholds=policy.thresholds.over(stored), gate=policy.gate or pairing.gate
        )
    found = match_cases(olds, news)
    measured = [match for match in found if not _unmeasured(match)]
    shared = sum(bool(match.old and match.new) for match in measured)
    cpus = {run.environment.cpu for run in (*olds, *news)}
    context = Context(
        policy,
        pairing,
        _unlike(olds, news),
        max(1, shared),
        same_cpu=len(cpus) == 1 and None not in cpus,
        first_pricing=side_of_first_pricing(olds[-1].environment, news[-1].environment),
    )
    failing = policy.fail_on | {"regressed"}
    cases = [enforce(compare_case(match, context), policy, failing) for match in measured]
    cases.sort(key=lambda case: (VERDICTS.index(case.verdict), -_size(case)))
    code, outcome = _outcome(cases, all(run.complete for run in (*olds, *news)))
    last = [(match.new or match.old)[-1] for match in found if _unmeasured(match)]
    return Comparison(
        tuple(cases),
        code,
        outcome,
        overall(cases),
        {result.id: last_line(result.reason) for result in last},
        tuple(dict.fromkeys([*doubled, *warnings_on(olds, news, cases, context)])),
        olds[-1],
        news[-1],
        judging=policy.options(),
    )


def excuse_idle_shard(comparison: Comparison) -> Comparison:
    """Whether anything was measured on both sides is a matter for the whole suite."""
    run = comparison.new
    idle = all(c.verdict in ("added", "removed") and not c.fails for c in comparison.cases)
    if idle and run.complete and run.shard and len(run.cases) < len(run.shard.suite):
        return replace(comparison, exit_code=0, outcome="Passed: this shard has nothing to judge.")
    return comparison


def _opened(runs: Runs, *, old: bool) -> list[Run]:
    if not (found := load_runs(runs, old=old)):
        raise InputError("each side needs at least one run")
    return [named.run for named in found]


def _distinct(runs: list[Run]) -> list[Run]:
    """Copies of one run would pass for repeats that show no scatter."""
    return [run for index, run in enumerate(runs) if run not in runs[:index]]


def _pairing(olds: list[Run], news: list[Run]) -> Pairing | None:
    if len(olds) > 1 or len(news) > 1:
        return None
    old, new = olds[0].pairing, news[0].pairing
    return new if old and new and old.id == new.id and old.side != new.side else None


def _unlike(olds: list[Run], news: list[Run]) -> dict[str, str]:
    found: dict[str, str] = {}
    for old, new, metric in product(olds, news, METRICS):
        if why := why_environments_differ(old.environment, new.environment, metric):
            found.setdefault(metric, why)
    return found


def _unmeasured(match: Match) -> bool:
    return all(r.status != "ok" for r in match.old) and all(
        r.status == "skipped" for r in match.new
    )


def _size(case: CaseComparison) -> float:
    if case.verdict == "unchanged":
        return 0.0  # these keep the order of their definitions
    sizes = [
        math.inf if change.change is None and not change.old else abs(change.change or 0)
        for name, change in case.changes.items()
        if change.gates and (METRICS[name].headline or change.verdict == case.verdict)
    ]
    return max(sizes, default=0.0)


def _was_judged(case: CaseComparison) -> bool:
    """Further metrics alone give no answer where the headline ones could not."""
    gating = {name: change for name, change in case.changes.items() if change.gates}
    deciding = [name for name in gating if METRICS[name].headline] or gating
    return case.verdict == "regressed" or any(gating[n].method != "not judged" for n in deciding)


def _outcome(cases: list[CaseComparison], complete: bool) -> tuple[int, str]:
    failing = [case for case in cases if case.fails]
    for verdict in VERDICTS:
        # Times can show a regression though the counts are not comparable.
        count = sum(
            c.verdict == verdict and (c.comparable or verdict == "regressed") for c in failing
        )
        if count and verdict != "failed":
            rule = "" if verdict == "regressed" else f", and --fail-on {verdict} was given"
            return 1, f"Failed: {plural(count, 'case')} {verdict}{rule}."
    if failed := sum(case.verdict == "failed" for case in failing):
        return 3, f"No answer: {plural(failed, 'case')} failed to run."
    if failing:
        return 3, f"No answer: {plural(len(failing), 'case')} {failing[0].reason}."
    if not complete:
        return 3, "No answer: the measurement was interrupted."
    paired = [case for case in cases if case.verdict not in ("added", "removed")]
    if not paired:
        return 3, "No answer: no case was measured on both sides."
    if not any(map(_was_judged, paired)):
        return 3, "No answer: no case could be judged."
    accepted = sum(case.accepted for case in cases)
    return 0, f"Passed, with {plural(accepted, 'case')} accepted." if accepted else "Passed."
