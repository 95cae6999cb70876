"""The same build gives the same counts."""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig

import pytest

import icount
from harness import ICOUNT, ROOT
from shared_count import figures

pytestmark = pytest.mark.slow

LONGEST = [pytest.mark.exhaustive, pytest.mark.longest]
STRIPPED = "/usr/bin/python3"
NEWEST_VALGRIND = ROOT / ".tools/bin/valgrind"
# What Docker's default profile does: personality(ADDR_NO_RANDOMIZE) fails with EPERM.
LIKE_DOCKER = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 3, 135), (0x20, 0, 0, 16), (0x15, 1, 0, 0xFFFFFFFF),
         (0x06, 0, 0, 0x50001), (0x06, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == 0
assert libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_counts_are_identical_whatever_the_order_selection_jobs_folder_and_variables(
    counted, suites, tmp_path
):
    moved = shutil.copytree(suites, tmp_path / "a much longer name")
    files = [moved / "operators.yaml", moved / "exact.yaml"]
    chosen = ["-k", "mlp*", "-k", "add*", "-k", "copy", "-k", "restored", "-k", "*_call"]
    subprocess.run(
        [*ICOUNT, "run", *files, *chosen, "--measure", "counts", "-j", "2", "-o", "run.json"],
        cwd=tmp_path,
        env={**os.environ, "UNRELATED": "x" * 777, "PYTHONHASHSEED": "5", "TMPDIR": str(moved)},
        check=True,
    )
    again = figures(icount.load_run(tmp_path / "run.json"))
    assert len(again) == 10
    assert again == figures(counted, *again)


def same_python(path):
    probe = [path, "-c", "import sys; print(sys.version_info[:2])"]
    return shutil.which(path) and subprocess.check_output(probe, text=True).strip() == str(
        sys.version_info[:2]
    )


@pytest.mark.parametrize(
    ("python", "limit", "step"),
    [
        pytest.param(sys.executable, 0.001, 4, id="a sample", marks=pytest.mark.exhaustive),
        pytest.param(sys.executable, 0.001, None, id="own", marks=LONGEST),
        pytest.param(STRIPPED, 0.002, None, id="stripped", marks=LONGEST),
    ],
)
def test_two_copies_of_a_build_agree_on_core(python, limit, step, tmp_path, record_property):
    if not same_python(python):
        pytest.skip(f"{python} cannot load this environment's torch")
    copies = [tmp_path / "a", tmp_path / "another copy, under a far longer path"]
    for copy in copies:
        copy.symlink_to(sysconfig.get_path("purelib"))
    core = icount.load_cases("core")
    if python == STRIPPED or step:  # pricing matters most where the interpreter does most
        core = [case for case in core if case.mode == "eager" and not case.backward]
    if step:  # an optimizer's parent imports dynamo, which takes a minute
        core = [case for case in core if case.file.stem != "optim"][::step]
    runs = icount.run_ab(
        core,
        python,
        python,
        a_env={"PYTHONPATH": str(copies[0])},
        b_env={"PYTHONPATH": str(copies[1])},
        options=icount.Options(measure="counts", jobs=2),
    )
    assert [run.environment.torch.file for run in runs] == [
        f"{copy}/torch/__init__.py" for copy in copies
    ]
    cases = icount.compare_runs(*runs).cases
    threaded = [case for case in cases if case.new.threads > 1]
    assert {case.verdict for case in threaded} <= {"unchanged", "inconclusive"}
    cases = [case for case in cases if case.new.threads == 1]  # only these counts are exact
    record_property("worst", max(abs(case.instructions.change) for case in cases))
    assert len(cases) >= 100 / (step or 1)
    assert {case.id: case.reason for case in cases if case.verdict != "unchanged"} == {}
    assert {c.id: c.instructions.change for c in cases if abs(c.instructions.change) > limit} == {}
    assert [case.id for case in cases if case.old.notes] == []


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the filter has x86's syscall number")
@pytest.mark.exhaustive
def test_counting_carries_on_where_aslr_cannot_be_turned_off(counted, suites, tmp_path):
    command = [*ICOUNT, "run", suites, "-k", "add", "-k", "mlp", "--measure", "counts"]
    done = subprocess.run(
        [sys.executable, "-c", LIKE_DOCKER, *command, "-o", tmp_path / "run.json"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "address randomisation cannot be turned off" in done.stderr
    run = icount.load_run(tmp_path / "run.json")
    assert not run.environment.counting.fixed_addresses
    for name, (priced, _) in figures(run).items():
        assert priced == pytest.approx(counted[name].instructions.per_call, rel=0.001)


@pytest.mark.exhaustive
@pytest.mark.skipif(not NEWEST_VALGRIND.exists(), reason="`make test` installs it, given conda")
def test_the_newest_valgrind_agrees_and_simulation_moves_no_count(counted, suites):
    options = icount.Options(measure="counts", valgrind=NEWEST_VALGRIND, simulate=True)
    run = icount.run(icount.load_cases(suites, patterns=["add", "mlp"]), options=options)
    for name, (priced, _) in figures(run).items():
        assert priced == pytest.approx(counted[name].instructions.per_call, rel=0.001)
    found = icount.explain(run, "mlp")
    assert found.events["Bc"] > found.events["Bcm"] > 0
    assert "L1 read misses" in icount.render(found)


@pytest.mark.exhaustive
def test_raw_counts_agree_with_torchs_own_engine(counted, suites):
    options = icount.Options(measure="counts", engine="torch")
    reference = icount.run(icount.load_cases(suites, patterns=["with_grad"]), options=options)
    ours, theirs = (run["with_grad"].instructions.raw_per_call for run in (counted, reference))
    assert ours == pytest.approx(theirs, rel=0.03)
    assert icount.compare_runs(counted, reference).exit_code == 3
