import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup

from harness import cli, result, run_of, saved
from icount import InputError, compare_runs
from icount.report.rendering import write_report
from icount.results.environment import Environment, Git, Origin, Torch
from icount.results.run import Count, Result


def page_of(subject, tmp_path):
    return write_report(subject, tmp_path / "report.html")[0].read_text()


def sections(page):
    return re.findall(r'<section id="(\w+)">', page)


@pytest.mark.slow
def test_a_comparison_is_one_file_with_every_section(recorded, tmp_path):
    a, b = (
        saved(tmp_path / name, run["train"], run["fresh"])
        for name, run in (("a.json", recorded.old), ("b.json", recorded.new))
    )
    code, out, err = cli("report", b, "--against", a, "-o", tmp_path / "new" / "r.html")
    page = (tmp_path / "new" / "r.html").read_text()
    assert (code, out) == (0, "")
    assert "failed on the old side only" in err
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["r.html"]
    assert "<h1>Failed: 1 case regressed.</h1>" in page
    assert sections(page) == ["table", "changes", "timings", "components", "environment"]
    assert not re.search(r'https?:|\bsrc=|href="(?!#|data:)|url\((?!#)', page)


@pytest.mark.slow
def test_the_plots_of_a_run_are_saved_as_png(recorded, tmp_path):
    run = saved(tmp_path / "run.json", recorded.new["add"])
    cli("report", run, "-o", tmp_path / "r.html", "--plots", tmp_path / "plots")
    assert {path.name: path.read_bytes()[:4] for path in (tmp_path / "plots").iterdir()} == {
        f"{name}.png": b"\x89PNG" for name in ("costs", "timings", "components")
    }


@pytest.mark.filterwarnings("error::UserWarning")
def test_names_stay_text_in_a_saved_svg(awkward_names, tmp_path):
    run = saved(tmp_path / "run.json", *(result(name, 5) for name in awkward_names))
    cli("report", run, "-o", tmp_path / "r.html", "--plots", tmp_path, "--plot-format", "svg")
    assert set(ElementTree.parse(tmp_path / "costs.svg").getroot().itertext()) >= set(awkward_names)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "headline"),
    [
        (["--threshold", "20%"], "Passed."),
        (["--gate", "time", "--threshold", "time=5%"], "Passed."),
        (["--accept", "a"], "Passed, with 1 case accepted."),
        (["--threshold", "20%", "--fail-on", "unchanged"], "Failed: 1 case unchanged"),
    ],
)
def test_it_judges_as_compare_does(options, headline, tmp_path):
    old = saved(tmp_path / "old.json", result("a", 100, 50))
    new = saved(tmp_path / "new.json", result("a", 110, 50))
    assert cli("report", new, "--against", old, "-o", tmp_path / "r.html", *options).code == 0
    assert f"<h1>{headline}" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("subject", "plots"),
    [
        (run_of(), []),
        (run_of(result("a", 0)), []),
        (run_of(result("a", ns=5)), ["costs"]),
        (run_of(result("a", status="failed"), result("b", status="skipped")), []),
        (compare_runs(run_of(), run_of()), []),
        (compare_runs(run_of(result("a", 0)), run_of(result("a", 9))), []),
        (compare_runs(run_of(result("a", 9)), run_of(result("a", ns=9))), []),
        (compare_runs(run_of(result("a", 9)), run_of(result("b", 9))), []),
        (compare_runs(run_of(result("a", 9)), run_of(result("a", 0))), ["changes"]),
        (compare_runs(run_of(result("a", ns=1)), run_of(result("a", ns=1e9))), ["changes"]),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_bare_results_get_only_the_sections_that_they_can_fill(subject, plots, tmp_path):
    page = page_of(subject, tmp_path)
    assert sections(page) == ["table", *plots, "environment"]
    assert "do not say what they were measured on" in page
    assert not re.search(r"\b(None|nan|inf)\b", page)


def test_a_failed_case_shows_no_figure(tmp_path):
    new = run_of(result("a", status="failed", reason="ValueError: no"))
    page = page_of(compare_runs(run_of(result("a", 98765)), new), tmp_path)
    assert "<pre>ValueError: no</pre>" in page
    assert not re.search("98,?765", page)


def test_a_command_in_a_message_is_set_as_code(tmp_path):
    page = page_of(run_of(warnings=["<b> & use `icount ab`"]), tmp_path)
    assert "&lt;b&gt; &amp; use <code>icount ab</code>" in page


def test_only_what_differs_between_two_known_environments_is_marked(tmp_path):
    old = run_of(environment=Environment(libc="glibc 2.36", cpu="Xeon"))
    new = run_of(environment=Environment(libc="glibc 2.40", cpu="Xeon", valgrind="3.27"))
    marked = re.compile(r"<th>(\S+) ≠")
    assert marked.findall(page_of(compare_runs(old, new), tmp_path)) == ["libc", "valgrind"]
    assert marked.findall(page_of(compare_runs(run_of(), new), tmp_path)) == []


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ({"git": Git(commit="a" * 40)}, {"git": Git(commit="a" * 40, dirty=True)},
         ["commit aaaaaaaaaa → aaaaaaaaaa with changes"]),
        ({"torch": Torch(version="2.13")}, {"torch": Torch(version="2.14")}, ["torch 2.13 → 2.14"]),
        ({"imports": {"lib": Origin(file="/w/old/lib.py", digest="1")}},
         {"imports": {"lib": Origin(file="/w/new/lib.py", digest="2")}},
         ["lib old/lib.py → new/lib.py"]),
        ({"imports": {"lib": Origin(file="/w/old/lib.py", digest="1")}},
         {"imports": {"lib": Origin(file="/w/new/lib.py", digest="1")}}, []),
        ({"env": {}}, {"env": {"FAST": "1"}}, ["FAST not set → 1"]),
        ({}, {"env": {"FAST": "1"}, "cpu": "Xeon"}, []),
    ],
)  # fmt: skip
def test_the_header_says_what_really_differs(old, new, said, tmp_path):
    sides = (run_of(environment=Environment(libc="glibc 2.36", **side)) for side in (old, new))
    header = BeautifulSoup(page_of(compare_runs(*sides), tmp_path), "html.parser").header
    assert [item.text for item in header("li")] == said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--threshold", "5%"], "--threshold judges a comparison: add --against"),
        (["--against", "run.json", "--threshold", "5"], "has no unit"),
        (["--against", "missing.json"], "missing.json: No such file"),
        (["--plot-format", "svg"], "add --plots DIR"),
        (["--plots", "run.json"], "run.json is not a folder"),
        (["-o", "./run.json"], "would replace a file that is being read"),
        (["-o", "."], "it is a folder"),
    ],
)
def test_bad_usage_is_refused_before_anything_is_written(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = saved(tmp_path / "run.json", result("a", 1)).read_bytes()
    code, _, err = cli("report", "run.json", *options)
    assert code == 2
    assert message in err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_bad_arguments_are_named(tmp_path):
    damaged = run_of(Result(id="a", instructions=Count(per_call=1.0, profile="1.cut")))
    with pytest.raises(InputError, match="profile of 'a' is damaged"):
        write_report(damaged, tmp_path / "r.html")
    with pytest.raises(InputError, match="not of a str"):
        write_report("run.json", tmp_path / "r.html")
    with pytest.raises(InputError, match="png or svg"):
        write_report(run_of(), tmp_path / "r.html", plot_format="gif")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_drawing_libraries_load_only_to_draw():
    code = "import sys, icount.cli.report; print({'matplotlib', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
