"""Valgrind's known failures get a diagnosis and a way out, and a case's memory a cap."""

import platform
import resource

import pytest
from packaging.version import Version

import icount
from icount.measure.counting import valgrind
from icount.measure.counting.valgrind import explained
from icount.measure.counting.windows import check_scratch

# As Valgrind 3.19 logs them.
BRK = """\
==7== brk segment overflow in thread #1: can't grow to 0x4a40000
==7== (see section Limitations in user manual)
==7== NOTE: further instances of this message will not be shown
"""
HUGE_LIMIT = "valgrind: m_libcfile.c:66 (vgPlain_safe_fd): Assertion 'newfd >= VG_(fd_hard_limit)'"


def advice(case):
    assert (case.status, case.instructions) == ("failed", None)
    return case.reason.splitlines()[-1]


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the instruction is x86's")
def test_an_avx512_instruction(counted):
    assert "AVX-512" in advice(counted["avx512"])
    assert "-mno-avx512f" in advice(counted["avx512"])


@pytest.mark.slow
def test_clangs_dwarf_5(counted):
    if valgrind.find_valgrind().release < Version("3.20"):
        assert "-gdwarf-4" in advice(counted["dwarf5"])
        assert "dwarf5.so" in counted["dwarf5"].reason
    else:
        assert counted["dwarf5"].status == "ok"


@pytest.mark.slow
def test_a_heap_that_outgrows_brk_is_counted_as_any_other(counted):
    assert (counted["brk"].reason, counted["brk"].notes) == (None, [])
    assert counted["brk"].instructions.per_call == counted["add"].instructions.per_call


def test_the_brk_warning_is_not_blamed_for_another_failure(tmp_path):
    (tmp_path / "log").write_text(BRK + "==7== Warning: something else\n")
    assert explained("it died", tmp_path / "log") == "Warning: something else\nit died"


@pytest.mark.slow
def test_a_missing_profile(counted):
    assert "profile" in advice(counted["no_profile"])
    assert "temporary folder" in advice(counted["no_profile"])


def test_a_scratch_folder_that_was_cleared_ends_the_run(tmp_path):
    with pytest.raises(icount.MeasurementError, match="has been removed: set TMPDIR"):
        check_scratch(tmp_path / "gone")


def stand_in(tmp_path, script):
    """No limit of a billion can be set here, so this Valgrind fails under a lower one."""
    path = tmp_path / "valgrind"
    path.write_text(f'#!/bin/sh\n{script} && echo valgrind-3.19.0 || echo "{HUGE_LIMIT}" >&2')
    path.chmod(0o755)
    return path


def test_a_huge_limit_on_descriptors_is_lowered_for_valgrind_alone(tmp_path, monkeypatch):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    monkeypatch.setattr(valgrind, "_MOST_DESCRIPTORS", limits[0] - 1)
    found = valgrind.find_valgrind(stand_in(tmp_path, f"[ $(ulimit -n) -lt {limits[0]} ]"))
    assert found.version == "3.19.0"
    assert resource.getrlimit(resource.RLIMIT_NOFILE) == limits


def test_a_valgrind_that_still_meets_a_huge_limit_is_diagnosed(tmp_path):
    with pytest.raises(icount.MeasurementError, match="--ulimit nofile=65536"):
        valgrind.find_valgrind(stand_in(tmp_path, "false"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["eats_memory", "eats_memory_when_counted"])
def test_a_case_that_eats_memory_is_stopped_at_the_cap(counted, name):
    assert "the cap of 500 MiB of memory; raise --max-memory" in advice(counted[name])
