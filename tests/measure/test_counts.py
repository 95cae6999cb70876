"""What a count shows, and what it must never hide."""

import pytest

import icount

pytestmark = pytest.mark.slow


def count(run, name):
    return run[name].instructions.per_call


def test_the_harness_costs_nothing(counted):
    assert count(counted, "nothing") == 0
    assert counted["nothing"].instructions.raw_per_call == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("add", "add_and_dim"),
        ("add", "add_and_allocation"),
        ("copy[n=1000]", "copy[n=2000]"),
        ("compare_bytes[n=10]", "compare_bytes[n=100000]"),
        ("inference", "with_grad"),
    ],
)
def test_a_little_more_work_is_a_regression(as_change, old, new):
    assert icount.compare_runs(*as_change(old, new))["case"].verdict == "regressed"
    assert icount.compare_runs(*as_change(new, old))["case"].verdict == "improved"


def test_work_that_pricing_hides_shows_through_the_raw_count(as_change):
    sides = as_change("zeroed[n=1000]", "zeroed[n=60000]")
    assert icount.compare_runs(*sides)["case"].verdict == "regressed"  # it holds more memory
    case = icount.compare_runs(*sides, gate="instructions")["case"]
    assert abs(case.instructions.change) < 0.01
    assert case.verdict == "inconclusive"
    assert "raw count moved" in case.reason


def test_a_temporary_name_costs_the_same_at_an_unlucky_address(counted):
    def penalty(n):
        lucky, unlucky = (f"temporary_name[collides={c},n={n}]" for c in (False, True))
        return count(counted, unlucky) - count(counted, lucky)

    assert penalty(n=0) == pytest.approx(0, abs=5)
    if counted.environment.counting.allocator == "pymalloc":
        assert 50 < penalty(n=5000) < 200  # too large to be counted again: the name does collide


def test_before_each_stays_out_of_the_count(counted):
    rows = {row.name for row in icount.explain(counted, "restored").rows}
    assert "aten::unsqueeze_" in rows
    assert not rows & {"aten::ones", "aten::mm", "aten::sum"}
    assert not counted["restored"].notes


def test_only_a_cold_case_counts_its_first_call(counted):
    assert count(counted, "first_call") > 500_000
    assert count(counted, "later_call") < 1000


def test_both_threads_of_a_pool_are_counted(counted):
    assert count(counted, "pool[threads=2]") == pytest.approx(count(counted, "pool"), rel=0.02)


@pytest.mark.parametrize(
    ("old", "new"),
    [("here", "on_a_thread"), ("here", "not_waited_for"), ("pool", "pool[threads=2]")],
)
def test_work_moved_to_a_thread_is_no_speed_up(counted, as_change, old, new):
    assert count(counted, new) > 0.99 * count(counted, old)
    assert icount.compare_runs(*as_change(old, new))["case"].verdict != "improved"


def test_work_moved_to_a_child_process_is_flagged_and_no_speed_up(counted, as_change):
    assert counted["in_a_child"].noted("child_process")
    sides = as_change("here", "in_a_child")
    assert icount.compare_runs(*sides)["case"].verdict == "regressed"  # it waits for the child
    comparison = icount.compare_runs(*sides, gate="instructions")
    assert comparison["case"].verdict == "inconclusive"
    assert comparison.exit_code == 3


@pytest.mark.parametrize("name", ["decays", "grows"])
def test_drift_is_flagged_with_the_way_out(counted, name):
    (note,) = (note for note in counted[name].notes if note.code == "drift")
    assert "`x`" in note.text
    assert "before_each" in note.text


def test_a_steady_statement_has_no_note(counted):
    assert [name for name in ("harmless", "add", "mlp", "scripted") if counted[name].notes] == []


def test_the_run_says_what_it_was_measured_on(counted):
    facts = counted.environment.flattened()
    assert facts["torch.version"].startswith("2.13.0")
    wanted = {"python.executable", "libc", "valgrind", "cpu", "arch", "counting.dispatch"}
    assert wanted <= facts.keys()


@pytest.mark.parametrize("name", ["handed_over", "served_and_awaited"])
def test_a_thread_that_the_imports_started_is_counted(counted, as_change, name):
    old, new = f"{name}[n=2000]", f"{name}[n=20000]"
    assert icount.compare_runs(*as_change(old, new))["case"].verdict == "regressed"
    assert "process" in counted[old].instructions.adjusted


def test_cases_do_not_share_the_offset_of_an_imported_file(counted):
    assert count(counted, "shared_offset[copy=1]") == count(counted, "shared_offset[copy=2]")
    assert not counted["shared_offset[copy=1]"].instructions.adjusted


@pytest.mark.parametrize("name", ["mocked", "torn_down"])
def test_neither_a_mocked_clock_nor_a_teardown_moves_a_count(counted, name):
    assert count(counted, name) == count(counted, "unmocked")


def test_a_counted_process_clears_up(counted, suites):
    assert counted["torn_down"].status == "ok"
    log = (suites / "torn_down.log").read_text().split()
    assert log.count("setup") == log.count("teardown") >= 3
    assert not list(suites.glob("left-*"))
