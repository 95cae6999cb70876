"""Notes what a process's Python depends on: the functions that run, and the files that it asks for.

icount.measure.reuse joins this with the system calls that Valgrind logs.
"""

import dis
import importlib.machinery
import itertools
import os
import re
import resource
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from .. import clocks
from ..channel import Channel, Message

_WORKER = os.path.dirname(os.path.dirname(__file__))
_STANDARD = (os.path.dirname(os.__file__) + "/", "<frozen ")
_OF_A_FUNCTION = 1  # CO_OPTIMIZED
_PRINTED_BYTES = 32  # as pytest's progress takes
_IMPORTER, _PYTESTS_IMPORTER = "<frozen importlib", "/_pytest/assertion/rewrite.py"
_LISTS_METADATA = ("importlib/metadata", "importlib_metadata")
_READS_ONLY_HEADERS = ("/inspect.py", "/_pytest/", _WORKER)
_UNREPEATABLE = frozenset(
    "time time_ns monotonic monotonic_ns perf_counter perf_counter_ns clock_gettime "  # noqa: SIM905
    "clock_gettime_ns localtime gmtime ctime asctime strftime now utcnow today "
    "urandom getrandom".split()
)
# These note the time or draw a name, and go by neither. icount seeds NumPy's generator again.
_ONLY_NOTE_IT = re.compile(
    r"/(torch|_pytest|pluggy)/|-packages/(pytest_\w+|importlib_metadata|numpy/f2py/rules"
    r"|scipy/stats/_distribution_infrastructure|hypothesis/internal/observability"
    r"|distributed/client"
    r"|dateutil/parser/_parser)\b"  # it goes by the year, which is in the key of each count
)
# Valgrind presents another processor, and a process under it has other variables.
_ANSWERED_OTHERWISE = re.compile(
    r"_?get_cpu_capabilit(y|ies)|get_capabilities|_?is_(avx|amx|vnni|mkldnn_)\w*_supported"
    r"|_\w+_(bf16|fp16)_support\w*|__cpu_features__|ATEN_CPU_CAPABILITY|MKL_CBWR|LD_PRELOAD"
    r"|ONEDNN_MAX_CPU_ISA|OMP_WAIT_POLICY|KMP_BLOCKTIME|PYTHONMALLOC"
)
# As in `has_avx512()`. Installed packages are full of such names, for choices of their own.
_ABOUT_THE_PROCESSOR = re.compile(
    r"(\w*_)?(avx\w*|amx|vnni|fma\d?|s?sse\d\w*|simd|cpuid|cpu_?(feature|flag)s?)(_\w*)?", re.I
)
_FILE_DATES = frozenset(
    name.format(kind) for name in ("get{}time", "st_{}time", "st_{}time_ns") for kind in "acm"
)
_ABOUT_GPUS = frozenset({"_cuda_getDeviceCount", "CUDA_VISIBLE_DEVICES"})
_HAS_A_GPU = any(map(os.path.exists, ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")))
_ASK_ABOUT_THE_MACHINE = [f"{_STANDARD[0]}{name}.py" for name in ("ctypes/util", "platform")]
_OUTSIDE = ("socket.connect", "socket.sendto", "os.system", "os.fork", "os.forkpty")
_SHARED = ("socket.bind", "sqlite3.connect", "os.mkdir", "os.remove", "os.rename", "os.rmdir")
_HIDING = (
    *("sys.settrace", "sys.setprofile"),
    *("_thread.start_new_thread", "_thread.start_joinable_thread"),
)


class _Stage:
    """The start of a root, the loading of a parent, or the life of a child."""

    def __init__(self, *, functions: bool = False, root: bool = False) -> None:
        self.functions, self.root = functions, root
        self.since, self.written = clocks.now(), _written()
        self.listening = False
        self.ran: dict[int, CodeType] = {}
        """By their ids, which are quicker to take than their hashes."""
        self.opened: set[str] = set()
        self.listed: set[str] = set()
        self.sought: dict[str, set[str]] = {}
        self.calls: int | None = 0
        self.queries = 0
        self.winds_up = False
        """The calls are over, so the time can no longer decide their work."""
        self.hidden = self.untracked = self.shares = False


def _written() -> int:
    """The bytes of all writes, plus those of the pages that they have dirtied for a disk."""
    try:
        with open("/proc/self/io", "rb", buffering=0) as file:
            words = file.read(400).split()
        return int(words[3]) + int(words[11])
    except (OSError, IndexError, ValueError):
        return 0


stage = _Stage()
_followed = 0
"""The id of the process that `stage` is of."""


def follow(request: Message, channel: Channel) -> None:
    """From now until `report`. Only with `functions` does that slow the process."""
    global stage, _followed
    if not _followed:
        sys.addaudithook(_hear)
        _follow_imports()
    stage, _followed = _Stage(functions=request["functions"], root=request["root"]), os.getpid()
    _resume()


def wind_up() -> None:
    """What follows is the teardown."""
    stage.winds_up = True
    _resume()


def _resume() -> None:
    stage.listening = _followed == os.getpid()
    if stage.listening and stage.functions:
        (sys.settrace if stage.root else sys.setprofile)(_see)


def pause() -> None:
    """Functions are then noted only through `saw` and `during`."""
    if sys.getprofile() is _see:
        sys.setprofile(None)
    if sys.gettrace() is _see:
        sys.settrace(None)


def during(function: Callable[[int], object], argument: int) -> None:
    if not (stage.listening and stage.functions):
        function(argument)
        return
    sys.setprofile(_see)
    try:
        function(argument)
    finally:
        sys.setprofile(None)


def saw(code: CodeType) -> None:
    stage.ran[id(code)] = code


def _place(code: CodeType) -> tuple[str, int]:
    """A module's own code goes by line 0."""
    return code.co_filename, 0 if code.co_name == "<module>" else code.co_firstlineno


def _may_run_others(code: CodeType) -> bool:
    """Whether it asks what has another answer under Valgrind, where no set-up is followed."""
    file = code.co_filename
    defines = not code.co_flags & _OF_A_FUNCTION and ("/numpy/" in file or "/torch/" in file)
    if defines or file.startswith(_WORKER):
        return False
    words = [word for word in (*code.co_names, *code.co_consts) if isinstance(word, str)]
    asks_for_a_gpu = _HAS_A_GPU and not _ABOUT_GPUS.isdisjoint(words)
    own = not ("-packages/" in file or file.startswith(_STANDARD))
    if own and any(map(_ABOUT_THE_PROCESSOR.fullmatch, words)):
        return True
    return asks_for_a_gpu or any(map(_ANSWERED_OTHERWISE.fullmatch, words))


def _goes_by_dates(code: CodeType) -> bool:
    """As a cache does that is made again when its source is newer. No checkout keeps dates."""
    return not _FILE_DATES.isdisjoint(code.co_names) and _may_go_by_it(code.co_filename)


def report(request: Message | None = None, channel: Channel | None = None) -> Message:
    """As `Testimony` in icount.measure.reuse.evidence. Empty in a process that is not followed."""
    if _followed != os.getpid():
        return {}
    pause()
    stage.listening = stage.functions = False
    codes, stage.ran = stage.ran.values(), {}
    ran: dict[str, list[int]] = {}
    for file, line in sorted(set(map(_place, codes))):
        if not file.startswith(("<", _WORKER)):
            ran.setdefault(file, []).append(line)
    return {
        "since": stage.since,
        "ran": ran,
        "opened": sorted(stage.opened),
        "listed": sorted(stage.listed),
        "sought": {folder: sorted(names) for folder, names in stage.sought.items()},
        "calls": stage.calls,
        "queries": stage.queries,
        "hidden": stage.hidden or (not stage.root and any(map(_may_run_others, codes))),
        "untracked": stage.untracked or any(map(_goes_by_dates, codes)),
        "shares": stage.shares or _written() > stage.written + _PRINTED_BYTES,
        "size": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
    }


def _see(frame: FrameType, event: str, target: Any) -> None:
    if event == "call":
        saw(frame.f_code)
    elif event == "c_call" and target.__name__ in _UNREPEATABLE:
        owner = getattr(target.__self__, "__name__", "")
        if owner in ("time", "datetime", "date", "posix") and _may_go_by_it(_caller(frame)):
            stage.untracked |= not (stage.winds_up or _starts_a_stopwatch(frame))


def _starts_a_stopwatch(frame: FrameType) -> bool:
    """Whether the reading is only subtracted from another, after a `yield` or in a finaliser.

    Many a conftest.py times each test so.
    """
    code = frame.f_code
    later = [step for step in dis.get_instructions(code) if step.offset > frame.f_lasti]
    store = next(step for step in later if step.opname != "CALL")
    if store.opname not in ("STORE_FAST", "STORE_DEREF"):
        return False
    reads = "LOAD_DEREF" if store.opname == "STORE_DEREF" else "LOAD_FAST"
    codes, subtracted = [code], False
    for each in codes:
        codes += [inner for inner in each.co_consts if isinstance(inner, CodeType)]
        set_up = each is code
        for step, then in itertools.pairwise(dis.get_instructions(each)):
            set_up = set_up and step.opname != "YIELD_VALUE"
            names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
            if reads in step.opname and store.argval in names:
                if set_up or "-" not in (then.argrepr, then.opname.replace("BINARY_SUBTRACT", "-")):
                    return False
                subtracted = True
    return subtracted


def _caller(frame: FrameType | None) -> str:
    """The file on whose behalf the standard library acts."""
    while frame:
        file = frame.f_code.co_filename
        theirs = not file.startswith(_STANDARD) or "-packages/" in file
        if theirs or file.startswith(_IMPORTER) or _LISTS_METADATA[0] in file:
            return file
        frame = frame.f_back
    return _WORKER


def _may_go_by_it(file: str) -> bool:
    standard = file.startswith(_STANDARD) and "-packages/" not in file
    return not (standard or file.startswith(_WORKER) or _ONLY_NOTE_IT.search(file))


def _follow_imports() -> None:
    finder: Any = importlib.machinery.FileFinder
    find = finder.find_spec

    def find_spec(self: Any, fullname: str, target: object = None) -> object:
        if stage.listening:
            _seek(self.path, fullname.rpartition(".")[2])
        return find(self, fullname, target)

    finder.find_spec = find_spec


def _seek(folder: str, *names: str) -> None:
    stage.sought.setdefault(_absolute(folder), set()).update(names)


def _absolute(path: Any) -> str:
    path = os.fsdecode(path or ".")
    return str(path if path.startswith("/") else f"{os.getcwd()}/{path}")


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _HANDLERS and stage.listening:
        if event == "object.__getattr__" and arguments[1] != "__code__":
            return
        try:
            _HANDLERS[event](sys._getframe(1), *arguments)
        except Exception:  # it would be raised in the case
            stage.untracked = True


def _opening(frame: FrameType, path: Any, mode: object, flags: int) -> None:
    if isinstance(path, int):
        return
    path, caller = _absolute(path), _caller(frame)
    if "/__pycache__/" in path:
        _remove_if_outdated(path)
    elif not (caller.startswith((_IMPORTER, _WORKER)) or caller.endswith(_PYTESTS_IMPORTER)):
        stage.shares |= flags & os.O_ACCMODE != os.O_RDONLY and path != os.devnull
        if flags & os.O_ACCMODE != os.O_WRONLY:
            stage.opened.add(path)


def _remove_if_outdated(bytecode: str) -> None:
    """Python would run it after an edit that kept the source's size and its second."""
    folder, _, name = bytecode.rpartition("/__pycache__/")
    if name.endswith(".pyc") and not (folder + "/").startswith(_STANDARD):
        try:
            edited = os.stat(f"{folder}/{name.partition('.')[0]}.py").st_ctime_ns
            if "-packages/" not in bytecode and edited >= os.stat(bytecode).st_ctime_ns:
                os.unlink(bytecode)
        except OSError:
            pass


def _listing(frame: FrameType, path: Any) -> None:
    if isinstance(path, int):
        path = os.readlink(f"/proc/self/fd/{path}")
    caller = _caller(frame)
    if any(name in caller for name in _LISTS_METADATA):
        _seek(path, "-info")
    elif caller.startswith(_IMPORTER) or "/_pytest/" in caller:
        _seek(path)
    elif not caller.startswith(_WORKER):
        stage.listed.add(_absolute(path))


def _inspecting(frame: FrameType, function: Any, name: str) -> None:
    """A compiler such as Numba runs a function without ever calling it."""
    if not any(place in frame.f_code.co_filename for place in _READS_ONLY_HEADERS):
        codes = [function.__code__]
        for code in codes:
            saw(code)
            codes += [each for each in code.co_consts if isinstance(each, CodeType)]


def _starting(frame: FrameType, *arguments: object) -> None:
    """What the standard library asks other programs about the machine does not change."""
    while frame.f_code.co_filename.endswith("/subprocess.py") and frame.f_back:
        frame = frame.f_back
    if frame.f_code.co_filename in _ASK_ABOUT_THE_MACHINE:
        stage.queries += 1
    else:
        _flagging("untracked", "shares")(frame)


def _hiding(frame: FrameType, *arguments: object) -> None:
    if not frame.f_globals.get("__file__", "").startswith(_WORKER):
        stage.hidden = True


def _flagging(*flags: str) -> Callable[..., None]:
    def flag(frame: FrameType, *arguments: object) -> None:
        if not _caller(frame).startswith((_WORKER, _IMPORTER)):
            vars(stage).update(dict.fromkeys(flags, True))

    return flag


_HANDLERS: dict[str, Callable[..., None]] = {
    "open": _opening,
    "subprocess.Popen": _starting,
    "os.listdir": _listing,
    "os.scandir": _listing,
    "object.__getattr__": _inspecting,
    **dict.fromkeys(_OUTSIDE, _flagging("untracked", "shares")),
    **dict.fromkeys(_SHARED, _flagging("shares")),
    **dict.fromkeys(_HIDING, _hiding),
}
