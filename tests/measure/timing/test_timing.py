"""Real timings. The differences are so large that no machine's noise can change a verdict."""

import platform
import signal
import subprocess
import sys

import pytest

import icount
from harness import ICOUNT, cli

pytestmark = pytest.mark.slow

SUITE = """
imports: [pace]
setup: import time
benchmarks:
  sleep: {stmt: time.sleep(pace.SECONDS)}
  prepared: {before_each: time.sleep(0.02), stmt: sum(range(100))}
  slow_clock:
    setup: |
      import torch.utils.benchmark
      torch.utils.benchmark.timer = lambda: time.sleep(0.05) or time.perf_counter()
    stmt: sum(range(100))
  usual_device_check:
    setup: import os; assert "PYTORCH_NVML_BASED_CUDA_CHECK" not in os.environ
    stmt: pass
  instant: {before_each: pass, stmt: pass}
  broken: {stmt: 1 / 0}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("timing")
    (folder / "suite.yaml").write_text(SUITE)
    for name, seconds in [("fast", 0.002), ("slow", 0.02)]:
        (folder / name).mkdir()
        (folder / name / "pace.py").write_text(f"SECONDS = {seconds}\n")
    return folder


@pytest.fixture(scope="module")
def timed(folder):
    """On a machine without Valgrind, through a launcher that sets what the build needs."""
    launcher = f"/usr/bin/env PYTHONPATH={folder / 'fast'} {sys.executable}"
    options = [
        "--measure",
        "time",
        "--max-pairs",
        "2",
        "--python",
        launcher,
        "--env",
        "MY_TOKEN=hush",
    ]
    done = subprocess.run(
        [*ICOUNT, "run", "suite.yaml", *options, "-o", "run.json"],
        cwd=folder,
        env={"PATH": str(folder)},
        capture_output=True,
        text=True,
    )
    return done, icount.load_run(folder / "run.json")


def test_time_needs_no_valgrind_and_keeps_each_process(timed):
    time = timed[1]["sleep"].time
    assert time.median_ns >= 2e6
    assert [len(process.samples_ns) >= 3 for process in time.processes] == [True, True]
    assert timed[1]["sleep"].instructions is None


def test_before_each_is_not_timed(timed):
    assert timed[1]["prepared"].time.median_ns < 0.02e9 / 2


def test_torchs_synchronising_clock_is_not_read_without_a_device(timed):
    assert not timed[1]["slow_clock"].noted("below_resolution")
    assert timed[1]["slow_clock"].time.median_ns < 0.05e9 / 10


def test_a_case_does_not_inherit_the_parents_slow_device_check(timed):
    assert timed[1]["usual_device_check"].reason is None


def test_a_time_that_did_not_settle_or_cannot_be_resolved_says_so(timed):
    assert timed[1]["sleep"].noted("unsettled")
    assert timed[1]["sleep"].time.settled is False
    assert not timed[1]["sleep"].noted("below_resolution")
    assert timed[1]["instant"].noted("below_resolution")


def test_a_failed_case_exits_3_with_its_traceback_and_plain_progress(timed):
    done, _ = timed
    assert done.returncode == 3
    assert "ZeroDivisionError" in done.stdout
    assert "timing" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr


def test_the_run_records_where_imports_came_from_and_no_secret(timed, folder):
    environment = timed[1].environment
    assert environment.imports["pace"].file == str(folder / "fast/pace.py")
    assert environment.env == {"MY_TOKEN": "***"}


def test_ab_catches_a_slowdown_and_compare_repeats_the_verdict(folder):
    sides = ["--a-env", f"PYTHONPATH={folder / 'fast'}", "--b-env", f"PYTHONPATH={folder / 'slow'}"]
    options = ["-k", "sleep", "--measure", "time", "--budget", "10m", "--threshold", "20%"]
    live = cli("ab", folder / "suite.yaml", *sides, *options, "-o", folder / "ab")
    assert live.code == 1
    assert "very same code" not in live.err
    again = cli("compare", folder / "ab/a.json", folder / "ab/b.json")
    assert (again.code, again.out) == (1, live.out)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_ab_keeps_its_data_and_claims_nothing(folder, tmp_path, number):
    options = ["-k", "sleep", "-k", "prepared", "--measure", "time", "-o", tmp_path]
    # Progress reports every step, so that the signal can follow the first pair.
    program = "import icount.cli as cli; cli.console._LINE_SECONDS = -1; cli.main()"
    with subprocess.Popen(
        [sys.executable, "-c", program, "ab", "suite.yaml", "--env", "PYTHONPATH=fast", *options],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if "round 2" in line)
        process.send_signal(number)
        out, err = process.communicate()
    assert process.returncode == 130
    assert "very same code" in err
    assert "interrupted" in out
    comparison = icount.compare_runs(tmp_path / "a.json", tmp_path / "b.json")
    assert [case.verdict for case in comparison.cases] == ["inconclusive"] * 2
    assert comparison["sleep"].time.pairs >= 1
    assert comparison.exit_code == 3


def test_a_side_without_torch_is_named_before_any_measuring(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    (tmp_path / "suite.yaml").write_text("benchmarks: {a: {stmt: torch.ones(1)}}")
    outcome = cli("ab", tmp_path / "suite.yaml", "--b", tmp_path / "bare/bin/python")
    assert outcome.code == 2
    assert f"side B ({tmp_path}/bare/bin/python) has no torch" in outcome.err
    assert "trying cases" not in outcome.err


def test_a_pair_on_one_python_shares_a_layout_that_each_round_draws_anew(tmp_path):
    (tmp_path / "suite.yaml").write_text("""
benchmarks:
  where:
    setup: |
      import os
      with open(os.environ["SIDE"], "a") as log:
          print(id(torch._C.TensorBase.add), hash("x"), file=log)
    stmt: pass
""")
    options = icount.Options(measure="time", max_pairs=3, budget=600)
    sides = {"a_env": {"SIDE": "a"}, "b_env": {"SIDE": "b"}}
    icount.run_ab(icount.load_cases(tmp_path / "suite.yaml"), **sides, options=options)
    # Earlier lines are of the rehearsal and the probe, which have one fixed seed.
    a, b = ([line.split() for line in (tmp_path / n).read_text().splitlines()] for n in "ab")
    a, b = ([line for line in side if line != side[0]] for side in (a, b))
    assert [seed for _, seed in a] == [seed for _, seed in b]
    assert len({seed for _, seed in a}) == len(a) == 3
    # Asked of another program: icount's own answer is part of what is tested.
    if subprocess.run(["setarch", platform.machine(), "-R", "true"]).returncode:
        pytest.skip("address randomisation cannot be turned off here")
    # Hash seeds alone move an address by less than `near`. Of a gigabyte, three draws fall so
    # close together once in 300,000 times.
    near = 1 << 20
    old, new = ([int(address) for address, _ in side] for side in (a, b))
    assert new == pytest.approx(old, abs=near, rel=0)
    assert max(old) - min(old) > near


def test_a_build_that_breaks_half_way_leaves_what_was_measured(tmp_path):
    (tmp_path / "suite.yaml").write_text("""
benchmarks:
  saboteur:
    setup: |
      import os
      import torch
      if "PYTHONHASHSEED" not in os.environ:  # past the rehearsal and the probe
          open("torch.py", "w").write("raise ImportError('being rebuilt')")
    stmt: sum(range(100))
""")
    options = ["--measure", "time", "--env", f"PYTHONPATH={tmp_path}", "--budget", "10m"]
    outcome = cli("run", tmp_path / "suite.yaml", *options, "-o", tmp_path / "run.json")
    assert outcome.code == 3
    assert "being rebuilt" in outcome.err
    run = icount.load_run(tmp_path / "run.json")
    assert (run.complete, len(run["saboteur"].time.processes)) == (False, 1)
