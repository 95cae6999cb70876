"""A row that is added to METRICS needs nothing more to have a history."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest

from harness import result
from icount.metrics import METRICS, Metric, Threshold
from icount.results.environment import Environment
from icount.results.run import Count, Timing
from icount.workflows.history import levels

LOCKS = Metric(
    name="locks", unit="locks", exact=True, threshold=Threshold(10, "%"), must_match=("arch",)
)
JOULES = Metric(name="joules", unit="joules", exact=False, threshold=Threshold(5, "%"))


@pytest.fixture(autouse=True)
def _rows(monkeypatch):
    for metric in (LOCKS, JOULES):
        monkeypatch.setitem(METRICS, metric.name, metric)


def locking(locks, id="add", **fields):
    return result(id, 1000, locks=Count(per_call=float(locks), **fields))


def test_an_exact_metric_has_a_trend_under_its_own_threshold(db):
    for locks in (100, 105, 200):
        db.add(locking(locks))
    case = db.case()
    assert list(case)[-3:] == ["instructions", "time", "locks"]
    trend = case["locks"]
    assert (trend["method"], trend["threshold"]) == ("exact", "10%")
    assert (trend["values"], trend["verdict"]) == ([100, 105, 200], "regressed")
    assert [point["verdict"] for point in trend["change_points"]] == ["regressed"]
    assert db.case("--threshold", "locks=3x")["locks"]["verdict"] == "unchanged"


def test_a_sampled_metric_is_read_by_ranks(db):
    for step in range(20):
        joules = Timing(median_ns=(100.0 if step < 10 else 130.0) + step * 7 % 5 / 10)
        db.add(result("add", 1000, joules=joules))
    trend = db.case()["joules"]
    assert (trend["method"], [p["commit"] for p in trend["change_points"]]) == ("ranks", ["c10"])
    assert "Samples of joules also move with the machine" in db.show().out


def test_the_table_has_it_only_for_the_cases_where_it_moved(db):
    for locks in (100, 105):
        db.add(locking(locks, "steady"), locking(100, "moving"))
    assert "locks" not in db.show("--all").out
    assert "2 cases. 0 change points." in db.show().out
    db.add(locking(105, "steady"), locking(200, "moving"))
    table = db.show().out
    assert "moving" in table.partition("locks")[2]
    assert "steady" not in table.partition("locks")[2]
    assert "2 cases: 1 regressed in this change. 1 change point." in table


@pytest.mark.slow
def test_the_plot_has_it_only_where_it_moved(db, tmp_path):
    def is_drawn():
        assert db.show("--plot", tmp_path / "trends.svg").code == 0
        return "locks" in ElementTree.parse(tmp_path / "trends.svg").getroot().itertext()

    db.add(locking(100))
    db.add(locking(105))
    assert not is_drawn()
    db.add(locking(200))
    assert is_drawn()


def test_it_breaks_where_its_own_facts_differ(db):
    for arch in ("aarch64", "x86_64"):
        case = result("add", locks=Count(per_call=1), joules=Timing(median_ns=1))
        db.add(case, environment=Environment(arch=arch))
    assert [len(db.case()[name]["breaks"]) for name in ("locks", "joules")] == [1, 0]


def test_an_icount_that_lacks_the_metric_reads_the_rest(db, monkeypatch):
    db.add(locking(100))
    monkeypatch.delitem(METRICS, LOCKS.name)
    assert "locks" not in db.case()
    assert db.trend()["values"] == [1000]


@pytest.mark.parametrize("series", [(100, 200, 400), (100, 108, 116, 125)], ids=["steps", "drift"])
def test_a_rule_for_counts_holds_for_every_verdict_of_a_history(db, monkeypatch, series):
    for locks in series:
        db.add(locking(locks, floor=500))
    assert "locks" in db.show().out
    judge_counts = levels.judge_counts

    def with_a_floor(old, new, *rest):
        change = judge_counts(old, new, *rest)
        below = change.new < getattr(new[-1], "floor", 0)
        return replace(change, verdict="unchanged") if below else change

    monkeypatch.setattr(levels, "judge_counts", with_a_floor)
    assert "locks" not in db.show().out
