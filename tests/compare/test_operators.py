"""`--group-by op`"""

import csv
import io
from functools import partial

import pytest

import harness
import icount
from harness import RECORDED, cli, run_of, saved

MM, MM_WIDE = "aten.mm[f32=4x4,call=00000001]", "aten.mm[f32=4x9,call=00000002]"
ADD, ADD_SCALAR = "aten.add.Tensor[f32=4,call=00000003]", "aten.add.Scalar[f32=4,call=00000004]"
RELU, GONE = "aten.relu[f32=4,call=00000005]", "aten.gone[f32=4,call=00000006]"

result = partial(harness.result, weight=1.0)  # as in a measured run, which always states it


@pytest.fixture
def files(tmp_path):
    """mm rises most in one call, and add in the model."""
    figures = {
        MM: (1, 1000, 1500),
        MM_WIDE: (2, 2000, 2000),
        ADD: (100, 100, 110),
        ADD_SCALAR: (10, 100, 100),
        RELU: (5, 200, 100),
    }
    old = [result(id, before, before * 2) for id, (_, before, _) in figures.items()]
    new = [result(id, after, after * 2, weight=float(n)) for id, (n, _, after) in figures.items()]
    failed = result(GONE, status="failed", reason="Traceback\nAttributeError: gone", weight=2.0)
    return saved(tmp_path / "a", *old, result(GONE, 9)), saved(tmp_path / "b", *new, failed)


def test_operators_are_ranked_by_weight_times_difference(files):
    outcome = cli("compare", *files, "--group-by", "op", "--format", "json")
    operators = outcome.json().pop("operators")
    counts, times = operators["instructions"], operators["time"]
    assert [(row["name"], row["calls"], row["delta"]) for row in counts["rows"]] == [
        ("aten::add", 110, 1000),
        ("aten::mm", 3, 500),
        ("aten::relu", 5, -500),
    ]
    assert [counts["total"][key] for key in ("old", "new", "regressed")] == [17000, 18000, 2]
    assert (times["total"]["delta"], times["total"]["low"]) == (2000, None)
    reason = "failed on the new side: AttributeError: gone"
    assert counts["left_out"] == times["left_out"] == [{"id": GONE, "calls": 2, "reason": reason}]


def test_grouping_changes_no_verdict(files):
    plain = cli("compare", *files, "--format", "json")
    grouped = cli("compare", *files, "--format", "json", "--group-by", "op")
    assert grouped.code == plain.code == 1
    assert grouped.json().items() > plain.json().items()


@pytest.mark.parametrize("format", ["table", "markdown"])
def test_the_ranking_shows_both_metrics_and_what_it_left_out(files, format):
    text = cli("compare", *files, "--group-by", "op", "--format", format).out
    order = ["aten::add", "+1,000", "aten::mm", "aten::relu", "total", "+5.88%", GONE, "+2.00 µs"]
    assert sorted(order, key=text.index) == order
    assert "Left out of the total instructions: 1 case, 1.7% of the calls." in text
    assert "The change in time decides no verdict" in text


def test_csv_has_a_row_for_each_operator_and_junit_is_refused(files):
    text = cli("compare", *files, "--group-by", "op", "--format", "csv").out
    rows = [row for row in csv.DictReader(io.StringIO(text)) if row["metric"] == "time"]
    assert [row["delta"] for row in rows] == ["2000.0", "1000.0", "-1000.0", "2000.0", ""]
    assert cli("compare", *files, "--group-by", "op", "--format", "junit").code == 2


def test_what_cannot_be_subtracted_is_left_out_with_its_reason():
    drift = {"notes": [{"code": "drift", "text": "it drifts"}]}
    skipped = result("skipped", status="skipped", reason="requires cuda", weight=7.0)
    old = run_of(
        *(result(id, ns=10) for id in ("kept[n=1]", "removed", "drifting")),
        result("edited", ns=10, definition="a"),
        result("counted", 10),
    )
    new = run_of(
        *(result(id, ns=20) for id in ("kept[n=1]", "added", "counted")),
        result("edited", ns=20, definition="b"),
        result("drifting", ns=20, **drift),
        skipped,
    )
    ranking = icount.rank_operators(icount.compare_runs(old, new))
    assert ranking.instructions is None
    assert [(row.name, row.delta) for row in ranking.time.rows] == [("kept", 10)]
    causes = {
        "skipped": "requires cuda",
        "removed": "only on the old",
        "added": "only on the new",
        "edited": "was edited",
        "drifting": "it drifts",
        "counted": "has no time",
    }
    assert {c.id: causes[c.id] in c.reason for c in ranking.time.left_out} == dict.fromkeys(
        causes, True
    )
    assert "No change in time was judged" in icount.render(ranking)


def test_interleaved_times_give_the_total_an_interval():
    comparison = icount.compare_runs(RECORDED / "a.json", RECORDED / "b.json")
    total = icount.rank_operators(comparison).time.total
    assert total.low < total.change < total.high


def test_a_ranking_of_many_operators_fits_a_comment():
    names = [f"{'📈' * 200}{n}" for n in range(300)]
    old = run_of(*(result(name, 10, 10) for name in names))
    failed = [result(name, status="failed", reason="📈" * 900) for name in names[150:]]
    new = run_of(*(result(name, 20, 20) for name in names[:150]), *failed)
    text = icount.render(icount.rank_operators(icount.compare_runs(old, new)), "markdown")
    assert len(text.encode()) < 65_536
    assert "130 more operators" in text


def as_baseline(path, **counts):
    cases = "".join(f"case {id}\n  instructions {count}\n" for id, count in counts.items())
    path.write_text(f"icount baseline 1\n{cases}end\n")
    return path


def test_a_baseline_takes_the_other_sides_weights_and_two_are_refused(tmp_path):
    run = saved(tmp_path / "a", result("hot", 100, weight=1000.0), result("cold", 1000))
    baseline = as_baseline(tmp_path / "b", hot=110, cold=800)
    for sides, delta in (((run, baseline), 9800), ((baseline, run), -9800)):
        total = icount.rank_operators(icount.compare_runs(*sides)).instructions.total
        assert (total.calls, total.delta) == (1001, delta)
    outcome = cli("compare", baseline, baseline, "--group-by", "op")
    assert (outcome.code, outcome.out, "neither side has the weight" in outcome.err) == (
        2,
        "",
        True,
    )


@pytest.mark.parametrize("format", ["table", "markdown", "csv"])
def test_a_case_that_only_a_baseline_has_gets_no_share(tmp_path, format):
    old = as_baseline(tmp_path / "a", hot=100, cold=1000)
    ranking = icount.rank_operators(
        icount.compare_runs(old, saved(tmp_path / "b", result("cold", 1000)))
    )
    assert [(case.id, case.calls) for case in ranking.instructions.left_out] == [("hot", None)]
    assert "of the calls" not in icount.render(ranking, format)
