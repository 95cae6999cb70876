"""Asks pytest or asv's conventions, in the build under test, which benchmarks there are."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from icount.errors import InputError
from icount.measure.build import Build
from icount.measure.native import await_root
from icount.measure.processes import cleanup
from icount.measure.processes.server import Server
from icount.measure.processes.worker import Message, WorkerFailed
from icount.measure.source import import_roots
from icount.suite.case import Case
from icount.suite.collected import cases_of
from icount.suite.python_files import Target, project_of

_log = logging.getLogger(__name__)

_COLLECTION_SECONDS = 600


def collect(targets: Sequence[Target], build: Build, arguments: Sequence[str]) -> list[Case]:
    """`arguments` are for pytest."""
    cases: list[Case] = []
    with Server(build.worker(), build.environment({"PYTHONHASHSEED": "0"}), []) as server:
        await_root(build, server, torch=False)
        for root, group in _sessions(targets).items():
            cases += _collected(group, root[1], build, server, arguments)
    return cases


def _sessions(targets: Sequence[Target]) -> dict[tuple[str, Path], list[Target]]:
    """By tool and starting folder. pytest's ids depend on that, where a project has no ini file."""
    found: dict[tuple[str, Path], list[Target]] = {}
    for target in targets:
        start = project_of(target.path)
        if start in (target.path, target.path.parent) and Path.cwd() in start.parents[:-1]:
            start = Path.cwd()
        found.setdefault((target.tool, target.root or start), []).append(target)
    return found


def _collected(
    targets: Sequence[Target], root: Path, build: Build, server: Server, arguments: Sequence[str]
) -> Iterator[Case]:
    tool = targets[0].tool
    files = [file for target in targets for file in target.files]
    request = {
        "tool": tool,
        "root": str(root),
        "located": False,
        "arguments": arguments,
        "sources": import_roots(project_of(root if tool == "pytest" else root.parent)),
        "scratch": str(cleanup.lasting_scratch()),
    }

    def listing(paths: Sequence[Path | str]) -> Message:
        try:
            with server.bare_child(torch=False).allow(_COLLECTION_SECONDS) as child:
                named = list(dict.fromkeys(map(str, paths)))
                return child.ask("suites.hosting.collect", targets=named, **request)
        except WorkerFailed as failure:
            place = targets[0].path
            if str(failure).endswith("No module named 'pytest'"):
                raise InputError(
                    f"{place} is for pytest, and {build.label} has none: install pytest there"
                ) from None
            raise InputError(f"{place}: {tool} cannot collect it:\n{failure}") from None

    found = listing(files if tool == "asv" else [f"{each.path}{each.node}" for each in targets])
    if tool == "pytest" and files and not (found["cases"] or found["problems"]):
        found = listing(files)  # pytest takes such names as bench_*.py only when it is given them
    if ignored := found.get("ignored"):
        _log.warning(
            f"ignoring {' '.join(ignored)}: no plugin that icount loads has such an option"
        )
    return cases_of(tool, found, arguments)
