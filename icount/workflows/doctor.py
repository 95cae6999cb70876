"""`doctor`: can this machine measure this build, and at what cost?"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from packaging.version import Version

from icount.errors import IcountError, MeasurementError, plural
from icount.measure.build import Build, locate
from icount.measure.counting.valgrind import (
    ASLR_COST,
    INSTALL_NEWEST,
    find_valgrind,
    fixed_addresses,
)
from icount.measure.options import Options, Progress
from icount.measure.running import run
from icount.results.run import Run
from icount.suite.case import Case, Snippet

_FAST_VALGRIND = Version("3.27")  # the oldest that was measured to be fast; 3.19 is not
_OLD_VALGRIND_COST = (
    f"{INSTALL_NEWEST}, and put it first on PATH or name it in ICOUNT_VALGRIND.\n"
    "This one works, but 3.19 counts matrix products and convolutions 10 to 20 times more slowly "
    "than 3.27, and cannot read clang's DWARF 5.\n"
    "A baseline records its Valgrind, so update yours after the change."
)
_SETUP = """\
import importlib.util
x = torch.ones(4, 4) if importlib.util.find_spec("torch") else [1.0] * 16
"""
_BUSY_LOAD = 0.5  # of the cores


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "failed"]
    finding: str


def doctor(
    *,
    python: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    valgrind: str | None = None,
    quick: bool = False,
    progress: Progress | None = None,
) -> list[Check]:
    """Check that this machine and a build can be measured. `quick` skips the trial count.

    Each check has a `name`, a `finding` and a `status`, which is `ok`, `warning` or `failed`.
    """
    machine = [_valgrind(valgrind), _addresses(), _load()]
    counts = not quick and machine[0].status != "failed"
    options = Options(measure="both" if counts else "time", valgrind=valgrind, max_pairs=1)
    setup = (Snippet(_SETUP, 1),)
    cases = [Case(name, Path("/doctor"), Snippet("x + x", 2), "", setup=setup) for name in "ab"]
    try:
        found = run(cases, python=python, env=env, options=options, progress=progress)
        for case in found.cases:
            if case.status != "ok":
                raise MeasurementError(f"`x + x` failed:\n{case.reason}")
    except IcountError as error:
        return [Check("build", "failed", str(error)), *machine]
    return [*_build(found, locate(python, env)), *machine, *_trial(found)]


def _valgrind(configured: str | None) -> Check:
    try:
        found = find_valgrind(configured)
    except IcountError as error:
        return Check("Valgrind", "failed", str(error))
    where = f"{found.version} at {found.path}"
    if found.release < _FAST_VALGRIND:
        return Check("Valgrind", "warning", f"{where}\n{_OLD_VALGRIND_COST}")
    return Check("Valgrind", "ok", where)


def _addresses() -> Check:
    with fixed_addresses() as fixed:
        if fixed:
            return Check("addresses", "ok", "randomisation can be turned off, so counts are exact")
    return Check("addresses", "warning", ASLR_COST)


def _load() -> Check:
    load, cores = os.getloadavg()[0], os.cpu_count() or 1
    finding = f"{load:.1f} on {plural(cores, 'core')}"
    if load > _BUSY_LOAD * cores:
        return Check("load", "warning", f"{finding}: times will take longer to settle")
    return Check("load", "ok", finding)


def _build(found: Run, build: Build) -> Iterator[Check]:
    facts = found.environment.flattened()
    if found.environment.torch:
        yield Check("torch", "ok", f"{facts['torch.version']} at {facts['torch.file']}")
    else:
        yield Check("torch", "ok", "not installed, so only cases that do not use it can run")
    python = f"{facts['python.version']} at {facts['python.executable']}"
    if build.hides_pymalloc and not build.free_threaded:
        python += "\nIts allocator has no symbols, so it is counted with PYTHONMALLOC=malloc."
    yield Check("Python", "ok", python)
    timed, counted = facts.get("timing_dispatch"), facts.get("counting.dispatch")
    kernels = f"{facts['cpu']}, with {timed} kernels" if timed else facts["cpu"]
    if counted and counted != timed:
        kernels += f"\nValgrind cannot run those, so counts are of the {counted} ones."
    yield Check("CPU", "ok", kernels)
    for warning in found.warnings:
        if warning != ASLR_COST:
            yield Check("variables", "warning", warning)


def _trial(found: Run) -> Iterator[Check]:
    first, second = found.cases
    if first.time:
        yield Check("times", "ok", f"`x + x` takes {first.time.median_ns / 1000:.2f} µs")
    if first.instructions and second.instructions:
        one, other = first.instructions.per_call, second.instructions.per_call
        finding = f"`x + x` takes {one:,.0f} instructions"
        if one == other:
            yield Check("counts", "ok", f"{finding}, twice over")
        else:
            yield Check("counts", "warning", f"{finding}, and then {other:,.0f}")
