"""Python functions and lines in `explain`: as rows, beside their source, and in exports."""

import re
from dataclasses import replace

import pytest

import icount
from harness import cli, run_of, saved
from icount.profile import codec
from icount.results.run import Count, Result
from icount.workflows.explain.source import annotated_source
from programs import python_profile, python_result, whole_profile, with_tree

COPY = """
def deepcopy(x):
    return rebuild(x) @ 20 40000
"""
OLD = """
def main():
    log(1) @ 1 300
    for row in rows: @ 21 500
        keep(row) @ 20 1000 keep
def keep(row):
    kept.append(row) @ 20 2000
"""
NEW = """
# a comment
def keep(row):
    kept.append(deepcopy(row)) @ 20 3000 deepcopy
def main():
    for row in rows: @ 21 500

        keep(row) @ 20 1000 keep
"""


def test_the_users_function_is_read_before_the_library_that_it_calls():
    found = annotated_source(python_profile({"app.py": NEW, "site/copy.py": COPY}))
    assert [(f.name, f.file, f.line) for f in found] == [
        ("keep", "app.py", 2),
        ("deepcopy", "copy.py", 1),
        ("main", "app.py", 4),
    ]
    line = found[0].lines[1]
    assert (line.line, line.hits, line.self, line.inclusive) == (3, 20, 3000, 43000)
    assert line.delta is None


def test_a_difference_marks_edited_and_removed_lines():
    new = python_profile({"app.py": NEW, "site/copy.py": COPY})
    keep, main, deepcopy = annotated_source(new, python_profile({"app.py": OLD}))
    assert [(n.line, n.old_line, n.edited, n.delta_inclusive) for n in keep.lines] == [
        (2, 5, False, 0),
        (3, 6, True, 41000),
    ]
    assert [(n.line, n.text.strip(), n.delta) for n in main.lines[1:3]] == [
        (None, "log(1)", -300),
        (5, "for row in rows:", 0),
    ]
    assert (deepcopy.only_in, deepcopy.edited) == ("new", False)


def test_equal_sides_leave_nothing_to_read():
    shifted = python_profile({"app.py": "# a comment" + OLD})
    assert annotated_source(shifted, python_profile({"app.py": OLD})) == ()


@pytest.fixture
def runs(tmp_path):
    """The new side also leaks, and has 500 instructions in no function."""
    old, new = (
        python_profile({"app.py": OLD}),
        python_profile({"app.py": NEW, "site/copy.py": COPY}),
    )
    new = with_tree(new, "kept_bytes", {("keep", 3): 4000})
    before = python_result("a", old, weight=2, kept_bytes=Count(per_call=0.0))
    return (
        saved(tmp_path / "old.json", before),
        saved(tmp_path / "new.json", python_result("a", new, 500, weight=2)),
    )


@pytest.mark.parametrize("by", ["python", "line"])
@pytest.mark.parametrize(("case", "weight"), [("a", 1), (None, 2)])
def test_rows_add_up_with_the_rest_as_a_row(runs, by, case, weight):
    found = icount.explain(runs[1], case, against=runs[0], by=by)
    assert (found.old_total, found.total) == (3900 * weight, 45100 * weight)
    assert sum(row.self for row in found.rows) == found.total
    assert sum(row.delta for row in found.rows) == found.delta
    assert [(r.name, r.file, r.line, r.delta / weight) for r in found.rows[:3]] == [
        ("deepcopy", "copy.py", 1 + (by == "line"), 40000),
        ("keep", "app.py", 2 + (by == "line"), 1000),
        ("(unattributed)", None, None, 500),
    ]


def test_code_that_moved_to_another_file_shows_no_change():
    old = run_of(python_result("a", python_profile({"app.py": OLD})))
    new = run_of(python_result("a", python_profile({"moved.py": "# a comment" + OLD})))
    rows = icount.explain(new, against=old, by="line").rows
    assert {row.delta for row in rows} == {0}
    assert (rows[0].file, rows[0].line) == ("moved.py", 7)
    assert rows[0].details == {"source": "kept.append(row)"}


def test_the_default_table_leads_to_the_source(runs):
    for against in ([], ["--against", runs[0]]):
        out = cli("explain", runs[1], "a", *against).out
        assert "app.py:2 keep" in out
        assert re.search(r"43,000 +20 +3 [ +]+kept.append\(deepcopy\(row\)\)", out)
        assert "--by line" in out
    assert re.search(r"-300 +-1 +- +log\(1\)", out)


def test_another_metric_is_shown_by_line_in_its_unit(runs):
    lines = cli("explain", runs[1], "a", "--against", runs[0], "--metric", "kept_bytes").out
    assert re.search(r"\+4.00 kB .* keep +app.py:3 +kept.append", lines)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--metric", "time"], "use instructions, cycles"),
        (["--metric", "waits"], "none of these cases has waits"),
        (["--metric", "waits", "--format", "folded"], "none of these cases has waits"),
        (["--metric", "kept_bytes", "--by", "op"], "use --by python or --by line"),
    ],
)
def test_a_metric_without_a_breakdown_is_refused(runs, options, message):
    outcome = cli("explain", runs[1], *options)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_a_case_without_python_on_one_side_is_one_row(runs):
    bare = replace(whole_profile(python_profile({"app.py": OLD})), python=None)
    old = run_of(Result(id="a", instructions=Count(per_call=3900.0, profile=codec.encode(bare))))
    found = icount.explain(runs[1], "a", against=old, by="line")
    assert [(row.name, row.delta) for row in found.rows] == [("(unattributed)", 41200)]
    assert "no Python was recorded for 1 case" in found.warnings[0]


def test_a_run_is_set_against_the_functions_of_a_baseline(runs, tmp_path):
    icount.update_baseline(tmp_path / "baseline", runs[0])
    found = icount.explain(runs[1], "a", against=tmp_path / "baseline", by="python")
    assert [(row.name, row.line, row.delta) for row in found.rows[:3]] == [
        ("keep", 2, 41000),
        ("(unattributed)", None, 500),
        ("main", 4, -300),
    ]
    assert "keeps no lines" in cli("explain", tmp_path / "baseline", "--by", "line").err


def test_flame_graphs_have_python_frames_and_keep_the_total(runs):
    folded = cli("explain", runs[1], "a", "--format", "folded").out.splitlines()
    assert folded[3:] == [
        "(statement);main (app.py);keep (app.py);deepcopy (copy.py) 40000",
        "(unattributed) 500",
    ]
    by_line = cli("explain", runs[1], "a", "--format", "folded", "--metric", "kept_bytes").out
    assert by_line == "(statement);main (app.py:7);keep (app.py:3) 4000\n"
    document = cli("explain", runs[1], "a", "--format", "speedscope").json()
    assert {"name": "keep", "file": "app.py", "line": 2} in document["shared"]["frames"]
    assert sum(document["profiles"][0]["weights"]) == 45100


def test_a_callgrind_export_has_files_and_lines_and_reads_back(runs, tmp_path):
    text = cli("explain", runs[1], "a", "--format", "callgrind", "--by", "line").out
    assert "fl=(2) app.py\nfn=(2) keep:2\n3 3000\n" in text
    (tmp_path / "callgrind.out").write_text(text)
    back = icount.explain(tmp_path / "callgrind.out")
    assert back.total == 45100
    assert {row.name: row.inclusive for row in back.rows}["keep:2"] == 43000
    assert "no Python functions" in cli("explain", tmp_path / "callgrind.out", "--by", "line").err
