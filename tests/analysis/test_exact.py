import json
import math
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icount_stats import Judgement, Verdict, judge_exact


def test_a_verdict_prints_as_its_value() -> None:
    assert str(Verdict.REGRESSED) == f"{Verdict.REGRESSED}" == "regressed"
    assert json.dumps(Verdict.UNCHANGED) == '"unchanged"'


def test_judging_counts_and_pairs_does_not_import_scipy() -> None:
    code = (
        "import sys, icount_stats as s; s.judge_exact(1, 2); s.judge_pairs([1], [2], 0.02, 1);"
        "sys.exit('scipy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("old", "new", "threshold", "verdict"),
    [
        (1000, 1000, 0, "unchanged"),
        (10**14, 10**14 + 1, 0, "regressed"),
        (1000, 1011, 0.01, "regressed"),
        (1000, 990, 0.01, "improved"),
        (1000, 991, 0.01, "unchanged"),
        (1000, 499, 1.0, "improved"),
        (1000, 500, 1.0, "unchanged"),
    ],
)
def test_the_threshold_is_symmetric_on_the_log_scale(
    old: int, new: int, threshold: float, verdict: str
) -> None:
    assert judge_exact(old, new, threshold).verdict == verdict


@settings(derandomize=True, deadline=None)
@given(st.floats(1e-9, 1e15), st.integers(0, 5000))
def test_a_change_exactly_at_the_threshold_is_unchanged(old: float, thousandths: int) -> None:
    threshold = thousandths / 1000
    assert judge_exact(old, old * (1 + threshold), threshold).verdict == "unchanged"
    assert judge_exact(old, old / (1 + threshold), threshold).verdict == "unchanged"


@pytest.mark.parametrize(
    ("new", "verdict"),
    [(120, "unchanged"), (121, "regressed"), (80, "unchanged"), (79, "improved")],
)
def test_an_absolute_threshold_is_in_the_values_unit(new: int, verdict: str) -> None:
    assert judge_exact(100, new, 20, absolute=True).verdict == verdict


def test_zeros_have_verdicts() -> None:
    assert judge_exact(0, 0) == Judgement(Verdict.UNCHANGED, 0, 0, 0)
    assert judge_exact(0, 5, 0.5) == Judgement(Verdict.REGRESSED, None, None, None)
    assert judge_exact(5, 0, 0.5) == Judgement(Verdict.IMPROVED, -1, -1, -1)
    assert judge_exact(0, 5, 5, absolute=True).verdict == "unchanged"


@pytest.mark.parametrize(
    ("new", "verdict"),
    [(1005, "unchanged"), (1006, "inconclusive"), (1015, "inconclusive"), (1016, "regressed")],
)
def test_noise_across_the_threshold_is_inconclusive(new: int, verdict: str) -> None:
    judgement = judge_exact(1000, new, 0.01, noise=5)
    assert judgement.verdict == verdict
    assert judgement.low == pytest.approx((new - 5) / 1000 - 1)
    assert judgement.high == pytest.approx((new + 5) / 1000 - 1)


def test_a_change_too_large_for_a_float_is_none() -> None:
    assert judge_exact(1e-300, 1e300) == Judgement(Verdict.REGRESSED, None, None, None)


@pytest.mark.parametrize("name", ["old", "new", "threshold", "noise"])
@pytest.mark.parametrize("value", [-1, math.nan, math.inf])
def test_an_invalid_number_is_named(name: str, value: float) -> None:
    given = {"old": 1.0, "new": 1.0, "threshold": 0.0, "noise": 0.0, name: value}
    with pytest.raises(ValueError, match=f"{name} must be finite and not negative"):
        judge_exact(given["old"], given["new"], given["threshold"], noise=given["noise"])
