"""What the page shows under a case, as data."""

from dataclasses import replace

import pytest

from harness import run_of
from icount import compare_runs, explain
from icount.profile import codec
from icount.report.case_views import case_views
from icount.results.baseline import format_baseline, parse_baseline
from icount.results.run import Count, Result
from programs import python_profile, whole_profile

OLD = """
def main():
    for row in rows: @ 21 500
        keep(row) @ 20 1000 keep
def keep(row):
    kept.append(row) @ 20 2000
"""
NEW = "# a comment" + OLD.replace("append(row) @ 20 2000", "append(dict(row)) @ 20 9000")


def breakdown(subject, name="a"):
    return next(found for found in case_views(subject) if found.name == name).breakdown


def running(source, python=True):
    profile = whole_profile(python_profile({"app.py": source}))
    stored = codec.encode(profile if python else replace(profile, python=None))
    return run_of(Result(id="a", instructions=Count(per_call=float(profile.total), profile=stored)))


def test_it_agrees_with_explain(recorded):
    case, found = recorded["train"], breakdown(recorded, "train")
    for side, name in enumerate(("old", "new")):
        count = getattr(case.instructions, name)
        assert sum(frame.own[side] for frame in found.frames) == pytest.approx(count, abs=0.5)
        assert sum(found.components[name].values()) == pytest.approx(count)
    rows = explain(recorded.new, "train", against=recorded.old, by="function").rows
    assert [row[:2] for row in found.functions[:3]] == [(r.name, r.delta) for r in rows[:3]]


def test_the_cause_the_operators_and_the_graph_name_one_culprit(recorded):
    cause, found = recorded["train"].causes[0], breakdown(recorded, "train")
    assert found.operators[0] == ("aten::clone", cause.delta, 1)
    guilty = found.frames[found.guilty]
    assert (guilty.name, guilty.calls) == ("aten::clone", [0, 1])


def test_an_improvement_leads_with_what_it_saved(recorded):
    undone = compare_runs(run_of(recorded.new["train"]), run_of(recorded.old["train"]))
    name, delta, calls = breakdown(undone, "train").operators[0]
    assert (name, -delta, calls) == ("aten::clone", recorded["train"].causes[0].delta, -1)


def test_counts_that_cannot_be_compared_are_not_shown_as_a_difference(recorded):
    edited = recorded.new["train"].model_copy(update={"definition": "edited"})
    found = breakdown(compare_runs(run_of(recorded.old["train"]), run_of(edited)), "train")
    assert list(found.components) == ["new"]
    assert not found.changed


def test_what_a_baseline_does_not_keep_is_not_shown_as_a_rise(recorded):
    baseline = parse_baseline(format_baseline(run_of(recorded.old["train"])), "baseline.txt")
    found = breakdown(compare_runs(baseline, run_of(recorded.new["train"])), "train")
    assert (found.operators[0].name, found.functions) == ("aten::clone", [])
    assert (found.sides, list(found.components)) == (["old", "new"], ["new"])


def test_a_function_that_shifted_is_one_frame():
    found = breakdown(compare_runs(running(OLD), running(NEW)))
    assert [frame[1:4] for frame in found.frames[2:]] == [
        ("main", "app.py:2", [1500, 1500]),
        ("keep", "app.py:5", [2000, 9000]),
    ]
    assert found.frames[found.guilty].name == "keep"
    assert (found.listings[0].function.name, found.listings[0].guilty) == ("keep", 6)


def test_against_a_side_without_python_the_source_has_costs_and_no_changes():
    found = breakdown(compare_runs(running(OLD, python=False), running(NEW)))
    assert [frame[1:4] for frame in found.frames] == [("(python)", None, [3600, 10600])]
    assert [(each.function.name, each.changed) for each in found.listings] == [
        ("keep", False),
        ("main", False),
    ]


def test_a_long_function_is_folded_around_what_changed():
    def source(cost):
        lines = [f"    step({n}) @ 1 {cost if n == 30 else 100}" for n in range(60)]
        return "\n".join(["def main():", *lines])

    listing = breakdown(compare_runs(running(source(100)), running(source(900)))).listings[0]
    rows = [row if isinstance(row, int) else row.text.strip() for row in listing.rows()]
    assert rows == ["def main():", 28, *(f"step({n})" for n in range(28, 33)), 27]


def test_a_lone_run_lists_failures_and_then_the_dearest(recorded):
    broken = Result(id="broken", status="failed", reason="no")
    names = [view.name for view in case_views(run_of(*recorded.new.cases, broken))]
    assert names == [
        "broken",
        "train",
        "scale[n=64]",
        "scale[n=4]",
        "total",
        "add",
        "fresh",
        "absent",
    ]
