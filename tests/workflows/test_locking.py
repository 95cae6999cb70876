"""Of two commands with one `-o`, the second is refused before it measures."""

import errno
import fcntl
import os
import subprocess
import sys
from pathlib import Path

import pytest

import icount
from harness import RECORDED, cli, result, run_of, saved
from icount.workflows.saving import reserved
from live import Gate, Live

SUITE = RECORDED / "suite.yaml"
RUN = run_of(result("add", 1))
OUTPUT = Path("out/b.json")


@pytest.fixture(autouse=True)
def measured(tmp_path, monkeypatch):
    """Stands in for the measuring, and lists its calls."""
    monkeypatch.chdir(tmp_path)
    calls = []
    monkeypatch.setattr("icount.measure.running._measure", lambda *_: calls.append(1) or [RUN])
    monkeypatch.setattr("icount.measure.watching.Watch.passes", lambda _: calls.append(1) or ())
    return calls


def run(output=OUTPUT):
    return icount.run(icount.load_cases(SUITE), output=output)


def files():
    return sorted(map(str, Path().rglob("*")))


@pytest.mark.parametrize(
    "words",
    [
        ["run", "-o", OUTPUT],
        ["run", "-o", OUTPUT, "--resume"],
        ["run", "-o", OUTPUT, "--watch"],
        ["check", "-o", OUTPUT, "--baseline", "old.json"],
        ["ab", "-o", "out"],
    ],
)
def test_the_second_command_is_refused_and_touches_nothing(measured, words):
    saved(Path("old.json"), result("add", 1))
    with reserved([OUTPUT]):
        before = files()
        outcome = cli(*words, SUITE)
        assert files() == before
    assert (outcome.code, outcome.out, measured) == (2, "", [])
    assert f"another icount command is writing {OUTPUT}: wait" in outcome.err


def test_the_output_is_held_until_it_is_saved_and_leaves_no_litter(monkeypatch):
    def save(*_):
        with pytest.raises(icount.InputError, match="another icount command"):
            run()
        OUTPUT.touch()

    monkeypatch.setattr(icount.Run, "save", save)
    run()
    assert files() == ["out", "out/b.json"]


def test_a_watch_holds_its_output_until_it_is_closed(monkeypatch):
    monkeypatch.setattr("icount.measure.watching.Watch.passes", lambda _: [icount.InputError("x")])
    events = icount.watch(SUITE, output=OUTPUT)
    next(events)
    assert cli("run", SUITE, "-o", OUTPUT).code == 2
    events.close()
    assert files() == []


def test_a_failure_leaves_neither_the_lock_nor_its_folders():
    with pytest.raises(KeyboardInterrupt), reserved([Path("x/y/a.json"), Path("x/y/b.json")]):
        raise KeyboardInterrupt
    assert files() == []


@pytest.mark.parametrize("name", ["out/../out/b.json", "linked/b.json", "link.json"])
def test_another_name_for_the_file_is_refused(name):
    with reserved([OUTPUT]):
        Path("linked").symlink_to("out")
        Path("link.json").symlink_to(OUTPUT)
        with pytest.raises(icount.InputError, match="another icount command"):
            run(name)


def test_other_files_and_streams_are_not_held():
    with reserved([OUTPUT]), reserved([Path(os.devnull)]):
        assert run("out/a.json") == run(os.devnull) == RUN


def test_journals_that_the_caller_names_are_held_too(measured):
    cases, journal = icount.load_cases(SUITE), f"{OUTPUT}.journal"
    with reserved([OUTPUT]):
        for call in (
            lambda: icount.run(cases, journal=journal),
            lambda: icount.run_ab(cases, journals=["mine", journal]),
            lambda: icount.run_ab_git(cases, "main", "HEAD", journals=["mine", journal]),
        ):
            with pytest.raises(icount.InputError, match="name another journal"):
                call()
    assert (measured, files()) == ([], [])


def test_a_lock_on_a_file_that_its_last_holder_removed_is_taken_again(monkeypatch):
    def late(*arguments):
        monkeypatch.setattr(fcntl, "flock", flock)
        Path(f"{OUTPUT}.journal.lock").unlink()
        flock(*arguments)

    flock = fcntl.flock
    monkeypatch.setattr(fcntl, "flock", late)
    with reserved([OUTPUT]), pytest.raises(icount.InputError, match="another icount command"):
        run()


def test_a_file_system_without_locks_is_only_a_warning(monkeypatch, caplog):
    def flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", flock)
    assert run() == RUN
    assert "No locks available" in caplog.text
    assert files() == ["out", "out/b.json"]


def test_the_module_imports_without_fcntl():
    program = "import sys; sys.modules['fcntl'] = None; import icount.workflows.saving"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.slow
def test_the_lock_ends_with_a_killed_command(tmp_path, measured):
    gate = Gate(tmp_path)
    gate.close(after=0)
    with Live(tmp_path, "run", gate.file, "--measure", "time", "-o", OUTPUT) as first:
        gate.parent(first)
        assert (cli("run", SUITE, "-o", OUTPUT).code, measured) == (2, [])
        first.process.kill()
        first.process.wait()
        assert run() == RUN
    assert os.listdir("out") == ["b.json"]
