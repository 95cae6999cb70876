"""What holds for every way of judging."""

import math
from collections.abc import Callable

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icount_stats import (
    Judgement,
    Verdict,
    judge_exact,
    judge_pairs,
    judge_runs,
    judge_unpaired,
    pairs_needed,
)

Sides = tuple[list[float], list[float]]
Judge = Callable[[list[float], list[float], float], Judgement]

JUDGES: dict[str, Judge] = {
    "exact": lambda old, new, t: judge_exact(old[0], new[0], t, noise=old[0] / 1e3 + new[0] / 1e3),
    "pairs": lambda old, new, t: judge_pairs(old, new, t, 3),
    "runs": lambda old, new, t: judge_runs(old[:1], new, t, 3),
    "mann-whitney": lambda old, new, t: judge_unpaired(old[1:], new, t, 3),
    "welch": lambda old, new, t: judge_unpaired(old[1:], new, t, 3, "welch"),
}
MIRROR = {Verdict.REGRESSED: Verdict.IMPROVED, Verdict.IMPROVED: Verdict.REGRESSED}

every_judge = pytest.mark.parametrize("judge", JUDGES.values(), ids=JUDGES)
repeatable = settings(derandomize=True, deadline=None, max_examples=40)
thresholds = st.sampled_from([0.0, 0.01, 0.02, 0.3])


@st.composite
def sides(draw: st.DrawFn) -> Sides:
    """Whole numbers from a narrow range, so that ties and zero differences are common."""
    count = draw(st.integers(3, 45))
    values = st.lists(st.integers(100, draw(st.integers(100, 110))), min_size=count, max_size=count)
    offset = draw(st.integers(-10, 10))
    return [float(v) for v in draw(values)], [float(v + offset) for v in draw(values)]


@pytest.mark.parametrize(
    "judge",
    [
        JUDGES["exact"],
        JUDGES["pairs"],
        judge_runs,
        judge_unpaired,
        lambda old, new, t: judge_unpaired(old, new, t, method="welch"),
    ],
    ids=JUDGES,
)
@repeatable
@given(sides(), thresholds)
def test_swapping_the_sides_mirrors_the_verdict(judge: Judge, data: Sides, t: float) -> None:
    old, new = data
    forward, backward = judge(old, new, t), judge(new, old, t)
    assert backward.verdict == MIRROR.get(forward.verdict, forward.verdict)
    assert forward.change is not None
    assert backward.change == pytest.approx(1 / (1 + forward.change) - 1)


@every_judge
@repeatable
@given(sides(), thresholds, st.sampled_from([1e-9, 1 / 3, 1e6]))
def test_units_do_not_matter(judge: Judge, data: Sides, t: float, unit: float) -> None:
    old, new = data
    plain, scaled = judge(old, new, t), judge([v * unit for v in old], [v * unit for v in new], t)
    assert scaled.verdict == plain.verdict
    figures = (plain.change, plain.low, plain.high)
    assert (scaled.change, scaled.low, scaled.high) == pytest.approx(figures, abs=1e-9)


@every_judge
@repeatable
@given(sides(), thresholds)
def test_the_figures_are_finite_and_bear_out_the_verdict(
    judge: Judge, data: Sides, t: float
) -> None:
    result = judge(*data, t)
    assert result.change is not None
    assert math.isfinite(result.change)
    if result.low is None or result.high is None:
        assert result.verdict == "inconclusive"
        return
    assert -1 <= result.low <= result.change <= result.high < math.inf
    if result.verdict == "regressed":
        assert result.change > t
        assert result.low > 0
    if result.verdict == "unchanged":
        assert 1 / (1 + t) - 1 - 1e-4 <= result.low <= result.high <= t + 1e-9


@repeatable
@given(sides(), thresholds)
def test_an_inconclusive_case_needs_more_pairs_than_it_has(data: Sides, t: float) -> None:
    judgement, needed = judge_pairs(*data, t, 3), pairs_needed(*data, t, 3)
    if judgement.verdict == "inconclusive":
        assert needed is None or needed > judgement.pairs
    else:
        assert needed == judgement.pairs
