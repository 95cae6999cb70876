import pytest

import icount
from harness import cli
from icount.results.environment import Counting, Environment

METRIC = "compile_time_instruction_count"
EXPECTED = f"tight,{METRIC},2000000000,0.015\n\n\n\nloose,{METRIC},900000000, 0.2\n"


@pytest.mark.parametrize(
    "content",
    [
        EXPECTED,
        "name,metric,count,margin\n" + EXPECTED,
        f"tight;{METRIC};2.000.000.000;0,015\nloose;{METRIC.upper()};900.000.000;0,2",
        f"tight\t{METRIC}\t2E+09\t1.5%\nloose\t{METRIC}\t900000000.0\t20 %",
    ],
)
def test_a_margin_is_the_cases_own_threshold(write, content):
    cases = icount.load_run(write(content)).cases
    assert [(case.id, case.figure("instructions"), case.threshold) for case in cases] == [
        ("tight", 2e9, "instructions=1.5%"),
        ("loose", 9e8, "instructions=20%"),
    ]


def test_results_are_judged_by_the_expected_files_margins(write):
    actual = write(f"tight,{METRIC},2040000000\nloose,{METRIC},990000000\n", "actual")
    outcome = cli("compare", write(EXPECTED), actual, "--threshold", "5%", "--format", "json")
    verdicts = {case["id"]: case["verdict"] for case in outcome.json()["cases"]}
    assert (outcome.code, verdicts) == (1, {"tight": "regressed", "loose": "unchanged"})


def test_one_name_may_have_both_metrics(write):
    run = icount.load_run(write(f"a,{METRIC},5\na,instruction_count,7\n"))
    assert [case.id for case in run.cases] == ["a", "a[metric=instruction_count]"]


def test_hardware_counts_are_not_compared_with_callgrinds(write):
    expected = icount.load_run(write(EXPECTED))
    counting = Counting(engine="fork", pricing="1", dispatch="AVX2")
    own = icount.Run(cases=expected.cases, environment=Environment(counting=counting))
    assert icount.compare_runs(expected, own).exit_code == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (", 0.2\n", "", "results:5: the file is cut off"),
        (", 0.2", "", "results:5: the margin of 'loose' is missing"),
        ("0.015", "1.5", "results:1: the margin of 'tight' is '1.5', and must lie between"),
        ("0.015", "0,015", "results:1: this row has 5 cells"),
        ("900000000", "0", "results:5: the count of 'loose' is zero"),
        ("900000000", "900.5", "results:5: the count of 'loose' is '900.5', not a whole"),
        (f"tight,{METRIC}", "tight,seconds", "results:1: the metric is 'seconds'"),
        ("loose", "tight", "results:5: 'tight' is a duplicate of results:1"),
    ],
)
def test_a_faulty_row_is_named(refusal, old, new, message):
    assert refusal(EXPECTED.replace(old, new)).startswith(message)
