"""Finding the period of made-up calls."""

import numpy as np
import pytest

from icount.measure import periods

CALLS = 3016


def calls(period, phase=0, spike=50):
    return [10 + spike * (index % period == phase) for index in range(CALLS)]


def timed(costs, seed):
    """With jitter, interrupts and a slow spell."""
    random = np.random.default_rng(seed)
    times = np.array(costs) * 300 * random.lognormal(0, 0.05, len(costs))
    times[random.integers(len(costs), size=8)] += 200_000
    times[1000:1500] *= 1.6
    return times.astype(int).tolist()


@pytest.mark.parametrize("period", [2, 7, 16, 50, 333, 1000])
def test_lines_give_the_period_in_any_phase(period):
    assert {periods.of_lines(calls(period, phase)) for phase in (0, 1, period - 1)} == {period}


def test_two_periods_make_their_common_multiple():
    assert periods.of_lines(np.add(calls(8), calls(100)).tolist()) == 200


def test_what_happens_once_is_no_period():
    assert periods.of_lines([10] * 500 + [900] + [10] * 2500) == 1


def test_one_spike_is_not_yet_steady_or_periodic():
    assert periods.of_lines(calls(1000, 500)[:1016]) is None


def test_lines_that_never_repeat_have_no_period():
    assert periods.of_lines(np.random.default_rng(0).integers(9, 12, CALLS).tolist()) is None


@pytest.mark.parametrize("period", [3, 10, 82, 1000])
def test_times_give_the_period_through_noise(period):
    found = {periods.of_times(timed(calls(period, 2, 5 * period), seed)) for seed in range(5)}
    assert found == {period}


def test_noise_alone_has_no_period():
    assert {periods.of_times(timed([10] * CALLS, seed)) for seed in range(20)} == {1}
