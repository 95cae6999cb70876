"""An interval holds exactly the shifts that the matching test of SciPy does not reject."""

import math

import numpy as np
import pytest
from scipy import stats

from icount_stats import Judgement, judge_pairs, judge_runs, judge_unpaired, median_interval
from icount_stats.ranks import signed_rank_depth

NUDGE = 1e-10


def log_bounds(judgement: Judgement) -> tuple[float, float]:
    assert judgement.low is not None
    assert judgement.high is not None
    return math.log1p(judgement.low), math.log1p(judgement.high)


@pytest.mark.parametrize("count", [7, 8, 12, 18, 27, 40])
def test_the_paired_interval_inverts_the_exact_wilcoxon_test(count: int) -> None:
    ratios = np.random.default_rng(count).normal(0, 0.02, count)
    low, high = log_bounds(judge_pairs(np.ones(count), np.exp(ratios), 0.0, 20))

    def p(shift: float) -> float:
        return float(stats.wilcoxon(ratios - shift, method="exact").pvalue) / 2

    assert p(low - NUDGE) <= 0.0125 < p(low + NUDGE)
    assert p(high + NUDGE) <= 0.0125 < p(high - NUDGE)


@pytest.mark.parametrize("count", [12, 18, 27, 40])
def test_an_alarm_is_the_wilcoxon_test_at_the_suites_level(count: int) -> None:
    rng = np.random.default_rng(count)
    outcomes = set()
    for _ in range(40):
        ratios = rng.normal(4.2 * 0.02 / math.sqrt(count), 0.02, count)
        p = stats.wilcoxon(ratios, alternative="greater", method="exact").pvalue
        alarm = judge_pairs(np.ones(count), np.exp(ratios), 0.0, 20).verdict == "regressed"
        assert alarm == (p <= 0.05 / (8 * 20))
        outcomes.add(alarm)
    assert outcomes == {True, False}


def test_the_signed_rank_table_stays_accurate_for_hundreds_of_pairs() -> None:
    count = 300
    mean, variance = count * (count + 1) / 4, count * (count + 1) * (2 * count + 1) / 24
    expected = stats.norm.ppf(0.0125, mean, math.sqrt(variance))
    assert signed_rank_depth(count, 0.0125) == pytest.approx(expected, abs=10)


@pytest.mark.parametrize(
    "sizes", [(4, 4), (3, 9), (1, 45), (10, 10), (25, 14), (150, 120), (1100, 1000)]
)
def test_the_unpaired_interval_inverts_the_mann_whitney_test(sizes: tuple[int, int]) -> None:
    rng = np.random.default_rng(sizes)
    old, new = rng.normal(0, 0.5, sizes[0]), rng.normal(0.1, 0.5, sizes[1])
    judgement = judge_unpaired(np.exp(old), np.exp(new), 0.02)
    low, high = log_bounds(judgement)

    def p(shift: float) -> float:
        if max(sizes) > 100:
            return float(stats.mannwhitneyu(new - shift, old, method="asymptotic").pvalue)
        return float(stats.mannwhitneyu(new - shift, old, method="exact").pvalue)

    assert p(low - NUDGE) <= 0.05 < p(low + NUDGE)
    assert p(high + NUDGE) <= 0.05 < p(high - NUDGE)
    assert judgement.change == pytest.approx(math.expm1(np.median(np.subtract.outer(new, old))))


@pytest.mark.parametrize("sizes", [(2, 3), (3, 12), (30, 8)])
def test_welch_and_run_intervals_match_the_t_tests(sizes: tuple[int, int]) -> None:
    rng = np.random.default_rng(sizes)
    old, new = rng.normal(0, 0.01, sizes[0]), rng.normal(0.03, 0.04, sizes[1])
    welch = judge_unpaired(np.exp(old), np.exp(new), 0.02, method="welch")
    runs = judge_runs(np.exp(old), np.exp(new), 0.02)
    for judgement, equal_var in ((welch, False), (runs, True)):
        expected = stats.ttest_ind(new, old, equal_var=equal_var).confidence_interval()
        assert log_bounds(judgement) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("count", [6, 9, 20, 101])
@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_the_median_interval_matches_the_quantile_test(count: int, confidence: float) -> None:
    samples = np.random.default_rng(count).normal(0, 1, count)
    expected = np.ravel(stats.quantile_test(samples).confidence_interval(confidence))
    median, low, high = median_interval(samples, confidence)
    assert (median, low, high) == pytest.approx((np.median(samples), *expected))
