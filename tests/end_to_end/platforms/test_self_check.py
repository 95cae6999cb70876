"""Where a known count comes out wrong, nothing is counted."""

import shutil

import pytest

import pythons
from harness import cli
from icount.measure.counting.valgrind import find_valgrind

pytestmark = pytest.mark.slow


def script(path, text):
    path.write_text(f"#!/bin/bash\n{text}\n")
    path.chmod(0o755)
    return path


def refusal(folder, valgrind, *options):
    (folder / "suite.yaml").write_text("benchmarks: {a: {stmt: sum(range(100))}}")
    outcome = cli("run", folder, "--measure", "counts", "--valgrind", valgrind, *options)
    assert outcome.code == 3, outcome.out + outcome.err
    return " ".join(outcome.err.split())


@pytest.mark.parametrize(
    ("instead", "fault"),
    [
        ("--collect-atstart=no", "a loop of 2,001 instructions was counted as 0"),
        ("--fn-skip=0x0000000c0*", "the stub of a Python function is missing"),
    ],
)
def test_a_valgrind_that_counts_otherwise_is_refused(tmp_path, instead, fault):
    changed = script(tmp_path / "vg", f'exec {find_valgrind().path} "${{@/--vgdb=no/{instead}}}"')
    assert fault in refusal(tmp_path, changed)


@pytest.mark.exhaustive
def test_our_machine_code_works_on_aarch64_where_callgrind_loses_the_stack(tmp_path):
    """The jump is checked last, so the client requests and both kinds of stub have passed."""
    root = pythons.installed("aarch64")
    if not (qemu := shutil.which("qemu-aarch64")):
        pytest.skip("`make test-exhaustive` installs qemu-user, given apt-get")
    tools, real = root / "usr/libexec/valgrind", root / "usr/bin/python3"
    start = f"export PYTHONHOME={root}/usr; exec {qemu} -L {root}"
    python = script(tmp_path / "python", f'{start} -0 "$0" {real} "$@"')
    # Valgrind's own launcher would start the tool without qemu.
    valgrind = script(
        tmp_path / "valgrind",
        f"export VALGRIND_LAUNCHER=$0 VALGRIND_LIB={tools}; python={python}\n"
        f'{start} {tools}/callgrind-arm64-linux "${{@/$python/{real}}}"',
    )
    assert "takes a jump for a call" in refusal(tmp_path, valgrind, "--python", python)
