"""A build without Valgrind: its server, which a witness follows, and what it says of itself."""

import contextlib
from collections.abc import Callable, Sequence

from icount.errors import InputError, MeasurementError
from icount.measure import host
from icount.measure.build import Build
from icount.measure.options import Options
from icount.measure.processes.server import Server
from icount.measure.processes.worker import Worker, WorkerFailed
from icount.measure.reuse.evidence import Testimony
from icount.measure.side import BuildFacts, Side
from icount.measure.source import uses_torch
from icount.results.environment import NO_DISPATCH, Environment
from icount.suite.case import Case

NO_TORCH = "ModuleNotFoundError: No module named 'torch'"


def native_server(build: Build, counts: bool) -> Server:
    """With `counts` it also imports what a counting worker will, which leaves .pyc files behind:
    a worker that had to compile a module would have another heap, and so other raw counts.
    """
    modules = ["rehearsal", "describe", "probe.calls", *(["callgrind.counting"] if counts else [])]

    def observer(worker: Worker, root: bool) -> Callable[[], Testimony]:
        follow(worker, functions=counts, root=root)
        return lambda: Testimony.of([worker.ask("probe.witness.report")])

    environ = build.environment({"PYTHONHASHSEED": "0"})
    return Server(build.worker(), environ, modules, observer=observer)


def follow(worker: Worker, *, functions: bool, root: bool = False) -> Worker:
    worker.ask("probe.witness.follow", functions=functions, root=root)
    return worker


def await_root(build: Build, server: Server, torch: bool) -> None:
    """A root that does not start is the build's fault, and no case's."""
    try:
        server.wait(torch)
    except WorkerFailed as failure:
        if NO_TORCH in str(failure):
            raise no_torch(build) from None
        what = "cannot import torch" if torch else "does not start"
        raise MeasurementError(f"{build.label} {what}:\n{failure}") from None


def no_torch(build: Build) -> InputError:
    return InputError(f"{build.label} has no torch: install torch there")


def describe(
    build: Build, server: Server, options: Options, cases: Sequence[Case], torch: bool
) -> BuildFacts:
    """What the root with torch, or the one without, says of the build."""
    await_root(build, server, torch)
    with server.bare_child(torch) as child:
        said = child.ask("describe.build")
        dispatch = child.ask("describe.dispatch")["dispatch"] if torch else NO_DISPATCH
    hopeless = cases and all(uses_torch(case) and not case.requires for case in cases)
    if (hopeless or (options.counts and options.engine == "torch")) and not server.has_torch():
        raise no_torch(build)
    environment = Environment(
        **said,
        cpu=host.cpu(),
        git=host.git_state(cases),
        env=host.without_secrets(build.given),
        timing_dispatch=dispatch if options.times else None,
    )
    if withheld := build.withheld():
        warning = (
            f"workers do not inherit {', '.join(withheld)}: pass what should apply, "
            f"as in --env {withheld[0]}"
        )
        return BuildFacts(environment, (warning,))
    return BuildFacts(environment)


def packages_of(case: Case, tried: Case) -> list[str]:
    """Those whose origin a run records."""
    return [*case.imports, *tried.entry.get("packages", ())]


def with_origins(
    side: Side, case: Case, names: Sequence[str], server: Server, options: Options
) -> Side:
    if side.facts.environment.imports.keys() >= set(names):
        return side
    # Then its trial fails in the same way.
    with contextlib.suppress(WorkerFailed), server.child(case).allow(options.timeout) as child:
        origins = child.ask("describe.imports", imports=names)
        return side.with_facts(BuildFacts(Environment(imports=origins)))
    return side
