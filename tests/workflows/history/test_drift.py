"""This change, apart from the drift since the baseline."""

import pytest

from harness import cli, result, saved

FIVE_SMALL_STEPS = [100_000 * 1.004**step for step in range(6)]


def test_five_commits_of_0_4_percent_are_drift(db):
    db.counts(FIVE_SMALL_STEPS)
    trend = db.trend()
    assert (trend["verdict"], trend["flags"]) == ("unchanged", ["drift"])
    assert trend["change"] == pytest.approx(0.004)
    assert trend["drift"] == pytest.approx(1.004**4 - 1)
    assert trend["total"] == pytest.approx(1.004**5 - 1)
    assert [point["commit"] for point in trend["change_points"]] == ["c1", "c2", "c3", "c4", "c5"]
    outcome = db.show()
    assert outcome.code == 0
    assert "102,016 +0.40% +1.61% +2.02% drift [1]" in " ".join(outcome.out.split())
    assert "1 case: 1 drifted. 5 change points." in outcome.out


def test_drift_is_measured_from_a_baseline_file(db, tmp_path):
    db.counts(FIVE_SMALL_STEPS[1:])
    trend = db.trend("--baseline", saved(tmp_path / "base.json", result("add", 100_000)))
    assert (trend["baseline"], trend["flags"]) == (100_000, ["drift"])
    assert trend["total"] == pytest.approx(1.004**5 - 1)


def test_a_refreshed_baseline_ends_the_drift(db, tmp_path):
    db.counts(FIVE_SMALL_STEPS)
    fresh = saved(tmp_path / "base.json", result("add", FIVE_SMALL_STEPS[4]))
    trend = db.trend("--baseline", fresh)
    assert (trend["drift"], trend["flags"]) == (0, [])


def test_a_large_step_before_the_baseline_does_not_excuse_later_drift(db, tmp_path):
    db.counts([50_000, *FIVE_SMALL_STEPS])
    base = saved(tmp_path / "base.json", result("add", 100_000))
    assert db.trend("--baseline", base)["flags"] == ["drift"]


def test_steps_too_small_to_list_still_add_up(db):
    db.counts([100_000 + 100 * step for step in range(13)])
    trend = db.trend()
    assert (trend["change_points"], trend["flags"]) == ([], ["drift"])


def test_one_large_step_is_a_change_point_and_not_drift(db):
    db.counts([1000, 1000, 1050, 1050])
    trend = db.trend()
    assert (trend["change"], trend["verdict"], trend["flags"]) == (0, "unchanged", [])
    assert trend["drift"] == pytest.approx(0.05)
    (point,) = trend["change_points"]
    assert (point["after"], point["until"], point["verdict"]) == ("c1", "c2", "regressed")


def test_a_regression_is_shown_and_never_gates(db):
    db.counts([1000, 1000, 2000])
    outcome = db.show()
    assert outcome.code == 0
    assert "1 regressed in this change" in outcome.out


def test_a_cases_own_threshold_outranks_the_option(db):
    for value in FIVE_SMALL_STEPS:
        db.add(result("own", value, threshold="5%"), result("plain", value))
    flags = {c["id"]: c["instructions"]["flags"] for c in db.document()["cases"]}
    assert flags == {"own": [], "plain": ["drift"]}
    assert db.trend("-k", "plain", "--threshold", "3000instr")["flags"] == []
    assert db.trend("-k", "own", "--threshold", "0.1%")["verdict"] == "unchanged"


def test_a_reviewed_baseline_is_read_like_a_run(db, tmp_path):
    db.counts(FIVE_SMALL_STEPS)
    run = saved(tmp_path / "run.json", result("add", 99_000))
    assert cli("baseline", "update", tmp_path / "baseline.txt", run).code == 0
    trend = db.trend("--baseline", tmp_path / "baseline.txt")
    assert (trend["baseline"], trend["flags"]) == (99_000, ["drift"])


def test_a_baselines_own_margin_counts(db, tmp_path):
    db.counts(FIVE_SMALL_STEPS)
    base = saved(tmp_path / "base.json", result("add", 100_000, threshold="5%"))
    trend = db.trend("--baseline", base)
    assert (trend["threshold"], trend["flags"]) == ("5%", [])


def test_new_results_are_this_change_and_are_not_stored(db, tmp_path):
    db.counts([1000, 1009])
    trend = db.trend(saved(tmp_path / "pr.json", result("add", 1011)))
    assert (trend["previous"], trend["latest"], trend["verdict"]) == (1009, 1011, "unchanged")
    assert trend["flags"] == ["drift"]
    assert db.order() == ["c0", "c1"]


def test_last_moves_the_start(db):
    db.counts(FIVE_SMALL_STEPS)
    assert db.order("--last", 2) == ["c4", "c5"]
    assert db.trend("--last", 2)["flags"] == []


def test_what_the_baseline_cannot_tell_is_left_open(db, tmp_path):
    for value in FIVE_SMALL_STEPS:
        db.add(result("edited", value, definition="b"), result("added", value))
    cases = result("edited", 5, definition="a"), result("gone", 5)
    document = db.document("--baseline", saved(tmp_path / "base.json", *cases))
    trends = {case["id"]: case["instructions"] for case in document["cases"]}
    assert [(t["total"], t["drift"], t["flags"]) for t in trends.values()] == [(None, None, [])] * 2
    assert "definition was edited" in trends["edited"]["notes"][0]
    assert trends["added"]["notes"] == ["the baseline has no such figure"]
    assert document["warnings"] == ["the history lacks 1 of the baseline's cases: gone"]


def test_times_start_from_the_first_commit_where_the_baseline_has_only_counts(db, tmp_path):
    db.add(result("add", 1000, 100))
    db.add(result("add", 1000, 110))
    case = db.case("--baseline", saved(tmp_path / "base.json", result("add", 990)))
    assert (case["instructions"]["baseline"], case["time"]["baseline"]) == (990, 100)


def test_a_single_commit_has_no_change(db):
    db.counts([1000])
    trend = db.trend()
    assert (trend["latest"], trend["change"], trend["verdict"]) == (1000, None, None)
    assert "1 commit. This change: c0" in db.show().out


def test_growth_from_zero_has_a_verdict_and_no_ratio(db):
    db.counts([0, 0, 500])
    trend = db.trend()
    assert (trend["change"], trend["verdict"], trend["flags"]) == (None, "regressed", [])
    assert db.show().code == 0


def test_work_that_moved_to_a_child_process_is_no_improvement(db):
    db.counts([100_000] * 2)
    db.add(result("add", 10_000, notes=[{"code": "child_process", "text": "a child works"}]))
    trend = db.trend()
    assert (trend["values"], trend["change_points"]) == ([100_000, 100_000, None], [])
    assert db.show().code == 0
