"""One more row in METRICS, and nothing else, takes a metric from a run to every report."""

import contextlib
import csv
import io
from pathlib import Path
from typing import get_args
from xml.etree import ElementTree

import pytest

import icount
from harness import cli, result, run_of
from icount.metrics import METRICS, Metric, Threshold
from icount.results.formats.exporting import ExportFormat
from icount.results.journal import Journal
from icount.results.run import Count

JOULES = Metric(name="joules", unit="joules", exact=True, threshold=Threshold(10, "%"))


def measured(joules, ns=50):
    """Only the energy of `hungry` ever differs."""
    return run_of(
        result("hungry", 1000, ns, joules=Count(per_call=joules), weight=1.0),
        result("steady", 1000, ns, joules=Count(per_call=7), weight=1.0),
    )


@pytest.fixture(autouse=True)
def saved_runs(monkeypatch, tmp_path):
    monkeypatch.setitem(METRICS, JOULES.name, JOULES)
    monkeypatch.chdir(tmp_path)
    measured(420).save("old.json")
    measured(630).save("new.json")


def compare(*options, old="old.json"):
    return cli("compare", old, "new.json", *options)


def verdict(*options, old="old.json"):
    outcome = compare("--format", "json", *options, old=old)
    cases = {case["id"]: case for case in outcome.json()["cases"]}
    return cases["hungry"]["verdict"], outcome.code


def test_it_goes_from_a_run_through_a_journal_and_a_baseline_to_a_verdict():
    run = icount.load_run("old.json")
    assert run == measured(420)
    with contextlib.closing(Journal("old.journal", measured(420, ns=None))) as journal:
        journal.add(run)
    assert icount.load_run("old.journal") == run

    assert cli("baseline", "update", "perf.baseline", "old.journal").code == 0
    assert "case hungry\n  instructions 1000\n  joules 420\n\n" in Path("perf.baseline").read_text()
    assert verdict(old="perf.baseline") == ("regressed", 1)

    table = cli("baseline", "update", "perf.baseline", "new.json").out
    assert all(word in table for word in ("hungry", "joules", "420", "630", "+50.00%"))
    assert "steady" not in table
    assert verdict(old="perf.baseline") == ("unchanged", 0)


def test_it_has_a_history_and_a_trend():
    for commit, file in enumerate(["old.json", "old.json", "new.json"]):
        icount.add_to_history("history.db", file, commit=f"c{commit}")
    assert icount.runs_in_history("history.db", "c2")[0]["hungry"].figure("joules") == 630
    trends = icount.find_trends("history.db")
    trend = next(case for case in trends.to_dict()["cases"] if case["id"] == "hungry")["joules"]
    assert (list(trend["values"]), trend["verdict"]) == ([420, 420, 630], "regressed")
    assert "joules" in icount.render(trends)
    icount.plot_trends(trends, "trends.svg")
    assert "joules" in Path("trends.svg").read_text()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], ("regressed", 1)),
        (["--threshold", "joules=2x"], ("unchanged", 0)),
        (["--threshold", "2x"], ("regressed", 1)),
        (["--gate", "joules"], ("regressed", 1)),
        (["--gate", "counts"], ("regressed", 1)),
        (["--gate", "instructions"], ("unchanged", 0)),
        (["--gate", "instructions,joules"], ("regressed", 1)),
        (["--gate", "joules", "--gate", "instructions"], ("regressed", 1)),
    ],
)
def test_thresholds_and_gates_name_it(options, expected):
    assert verdict(*options) == expected


@pytest.mark.parametrize("option", [["--threshold", "jules=1%"], ["--gate", "jules"]])
def test_a_misspelling_lists_it_among_the_known_metrics(option):
    outcome = compare(*option)
    assert outcome.code == 2
    assert all(name in outcome.err for name in ("jules", "instructions", "time", "joules"))


def test_json_gives_it_the_keys_of_instructions():
    document = compare("--format", "json").json()
    hungry = document["cases"][0]
    assert hungry["joules"].keys() == hungry["instructions"].keys()
    assert (hungry["joules"]["change"], hungry["reason"]) == (0.5, "joules +50.00%, beyond 10%")
    assert document["overall"]["joules"]["change"] == pytest.approx(1.5**0.5 - 1)
    ranked = compare("--format", "json", "--group-by", "op").json()["operators"]["joules"]
    assert (ranked["rows"][0]["name"], ranked["total"]["delta"]) == ("hungry", 210)


@pytest.mark.parametrize("grouping", [[], ["--group-by", "op"]], ids=["cases", "operators"])
@pytest.mark.parametrize("format", ["table", "markdown"])
def test_text_reports_show_its_figures(format, grouping):
    text = compare("--format", format, *grouping).out
    assert all(word in text for word in ("joules", "420", "630", "+50.00%"))


def test_the_full_table_of_a_run_shows_it():
    text = icount.render(icount.load_run("new.json"), full=True)
    assert all(word in text for word in ("joules", "630"))


def test_junit_fails_on_it():
    (failure,) = ElementTree.fromstring(compare("--format", "junit").out).iter("failure")
    assert "joules +50.00%" in failure.get("message")


def test_csv_has_its_figures():
    rows = list(csv.DictReader(io.StringIO(compare("--format", "csv").out)))
    figures = [float(rows[0][f"joules_{key}"]) for key in ("old", "new", "change")]
    assert figures == [420, 630, 0.5]


def test_the_page_and_its_plots_show_it():
    options = ["--against", "old.json", "--plots", "plots", "--plot-format", "svg"]
    assert cli("report", "new.json", *options).code == 0
    page = Path("report.html").read_text()
    assert all(word in page for word in ("joules", "420 → 630", "+50.00%"))
    plot = Path("plots/joules.svg").read_text()
    assert all(word in plot for word in ("joules", "hungry"))


@pytest.mark.parametrize("format", get_args(ExportFormat))
def test_every_export_has_it_but_the_csv_of_times(format):
    outcome = cli("export", "new.json", "--format", format)
    assert (outcome.code, "hungry" in outcome.out.lower()) == (0, True)
    held = format != "opbench-csv"
    assert ("joules" in outcome.out, "630" in outcome.out) == (held, held)
