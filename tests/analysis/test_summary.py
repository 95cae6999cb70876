import math

import numpy as np
import pytest

from icount_stats import geometric_mean, median_interval


def test_a_doubling_and_a_halving_cancel() -> None:
    assert geometric_mean([1.0, -0.5]) == pytest.approx((0, None, None))


def test_a_weight_counts_like_repeats_of_the_case() -> None:
    assert geometric_mean([0.1, 0.5], [3, 1]) == pytest.approx(geometric_mean([0.1] * 3 + [0.5]))


def test_many_cases_do_not_narrow_the_interval_since_they_share_processes() -> None:
    mean = geometric_mean([0.02] * 100, intervals=[(0.01, 0.03)] * 100)
    assert (mean.change, mean.low, mean.high) == pytest.approx((0.02, 0.01, 0.03))


@pytest.mark.parametrize("missing", [None, (None, None), (0.0, None)])
def test_a_case_without_an_interval_leaves_the_mean_without_one_unless_weightless(
    missing: tuple[float | None, float | None] | None,
) -> None:
    intervals = [(0.0, 0.2), missing]
    assert geometric_mean([0.1, 0.1], None, intervals) == pytest.approx((0.1, None, None))
    assert geometric_mean([0.1, -1], [1, 0], intervals) == pytest.approx((0.1, 0.0, 0.2))


def test_a_fall_to_zero_takes_the_mean_with_it() -> None:
    assert geometric_mean([-1, 0.5]).change == -1


@pytest.mark.parametrize(
    ("changes", "weights", "intervals", "message"),
    [
        ([], None, None, "at least one change"),
        ([math.nan], None, None, "changes must be finite"),
        ([-2], None, None, "cannot be below -1"),
        ([0], [1, 1], None, "2 weights for 1 changes"),
        ([0], [0], None, "at least one must be positive"),
        ([0, 0], [2, -1], None, "must not be negative"),
        ([0], None, [], "0 intervals for 1 changes"),
        ([0], None, [(1, -1)], "runs backwards"),
    ],
)
def test_an_invalid_mean_is_refused_with_the_cause(
    changes: list[float],
    weights: list[float] | None,
    intervals: list[tuple[float, float]] | None,
    message: str,
) -> None:
    with pytest.raises(ValueError, match=message):
        geometric_mean(changes, weights, intervals)


def test_a_median_takes_six_samples_to_have_an_interval() -> None:
    assert median_interval([4]) == (4, None, None)
    assert median_interval([5, 1, 4, 2, 3]) == (3, None, None)
    assert median_interval([5, 1, 4, 2, 3, 0]) == (2.5, 0, 5)


def test_the_median_interval_covers_a_skewed_distribution() -> None:
    intervals = map(median_interval, np.random.default_rng(0).lognormal(0, 2, (1000, 15)))
    assert sum(bool(low and high and low <= 1 <= high) for _, low, high in intervals) >= 950


def test_an_invalid_median_is_refused_with_the_cause() -> None:
    with pytest.raises(ValueError, match="at least one sample"):
        median_interval([])
    with pytest.raises(ValueError, match="confidence must lie between 0 and 1"):
        median_interval([1], 95)
