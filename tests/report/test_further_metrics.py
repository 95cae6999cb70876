"""Metrics beyond the headline ones: shown where they matter, and always stored."""

import csv
import io
import json

import pytest
from markdown_it import MarkdownIt

import icount
from harness import cli, run_of
from icount import compare_runs, export_run, render
from icount.metrics import METRICS, Metric, Threshold
from icount.report import wording
from icount.report.case_views import case_views
from icount.report.plots.selection import plots_of
from icount.results.run import Count, Member, Result, Timing

STEADY = {"instructions": 9000, "held_bytes": 1e6, "lost_bytes": 0, "naps": 0}


@pytest.fixture(autouse=True)
def made_up(monkeypatch):
    for name, unit in (("held_bytes", "bytes"), ("lost_bytes", "bytes"), ("naps", "naps")):
        row = Metric(name=name, unit=unit, exact=True, threshold=Threshold(10, "%"))
        monkeypatch.setitem(METRICS, name, row)


def measured(id, fields=(), **figures):
    counts = {name: Count(per_call=float(value)) for name, value in (STEADY | figures).items()}
    return Result(id=id, weight=1.0, **counts, **dict(fields))


@pytest.fixture
def sides():
    old = run_of(*map(measured, ("leak", "nap", "peak", "same")))
    new = run_of(
        measured("leak", lost_bytes=36_864),
        measured("nap", naps=0.001),
        measured("peak", held_bytes=1.5e6),
        measured("same", held_bytes=1.01e6),
    )
    return old, new


def indented(table):
    return sorted(line.strip() for line in table.splitlines() if line.startswith("    "))


def test_a_figure_follows_its_unit():
    sizes = [wording.figure("held_bytes", n) for n in (0, 0.5, 64, 999.9, 36_864, 2.5e9)]
    assert sizes == ["0 B", "0.50 B", "64 B", "1.00 kB", "36.9 kB", "2.50 GB"]
    naps = [wording.figure("naps", n) for n in (0, 0.001, 0.01, 2, 9766)]
    assert naps == ["0", "0.001", "0.01", "2", "9,766"]


def test_the_table_has_a_line_only_where_one_moved(sides):
    table = render(compare_runs(*sides))
    assert indented(table) == [
        "held_bytes 1.00 MB -> 1.50 MB a call (+50.00%, regressed)",
        "lost_bytes 0 B -> 36.9 kB a call (regressed)",
        "naps 0 -> 0.001 a call (regressed)",
    ]
    assert table.count("held_bytes") == 1


def test_a_great_rise_reads_as_a_factor():
    comparison = compare_runs(run_of(measured("a", naps=3)), run_of(measured("a", naps=9766)))
    assert indented(render(comparison)) == ["naps 3 -> 9,766 a call (3,255x, regressed)"]


@pytest.mark.parametrize("format", ["table", "markdown", "junit"])
def test_steady_ones_leave_no_trace(format):
    run = run_of(measured("a"), measured("b"))
    plain = run_of(*(Result(id=id, instructions=Count(per_call=9000.0)) for id in "ab"))
    assert render(compare_runs(run, run), format) == render(compare_runs(plain, plain), format)


@pytest.mark.parametrize("asking", [{"gate": "held_bytes"}, {"threshold": "held_bytes=60%"}])
def test_one_that_was_asked_for_is_shown_unchanged(sides, asking):
    table = render(compare_runs(*sides, **asking))
    assert "held_bytes 1.00 MB -> 1.01 MB a call (+1.00%, unchanged)" in indented(table)
    assert table.count("lost_bytes 0 B") == 1


def test_one_that_moved_and_does_not_gate_is_never_folded_away():
    old = run_of(*(measured(f"c{n}") for n in range(40)))
    new = run_of(measured("c0", naps=1), *old.cases[1:])
    table = render(compare_runs(old, new, gate="instructions"))
    assert indented(table) == ["naps 0 -> 1 a call (regressed)"]
    assert "The change in naps decides no verdict." in table
    assert "bytes" not in table


def test_what_is_not_judged_adds_no_lines():
    old = run_of(measured("a", {"definition": "1"}))
    new = run_of(measured("a", {"definition": "2"}, naps=1))
    assert not indented(render(compare_runs(old, new)))
    members = [
        {"member": Member(family="a", variant=name), "time": Timing(median_ns=5.0)} for name in "ab"
    ]
    variants = run_of(measured("a", members[0]), measured("b", members[1], naps=1))
    assert "naps" not in render(icount.compare_across(variants))
    assert "naps_ratio" in render(icount.compare_across(variants), "csv")


def test_a_run_shows_them_when_asked(sides):
    assert render(sides[1]).split("\n")[0].split() == ["case", "instructions"]
    heading, leak = render(sides[1], full=True).split("\n")[:2]
    assert heading.split() == ["case", *STEADY]
    assert leak.split() == ["leak", "9,000", "1.00", "MB", "36.9", "kB", "0"]


def test_run_shows_every_metric_on_request(sides, monkeypatch):
    monkeypatch.setattr("icount.measure.running.run", lambda *_, **__: sides[1])
    assert "lost_bytes" not in cli("run", "core").out
    assert cli("run", "core", "--all").out.split()[:5] == ["case", *STEADY]


def test_report_gives_every_metric_a_column_on_request(sides, tmp_path):
    old, new, page = tmp_path / "old.json", tmp_path / "new.json", tmp_path / "page.html"
    sides[0].save(old)
    sides[1].save(new)
    for options in ([], ["--all"], ["--all", "--against", old]):
        assert cli("report", new, "-o", page, *options).code == 0
        assert ("<button>lost_bytes</button>" in page.read_text()) == bool(options)


def test_a_comment_and_junit_give_both_figures(sides):
    comparison = compare_runs(*sides)
    html = MarkdownIt("commonmark").enable("table").render(render(comparison, "markdown"))
    assert "<code>lost_bytes</code> <strong>0 B → 36.9 kB a call (regressed)</strong>" in html
    assert "lost_bytes: 0 B -&gt; 36.9 kB" in render(comparison, "junit")


def test_csv_holds_every_metric(sides):
    rows = {r["id"]: r for r in csv.DictReader(io.StringIO(render(compare_runs(*sides), "csv")))}
    assert (rows["same"]["held_bytes_new"], rows["same"]["naps_old"]) == ("1010000.0", "0.0")
    assert rows["leak"]["lost_bytes_verdict"] == "regressed"


def test_exports_hold_every_metric(sides, tmp_path):
    run = run_of(sides[1]["leak"])
    assert json.loads(export_run(run, "bencher"))["leak"]["lost_bytes"] == {"value": 36_864}
    points = json.loads(export_run(run, "github-action-benchmark"))
    assert {"name": "leak (naps)", "unit": "naps", "value": 0} in points
    go = export_run(run, "go").splitlines()
    assert {"Unit lost_bytes/op assume=exact", "BenchmarkLeak\t1\t36864 lost_bytes/op"} < set(go)
    (tmp_path / "v3.json").write_text(export_run(run, "pytorch-v3"))
    assert icount.load_run(tmp_path / "v3.json")["leak"].measurements == run["leak"].measurements


def test_a_ranking_has_a_table_only_for_one_that_moved(sides):
    old, new = (run_of(side["leak"], side["same"]) for side in sides)
    ranking = icount.rank_operators(compare_runs(old, new))
    for format in ("table", "markdown"):
        assert "+36.9 kB" in render(ranking, format)
        assert "naps" not in render(ranking, format)
    assert "\nnaps," in render(ranking, "csv")


def test_an_update_names_the_one_that_moved(sides, tmp_path):
    created = render(icount.update_baseline(tmp_path / "baseline", sides[0]))
    assert "bytes" not in created
    table = render(icount.update_baseline(tmp_path / "baseline", sides[1]))
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
    assert [row[0] for row in rows[1::2]] == [
        "`leak` lost_bytes",
        "`nap` naps",
        "`peak` held_bytes",
    ]
    assert rows[1][1:4] == ["regressed", "0 B", "36.9 kB"]


def test_each_that_moved_has_a_plot_of_those_cases(sides):
    plots = {plot.name: plot for plot in plots_of(case_views(compare_runs(*sides)))}
    assert list(plots) == ["changes", "held_bytes", "lost_bytes", "naps"]
    (axes,) = plots["lost_bytes"].figure.axes
    assert [text.get_text() for text in axes.get_yticklabels()] == ["leak"]
    assert [bar.get_width() for bar in axes.patches] == [0, 1]
