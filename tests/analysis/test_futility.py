"""Giving a case up: seeded simulations of the rule, beside the procedure without it."""

from collections import Counter

import numpy as np
import pytest

from icount_stats import Verdict, is_futile, judge_pairs, looks, pairs_needed
from icount_stats.inputs import Array

OLD = np.ones(40)


def noisy(change: float, sd: float, seed: int) -> Array:
    return (1 + change) * np.exp(np.random.default_rng(seed).normal(0, sd, len(OLD)))


def in_full(new: Array) -> tuple[Verdict, int]:
    found = (judge_pairs(OLD[:look], new[:look], 0.02, 20) for look in looks(20))
    return next((each.verdict, each.pairs) for each in found if each.settled)


def given_up(new: Array, most: int = len(OLD)) -> int | None:
    return next((n for n in range(most) if is_futile(OLD[:n], new[:n], 0.02, 20)), None)


def test_noise_far_beyond_the_threshold_is_given_up_at_the_second_look() -> None:
    assert given_up(np.exp(np.resize([0.1, -0.1, 0.2, -0.2, 0.15, -0.15], 40))) == 18


def test_a_larger_max_pairs_keeps_the_same_case_going() -> None:
    new = np.exp(np.linspace(-0.11, 0.11, 24))
    assert is_futile(OLD[:24], new, 0.02, 20)
    assert not is_futile(OLD[:24], new, 0.02, 20, max_pairs=96)


@pytest.mark.parametrize("value", [1.0, 1.02, 1.5])
def test_pairs_without_any_noise_are_not_given_up(value: float) -> None:
    assert given_up(np.full(40, value)) is None


def test_a_few_wild_pairs_do_not_make_a_quiet_case_hopeless() -> None:
    new = noisy(0, 0.005, 0)
    new[[2, 5, 9, 13]] *= 1.5
    assert in_full(new)[1] > 18
    assert given_up(new) is None


@pytest.mark.parametrize(("change", "sd"), [(0, 0.08), (0.015, 0.02), (-0.02, 0.03)])
def test_a_case_that_is_given_up_is_inconclusive_and_not_told_to_raise_its_budget(
    change: float, sd: float
) -> None:
    stops = [(new, given_up(new)) for seed in range(30) for new in [noisy(change, sd, seed)]]
    stored = [(OLD[:pairs], new[:pairs], 0.02, 20) for new, pairs in stops if pairs]
    assert len(stored) >= 10
    assert {judge_pairs(*each).verdict for each in stored} == {Verdict.INCONCLUSIVE}
    assert all((pairs_needed(*each) or 500) > 40 for each in stored)


@pytest.mark.parametrize(
    ("change", "sd", "most_lost", "least_saved"),
    [(0, 0.025, 1, 0), (0.03, 0.025, 2, 0), (0.018, 0.02, 4, 0.08), (0.01, 0.06, 4, 0.25)],
)
def test_giving_up_saves_pairs_and_loses_few_verdicts(
    change: float, sd: float, most_lost: int, least_saved: float
) -> None:
    tally: Counter[str] = Counter()
    for seed in range(200):
        verdict, pairs = in_full(new := noisy(change, sd, seed))
        stop = given_up(new, pairs)
        lost = bool(stop) and verdict is not Verdict.INCONCLUSIVE
        tally.update(pairs=pairs, saved=pairs - (stop or pairs), lost=lost)
    assert tally["lost"] <= most_lost
    assert tally["saved"] >= least_saved * tally["pairs"]
