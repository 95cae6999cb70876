"""Finds out where the code that a case runs comes from, by running it once."""

import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from icount.measure import rehearsal
from icount.measure.build import Build
from icount.measure.options import Options
from icount.measure.processes import cleanup
from icount.measure.processes.server import Server
from icount.measure.processes.worker import Worker, WorkerFailed
from icount.measure.side import Side
from icount.measure.source import for_worker, with_only
from icount.suite.case import Case, Snippet

# Run as a second case in the process of the first. Lazy modules are not asked for attributes.
_LISTING = """\
import json, sys, types
spaces = {
    name: object.__getattribute__(module, "__dict__")
    for name, module in list(sys.modules.items())
    if issubclass(type(module), types.ModuleType)
}
files = {name: s["__file__"] for name, s in spaces.items() if isinstance(s.get("__file__"), str)}
with open(answer, "w") as out:
    json.dump([files, [sys.prefix, sys.base_prefix]], out)
"""
_NOTHING = Snippet("pass", 1)
_MISSING = re.compile(r"^ModuleNotFoundError: No module named '(\w+)'", re.MULTILINE)
_LIBRARY = re.compile(r" (/.*\.so(?:\.\d+)*)$", re.MULTILINE)


@dataclass(frozen=True)
class Loaded:
    """What one case had loaded when it ended. Empty if its process did not live to tell."""

    modules: Mapping[str, Path]
    libraries: frozenset[Path] = frozenset()
    prefixes: tuple[Path, ...] = ()
    """Where the interpreter and its packages are installed."""
    failure: str | None = None

    @property
    def missing(self) -> str | None:
        """The top-level module for want of which it failed."""
        found = _MISSING.search(self.failure or "")
        return found[1] if found else None


class Probe:
    def __init__(self, build: Build, options: Options) -> None:
        self.build = build
        self._timeout = options.timeout
        # It may import from the user's checkout, which must not gain a __pycache__.
        environ = build.environment() | {"PYTHONDONTWRITEBYTECODE": "1"}
        self._server = Server(build.worker(), environ, [])
        self._started = False

    def close(self) -> None:
        self._server.close()

    def loaded(self, case: Case) -> Loaded:
        if not self._started:  # says in the usual words why a build has no working torch
            rehearsal.describe(Side(self.build, [case]), self._server, Options(measure="time"))
            self._started = True
        failure = None
        if case.mode == "cpp":  # all its Python is in `imports`
            case = with_only(case)
        try:
            with self._server.child(case) as child:
                try:
                    _run_once(child.allow(case.timeout or self._timeout), case)
                except WorkerFailed as error:
                    failure = str(error)
                return _list(child.allow(self._timeout), failure)
        except WorkerFailed as error:
            return Loaded({}, failure=failure or str(error))


def _run_once(child: Worker, case: Case) -> None:
    program = child.ask("compiling.compile_case", case=for_worker(case))["program"]
    child.ask("rehearsal.rehearse", program=program, cold=True, counted=False)


def _list(child: Worker, failure: str | None) -> Loaded:
    with cleanup.scratch() as scratch:
        answer = scratch / "answer.json"
        setup, params = (Snippet(_LISTING, 1),), {"answer": str(answer)}
        _run_once(child, Case("", Path(), _NOTHING, "", params=params, setup=setup))
        files, prefixes = json.loads(answer.read_text())
    libraries: list[str] = []
    with contextlib.suppress(OSError):
        libraries = _LIBRARY.findall(Path(f"/proc/{child.pid}/maps").read_text(errors="replace"))
        # `sys.path.insert(0, "..")` can leave a relative name.
        folder = Path(f"/proc/{child.pid}/cwd").readlink()
        files = {name: folder / file for name, file in files.items()}
    return Loaded(
        {name: Path(file) for name, file in files.items()},
        frozenset(map(Path, libraries)),
        tuple(Path(prefix).resolve() for prefix in prefixes),
        failure,
    )
