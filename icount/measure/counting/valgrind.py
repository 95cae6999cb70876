"""Finds Valgrind, says how icount runs it, and knows the ways in which it fails."""

import contextlib
import ctypes
import os
import platform
import re
import shutil
import subprocess
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from icount.errors import InputError, MeasurementError
from icount.measure.build import Build
from icount.profile import frames, pricing

INSTALL = (
    "`conda install -c conda-forge valgrind` (`sudo apt-get install valgrind` may give an older "
    "and slower one)"
)
ASLR_COST = (
    "address randomisation cannot be turned off here (Docker's default profile forbids it), so "
    "counts can differ by about 0.1% between runs. For exact ones, start the container with "
    "--security-opt seccomp=unconfined"
)
INSTALL_NEWEST = "Get a new Valgrind with `conda install -c conda-forge valgrind`"

_MOST_LINES, _MOST_COLUMNS = 25, 200
_SAID = re.compile(r"^(?:(?:==|--)\d+(?:==|--|:\d+:\w+) ?|(?=vex|valgrind:))(.*)", re.MULTILINE)
# After the brk warning, malloc takes its memory from mmap instead, and all is well.
_HARMLESS = re.compile("position|brk segment overflow|see section Limitations|further instances")
_DIAGNOSES = {
    # 0x62 opens an EVEX instruction.
    r"unhandled instruction bytes: (0x6[47] )?0x62 ": (
        "The code holds an AVX-512 instruction, which no Valgrind can run. Build it without "
        "-march=native, or add -mno-avx512f; a library that picks its kernels as it runs may take "
        "a variable, through --env. Or use --measure time"
    ),
    r"unhandled instruction|disInstr\(arm64\)": (
        f"This Valgrind does not know one of the code's instructions. {INSTALL_NEWEST}, build for "
        "an older processor, or use --measure time"
    ),
    r"debuginfo reader: Possibly corrupted": (
        "This Valgrind cannot read a library's debug information: before 3.20 it fails on clang's "
        f"DWARF 5. {INSTALL_NEWEST}, build with -gdwarf-4, or run `strip --strip-debug` on the "
        "library"
    ),
    r"newfd >= VG_\(fd_hard_limit\)|Private file creation failed|file descriptor limit is": (
        "Valgrind cannot start under a huge limit on open files, as some containers set. Run "
        "`ulimit -n 65536` first, or start the container with --ulimit nofile=65536"
    ),
}

_MOST_DESCRIPTORS = 65536
_limiting = threading.Lock()
_ADDR_NO_RANDOMIZE = 0x40000
_QUERY = 0xFFFFFFFF
_CHAIN_DEPTH = 1000  # more than any real stack, so that a chain always reaches its root
_SHORT_CHAIN = 7  # enough to see one priced routine inside another

# Of one size on every host, so that cycles can be compared with a baseline from another.
_SIMULATION = (
    *("--cache-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"),
    "--simulate-hwpref=yes",  # or reading in order would miss as often as reading at random
    "--branch-sim=yes",
)

_PINNED = {
    "PYTHONHASHSEED": "0",
    "OMP_WAIT_POLICY": "passive",  # a spinning thread adds instructions and no work
    "KMP_BLOCKTIME": "0",
    "CUDA_VISIBLE_DEVICES": "",
}
# Valgrind cannot run AVX-512, and the libraries must choose alike on every machine.
_PINNED_X86 = {"ATEN_CPU_CAPABILITY": "avx2", "MKL_CBWR": "AVX2", "ONEDNN_MAX_CPU_ISA": "AVX2"}


@dataclass(frozen=True)
class Valgrind:
    path: str
    version: str

    @property
    def release(self) -> Version:
        """Without a suffix, such as the `.GIT` of a snapshot."""
        return Version(re.split(r"[^\d.]", self.version)[0].rstrip("."))

    def command(self, scratch: Path, short_chains: bool, optimised: bool) -> list[str]:
        """A compiler at work allocates from so many places that whole chains fill the disk."""
        folder = str(scratch).replace("%", "%%")
        routines = (*pricing.ROUTINES, *(pricing.INLINERS if optimised else ()))
        depths = dict.fromkeys(routines, _SHORT_CHAIN if short_chains else _CHAIN_DEPTH)
        depths |= dict.fromkeys(frames.PATTERNS, _CHAIN_DEPTH)
        return [
            self.path,
            "--tool=callgrind",
            "--command-line-only=yes",
            "--quiet",
            "--sigill-diagnostics=yes",
            "--vgdb=no",
            "--trace-syscalls=yes",  # they tell what a count depends on
            f"--log-file={folder}/%p.log",
            f"--callgrind-out-file={folder}/%p",
            "--instr-atstart=no",
            "--dump-line=no",
            "--skip-plt=no",
            "--compress-mangled=yes",
            *_SIMULATION,
            *(f"--separate-callers{depth}={pattern}" for pattern, depth in depths.items()),
        ]


def find_valgrind(configured: str | os.PathLike[str] | None = None) -> Valgrind:
    """The configured Valgrind, else the one in $ICOUNT_VALGRIND, else the one on PATH."""
    wanted = os.fspath(configured or os.environ.get("ICOUNT_VALGRIND", ""))
    path = shutil.which(os.path.expanduser(wanted) or "valgrind")
    if path is None and wanted:
        raise InputError(f"there is no Valgrind at {wanted}: check --valgrind and ICOUNT_VALGRIND")
    if path is None:
        raise MeasurementError(
            f"counting needs Valgrind, and there is none on PATH. Install it with {INSTALL}, "
            "name one with --valgrind, or use --measure time"
        )
    try:
        with few_descriptors():
            done = subprocess.run(
                [path, "--tool=callgrind", "--version"], capture_output=True, text=True, timeout=60
            )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise MeasurementError(f"{path} does not start: {error}") from None
    version = re.match(r"valgrind-(\d\S*)", done.stdout)
    if not version:
        said = (done.stderr or done.stdout).strip()[:500]
        cause = diagnosis(said) or f"{path} is not a Valgrind with Callgrind"
        raise MeasurementError(f"{cause}. It said: {said!r}")
    return Valgrind(os.path.abspath(path), version[1])


def counting_environment(build: Build) -> dict[str, str]:
    pinned = dict(_PINNED)
    if platform.machine() == "x86_64" and " avx2" in Path("/proc/cpuinfo").read_text():
        pinned |= _PINNED_X86
    if build.free_threaded:  # its collector finds objects through mimalloc, so it takes no other
        pinned["PYTHONMALLOC"] = "mimalloc"
    elif build.hides_pymalloc:
        pinned["PYTHONMALLOC"] = "malloc"
    return build.environment(pinned)


@contextlib.contextmanager
def fixed_addresses() -> Iterator[bool]:
    """Turn ASLR off for what this thread starts meanwhile. False where that is forbidden."""
    personality = ctypes.CDLL(None).personality
    personality.argtypes = [ctypes.c_ulong]
    usual = personality(_QUERY)
    allowed = usual != -1 and personality(usual | _ADDR_NO_RANDOMIZE) != -1
    try:
        yield allowed
    finally:
        if allowed:
            personality(usual)


@contextlib.contextmanager
def few_descriptors() -> Iterator[None]:
    """Lower the limit on open files for what is started meanwhile.

    Valgrind keeps its own files just under that limit. It cannot start where a container has set
    a billion, and at a million every fork copies a table of that length.
    """
    import resource  # not on Windows, where stored results are still read

    with _limiting:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        lower = (
            _MOST_DESCRIPTORS if soft == resource.RLIM_INFINITY else min(soft, _MOST_DESCRIPTORS)
        )
        resource.setrlimit(resource.RLIMIT_NOFILE, (lower, hard))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def diagnosis(said: str) -> str | None:
    return next((text for sign, text in _DIAGNOSES.items() if re.search(sign, said)), None)


def explained(failure: str, log: Path) -> str:
    """A process's failure, between what Valgrind logged about it and what that means.

    The last line is the one that tables show.
    """
    try:
        text = log.read_text(errors="replace")
    except OSError:
        text = ""
    lines = [line for line in _SAID.findall(text) if line.strip() and not _HARMLESS.search(line)]
    shown = [line[:_MOST_COLUMNS] for line in list(dict.fromkeys(lines))[:_MOST_LINES]]
    return "\n".join(filter(None, [*shown, failure, diagnosis(f"{text}\n{failure}")]))
