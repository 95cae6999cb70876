"""Change points and the flags on a series."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import icount_stats
from icount_stats import MIN_SERIES, Step, exact_steps, rank_steps, scatter, two_states, wavers

ANALYSIS = Path(__file__).parents[2] / "analysis"


def noisy(levels, lengths, sd=0.01, seed=0):
    truth = np.repeat(levels, lengths)
    return truth * np.exp(np.random.default_rng(seed).normal(0, sd, len(truth)))


def places(steps):
    return [step.index for step in steps]


def test_exact_steps_are_the_moves_beyond_the_resolution_and_the_noise():
    values = [1000, 1001, 1010, 1010, 0, 5]
    assert places(exact_steps(values)) == [1, 2, 4, 5]
    assert exact_steps(values, 0.005)[0] == Step(2, 2, 2, 1001, 1010)
    assert places(exact_steps(values, 0.005, [0, 0, 9, 0, 0, 0])) == [4, 5]


@pytest.mark.parametrize("values", [[], [5], [5] * 40])
def test_nothing_is_found_in_an_empty_or_constant_series(values):
    assert (exact_steps(values), rank_steps(values), two_states(values)) == ((), (), None)


def test_several_steps_are_found_with_their_levels():
    steps = rank_steps(noisy([100, 110, 95, 130], [30, 12, 40, 15]))
    assert places(steps) == [30, 42, 82]
    assert [step.new for step in steps] == pytest.approx([110, 95, 130], rel=0.01)


def test_a_reverted_regression_is_found_in_a_long_series():
    assert places(rank_steps(noisy([100, 110, 100], [120, 8, 120]))) == [120, 128]


def test_wild_values_are_no_change():
    values = noisy([100], [60])
    values[[20, 21, 59]] = 5000
    assert rank_steps(values) == ()


def test_a_faint_step_gets_a_range_that_holds_it():
    (step,) = rank_steps(noisy([100, 101], [60, 60]))
    assert step.earliest <= 60 <= step.latest
    assert step.earliest < step.latest


def test_the_shortest_series_that_can_show_a_change():
    values = noisy([100, 200], [MIN_SERIES // 2] * 2)
    assert places(rank_steps(values)) == [MIN_SERIES // 2]
    assert rank_steps(values[1:]) == ()


def test_the_unit_does_not_matter():
    values = noisy([100, 103], [25, 25])
    assert places(rank_steps(values)) == places(rank_steps(values * 1e9)) != []


def test_scatter_ignores_steps():
    assert scatter(noisy([100, 300], [500, 500], sd=0.02)) == pytest.approx(0.02, rel=0.1)
    assert scatter([1, 2, 3]) is None


def test_two_states_take_repeated_switches():
    assert two_states(noisy([100, 120] * 4, [3] * 8)) == pytest.approx((100, 120), rel=0.01)
    assert two_states(noisy([100, 120, 100], [8] * 3)) is None
    assert two_states([1000, 1005] * 5) == pytest.approx((1000, 1005))
    assert two_states([1000, 1005] * 5, 0.01) is None


def test_steps_waver_where_they_often_turn_back():
    assert wavers(exact_steps([1, 2] * 4), 8)
    assert not wavers(exact_steps([1, 2] * 4), 1000)
    assert not wavers(exact_steps(list(range(8))), 8)


@pytest.mark.parametrize(
    "call",
    [
        lambda: rank_steps([1, 0]),
        lambda: exact_steps([1, float("nan")]),
        lambda: exact_steps([1, -1]),
        lambda: exact_steps([1, 2], noise=[0]),
    ],
)
def test_invalid_input_is_refused(call):
    with pytest.raises(ValueError, match=r"values|noise"):
        call()


@pytest.fixture
def calibration(monkeypatch):
    monkeypatch.syspath_prepend(ANALYSIS)
    return lambda: runpy.run_path(str(ANALYSIS / "calibrate_changes.py"))


@pytest.mark.slow
@pytest.mark.parametrize("noise", ["t(3)", "two states"])
def test_false_alarms_are_rare(calibration, noise):
    script = calibration()
    rate = script["rate"](script["UNCHANGED"][1], script["NOISES"][noise], 1000, 0)
    assert rate <= script["MOST_FALSE_ALARMS"]


def test_a_five_percent_step_is_nearly_always_in_its_range(calibration):
    script = calibration()
    scenario = script["Scenario"]("", 100, range(50, 100), 0.05, script["in_range"])
    assert script["rate"](scenario, script["NOISES"]["normal"], 200, 0) >= 0.95


def test_a_detector_that_cries_wolf_fails_the_calibration(calibration, monkeypatch, capsys):
    monkeypatch.setattr(icount_stats, "rank_steps", lambda _: (Step(1, 1, 1, 1.0, 2.0),))
    assert calibration()["main"](["--series", "1"]) == 1
    assert "Above 2.5%: no change in 20" in capsys.readouterr().out
