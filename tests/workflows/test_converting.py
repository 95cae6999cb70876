"""`import_files`, `save_suite`, `export_run` and the checks on where they write."""

from pathlib import Path

import pytest

import icount
from harness import result, run_of, saved

LOG = "Operator: aten.relu.default\ncnt: 3, ((T([2, 2], f32),), {})\n"
CSV = "Case Name,Execution Time\nadd,1.5\n"


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.txt").write_text(LOG)
    Path("times.csv").write_text(CSV)


def test_results_become_a_run():
    (file,) = icount.import_files("times.csv", output="runs/")
    assert (file.summary, file.replaced) == ("Wrote runs/times.json: 1 case.", False)
    assert icount.load_run(file.path) == file.content
    assert file.content["add"].time.median_ns == 1500


def test_a_log_becomes_a_suite_that_may_be_written_again():
    (file,) = icount.import_files("model.txt", output="suite", op="relu")
    assert file.path == Path("suite/operators.yaml")
    assert [case.weight for case in icount.load_cases(file.path)] == [3]
    assert icount.save_suite(file.content, file.path).replaced


@pytest.mark.parametrize(
    ("files", "keywords", "message"),
    [
        ([], {}, "no file was given"),
        (["times.csv"], {"top": 1}, "only -o and --keep-first apply"),
        (["times.csv"], {"suite_only": True}, "is not an operator log"),
        (["model.txt"], {"dim": "n=4"}, "is not a TVM module"),
    ],
)
def test_an_option_for_another_kind_of_file_is_refused(files, keywords, message):
    with pytest.raises(icount.InputError, match=message):
        icount.import_files(*files, output="out", **keywords)
    assert not Path("out").exists()


def test_a_suite_that_somebody_wrote_is_left():
    Path("mine.yaml").write_text("benchmarks: {}")
    with pytest.raises(icount.InputError, match="icount did not write it"):
        icount.save_suite(icount.import_workload("model.txt"), "mine.yaml")
    assert Path("mine.yaml").read_text() == "benchmarks: {}"


def test_an_export_is_written_and_logs_what_it_left_out(caplog):
    run = run_of(result("timed", ns=2000), result("counted", 5))
    text = icount.export_run(run, "opbench-csv", output="times.csv")
    assert Path("times.csv").read_bytes() == text.encode()
    assert [case.id for case in icount.load_run("times.csv").cases] == ["timed"]
    assert "'counted' is left out" in caplog.text


def test_an_output_never_replaces_an_input_nor_a_run_a_csv():
    run = saved(Path("run.json"), result("add", 1))
    with pytest.raises(icount.InputError, match="a file that is being read"):
        icount.export_run(run, "go", output=run)
    with pytest.raises(icount.InputError, match="is a baseline"):
        icount.check_output("times.csv", "run")
    assert icount.check_output("times.csv") == Path("times.csv")
