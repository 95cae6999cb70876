"""Noise is never shown as a result."""

import pytest

from harness import RECORDED, result, run_of
from icount import compare_runs, rank_operators, render, write_report
from icount.report import findings
from icount.results.run import Note
from icount_stats import Estimate


@pytest.fixture(scope="module")
def drifted():
    """Separate runs, the second on a machine that happened to be a quarter faster."""
    old = run_of(result("a", 100, 1000, weight=1), result("b", 100, 2000, weight=1))
    return compare_runs(old, run_of(result("a", 110, 750), result("b", 100, 1500)))


@pytest.mark.parametrize("format", ["table", "markdown"])
def test_drift_has_no_mean_and_is_marked_in_its_cell(drifted, format):
    for subject in (drifted, rank_operators(drifted)):
        text = render(subject, format)
        assert text.count("-25.0%") == text.count("-25.0%?") >= 2
        assert findings.LEGEND in text
        assert "+10.00%?" not in text
    assert "Geometric mean: instructions +4.88%." in render(drifted, format)


def test_drift_is_no_result_in_the_other_formats(drifted, tmp_path):
    assert drifted.to_dict()["overall"]["time"] is None
    assert "-25.0%? (unsettled, and may be noise)" in render(drifted, "junit")
    assert ",-0.25,,,inconclusive," in render(drifted, "csv")
    (page,) = write_report(drifted, tmp_path / "report.html")
    header = page.read_text().partition("<header")[2].partition("</header>")[0]
    assert "+4.88%" in header
    assert "-25.0%" not in header


def test_only_the_unsettled_times_of_an_ab_are_marked():
    text = render(compare_runs(RECORDED / "a.json", RECORDED / "b.json"))
    assert "-0.9%?" in text
    assert "-44.3% " in text


@pytest.mark.parametrize(
    ("mean", "shown"),
    [((0.03, -0.02, 0.08), False), ((0.03, 0.01, 0.08), True), ((0.0, -0.01, 0.01), True)],
)
def test_a_mean_is_shown_only_if_its_interval_says_something(drifted, monkeypatch, mean, shown):
    monkeypatch.setitem(drifted.overall, "time", Estimate(*mean))
    assert ("time" in findings.overall(drifted)) == shown


def test_a_run_marks_a_time_that_did_not_settle():
    note = Note(code="unsettled", text="it did not settle")
    text = render(run_of(result("a", ns=1000, notes=[note]), result("b", ns=2000)))
    assert ["1.00 µs?" in text, "2.00 µs?" in text] == [True, False]
