"""What each command does before, or without, measuring."""

import os
import pty
import subprocess

import pytest

import icount
from harness import ICOUNT, RECORDED, cli, result, run_of, saved

SUITE = "benchmarks:\n  add: {setup: x = torch.ones(1), stmt: x + x}\n"


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "suite.yaml").write_text(SUITE)
    return tmp_path / "suite.yaml"


def test_list_gives_ids_as_json():
    listed = cli("list", "core", "--format", "json").json()
    assert listed["format"] == 1
    assert len({case["id"] for case in listed["cases"]}) >= 100


def test_a_faulty_definition_exits_2_before_valgrind_is_looked_for(suite):
    suite.write_text(SUITE.replace("stmt", "stmnt"))
    outcome = cli("run", suite, "--valgrind", "/absent")
    assert outcome.code == 2
    assert f"{suite}:2:" in outcome.err
    assert "'stmt'" in outcome.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["run", "-o", "/proc/version/run.json"], "cannot write"),
        (["run", "--python", "no-such-python"], "cannot start no-such-python"),
        (["run", "--python", "/bin/false"], "did not run as Python"),
        (["run", "--valgrind", "/absent"], "no Valgrind at /absent"),
        (["run", "--env", "NOT_SET_ANYWHERE"], "neither NAME=VALUE"),
        (["run", "--budget", "soon"], "like 90s or 5m"),
        (["run", "--timeout", "soon"], "--timeout 'soon' is not a time"),
        (["run", "--max-memory", "4"], "like 500M or 4G"),
        (["run", "--budget", "0"], "above zero"),
        (["run", "--precision", "2"], "like 2%"),
        (["run", "-k", "ad"], "selects no case"),
        (["ab", "--a", "no-such-python"], "side A"),
        (["ab", "--threshold", "2"], "has no unit"),
        (["ab", "--gate", "time", "--measure", "counts"], "--gate time needs"),
    ],
)
def test_bad_usage_exits_2_before_measuring(suite, options, message):
    outcome = cli(options[0], suite, *options[1:])
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert "starting Python" not in outcome.err


def test_counts_without_valgrind_name_the_ways_out(suite, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("ICOUNT_VALGRIND", raising=False)
    outcome = cli("run", suite)
    assert outcome.code == 3
    assert outcome.err.index("conda-forge valgrind") < outcome.err.index("apt-get install valgrind")
    assert "--measure time" in outcome.err


def test_a_fault_in_icount_never_reads_as_a_regression(monkeypatch):
    monkeypatch.setattr(icount, "compare_runs", lambda *_, **__: 1 / 0)
    assert cli("compare", "a", "b").code == 3


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:5000], "cut off"),
        (lambda text: text.replace('"format": 1', '"format": 99'), "upgrade icount"),
        (lambda text: text.replace('"per_call":', '"per_call":-', 1), "case 'train'"),
        (lambda text: text.replace('"id":"add"', '"id":"train"'), "appears 2 times"),
    ],
)
def test_a_damaged_run_is_refused_with_its_name(tmp_path, edit, message):
    (tmp_path / "bad.json").write_text(edit((RECORDED / "b.json").read_text()))
    outcome = cli("compare", RECORDED / "a.json", tmp_path / "bad.json")
    assert outcome.code == 2
    assert "bad.json" in outcome.err
    assert message in outcome.err


def test_a_run_of_format_1_opens_whole_and_saves_unchanged():
    assert icount.load_run(RECORDED / "b.json").to_json() == (RECORDED / "b.json").read_text()


def test_an_interrupted_run_does_not_replace_a_whole_one(suite, tmp_path, monkeypatch):
    def interrupted(*_, **__):
        raise icount.Interrupted([run_of(result("add", 2), complete=False)])

    monkeypatch.setattr("icount.measure.running.run", interrupted)
    saved(tmp_path / "run.json", result("add", 1))
    assert cli("run", suite, "-o", tmp_path / "run.json").code == 130
    assert icount.load_run(tmp_path / "run.json")["add"].instructions.per_call == 1
    assert icount.load_run(tmp_path / "run.partial.json")["add"].instructions.per_call == 2


@pytest.mark.slow
def test_a_closed_pipe_leaves_the_verdict_as_the_exit_code():
    reading, writing = os.pipe()
    os.close(reading)
    command = [*ICOUNT, "compare", RECORDED / "b.json", RECORDED / "b.json"]
    assert subprocess.run(command, stdout=writing).returncode == 0
    os.close(writing)


@pytest.mark.slow
def test_doctor_shows_a_bar_on_a_terminal_and_what_an_old_valgrind_costs(tmp_path):
    old = tmp_path / "valgrind"
    old.write_text("#!/bin/sh\necho valgrind-3.19.0\n")
    old.chmod(0o755)
    screen, terminal = pty.openpty()
    done = subprocess.run(
        [*ICOUNT, "doctor", "--quick", "--valgrind", old],
        env={**os.environ, "TERM": "xterm", "CI": ""},
        stdout=subprocess.PIPE,
        stderr=terminal,
        text=True,
    )
    assert done.returncode == 0
    assert "2.13.0" in done.stdout
    assert "more slowly" in done.stdout
    assert "━".encode() in os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)


def test_doctor_names_what_is_broken():
    outcome = cli(
        "doctor", "--python", "no-such-python", "--valgrind", "/absent", "--format", "json"
    )
    failed = [check["name"] for check in outcome.json()["checks"] if check["status"] == "failed"]
    assert (outcome.code, failed) == (3, ["build", "Valgrind"])
