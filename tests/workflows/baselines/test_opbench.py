from pathlib import Path

import pytest

import icount
from harness import cli, result, saved

NAMES = ["Benchmarking Framework", "Benchmarking Module Name", "Case Name", "tag", "run_backward"]
BEFORE = (
    f"\ufeff{','.join(NAMES)},Execution Time\r\n"
    "PyTorch,add,add_M1_cpu,short,FALSE,4.0000\r\n"
    'PyTorch,relu,"relu_dims(8, 8)_contigFALSE",short,FALSE,60.10\r\n'
    "PyTorch,mul,mul_M1_cpu,short,FALSE,7.50\r\n"
).encode()
CSV = Path("expected.csv")


@pytest.fixture
def four_runs():
    CSV.write_bytes(BEFORE)
    rows = [
        [*NAMES, "baseline old", "r1", "r2", "r3", "r4"],
        ["PyTorch", "add", "add_M1_cpu", "short", "FALSE", "4.0", "2.4", "2.6", "2.45", "2.55"],
        ["PyTorch", "mul", "mul_M1_cpu", "short", "FALSE", "7.5", "7.4", "7.6", "7.5", "7.54"],
    ]
    Path("runs.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    return "runs.tsv"


def cells(line):
    return [cell.strip() for cell in line.strip("|").split("|")]


def test_a_table_of_runs_gives_their_mean_without_its_old_baseline(four_runs):
    outcome = cli("baseline", "update", CSV, four_runs)
    assert outcome.code == 0
    (row,) = outcome.out.splitlines()[2:]
    times = [f"{us} µs" for us in ("4.00", "2.40", "2.60", "2.45", "2.55", "2.50")]
    assert cells(row) == ["`add_M1_cpu`", "improved", *times, "-37.5%", "1.60x"]
    before, after = BEFORE.splitlines(True), CSV.read_bytes().splitlines(True)
    assert [i for i, line in enumerate(after) if line != before[i]] == [1]
    assert icount.load_run(CSV)["add_M1_cpu"].time.median_ns == pytest.approx(2500)


def test_a_new_baseline_is_shown_beside_the_old_one_of_the_table(four_runs):
    assert "1.60x" in cli("baseline", "update", "new.baseline", four_runs).out
    assert icount.load_run("new.baseline")["mul_M1_cpu"].time.median_ns == 7510


def test_the_table_itself_is_never_written(four_runs):
    before = Path(four_runs).read_bytes()
    assert cli("baseline", "update", four_runs, CSV).code == 2
    assert Path(four_runs).read_bytes() == before


def test_the_csv_keeps_its_rows_and_their_spelling():
    CSV.write_bytes(BEFORE)
    run = saved("r.json", result("relu_dims(8,8)_contigFalse", ns=30_000), result("new", ns=1))
    outcome = cli("baseline", "update", CSV, run, "--threshold", "1.3x")
    assert "1 case not stored, since no row is ever added to the CSV: new" in outcome.err
    assert cells(outcome.out.splitlines()[2])[0] == "`relu_dims(8, 8)_contigFALSE`"
    times = {case.id: case.time.median_ns for case in icount.load_run(CSV).cases}
    assert times == {"add_M1_cpu": 4000, "relu_dims(8, 8)_contigFALSE": 30_000, "mul_M1_cpu": 7500}


def test_runs_that_match_no_row_give_no_answer():
    CSV.write_bytes(BEFORE)
    outcome = cli("baseline", "update", CSV, saved("r.json", result("new", ns=1)))
    assert (outcome.code, CSV.read_bytes()) == (3, BEFORE)
