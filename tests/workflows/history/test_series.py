"""Gaps, breaks, renames, repeats and noise."""

import numpy as np
import pytest

from harness import result, saved
from icount.results.environment import Counting, Environment
from icount.results.notes import make_note
from icount.results.run import Count, Result


def noise(count, sd=0.01):
    return 1000 * np.exp(np.random.default_rng(1).normal(0, sd, count))


def priced(version, **facts):
    return Environment(counting=Counting(engine="fork", pricing=version, dispatch="AVX2"), **facts)


def test_a_failure_is_a_gap_that_widens_the_range(db):
    db.counts([1000])
    db.add(result("add", 1, status="failed"))
    db.counts([1100])
    case = db.case()
    assert (case["failed_at"], case["instructions"]["values"]) == (["c1"], [1000, None, 1100])
    (point,) = case["instructions"]["change_points"]
    assert (point["after"], point["until"]) == ("c0", "c2")
    assert "this change covers every commit since c0" in db.show().out


def test_a_case_that_fails_now_shows_no_figure(db):
    db.add(result("add", 1234), result("never", status="failed"))
    db.add(result("add", status="failed"), result("never", status="failed"))
    trend = db.trend("-k", "add")
    assert (trend["latest"], trend["change"], trend["total"]) == (None, None, None)
    table = db.show().out
    assert "1,234" not in table
    assert "never has no figure at any commit" in table
    assert "2 cases: 2 failed." in table


def test_a_retry_fills_the_gap(db):
    db.add(result("add", status="failed"))
    db.repeat(result("add", 1000))
    case = db.case()
    assert (case["status"], case["failed_at"], case["instructions"]["latest"]) == ("ok", [], 1000)


def test_shards_of_one_commit_make_one_commit(db):
    db.add(result("add", 1000))
    db.repeat(result("mul", 2000))
    assert [case["instructions"]["values"] for case in db.document()["cases"]] == [
        [1000],
        [2000],
    ]


def test_repeats_give_their_median_and_disagreement_is_flagged(db):
    db.counts([1000, 1000])
    db.repeat(result("add", 1030))
    db.repeat(result("add", 1020))
    trend = db.trend()
    assert (trend["latest"], trend["verdict"]) == (1020, "inconclusive")
    assert (trend["flags"], trend["change_points"]) == (["unstable"], [])


def test_an_edited_definition_is_a_break_and_no_change_point(db):
    db.add(result("add", 1000, 50, definition="a"))
    db.add(result("add", 5000, 250, definition="b"))
    case = db.case()
    for trend in (case["instructions"], case["time"]):
        assert (trend["change_points"], trend["change"], trend["total"]) == ([], None, None)
        assert [found["commit"] for found in trend["breaks"]] == ["c1"]


@pytest.mark.parametrize(("code", "broken"), [("once", "instructions"), ("renewed", "time")])
def test_another_way_of_calling_is_a_break_and_no_change_point(db, code, broken):
    for _ in range(8):
        db.add(result("add", 1000, 50))
    for _ in range(8):
        db.add(result("add", 5000, 250, notes=[make_note(code)]))
    trend = db.case()[broken]
    assert (trend["change_points"], [b["commit"] for b in trend["breaks"]]) == ([], ["c8"])


def test_new_pricing_breaks_counts_and_leaves_times_whole(db):
    for count, version in ((1000, "1"), (2000, "3"), (2002, "3")):
        db.add(result("add", count, 50), environment=priced(version))
    case = db.case()
    assert "pricing versions (1 and 3)" in case["instructions"]["breaks"][0]["reason"]
    assert (case["instructions"]["baseline"], case["instructions"]["change_points"]) == (2000, [])
    assert case["time"]["breaks"] == []


def test_results_that_say_nothing_do_not_hide_a_break(db):
    db.add(result("add", 1000))
    db.add(result("add", 1000), environment=priced("1"))
    db.add(result("add", 1000))
    db.add(result("add", 2000), environment=priced("3"))
    trend = db.trend()
    assert (trend["change_points"], len(trend["breaks"])) == ([], 1)


def test_a_change_point_names_what_else_changed(db):
    db.add(result("add", 1000), environment=Environment(libc="2.35"))
    db.add(result("add", 1100), environment=Environment(libc="2.36"))
    assert "libc differs (2.35 and 2.36)" in db.show().out


def test_runs_of_two_architectures_are_not_averaged(db):
    db.add(result("add", 1000), environment=Environment(arch="aarch64"))
    db.repeat(result("add", 3000), environment=Environment(arch="x86_64"))
    assert db.trend()["latest"] == 3000
    assert "some runs of c0 are left out" in db.show().err


def test_another_window_length_is_no_step(db):
    for count, calls in ((1000.0, 8), (1002.0, 4), (1004.0, 4)):
        db.add(Result(id="add", instructions=Count(per_call=count, calls=calls)))
    assert [point["commit"] for point in db.trend()["change_points"]] == ["c2"]


def test_a_chain_of_renames_is_one_case_with_its_baseline(db, tmp_path):
    db.add(result("first", 1000))
    db.add(result("second", 1000, aliases=["first"]))
    db.add(result("third", 1100))
    db.add(result("third", 1100, aliases=["second"]))
    base = saved(tmp_path / "base.json", result("first", 999))
    case = db.case("--baseline", base, "-k", "first")
    assert (case["id"], case["former_ids"]) == ("third", ["second", "first"])
    assert case["instructions"]["values"] == [1000, 1000, 1100, 1100]
    assert case["instructions"]["baseline"] == 999


def test_cases_that_ran_side_by_side_stay_apart(db):
    db.add(result("old", 1000), result("new", 5000, aliases=["old"]))
    db.add(result("new", 5000, aliases=["old"]))
    statuses = {case["id"]: case["status"] for case in db.document()["cases"]}
    assert statuses == {"new": "ok", "old": "absent"}


def test_a_step_in_noisy_times_is_found_with_its_range(db):
    db.times(noise(30) * np.repeat([1, 1.1], 15))
    trend = db.trend()
    (point,) = trend["change_points"]
    assert (trend["method"], point["after"], point["until"]) == ("ranks", "c14", "c15")
    assert point["change"] == pytest.approx(0.1, abs=0.015)
    assert trend["flags"] == []


def test_a_jump_in_time_is_laid_on_its_own_commit_only(db):
    values = noise(22) * np.repeat([1, 1.3], [20, 2])
    db.times(values[:21])
    assert db.trend()["verdict"] == "regressed"
    db.times(values[21:])
    trend = db.trend()
    assert trend["verdict"] == "inconclusive"
    assert trend["change"] == pytest.approx(0, abs=0.04)
    assert trend["drift"] == pytest.approx(0.3, abs=0.04)


def test_a_short_timing_history_is_read_as_it_stands(db):
    db.times([100, 100, 120, 120, 120, 120])
    trend = db.trend()
    assert (trend["change"], trend["drift"]) == (0, pytest.approx(0.2))
    assert trend["flags"] == []
    assert "Change points in time take 10 commits" in db.show().out


def test_creeping_times_are_drift(db):
    db.times(noise(60, 0.002) * np.linspace(1, 1.06, 60))
    assert db.trend()["flags"] == ["drift"]


def test_scattered_times_are_unstable(db):
    db.times(noise(20, 0.2))
    trend = db.trend()
    assert (trend["flags"], trend["change_points"]) == (["unstable"], [])


@pytest.mark.parametrize("high", [1005, 1100])
def test_a_count_with_two_states_is_flagged_and_has_no_change_points(db, high):
    db.counts([high if bit == "1" else 1000 for bit in "0100110100010110"])
    trend = db.trend()
    assert (trend["flags"], trend["change_points"]) == (["two-state"], [])


def test_a_large_step_shows_through_a_jittery_count(db):
    db.counts([1000, 1002, 1000, 1002, 1000, 1002, 1000, 1050, 1052])
    trend = db.trend()
    assert [point["commit"] for point in trend["change_points"]] == ["c7"]
    assert "drift" not in trend["flags"]


def test_a_reverted_regression_is_two_change_points_and_no_flag(db):
    db.counts([1000] * 4 + [1100] * 4 + [1000] * 4)
    trend = db.trend()
    assert [point["verdict"] for point in trend["change_points"]] == ["regressed", "improved"]
    assert trend["flags"] == []
