"""`capture`: the operator calls of the user's own code, as a suite."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from icount.errors import InputError, MeasurementError
from icount.measure.build import locate
from icount.measure.process import Message, Worker, WorkerFailed
from icount.results.files import read_bytes
from icount.workloads.calls import Call, Logged, Tensor
from icount.workloads.choice import Choice, Texts
from icount.workloads.model import Workload
from icount.workloads.parsing import Malformed, operator_name, parse_call
from icount.workloads.planning import plan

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
        raise InputError(f"timeout must be above zero, not {timeout}")
    if file:
        read_bytes(file)
    code = {"script": file, "arguments": list(arguments), "setup": setup, "stmt": stmt}
    answer = _record(python, env, timeout, {**code, "imports": choice.imports})
    if "syntax" in answer:
        raise InputError(answer["syntax"])
    place, model = "--stmt" if stmt else str(file), Path(file).stem if file else "captured"
    if not answer["calls"]:
        raise InputError(f"{place} called no operator on this thread, so there is nothing to write")
    workload = plan((_logged(seen, place, model) for seen in answer["calls"]), choice)
    return replace(workload, path=tuple(map(Path, answer["path"])))


def _record(
    python: str | os.PathLike[str] | None,
    env: Mapping[str, str] | None,
    timeout: float,
    request: Message,
) -> Message:
    """The code is a program of the user's and is not measured, so it gets all their variables."""
    build = locate(python, env)
    environ = {**os.environ, **build.environment()}
    environ["PATH"] += os.pathsep + os.environ.get("PATH", "")
    try:
        with Worker.launch(build.worker(), environ).allow(timeout) as worker:
            return worker.ask("recording.record", folder=os.getcwd(), **request)
    except WorkerFailed as failure:
        if "No module named 'torch'" in str(failure):
            raise InputError(f"{build.label} has no torch: install torch there") from None
        raise MeasurementError(f"the code failed, so nothing is written:\n{failure}") from None


def _logged(seen: Message, place: str, model: str) -> Logged:
    op, obstacle = seen["op"], seen["obstacle"]
    try:
        op = operator_name(op)
        call = parse_call(op, seen["args"])
    except Malformed as fault:
        call, obstacle = Call(op, (seen["args"],)), obstacle or f"cannot be replayed: {fault}"
        return Logged(place, model, seen["times"], call, obstacle)
    ranges = iter(seen["ranges"])

    def with_range(leaf: Any) -> Any:
        if isinstance(leaf, Tensor) and (found := next(ranges)):
            return replace(leaf, values={"low": found[0], "high": found[1] + 1})
        return leaf

    call = replace(call.mapped(with_range), written=tuple(seen["written"]))
    return Logged(place, model, seen["times"], call, obstacle)
