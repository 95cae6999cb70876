import math
import statistics
from typing import Literal

import numpy as np
import pytest

from icount_stats import Judgement, Verdict, judge_runs, judge_unpaired

Method = Literal["mann-whitney", "welch"]
METHODS = ["mann-whitney", "welch"]


def test_a_lone_run_is_held_against_the_prediction_interval_of_the_others() -> None:
    runs = [10.0, 10.4, 9.7, 10.2]
    judgement = judge_runs([14.0], runs, 0.02, cases=5)
    margin = 3.182446 * statistics.stdev(map(math.log, runs)) * math.sqrt(1 + 1 / 4)
    ratio = statistics.geometric_mean(runs) / 14
    assert judgement.verdict == "improved"
    assert judgement.low == pytest.approx(ratio * math.exp(-margin) - 1)
    assert judgement.high == pytest.approx(ratio * math.exp(margin) - 1)


def test_a_lone_run_from_the_same_machine_rarely_raises_an_alarm() -> None:
    trials = np.exp(np.random.default_rng(0).normal(0, 0.1, (2000, 9)))
    verdicts = [judge_runs(runs[:1], runs[1:], 0.02).verdict for runs in trials]
    assert verdicts.count(Verdict.REGRESSED) / len(trials) <= 0.03


def test_more_cases_take_more_evidence_but_leave_the_interval_alone() -> None:
    alone = judge_runs([10.0, 10.1, 9.9], [11.0], 0.02, cases=1)
    among_many = judge_runs([10.0, 10.1, 9.9], [11.0], 0.02, cases=100)
    assert (alone.verdict, among_many.verdict) == ("regressed", "inconclusive")
    assert (alone.low, alone.high) == (among_many.low, among_many.high)


@pytest.mark.parametrize(("old", "new"), [([1, 2], [1, 2]), ([], [1, 2, 3]), ([1], [1])])
def test_too_few_runs_are_refused(old: list[float], new: list[float]) -> None:
    with pytest.raises(ValueError, match="3 or more runs on one side"):
        judge_runs(old, new, 0.02)


def test_identical_runs_are_unchanged() -> None:
    assert judge_runs([5, 5, 5], [5], 0.0).verdict == "unchanged"


def test_a_bound_too_large_for_a_float_is_none() -> None:
    assert judge_runs([1e-200, 1, 1e200], [1], 0.02).high is None


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("change", "verdict"), [(0.1, "regressed"), (-0.1, "improved"), (0.0, "unchanged")]
)
def test_clear_replicates_get_their_verdict(method: Method, change: float, verdict: str) -> None:
    rng = np.random.default_rng(0)
    old, new = rng.normal(1, 0.005, 10), rng.normal(1 + change, 0.005, 14)
    assert judge_unpaired(old, new, 0.02, 20, method).verdict == verdict


@pytest.mark.parametrize("method", METHODS)
def test_single_samples_give_a_change_and_no_more(method: Method) -> None:
    judgement = judge_unpaired([1], [2], 0.02, method=method)
    assert (judgement.verdict, judgement.low, judgement.high) == ("inconclusive", None, None)
    assert judgement.change == pytest.approx(1)
    nothing = Judgement(Verdict.INCONCLUSIVE, None, None, None)
    assert judge_unpaired([], [2], 0.02, method=method) == nothing


@pytest.mark.parametrize("method", METHODS)
def test_replicates_that_all_tie_are_judged(method: Method) -> None:
    assert judge_unpaired([1] * 5, [1] * 5, 0.0, method=method).verdict == "unchanged"
    assert judge_unpaired([1] * 5, [2] * 5, 0.02, method=method).verdict == "regressed"


def test_an_unknown_method_is_refused() -> None:
    with pytest.raises(ValueError, match="got 'sign'"):
        judge_unpaired([1], [1], 0.02, method="sign")  # type: ignore[arg-type]
