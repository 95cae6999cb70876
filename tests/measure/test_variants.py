"""One real run of variants: their outputs, their turns and their threads."""

from pathlib import Path

import pytest

import icount
from harness import cli

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def run():
    cases = icount.load_cases(Path(__file__).with_name("variants.yaml"))
    return icount.run(cases, options=icount.Options(measure="time", max_pairs=2, budget=600))


def test_only_the_variants_at_fault_are_not_measured(run):
    assert {case.id: case.status for case in run.cases if case.status != "ok"} == {
        "product[variant=absent]": "skipped",
        "product[variant=wrong]": "failed",
        "product[variant=broken]": "failed",
        "product[variant=silent]": "failed",
        "unseeded[variant=other]": "failed",
        "overflows[variant=one]": "failed",
        "overflows[variant=other]": "failed",
        "awaited[variant=wrong]": "failed",
        "gradient[backward=True,variant=wrong]": "failed",
    }


@pytest.mark.parametrize(
    ("id", "reason"),
    [
        ("product[variant=absent]", "requires no_such_package, which is not installed"),
        ("product[variant=wrong]", "from that of product[variant=torch]: 64 of 64 elements"),
        ("product[variant=broken]", 'variants.yaml", line 9'),
        ("product[variant=silent]", "the statement gives None"),
        ("unseeded[variant=other]", "differs from one run to the next"),
        ("overflows[variant=other]", "nothing but NaN or infinite values"),
        ("awaited[variant=wrong]", "4 of 4 elements"),
        ("gradient[backward=True,variant=wrong]", "elements of x.grad differ"),
    ],
)
def test_each_has_its_reason(run, id, reason):
    assert reason in run[id].reason


def test_a_check_without_the_first_variant_says_so(run):
    assert run["product[variant=numpy]"].noted("unchecked_output")
    assert not run["in_place[variant=plain]"].noted("unchecked_output")


def test_a_variant_that_changes_what_the_others_read_says_so(run):
    assert [c.id for c in run.cases if c.noted("changed_input")] == ["sort[variant=in_place]"]
    assert "it changes `x`" in icount.render(icount.compare_across(run, "variant", "copy"))


@pytest.mark.parametrize(("reference", "other"), [("copy", "in_place"), ("in_place", "copy")])
def test_a_changed_input_leaves_no_verdict_between_variants(run, reference, other):
    change = icount.compare_across(run, "variant", reference)[f"sort[variant={other}]"].time
    assert (change.verdict, change.method) == ("inconclusive", "not judged")
    assert "`before_each`" in change.reason


def test_only_a_family_shares_its_turns(run):
    def turns(id):
        return [process.turn for process in run[id].time.processes]

    assert turns("named[variant=short]") == turns("named[variant=long]")
    assert len({*turns("named[variant=short]"), *turns("product[variant=torch]")}) == 4
    assert turns("gradient[backward=True,variant=right]") == [None, None]


def test_the_saved_run_gives_paired_ratios(run, tmp_path):
    run.save(tmp_path / "run.json")
    across = ("--across", "variant", "--reference", "short", "--format", "json")
    found = cli("compare", tmp_path / "run.json", *across)
    (case,) = found.json()["cases"]
    assert (found.code, case["id"], case["time"]["pairs"]) == (0, "named[variant=long]", 2)


def test_the_threads_of_blas_are_not_taken_for_background_work(run):
    assert [case.id for case in run.cases if case.noted("background_thread")] == []
