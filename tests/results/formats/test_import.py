import os
from pathlib import Path

import pytest

import icount
from harness import cli


def table(**times):
    return "Case Name,Execution Time\n" + "".join(f"{k},{v}\n" for k, v in times.items())


def stored(path):
    return {case.id: case.figure("time") for case in icount.load_run(path).cases}


def test_results_become_a_run(write):
    outcome = cli("import", write(table(a=2)), "-o", "run.json")
    assert outcome == (0, "", "Wrote run.json: 1 case.\n")
    assert Path("run.json").read_text() == icount.load_run("results").to_json()


def test_files_with_different_cases_are_joined(write):
    assert cli("import", write(table(a=2), "x"), write(table(b=3), "y"), "-o", "run.json").code == 0
    assert stored("run.json") == {"a": 2000, "b": 3000}


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (table(a=3), "both have 'a'"),
        ("Case Name,r1,r2\nb,1,2\n", "holds several runs"),
        ("b,instruction_count,5\n", "differ in their environment"),
    ],
)
def test_files_that_are_not_parts_of_one_run_need_a_folder(write, other, cause):
    files = write(table(a=2), "x.csv"), write(other, "y.csv")
    outcome = cli("import", *files, "-o", "run.json")
    assert (outcome.code, os.path.exists("run.json")) == (2, False)
    assert cause in outcome.err
    assert cli("import", *files, "-o", "runs").code == 0
    assert stored("runs/x.json") == {"a": 2000}
    assert list(Path("runs").glob("y.*json"))


def test_files_of_one_name_are_told_apart_by_their_folders(write):
    files = [write(table(a=job), f"job{job}/times.csv") for job in (1, 2)]
    assert cli("import", *files, "-o", "runs/").code == 0
    assert [stored(f"runs/job{job}-times.json") for job in (1, 2)] == [{"a": 1000}, {"a": 2000}]


def test_two_files_never_share_an_output(write):
    outcome = cli("import", write(table(a=1), "x.csv"), write(table(a=2), "x.tsv"), "-o", "runs")
    assert (outcome.code, os.path.exists("runs")) == (2, False)


def test_a_folder_can_be_imported_again_but_keeps_what_differs(write):
    for _ in range(2):
        assert cli("import", write(table(a=1), "x.csv"), "-o", "runs").code == 0
    outcome = cli("import", write(table(a=5), "w.csv"), write(table(a=2), "x.csv"), "-o", "runs")
    assert outcome.code == 2
    assert (os.listdir("runs"), stored("runs/x.json")) == (["x.json"], {"a": 1000})


def test_a_named_run_is_replaced_and_that_is_said(write):
    cli("import", write(table(a=1)), "-o", "run.json")
    assert "Replaced run.json" in cli("import", write(table(a=2)), "-o", "run.json").err
    assert stored("run.json") == {"a": 2000}


@pytest.mark.parametrize("output", ["x.csv", "other.json"])
def test_neither_an_input_nor_a_foreign_file_is_replaced(write, output):
    write(table(a=1), output)
    assert cli("import", write(table(a=1), "x.csv"), "-o", output).code == 2
    assert Path(output).read_text() == table(a=1)


def test_one_faulty_file_stops_every_write(write):
    outcome = cli("import", write(table(a=1), "x"), write(table(a=0), "y"), "-o", "runs")
    assert (outcome.code, os.path.exists("runs")) == (2, False)
    assert "y:2: " in outcome.err
