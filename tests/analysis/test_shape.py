import numpy as np
import pytest

from icount_stats import outliers, two_modes

STEADY = [100.0, 101.0, 99.0, 100.5, 99.5, 100.2, 99.8, 100.7]
SLOW = [115.0, 116.0, 114.0, 115.5, 114.5]


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e6])
def test_strays_on_either_side_are_found_by_index(unit: float) -> None:
    samples = [value * unit for value in [150.0, *STEADY, 70.0]]
    assert outliers(samples) == (0, 9)
    assert two_modes(samples) is None


def test_two_groups_are_modes_and_their_members_are_not_outliers() -> None:
    assert two_modes(SLOW + STEADY) == pytest.approx((100.1, 115), abs=0.01)
    assert outliers(SLOW + STEADY) == ()


def test_a_stray_beside_two_modes_is_still_an_outlier() -> None:
    samples = [150.0, *SLOW * 2, *STEADY * 2]
    assert two_modes(samples) is not None
    assert outliers(samples) == (0,)


def test_differences_under_three_percent_are_never_flagged() -> None:
    assert outliers([100] * 9 + [102.9]) == ()
    assert outliers([100] * 9 + [103.1]) == (9,)
    assert two_modes([100] * 10 + [102.9] * 10 + [104]) is None
    assert two_modes([100] * 10 + [103.1] * 10) == pytest.approx((100, 103.1))


@pytest.mark.parametrize("samples", [[], [1], [1, 1, 9, 9], [1, 1, 1, 9], [5] * 20])
def test_too_few_or_equal_samples_are_not_flagged(samples: list[float]) -> None:
    assert outliers(samples) == ()
    assert two_modes(samples) is None


@pytest.mark.parametrize("count", [5, 6, 8, 10, 20, 40])
def test_normal_noise_is_rarely_flagged(count: int) -> None:
    sets = np.exp(np.random.default_rng(count).normal(0, 0.025, (1000, count)))
    assert sum(bool(outliers(samples)) for samples in sets) <= 25
    assert sum(bool(two_modes(samples)) for samples in sets) <= 25


def test_samples_must_be_positive() -> None:
    for flag in (outliers, two_modes):
        with pytest.raises(ValueError, match="samples must be positive"):
            flag([1, 2, 0])
