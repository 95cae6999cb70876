"""The stopping rules that the timing loop is handed: when has a case been timed enough?"""

import itertools
from collections.abc import Sequence

import icount_stats as stats
from icount.compare.policy import Policy
from icount.compare.times import paired_figures, taking_turns
from icount.measure.options import Options
from icount.measure.side import Entry, Side
from icount.measure.timing.rounds import StoppingRule
from icount.metrics import TIME
from icount.results.run import Pairing, Schedule


def until_precise(side: Side, options: Options) -> StoppingRule:
    """For one build: until the median is known to within `options.precision`.

    A family also goes on until every ratio in it has a verdict, as any case may be the reference.
    """
    ratios = len(side.entries) - len(side.families())
    schedule = Schedule(cases=max(1, ratios), max_pairs=options.max_pairs)

    def enough(entries: Sequence[Entry]) -> bool:
        precise = [_precise(entry, options) for entry in entries]
        for entry in entries if len(entries) > 1 else ():
            entry.schedule = entry.schedule or schedule
        if min(len(entry.processes) for entry in entries) >= options.max_pairs:
            return True
        pairs = itertools.combinations(entries, 2)
        return all(precise) and all(_ratio_is_settled(*pair) for pair in pairs)

    return enough


def until_settled(policy: Policy, pairing: Pairing) -> StoppingRule:
    """For an A/B: until the case has a verdict, or has had its last look."""

    def enough(entries: Sequence[Entry]) -> bool:
        if len(entries) == 1:
            return True  # with nothing to compare it with, one figure will do
        old, new = entries
        limit = old.case.thresholds.over(policy.thresholds).of(TIME)
        figures = paired_figures(old.processes, new.processes)
        found = stats.judge_pairs(
            *figures, limit.fraction, pairing.cases, max_pairs=pairing.max_pairs
        )
        old.settled = new.settled = found.verdict is not stats.Verdict.INCONCLUSIVE
        return found.settled or len(old.processes) >= pairing.max_pairs

    return enough


def note_unsettled(side: Side, options: Options) -> None:
    """Say which times of a one-build run fell short of their precision."""
    for entry in side.working():
        if not entry.processes:
            continue
        if not entry.settled:
            limit = "--max-pairs" if len(entry.processes) >= options.max_pairs else "--budget"
            entry.notes["unsettled"] = (
                f"its time did not settle to within {options.precision * 100:g}%: "
                f"raise {limit}, or use a quieter machine"
            )
        if stats.two_modes([process.median_ns for process in entry.processes]):
            entry.notes["two_modes"] = "its processes fall into a faster and a slower group"


def _ratio_is_settled(first: Entry, second: Entry) -> bool:
    assert second.schedule
    limit = second.case.thresholds.of(TIME)
    figures = paired_figures(*taking_turns(first.processes, second.processes))
    cases, most = second.schedule.cases, second.schedule.max_pairs
    return stats.judge_pairs(*figures, limit.fraction, cases, max_pairs=most).settled


def _precise(entry: Entry, options: Options) -> bool:
    median, low, high = stats.median_interval([p.median_ns for p in entry.processes])
    entry.settled = (
        low is not None and high is not None and (high - low) / 2 / median <= options.precision
    )
    return entry.settled
