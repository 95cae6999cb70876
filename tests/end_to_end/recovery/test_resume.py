"""However a run ends, nothing is lost and nothing is left behind."""

import resource
import signal
import subprocess

import pytest

import icount
from harness import cli, result, saved
from live import Live, running, until
from shared_count import figures

pytestmark = pytest.mark.slow

EARLY, LATE = ("add", "copy[n=1000]"), ("mlp", "custom")
TIMED = ("--measure", "time", "--max-pairs", "3", "--precision", "0.0001%", "--budget", "10m")


def end(live, how, gate, journal):
    """Returns the exit code, once all that the command had started is gone."""
    started = live.offspring()
    if how == "full disk":
        room = journal.stat().st_size + 100
        resource.prlimit(live.process.pid, resource.RLIMIT_FSIZE, (room, room))
        gate.open()
    else:
        live.process.send_signal(how)
    code = live.wait()
    until(lambda: not running(started) and not any(live.scratch.iterdir()), patience=30)
    return code


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("how", "code"),
    [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 130), ("full disk", 3)],
)
def test_a_resumed_run_counts_what_is_missing_even_if_its_parent_dies(
    how, code, counted, suites, folder, gate, monkeypatch
):
    monkeypatch.setenv("ICOUNT_CACHE", str(folder / "cache"))
    output, journal = folder / "run.json", folder / "run.json.journal"
    before = saved(output, result("older", 1)).read_bytes()
    chosen = [word for id in (*EARLY, "gate", *LATE) for word in ("-k", id)]
    files = [suites / "exact.yaml", gate.file, suites / "operators.yaml"]
    command = ["run", *files, *chosen, "--measure", "counts", "-j1", "-o", "run.json"]
    gate.close()
    with Live(folder, *command) as live:
        gate.parent(live)
        live.until(lambda: icount.load_run(journal)[EARLY[-1]].status == "ok")
        assert any(live.scratch.iterdir())
        assert end(live, how, gate, journal) == code, live.said
    assert output.read_bytes() == before
    part = icount.load_run(journal)
    assert tuple(case.id for case in part.cases if case.status == "ok") == EARLY

    gate.close()
    with Live(folder, *command, "--resume") as live:
        parent = gate.parent(live)
        # The root holds torch, and the parent below it the `imports`.
        (parent.parent() if how == signal.SIGTERM else parent).kill()
        gate.open()
        assert live.wait() == 0, live.said
    assert "a warm parent died" in live.said
    assert "counting 3/3" in live.said
    run = icount.load_run(output)
    assert figures(run, *EARLY) == figures(part, *EARLY)
    assert figures(run, *EARLY, *LATE) == figures(counted, *EARLY, *LATE)
    assert run.complete
    assert [file.name for file in folder.glob("run*")] == ["run.json"]


@pytest.mark.parametrize(("how", "code"), [(signal.SIGTERM, 130), ("full disk", 3)])
def test_an_ab_goes_on_with_the_pairs_that_it_has(how, code, folder, gate):
    command = ["ab", gate.file, *TIMED, "-o", "ab"]
    journals = [folder / f"ab/{side}.json.journal" for side in "ab"]
    gate.close(after=4)  # two rehearsals and one pair
    with Live(folder, *command) as live:
        gate.parent(live)
        assert end(live, how, gate, journals[0]) == code, live.said
    assert "--resume" in live.said
    first = [icount.load_run(journal)["gate"].time.processes for journal in journals]
    assert list(map(len, first)) == [1, 1]
    gate.close(after=99)
    with Live(folder, *command, "--resume") as live:
        live.wait()
    runs = [icount.load_run(folder / f"ab/{side}.json") for side in "ab"]
    assert [run["gate"].time.processes[:1] for run in runs] == first
    assert icount.compare_runs(*runs)["gate"].time.pairs == 3


def test_a_root_that_dies_while_it_times_is_started_again(folder, gate):
    gate.close()
    with Live(folder, "run", gate.file, *TIMED, "--max-pairs", "1", "-o", "run.json") as live:
        gate.parent(live).parent().kill()
        gate.open()
        assert live.wait() == 0, live.said
    assert len(icount.load_run(folder / "run.json")["gate"].time.processes) == 1


def test_resuming_measures_an_edited_case_again_and_refuses_another_build(folder):
    def write(stmt):
        cases = {"a": {"stmt": "lib.f()"}, "b": {"stmt": stmt}}
        suite.write_text(f"path: [.]\nimports: [lib]\nbenchmarks: {cases}")

    suite, output = folder / "suite.yaml", folder / "run.json"
    command = ["run", suite, *TIMED, "--max-pairs", "1", "-o", output, "--resume"]
    (folder / "lib.py").write_text("def f(): return 1")
    write("id(1)")
    assert "nothing to resume" in cli(*command).err
    first = icount.load_run(output)
    write("id(2)")
    assert cli(*command).code == 0
    second = icount.load_run(output)
    assert second["a"].time == first["a"].time
    assert second["b"].time != first["b"].time

    refused = cli(*command, "--env", "MKL_DYNAMIC=0")
    assert (refused.code, "env.MKL_DYNAMIC is unset and 0" in refused.err) == (2, True)
    assert icount.load_run(output) == second
    (folder / "lib.py").write_text("def f(): return 2")
    assert f"{folder}/lib.py has changed since" in cli(*command).err
    assert icount.load_run(output)["a"].time != second["a"].time


def resume(folder, *more):
    options = [*TIMED, "--max-pairs", "1", "-o", folder / "run.json", "--resume"]
    return cli("run", folder / "suite.yaml", *options, *more)


def test_resuming_refuses_an_import_that_now_leads_elsewhere(folder):
    (folder / "suite.yaml").write_text("{imports: [lib], benchmarks: {a: {stmt: lib.N}}}")
    for name, text in [("v1", "N = 1"), ("v2", "N = 2")]:
        (folder / name).mkdir()
        (folder / name / "lib.py").write_text(text)
    search = ["--env", f"PYTHONPATH={folder / 'first'}:{folder / 'v1'}"]
    assert resume(folder, *search).code == 0
    (folder / "v2").rename(folder / "first")
    refused = resume(folder, *search)
    assert (refused.code, "the code of lib.py differs" in refused.err) == (2, True)


def test_resuming_sees_a_library_in_a_hidden_folder_of_a_package(folder):
    def build(number):
        command = ["cc", "-shared", "-xc", "-", "-o", folder / "pkg/.libs/libk.so"]
        subprocess.run(command, input=f"int k = {number};", text=True, check=True)

    (folder / "suite.yaml").write_text("{path: [.], imports: [pkg], benchmarks: {a: {stmt: pass}}}")
    (folder / "pkg/.libs").mkdir(parents=True)
    loads = "import ctypes; ctypes.CDLL(__path__[0] + '/.libs/libk.so')"
    (folder / "pkg/__init__.py").write_text(loads)
    build(1)
    assert resume(folder).code == 0
    build(2)
    assert "libk.so has changed since" in resume(folder).err


def test_resuming_checks_outputs_that_were_not_checked_before(folder):
    variants = "{a: {stmt: torch.ones(1)}, b: {stmt: torch.zeros(1)}}"
    suite = f"benchmarks:\n  f:\n    variants: {variants}\n"
    (folder / "suite.yaml").write_text(suite)
    assert resume(folder).code == 0
    (folder / "suite.yaml").write_text(f"{suite}    same_output: true\n")
    outcome = resume(folder)
    assert (outcome.code, "its output differs" in outcome.out) == (3, True)
