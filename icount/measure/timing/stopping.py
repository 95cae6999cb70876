"""The stopping rules that the timing loop is handed: when has a case been timed enough?"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import icount_stats as stats
from icount.compare.policy import Policy
from icount.compare.times import paired_figures, taking_turns
from icount.measure.options import Options
from icount.measure.side import CaseState, Side
from icount.metrics import TIME
from icount.results.notes import make_note
from icount.results.run import Pairing, Schedule

# A pair whose ratio is known to this share of the threshold gains little from more blocks: the
# first look averages eight or more, and a new process brings a bias of about that size.
_TOLERATED_SHARE = 0.25
_WIDEST_THRESHOLD = 0.02  # stored pairs may be judged again, under the default


class Decision(NamedTuple):
    enough: bool
    states: Sequence[CaseState]
    """Those that the rule was given, with `settled` and `schedule` as it found them."""
    tolerance: float = 0.0
    """The next pair may end once its ratio is known to within this fraction."""


StoppingRule = Callable[[Sequence[CaseState]], Decision]
"""Given the working cases that take turns with each other: have they been timed enough?"""


def until_precise(side: Side, options: Options) -> StoppingRule:
    """For one build: until the median is known to within `options.precision`.

    A family also goes on until every ratio in it has a verdict, as any case may be the reference.
    """
    ratios = len(side.states) - len(side.families())
    schedule = Schedule(cases=max(1, ratios), max_pairs=options.max_pairs)

    def decide(states: Sequence[CaseState]) -> Decision:
        states = [replace(state, settled=_is_precise(state, options)) for state in states]
        if len(states) > 1:
            states = [replace(state, schedule=state.schedule or schedule) for state in states]
        if min(len(state.processes) for state in states) >= options.max_pairs:
            return Decision(True, states)
        pairs = itertools.combinations(states, 2)
        precise = all(state.settled for state in states)
        return Decision(precise and all(_ratio_is_settled(*pair) for pair in pairs), states)

    return decide


def until_settled(policy: Policy, pairing: Pairing) -> StoppingRule:
    """For an A/B: until the case has a verdict, or is unlikely to get one."""

    def decide(states: Sequence[CaseState]) -> Decision:
        if len(states) == 1:
            return Decision(True, states)  # with nothing to compare it with, one figure will do
        old, new = states
        limit = old.case.thresholds.over(policy.thresholds).of(TIME)
        figures = paired_figures(old.processes, new.processes)
        question = (*figures, limit.fraction, pairing.cases)
        found = stats.judge_pairs(*question, max_pairs=pairing.max_pairs)
        settled = found.verdict is not stats.Verdict.INCONCLUSIVE
        enough = found.settled or len(old.processes) >= pairing.max_pairs
        return Decision(
            enough or stats.is_futile(*question, max_pairs=pairing.max_pairs),
            [replace(state, settled=settled) for state in states],
            _TOLERATED_SHARE * min(limit.fraction, _WIDEST_THRESHOLD),
        )

    return decide


def with_unsettled_noted(side: Side, options: Options) -> Side:
    """Says which times of a one-build run fell short of their precision."""

    def noted(state: CaseState) -> CaseState:
        if not state.settled:
            limit = "--max-pairs" if len(state.processes) >= options.max_pairs else "--budget"
            percent = options.precision * 100
            state = state.with_notes(make_note("unsettled", percent=percent, limit=limit))
        if stats.two_modes([process.median_ns for process in state.processes]):
            state = state.with_notes(make_note("two_modes"))
        return state

    return side.with_states(noted(state) for state in side.working() if state.processes)


def _ratio_is_settled(first: CaseState, second: CaseState) -> bool:
    assert second.schedule
    limit = second.case.thresholds.of(TIME)
    figures = paired_figures(*taking_turns(first.processes, second.processes))
    cases, most = second.schedule.cases, second.schedule.max_pairs
    return stats.judge_pairs(*figures, limit.fraction, cases, max_pairs=most).settled


def _is_precise(state: CaseState, options: Options) -> bool:
    median, low, high = stats.median_interval([p.median_ns for p in state.processes])
    return low is not None and high is not None and (high - low) / 2 / median <= options.precision
