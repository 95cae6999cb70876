"""Measures a call in the place where its benchmark makes it.

A test hands its function over from within its fixtures, `with` blocks and event loop, and all of
those must stay open. So the conversation with the supervisor moves there: a parent forks from
inside the tool's session, and a child answers from inside the benchmark.
"""

import contextlib
import importlib
import inspect
import itertools
import keyword
import marshal
import os
import shutil
import sys
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .. import clocks, ending, loading, program, requests
from ..channel import Channel, HungUp, Message
from ..needs import Needs
from .front import Call, Failure, Front, Script, Skip

_MOST_ARGUMENTS = 30
_TAKEN = {"function", "arguments", "torch", "mode", "backward", "threads"}
_FRAME_SLOTS = 4096
_MONITORING_TOOLS = 6
_LAZY_SHARE = 0.05  # most objects fill some small cache, and `first_call` has that
_TOO_SLOW_SECONDS = 2.0  # for further calls under a tracer, and to be fetching a stored result

_front: Front | None = None
_packages: list[str] = []
_inside = False


def collect(request: Message, channel: Channel) -> Message:
    """The benchmarks of `targets`, as data."""
    found: Message = {}
    try:
        _open(request, lambda front: found.update(front.listing()))
    except Failure as failure:
        return {"error": str(failure)}
    return found


def load(request: Message, channel: Channel) -> Message:
    """As `loading.load`, and then open one file. If that works, it never returns."""
    pid, last = os.getpid(), channel

    def stay(front: Front) -> None:
        global _front
        nonlocal last
        if needs.found:
            raise Failure
        watching.close()
        loading.load_numpys_generator()
        _front, _packages[:] = front, _libraries(set(sys.modules) - known, request["own"])
        channel.send({"needs_torch": False})
        last = requests.converse(channel)
        if os.getpid() != pid:  # the session is its parent's to finish
            requests.end(last)

    if request.get("in_child"):
        ending.stop_counting()
    known = set(sys.modules)
    try:
        with contextlib.ExitStack() as watching:
            needs = watching.enter_context(Needs())
            loading.load_imports(request)
            _open(request, stay)
    except Failure as failure:
        return {"error": str(failure)}
    if not needs.found:
        requests.end(last)
    return {"needs_torch": True}


def warm_up(request: Message, channel: Channel) -> None:
    """In a counting parent, so that no child waits for Valgrind to translate the tool."""
    if _front:  # else each child opens the file for itself
        _front.warm_up()


def _open(request: Message, then: Callable[[Front], None]) -> None:
    # Last, so that a project which is installed in the build is measured as installed.
    sys.path += [folder for folder in request["sources"] if folder not in sys.path]
    program.seed()  # parameters may be drawn at random
    importlib.import_module(f".{request['tool']}_front", __package__).open_suite(request, then)


def _libraries(modules: set[str], own: str) -> list[str]:
    """The packages that the benchmarks are about, as far as can be told."""
    tools = ("_", "pytest", "pluggy", "iniconfig", "pygments")
    tops = {name for name in modules if "." not in name and not name.startswith(tools)}
    files = {name: getattr(sys.modules[name], "__file__", None) for name in tops}
    return sorted(
        name
        for name, file in files.items()
        if file and name not in {*sys.stdlib_module_names, "py"} and not file.startswith(own)
    )


def around(handler: requests.Handler, request: Message, channel: Channel) -> Message | None:
    """Answer a request for a program, from inside the benchmark that it belongs to."""
    case = marshal.loads(bytes.fromhex(request["program"]))
    if _inside or "entry" not in case:
        return handler(request, channel)
    assert _front
    entry, started = case["entry"], clocks.process_time()
    if request.get("heavy_setup"):
        ending.stop_counting()
    program.prepare(case["threads"])

    def measure(call: Call) -> None:
        global _inside
        _inside, seconds = True, clocks.process_time() - started
        _stop_tracers()
        program.given.update(_variables(call, entry["names"]))
        with _event_loop_lent(case["awaited"]), contextlib.suppress(HungUp, ConnectionError):
            answer = requests.answer(request, channel)
            if "setup_seconds" in answer:
                answer["setup_seconds"] += seconds
            rehearsed = "lazy" in request and not ("needs" in answer or case["cold"])
            if rehearsed and call.fallback and ("error" in answer or _minds_set_up(call, answer)):
                answer = {"needs": {call.fallback: True}}
            channel.send(answer)
            requests.converse(channel)
        ending.stop_counting_soon()

    folder = entry["folder"] = f"{entry['scratch']}/{os.getpid():07}"
    os.makedirs(folder, exist_ok=True)
    ending.steps.append(lambda: _remove(folder))
    if "names" not in entry:
        return _try_out(_front, entry, request)
    # CPython keeps frames in chunks of 16 KB, and a call that crosses into another one maps and
    # unmaps it. A frame this large starts a fresh one, however deep the tool's own stack is.
    measure.__code__ = measure.__code__.replace(co_stacksize=_FRAME_SLOTS)
    try:
        _front.run(entry, measure)
    except (Failure, Skip) as error:
        if not _inside:
            return {"error": str(error)}
    if _inside:  # whether the rest of the benchmark holds was settled by `_try_out`
        requests.end(channel)
    return {"error": "it reached its benchmark in one process, and not in the next"}


def _minds_set_up(call: Call, rehearsed: Message) -> bool:
    """Whether a call that follows others is unlike one that follows the set-up."""
    if call.fallback != "renewed":
        return False
    if rehearsed["drift"]:
        return True
    if rehearsed["later_seconds"] > _TOO_SLOW_SECONDS or rehearsed["graphs"] is not None:
        return False
    try:
        args, _ = call.arguments()  # which sets up afresh
        fresh, repeated = _lines(call.function, args), _lines(call.function, args)
    except Exception:
        return True
    return abs(fresh - repeated) > _LAZY_SHARE * fresh


def _lines(function: Callable[..., Any], args: Sequence[Any]) -> int:
    """Of Python, in one call."""
    events = itertools.count()

    def trace(*_: object) -> Any:
        next(events)
        return trace

    sys.settrace(trace)
    try:
        function(*args)
    finally:
        sys.settrace(None)
    return next(events)


def _try_out(front: Front, entry: Message, request: Message) -> Message:
    """Run the benchmark as its own tool would, with one call. That shows what its case is."""
    found: Message = {}

    def once(call: Call) -> Any:
        args, kwargs = call.arguments()
        found.update(_code(call, len(args), list(kwargs)))
        found.update(wraps=call.wraps, fallback=call.fallback)
        try:
            result = call.function(*args, **kwargs)
        except Exception:  # it is measured only if the test passes all the same
            found["stmt"] = f"try:\n    {found['stmt']}\nexcept Exception:\n    pass"
            raise
        witness = sys.modules.get(f"{requests.__package__}.probe.witness")
        if witness and not inspect.isawaitable(result):
            witness.wind_up()
        return result

    try:
        with Needs(request.get("lazy", []), request.get("compiler", True)) as needs:
            front.run(entry, once)
    except Failure as failure:
        return {"error": str(failure)}
    except Skip as reason:
        return {"needs": {"skip": str(reason)}}
    except Script as script:
        return {"needs": {"script": script.args}}
    if needs.found:
        return {"needs": needs.found}
    if not found:
        return {"needs": {"skip": "it never calls `benchmark`, so there is nothing to measure"}}
    shown = {key: found.pop(key) for key in ("names", "wraps", "fallback")}
    shown.update(packages=_packages, shared=entry.get("shared"))
    return {"needs": {"call": {**found, "entry": shown}}}


def _code(call: Call, count: int, keywords: list[str]) -> Message:
    """The call as one would write it, which costs less than `function(*args, **kwargs)`."""
    names: list[str] | None = None
    stmt, targets = "function(*args, **kwargs)", "args, kwargs"
    if count + len(keywords) <= _MOST_ARGUMENTS and all(map(_is_a_name, keywords)):
        wanted = [*_parameters(call.function, count), *keywords]
        usable = len(set(wanted)) == len(wanted) and _TAKEN.isdisjoint(wanted)
        names = wanted if usable else [f"argument_{index + 1}" for index in range(len(wanted))]
        named = (f"{key}={name}" for key, name in zip(keywords, names[count:], strict=True))
        stmt, targets = f"function({', '.join([*names[:count], *named])})", ", ".join(names)
    before_each = f"[{targets}] = arguments()" if call.renews else None
    return {"stmt": stmt, "before_each": before_each, "cold": call.cold, "names": names}


def _is_a_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def _parameters(function: Callable[..., Any], count: int) -> list[str]:
    """Notes on an input then call it what the user does."""
    try:
        known = list(inspect.signature(function).parameters)[:count]
    except (TypeError, ValueError):
        known = []
    return known + [f"argument_{index + 1}" for index in range(len(known), count)]


def _variables(call: Call, names: list[str] | None) -> dict[str, object]:
    def inputs() -> dict[str, object]:
        return {name: value for name, value in _inputs(call.function) if name not in _TAKEN}

    def arguments() -> list[Any]:
        args, kwargs = call.arguments()
        if call.renews:  # or the probes would go on watching the first set-up's
            vars(sys.modules[program.MODULE]).update(inputs())
        return [args, kwargs] if names is None else [*args, *kwargs.values()]

    found = inputs()
    if not call.renews:
        found.update(zip(("args", "kwargs") if names is None else names, arguments(), strict=True))
    return {**found, "function": call.function, "arguments": arguments}


def _inputs(function: Any) -> Iterator[tuple[str, object]]:
    """What it reaches beside its arguments. The probes see whether these drift or run out."""
    owner, code = getattr(function, "__self__", None), getattr(function, "__code__", None)
    if owner is not None and not isinstance(owner, types.ModuleType):
        yield "self", owner
    if not isinstance(code, types.CodeType):
        return
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=False):
        with contextlib.suppress(ValueError):  # not bound yet
            yield name, cell.cell_contents
    attributes = getattr(owner, "__dict__", {})
    for name in code.co_names:
        if name in attributes:
            yield f"self.{name}", attributes[name]
        elif name in function.__globals__ and not name.startswith("__"):
            yield name, function.__globals__[name]


def _stop_tracers() -> None:
    """Such as a coverage run that a conftest.py has started."""
    sys.settrace(None)
    sys.setprofile(None)
    if monitoring := getattr(sys, "monitoring", None):
        for tool in filter(monitoring.get_tool, range(_MONITORING_TOOLS)):
            monitoring.set_events(tool, 0)


@contextlib.contextmanager
def _event_loop_lent(wanted: bool) -> Iterator[None]:
    """Let a statement be awaited on the loop of an async test, to which its fixtures are bound.

    asyncio has no public way to run a loop from within one of its tasks.
    """
    asyncio: Any = sys.modules.get("asyncio")
    if not (wanted and asyncio and (loop := asyncio._get_running_loop())):
        yield
        return
    task, thread, ready = asyncio.current_task(), loop._thread_id, list(loop._ready)
    asyncio.tasks._leave_task(loop, task)
    asyncio._set_running_loop(None)
    loop._thread_id, program.given["_icount_events"] = None, loop
    try:
        yield
    finally:
        # The step that was interrupted expects as many callbacks as it had counted.
        loop._ready.extendleft(asyncio.Handle(int, (), loop) for _ in ready)
        loop._thread_id = thread
        asyncio._set_running_loop(loop)
        asyncio.tasks._enter_task(loop, task)


def _remove(folder: str) -> None:
    try:
        os.rmdir(folder)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
