import json
from pathlib import Path

import pytest

import icount
from harness import cli
from icount.results.opening import load_runs

TABLE = """Case Name\ttag\tbaseline old\tr1\tr2\tr3\tr4\tavg\tspeedup
mul\tshort\t8\t5.1\t4.9\t5.2\t4.8\t5.00\t1.60
flip(8 8)\tshort\t30\t20.5\t19.5\t20.25\t19.75\t20.00\t1.50
"""


def firsts(runs):
    return [run.cases[0].figure("time") for _, run, _ in runs]


def judged(*arguments):
    outcome = cli("compare", *arguments, "--format", "json")
    return outcome.code, [(c["verdict"], c["time"]["method"]) for c in outcome.json()["cases"]]


IMPROVED = (0, [("improved", "prediction interval")] * 2)


def test_as_one_run_it_is_the_means(times):
    assert times(TABLE) == {"mul": 5000, "flip(8 8)": 20000}


def test_the_baseline_column_is_never_one_of_the_runs(write):
    assert firsts(load_runs(write(TABLE))) == [5100, 4900, 5200, 4800]
    (old,) = load_runs("results", old=True)
    assert firsts([old]) == [8000]
    assert "baseline column" in old.run.warnings[0]


def test_without_a_baseline_column_the_runs_serve_on_either_side(write):
    table = write("name,Run 10 (ns),Run 2 (ms),spread\nmul,7,2,1\n")
    assert firsts(load_runs(table, old=True)) == [2e6, 7]
    assert "'spread' is not read" in icount.load_run(table).warnings[0]


def test_the_table_needs_no_threshold(write):
    assert judged(write(TABLE), "results") == IMPROVED


def test_its_runs_match_the_csv_that_it_was_pasted_from(write):
    old = write('Case Name,Execution Time\nmul,8\n"flip(8,8)",30\n', "old.csv")
    assert judged(old, write(TABLE)) == IMPROVED


def test_imported_into_a_folder_each_column_is_a_run(write):
    assert cli("import", write(TABLE), "-o", "out").code == 0
    files = sorted(Path("out").iterdir())
    assert [file.stem for file in files] == ["baseline", "r1", "r2", "r3", "r4"]
    assert judged(*files) == IMPROVED


def test_imported_into_one_file_it_keeps_every_column(write):
    assert cli("import", write(TABLE), "-o", "all.json").code == 0
    assert json.loads(Path("all.json").read_text())["cases"][0]["time"]["median_ns"] == 5000
    assert judged("all.json", "all.json") == IMPROVED


@pytest.mark.parametrize("cells", [{"r1": -1.0}, {"../r1": 1.0}, {}, [1.0]])
def test_edited_columns_in_a_run_are_refused(write, cells):
    case = {"id": "a", "time": {"median_ns": 1.0, "runs_ns": cells}}
    with pytest.raises(icount.InputError, match="results: case 'a'"):
        load_runs(write({"format": 1, "environment": {}, "cases": [case]}))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("19.5", "", "results:3: 'r2' of 'flip(8 8)' is missing"),
        ("r2", "R1", "results:1: the columns 'r1' and 'R1'"),
        ("Case Name", "name", "results:1: the column 'baseline old' has no unit"),
        ("r1", "r1 (ms)", "results:1: the column 'baseline old' has no unit"),
    ],
)
def test_a_faulty_table_says_where(refusal, old, new, message):
    assert refusal(TABLE.replace(old, new)).startswith(message)


def test_a_column_may_give_the_unit_of_every_run(write):
    run = icount.load_run(write("name,r1,r2,unit\na,1,2,ms\nb,3,5,ns\n"))
    assert ([case.figure("time") for case in run.cases], run.warnings) == ([1.5e6, 4], [])


def test_a_row_of_totals_is_no_case(refusal):
    assert refusal("Case Name,r1,r2\na,1,2\nb,3,5\nsum,4,7\n").startswith("results:4: 'sum' is a")
