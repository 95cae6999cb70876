"""Loads torch if it is wanted, and then a definition file's `path` and `imports`."""

import ctypes
import importlib
import importlib.machinery
import importlib.util
import operator
import os
import re
import shlex
import shutil
import sys
import threading
from typing import Any

from . import blas, clocks, devices, ending
from .channel import Channel, Message
from .needs import TORCH, Needs

_GET_ONE = "install g++, or name one with --env CXX=PATH"
_OMP_PAUSE_HARD = 2
_THREAD_POLLS, _THREAD_POLL_SECONDS = 10, 0.01
_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}


class _Entries:
    """Stands in for a folder's listing."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def __contains__(self, name: str) -> bool:
        return os.path.lexists(os.path.join(self.folder, name))


class _UnlistedFinder(importlib.machinery.FileFinder):
    """Finds modules without listing the folder, so that a stray file there moves no count."""

    def _fill_cache(self) -> None:
        self._path_cache = _Entries(self.path)


def start(request: Message, channel: Channel) -> None:
    modules = request["modules"]
    if request["torch"]:
        # OpenMP threads must never start before a fork: the child would wait for them for ever.
        __import__("torch").set_num_threads(1)
        modules = ["modes.libtorch", "modes.statement", *modules]
    load_numpys_generator()
    for module in modules:
        importlib.import_module(f".{module}", __package__)


def load(request: Message, channel: Channel) -> Message:
    """`needs_torch` says that it was cut short, and must start again from a root with torch."""
    with Needs() as needs:
        load_imports(request)
    return {"needs_torch": bool(needs.found)}


def load_numpys_generator() -> None:
    if "numpy" in sys.modules:
        importlib.import_module("numpy.random")  # loaded lazily, and every case seeds it


def load_imports(request: Message) -> None:
    machinery = importlib.machinery
    for folder in request["path"]:
        sys.path_importer_cache[folder] = _UnlistedFinder(
            folder,
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
            (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
        )
    sys.path[:0] = request["path"]
    known = len(sys.modules)
    for name in request["imports"]:
        __import__(name)
    load_numpys_generator()
    ending.namespaces += _of_the_user(list(sys.modules.items())[known:], request["imports"])


def load_in_child(request: Message, channel: Channel) -> None:
    """For `imports` that do not survive a fork. They run in the folder that a parent is in."""
    ending.stop_counting()
    load_imports(request)
    os.chdir(request["folder"])


def _of_the_user(modules: list[tuple[str, Any]], imports: list[str]) -> list[dict[str, object]]:
    """The globals of those that are neither torch, nor Python's, nor an installed dependency."""
    named = {name.partition(".")[0] for name in imports} - {"numpy"}
    found = []
    for name, module in modules:
        top = name.partition(".")[0]
        if type(module) is type(sys) and top != "torch" and top not in sys.stdlib_module_names:
            file = vars(module).get("__file__")
            if file and (top in named or "-packages/" not in file):
                found.append(vars(module))
    return found


def loses_threads(request: Message, channel: Channel) -> Message:
    """Whether a fork lacks any of `threads`, beyond those that their library starts again."""
    blas.end_pools()
    core = getattr(sys.modules.get("torch._C"), "__file__", None)
    if pause := getattr(ctypes.CDLL(core), "omp_pause_resource_all", None):
        pause(_OMP_PAUSE_HARD)
    if not (trial := os.fork()):
        os._exit(min(255, len(os.listdir("/proc/self/task")) - 1))
    restarted = os.waitstatus_to_exitcode(os.waitpid(trial, 0)[1])
    # Any progress bar, such as dynamo's, leaves a thread that only watches the bars.
    idle = {str(t.native_id) for t in threading.enumerate() if type(t).__name__ == "TMonitor"}
    threads = set(request["threads"]) - idle
    for _ in range(_THREAD_POLLS):  # one that was told to end takes a moment
        if len(threads.intersection(os.listdir("/proc/self/task"))) <= restarted:
            return {"lost": False}
        clocks.sleep(_THREAD_POLL_SECONDS)
    return {"lost": True}


def unmet(request: Message, channel: Channel) -> Message:
    """Why this build does not meet the `requires` of a case; None where it does."""
    sys.path[:0] = request["path"]
    reasons = filter(None, map(_shortfall, request["requires"]))
    return {"reason": next(reasons, None)}


def cxx() -> list[str]:
    """The C++ compiler's command, chosen as inductor does."""
    return shlex.split(os.environ.get("CXX", "")) or ["g++"]


def version_of(name: str) -> str | None:
    top = name.partition(".")[0]
    version = getattr(sys.modules.get(top), "__version__", None)
    if version is not None:
        return str(version)
    from importlib import metadata  # a second under Valgrind, where it is never needed

    try:
        return metadata.version(top)
    except metadata.PackageNotFoundError:
        return None


def _shortfall(requirement: str) -> str | None:
    if requirement == "cuda":
        if not TORCH:
            return "requires cuda, and there is no torch to find a device"
        return None if devices.available() else "requires cuda, and there is no CUDA device"
    if requirement == "c++":
        found_one = shutil.which(cxx()[0])
        return (
            None if found_one else f"needs a C++ compiler, and there is no {cxx()[0]}: {_GET_ONE}"
        )
    name, *bound = re.split("(>=|<=|==|!=|>|<)", requirement)
    try:
        installed = name in sys.modules or importlib.util.find_spec(name) is not None
    except ModuleNotFoundError:
        installed = False
    if not installed:
        return f"requires {name}, which is not installed"
    if not bound:
        return None
    __import__(name)
    version = version_of(name)
    if version is None:
        return f"requires {requirement}, and {name} states no version"
    wanted = _release(bound[1])
    found = (_release(version) + (0,) * len(wanted))[: len(wanted)]
    return (
        None if _COMPARISONS[bound[0]](found, wanted) else f"requires {requirement}, not {version}"
    )


def _release(version: str) -> tuple[int, ...]:
    digits = re.match(r"\d+(\.\d+)*", version)
    return tuple(map(int, digits[0].split("."))) if digits else ()
