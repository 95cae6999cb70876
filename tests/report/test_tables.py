"""The tables on a terminal."""

import pytest

import icount
from harness import RECORDED, cli, result, run_of
from icount.report import wording
from icount.results.run import Result


def test_the_table_leads_with_what_changed_and_ends_with_the_tally():
    lines = cli("compare", RECORDED / "a.json", RECORDED / "b.json").out.splitlines()
    assert lines[1].startswith("scale[n=4] ")
    assert lines[1].endswith("regressed")
    assert any(line.startswith("    from aten::clone +") for line in lines)
    assert lines[-1].startswith("3 regressed, ")


def test_names_are_neither_markup_nor_escape_codes():
    name = "[bold]=a|<b>\x1b[2J\n'"
    run = run_of(result(name, 1))
    for subject in (run, icount.compare_runs(run, run)):
        assert "[bold]=a|<b>\\x1b[2J\\n'" in icount.render(subject, color=True)


def test_many_unchanged_cases_fold_unless_all_are_wanted():
    run = run_of(*(result(f"case{n}", 1) for n in range(40)))
    comparison = icount.compare_runs(run, run)
    assert "case7" not in icount.render(comparison)
    assert "40 unchanged cases are not shown" in icount.render(comparison)
    assert "case7" in icount.render(comparison, full=True)


def test_a_failed_case_shows_its_traceback_and_no_number():
    run = run_of(Result(id="bad", status="failed", reason="Traceback\nKeyError: x"), result("a", 5))
    lines = icount.render(run).splitlines()
    assert lines[1].split() == ["bad", "failed"]
    assert "    KeyError: x" in lines


def test_a_reason_that_cases_share_is_shown_once():
    failed = [Result(id=id, status="failed", reason="ImportError") for id in "abc"]
    assert "a and 2 other cases failed:\n    ImportError\n\n3 failed." in icount.render(
        run_of(*failed)
    )


def test_a_baseline_is_not_among_the_counts_that_could_have_been_reused():
    found = icount.compare_runs(run_of(result("a", 5)), run_of(result("a", 5, reused=True)))
    assert "Reused 1 of 1 counts" in icount.render(found)


def test_what_has_no_such_format_is_refused_with_those_that_it_has():
    with pytest.raises(icount.InputError, match=r"format must be one of table, json$"):
        icount.render(run_of(result("a", 1)), "junit")
    with pytest.raises(icount.InputError, match="not a str"):
        icount.render("run.json")


def test_figures_are_rounded_into_the_right_unit():
    times = [wording.scaled("ns", ns) for ns in (0.5, 999.4, 999.9, 12_345, 2.5e9)]
    assert times == ["0.50 ns", "999 ns", "1.00 µs", "12.3 µs", "2.50 s"]
    assert [wording.percent(change) for change in (-1e-9, 0.01234)] == ["0.00%", "+1.23%"]
    assert [wording.amount(n) for n in (0.0625, 3.0, 9202.25)] == ["0.06", "3", "9,202"]


def test_long_ids_stay_aligned_and_a_far_longer_one_moves_no_other_row():
    names = [f"benchmarks/test_speed.py::test_{'x' * size}" for size in (30, 40, 60, 300)]
    lines = icount.render(run_of(*(result(name, 7) for name in names))).splitlines()
    assert len({len(line) for line in lines[:4]}) == 1
    assert len(lines[1]) < 120
