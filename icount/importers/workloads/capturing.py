"""`capture`: the operator calls of the user's own code, as a suite."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from icount.errors import InputError, MeasurementError, Texts
from icount.files import read_bytes
from icount.importers.workloads.calls import Call, Logged, Tensor
from icount.importers.workloads.model import Workload
from icount.importers.workloads.parsing import Malformed, operator_name, parse_call
from icount.importers.workloads.planning import Choice, plan
from icount.importers.workloads.writing import case_code
from icount.measure.build import Build, locate
from icount.measure.processes.worker import Message, Worker, WorkerFailed

TIMEOUT = 600.0


def capture(
    script: str | os.PathLike[str] | None = None,
    arguments: Sequence[str] = (),
    *,
    stmt: str | None = None,
    setup: str | None = None,
    python: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = TIMEOUT,
    op: Texts = (),
    top: int | None = None,
    dtype: str | None = None,
    max_elements: int | None = None,
    imports: Texts = (),
) -> Workload:
    """Run code once in a build, and record its calls. The options are those of `icount capture`.

    Given `stmt`, only that is recorded, after `script` and `setup` have run.
    """
    choice = Choice.parse(op, top, dtype, max_elements, imports)
    file = None if script is None else os.fspath(script)
    if not stmt and (setup or not file):
        raise InputError("give a script to record, or --stmt with any script or --setup before it")
    if not 0 < timeout < math.inf:
        raise InputError(f"--timeout must be above zero, not {timeout:g}")
    if file:
        read_bytes(file)
    code = {"script": file, "arguments": list(arguments), "setup": setup, "stmt": stmt}
    build = locate(python, env)
    answer = _record(build, timeout, {**code, "imports": choice.imports})
    if "syntax" in answer:
        raise InputError(answer["syntax"])
    place, model = "--stmt" if stmt else str(file), Path(file).stem if file else "captured"
    if not answer["calls"]:
        raise InputError(f"{place} called no operator on this thread, so there is nothing to write")
    trial = partial(_trial, build, timeout, {"imports": choice.imports, "path": answer["path"]})
    workload = plan((_logged(seen, place, model) for seen in answer["calls"]), choice, trial)
    return replace(workload, path=tuple(map(Path, answer["path"])))


def _launch(build: Build) -> Worker:
    """The code is a program of the user's and is not measured, so it gets all their variables."""
    environ = {**os.environ, **build.environment()}
    environ["PATH"] += os.pathsep + os.environ.get("PATH", "")
    return Worker.launch(build.worker(), environ)


def _record(build: Build, timeout: float, request: Message) -> Message:
    try:
        with _launch(build).allow(timeout) as worker:
            return worker.ask("recording.record", folder=os.getcwd(), **request)
    except WorkerFailed as failure:
        if "No module named 'torch'" in str(failure):
            raise InputError(f"{build.label} has no torch: install torch there") from None
        raise MeasurementError(f"the code failed, so nothing is written:\n{failure}") from None


def _trial(
    build: Build, timeout: float, modules: Message, calls: Sequence[Call]
) -> Iterator[str | None]:
    """In a process that the user's code has not touched, and in another after each crash."""
    done = 0
    while done < len(calls):
        try:
            with _launch(build) as worker:
                for call in calls[done:]:
                    code = list(case_code(call).values())
                    answer = worker.allow(timeout).ask("recording.attempt", code=code, **modules)
                    done += 1
                    yield answer["fault"]
        except WorkerFailed as failure:
            done += 1
            yield str(failure).strip().partition("\n")[0] or "the process ended"


def _logged(seen: Message, place: str, model: str) -> Logged:
    op, obstacle = seen["op"], seen["obstacle"]
    try:
        op = operator_name(op)
        call = parse_call(op, seen["args"])
    except Malformed as fault:
        call, obstacle = Call(op, (seen["args"],)), obstacle or f"cannot be replayed: {fault}"
        return Logged(place, model, seen["times"], call, obstacle)
    values = iter(seen["values"])

    def with_values(leaf: Any) -> Any:
        if isinstance(leaf, Tensor) and (found := next(values)):
            if "trues" in found:
                found = {"trues": round(found["trues"] / seen["times"])}
            return replace(leaf, values=found)
        return leaf

    call = replace(call.mapped(with_values), written=tuple(seen["written"]))
    return Logged(place, model, seen["times"], call, obstacle)
