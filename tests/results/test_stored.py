"""A file of each format version that was ever released still opens, with all that it holds."""

import contextlib
import sqlite3

import pytest

import icount
from harness import result, run_of
from icount.profile import codec
from icount.profile.python import by_line
from icount.results import baseline, database, journal, run
from icount.results.baseline import format_baseline
from readers import STORED


@pytest.mark.parametrize(
    ("name", "current"),
    [
        ("run", run.FORMAT),
        ("baseline", baseline.FORMAT),
        ("history", database.FORMAT),
        ("journal", journal.FORMAT),
        ("profile", codec.FORMAT),
    ],
)
def test_every_version_has_a_file(name, current):
    stored = {file.stem for file in STORED.glob(f"{name}_*")}
    assert stored == {f"{name}_{version}" for version in range(1, current + 1)}


def test_a_run_of_format_1():
    opened = icount.load_run(STORED / "run_1.json")
    add = opened["add"]
    assert [case.status for case in opened.cases] == ["ok", "failed", "skipped"]
    assert (add.instructions.per_call, add.instructions.simulated) == (10, {"D1mr": 3})
    assert [process.calls for process in add.time.processes] == [362, 144]
    assert (add.aliases, add.weight, add.noted("drift")) == (["plus"], 2, True)
    assert (opened.pairing.side, opened.environment.counting.dispatch) == ("a", "AVX2")
    assert {row.name: row.self for row in icount.explain(opened).rows} == {
        "aten::add": 14,
        "(python)": 6,
    }
    assert opened.to_json() == (STORED / "run_1.json").read_text()


def test_a_journal_of_format_1():
    opened = icount.load_run(STORED / "journal_1.journal")
    add = opened["add"]
    assert (opened.complete, opened["mul"].status, opened.shard.index) == (False, "skipped", 1)
    assert (add.instructions.per_call, add.seconds) == (10, 2.25)
    assert [process.calls for process in add.time.processes] == [362, 144]
    assert opened.environment.loaded.code == {"/project/mylib.py": "dd14ae8d870ac748"}


def test_a_profile_of_format_1():
    profile = codec.decode((STORED / "profile_1.txt").read_text().strip(), "total")
    assert (profile.repeats, len(profile.stacks), len(profile.edges)) == (16, 9, 372)
    assert profile.total == sum(own for _, own, _ in profile.functions.values()) == 355_536
    assert profile.stacks["(bindings)", "aten::clone", "aten::copy_"] == [16, 48_064]
    assert profile.functions["pthread_mutex_lock@@GLIBC_2.2.5"] == [480, 15_360, 15_360]
    assert profile.libraries["pthread_mutex_lock@@GLIBC_2.2.5"] == "libc.so.6"
    assert profile.edges["_PyEval_EvalFrameDefault", "PyObject_Vectorcall"] == [32, 305_216]


def test_a_profile_of_format_2():
    profile = codec.decode((STORED / "profile_2.txt").read_text().strip(), "scale")
    statement, scale = profile.python.functions
    assert (statement.file, scale.file, scale.text(8)) == (
        "suite.yaml",
        "src/lib.py",
        "    y = x.clone()",
    )
    assert by_line(profile.python.trees["instructions"])[0, 4] == (1, 300, profile.total)
    assert profile.python.stacks[0, 1, "aten::clone"] == (1, 5500)


def test_a_baseline_of_format_1():
    opened = icount.load_run(STORED / "baseline_1.baseline")
    scale, matmul = opened["scale[n=4]"], opened["matmul[n=64,threads=2]"]
    assert (scale.instructions.per_call, scale.instructions.raw_per_call) == (20061.75, 21416.0625)
    assert (scale.instructions.calls, scale.definition) == (16, "83abf4bebbfc15ac")
    stacks = codec.decode(scale.instructions.profile, scale.id).stacks
    assert stacks["(bindings)", "aten::mul", "aten::to"] == [16, 278 * 16]
    assert (matmul.instructions.spread, matmul.noted("busy_thread")) == (120.5, True)
    assert opened[" odd\n"].time.median_ns == 2450.5
    assert (opened.environment.arch, opened.environment.counting.dispatch) == ("x86_64", "AVX2")
    text = (STORED / "baseline_1.baseline").read_text()
    assert format_baseline(opened) == text.replace("baseline 1", "baseline 2")


def test_a_baseline_of_format_2():
    opened = icount.load_run(STORED / "baseline_2.baseline")
    flush = opened["flush"]
    assert flush.instructions.adjusted == ["garbage", "period"]
    assert (flush.waits.per_call, flush.waits.spread, flush.waits.blocked) == (0.01, 0.002, 0.9)
    assert opened.environment.env == {"API_TOKEN": "***", "PYTHONPATH": "..."}
    assert format_baseline(opened) == (STORED / "baseline_2.baseline").read_text()


@pytest.mark.parametrize("version", [1, 2])
def test_a_history_of_each_format(tmp_path, version):
    path = tmp_path / "history.db"
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript((STORED / f"history_{version}.sql").read_text())
    (case,) = icount.find_trends(path).cases
    assert (case.former_ids, case.failed_at) == (("plus",), ("v2",))
    assert case.instructions.values == (1000, None, 1100)
    assert case.time.values == (50, None, 55)
    runs = [icount.runs_in_history(path, commit)[0] for commit in ("v1", "v2", "v3")]
    assert [each.cases[0].figure("time") for each in runs] == [50, None, 55]
    assert icount.add_to_history(path, runs[2], commit="v3") == 0
    assert icount.add_to_history(path, run_of(result("add", 1)), commit="x") == 1
    assert [commit.name for commit in icount.find_trends(path).commits] == ["v1", "v2", "v3", "x"]
