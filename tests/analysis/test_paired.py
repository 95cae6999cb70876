import math

import numpy as np
import pytest

from icount_stats import (
    PairedJudgement,
    Verdict,
    detectable_change,
    judge_pairs,
    looks,
    pairs_needed,
    settling_threshold,
)
from icount_stats.inputs import Array


def pairs(count: int, change: float = 0, sd: float = 0.01, seed: int = 0) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    return np.full(count, 100.0), 100 * (1 + change) * np.exp(rng.normal(0, sd, count))


def spread_evenly(count: int, change: float, width: float) -> tuple[Array, Array]:
    """Pairs whose estimate is exactly `change`."""
    return np.ones(count), (1 + change) * np.exp(np.linspace(-width, width, count))


def test_twenty_cases_are_looked_at_four_times_up_to_forty_pairs() -> None:
    assert looks(20) == (12, 18, 27, 40)
    assert looks(20, max_pairs=96) == (12, 24, 48, 96)


@pytest.mark.parametrize("cases", [1, 2, 20, 6553, 6554, 100_000, 10**15])
def test_the_first_look_can_raise_an_alarm_for_any_number_of_cases(cases: int) -> None:
    schedule = looks(cases)
    assert len(schedule) == 4
    assert list(schedule) == sorted(set(schedule))
    assert schedule[0] == math.ceil(math.log2(160 * cases))
    assert judge_pairs(*pairs(schedule[0], 0.2), 0.02, cases).verdict == "regressed"


@pytest.mark.parametrize(
    ("change", "verdict"), [(0.1, "regressed"), (-0.1, "improved"), (0.0, "unchanged")]
)
def test_a_clear_case_settles_at_the_first_look(change: float, verdict: str) -> None:
    judgement = judge_pairs(*pairs(12, change), 0.02, 20)
    assert (judgement.verdict, judgement.pairs, judgement.settled) == (verdict, 12, True)
    assert judgement.change == pytest.approx(change, abs=0.01)


def test_a_certain_change_below_the_threshold_is_unchanged() -> None:
    assert judge_pairs(*pairs(12, 0.018, sd=1e-5), 0.02, 20).verdict == "unchanged"


def test_no_pairs_give_no_figures() -> None:
    empty = PairedJudgement(Verdict.INCONCLUSIVE, None, None, None, 0, False)
    assert judge_pairs([], [], 0.02, 1) == empty


@pytest.mark.parametrize("count", range(1, 12))
def test_pairs_before_the_first_look_give_an_estimate_but_no_verdict(count: int) -> None:
    judgement = judge_pairs([1] * count, [2] * count, 0.02, 20)
    assert (judgement.verdict, judgement.pairs, judgement.settled) == ("inconclusive", count, False)
    assert judgement.change == pytest.approx(1)
    assert (judgement.low is None) == (judgement.high is None) == (count < 7)


def test_pairs_between_looks_wait_for_the_next_one() -> None:
    new = [0.999] + [1.1] * 17
    for count in range(12, 18):
        judgement = judge_pairs([1] * count, new[:count], 0.02, 20)
        assert (judgement.verdict, judgement.pairs) == ("inconclusive", count)
        assert not judgement.settled
    assert judge_pairs([1] * 18, new, 0.02, 20).verdict == "regressed"


def test_a_few_pairs_past_a_settled_look_change_nothing() -> None:
    old, new = pairs(17, 0.1)
    assert judge_pairs(old, new, 0.02, 20) == judge_pairs(old[:12], new[:12], 0.02, 20)


def test_the_last_look_settles_even_an_inconclusive_case() -> None:
    judgement = judge_pairs(*pairs(45, sd=0.3), 0.02, 20)
    assert (judgement.verdict, judgement.pairs, judgement.settled) == ("inconclusive", 40, True)
    assert not judge_pairs(*pairs(45, sd=0.3), 0.02, 20, max_pairs=80).settled


def test_another_threshold_is_judged_on_all_the_stored_pairs() -> None:
    data = pairs(40, 0.02)
    strict, loose = judge_pairs(*data, 0.005, 20), judge_pairs(*data, 0.2, 20)
    assert (strict.verdict, loose.verdict) == ("regressed", "unchanged")
    assert strict.pairs == loose.pairs == 40
    assert (strict.change, strict.low, strict.high) == (loose.change, loose.low, loose.high)


def test_ties_and_zero_differences_are_judged() -> None:
    assert judge_pairs([7] * 12, [7] * 12, 0.0, 20).verdict == "unchanged"
    assert judge_pairs([100] * 12, [102] * 12, 0.02, 20).verdict == "unchanged"
    assert judge_pairs([100] * 12, [103] * 12, 0.02, 20).verdict == "regressed"
    assert judge_pairs([7] * 18, [7] * 17 + [8], 0.0, 20).verdict == "unchanged"


def test_one_wild_process_only_delays_the_verdict_by_a_look() -> None:
    old, new = pairs(18, sd=0.003)
    new[3] *= 50
    early = judge_pairs(old[:12], new[:12], 0.02, 20)
    assert not early.settled
    assert early.change == pytest.approx(0, abs=0.005)
    assert judge_pairs(old, new, 0.02, 20).verdict == "unchanged"


@pytest.mark.parametrize("count", [12, 20, 40])
def test_the_settling_threshold_is_the_smallest_that_reads_unchanged(count: int) -> None:
    data = pairs(count, -0.02, sd=0.04)
    threshold = settling_threshold(*data, 20)
    assert threshold is not None
    assert judge_pairs(*data, threshold, 20).verdict == "unchanged"
    assert judge_pairs(*data, threshold * 0.999, 20).verdict != "unchanged"


def test_a_change_just_above_the_detectable_one_is_detected() -> None:
    detectable = detectable_change(*spread_evenly(27, 0, 0.05), 20)
    assert detectable is not None
    assert judge_pairs(*spread_evenly(27, detectable * 1.01, 0.05), 0, 20).verdict == "regressed"
    assert judge_pairs(*spread_evenly(27, detectable * 0.99, 0.05), 0, 20).verdict != "regressed"


def test_before_the_first_look_nothing_is_detectable_and_no_threshold_settles() -> None:
    assert detectable_change(*pairs(11), 20) is None
    assert settling_threshold(*pairs(11), 20) is None


@pytest.mark.parametrize("count", [0, 1, 3, 11])
def test_a_clear_case_cut_short_needs_the_first_look(count: int) -> None:
    assert pairs_needed(*pairs(count, 0.5), 0.02, 20) == 12


def test_a_case_with_a_verdict_needs_no_more_pairs() -> None:
    assert pairs_needed(*pairs(18, 0.5), 0.02, 20) == 18


@pytest.mark.parametrize("change", [0.0199, 0.02, 0.0201, -0.0196])
def test_no_practical_number_of_pairs_settles_a_change_at_the_threshold(change: float) -> None:
    assert pairs_needed(*spread_evenly(40, change, 0.08), 0.02, 20) is None


@pytest.mark.parametrize(("change", "verdict"), [(0.005, "unchanged"), (0.035, "regressed")])
def test_the_pairs_needed_usually_settle_the_case(change: float, verdict: str) -> None:
    needed = pairs_needed(*spread_evenly(40, change, 0.09), 0.02, 20)
    assert needed is not None
    assert needed > 40
    sd = 0.09 / math.sqrt(3)
    verdicts = [
        judge_pairs(*pairs(needed, change, sd, seed), 0.02, 20, max_pairs=needed).verdict
        for seed in range(100)
    ]
    assert 65 <= verdicts.count(Verdict(verdict)) <= 98


@pytest.mark.parametrize(
    ("old", "new", "threshold", "cases", "message"),
    [
        ([1, 2], [1], 0.02, 1, "got 2 and 1"),
        ([1, 0], [1, 1], 0.02, 1, "old must be positive and finite, got 0.0 at index 1"),
        ([1], [math.nan], 0.02, 1, "new must be positive and finite"),
        ([[1]], [[1]], 0.02, 1, "flat sequence"),
        (["fast"], [1], 0.02, 1, "old must be a flat sequence"),
        ([1], [1], -0.02, 1, "threshold must be"),
        ([1], [1], 0.02, 0, "cases must be at least 1"),
    ],
)
def test_invalid_pairs_are_refused_with_the_cause(
    old: list[float], new: list[float], threshold: float, cases: int, message: str
) -> None:
    with pytest.raises(ValueError, match=message):
        judge_pairs(old, new, threshold, cases)


def test_an_impractical_last_look_is_refused() -> None:
    with pytest.raises(ValueError, match="max_pairs must be from 1 to 500"):
        looks(1, max_pairs=501)
