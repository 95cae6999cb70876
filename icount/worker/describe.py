"""Says which build this is. Always asked of a child, so that the parent stays as it was."""

import hashlib
import os
import platform
import re
import runpy
import sys
import types
from pathlib import Path
from typing import Any

from . import clocks
from .channel import Channel, Message
from .loading import version_of
from .needs import TORCH

_CODE_SUFFIXES = (".py", ".so")
_LIBRARY = re.compile(r" (/.*\.so(?:\.\d+)*)$", re.MULTILINE)
_STANDARD = re.compile(re.escape(os.path.dirname(os.__file__)) + "/(?!(site|dist)-packages/)")
_scripts: set[str] = set()


def build(request: Message, channel: Channel) -> Message:
    return {
        "torch": _torch(),
        "python": {
            "version": platform.python_version(),
            "executable": sys.executable,
            "compiler": platform.python_compiler(),
        },
        "libc": " ".join(platform.libc_ver()).strip() or None,
        "arch": platform.machine(),
    }


def has_torch(request: Message, channel: Channel) -> Message:
    return {"found": TORCH is not None}


def _torch() -> Message | None:
    """Where it is not loaded, from the file that holds nothing but these facts."""
    if not (TORCH and TORCH.origin):
        return None
    try:
        loaded = sys.modules.get("torch.version")
        said = vars(loaded) if loaded else runpy.run_path(f"{Path(TORCH.origin).parent}/version.py")
        facts = {"commit": said.get("git_version"), "cuda": said.get("cuda")}
        return {"version": str(said["__version__"]), "file": TORCH.origin, **facts}
    except Exception:  # a broken torch is no concern of a case that never uses it
        return None


def dispatch(request: Message, channel: Channel) -> Message:
    backend = getattr(sys.modules["torch"].backends, "cpu", None)
    capability = getattr(backend, "get_cpu_capability", None)
    return {"dispatch": capability() if capability else "unknown"}


def operators(request: Message, channel: Channel) -> Message:
    """The operator behind each C++ name: `add_Tensor` is `aten::add`."""
    every = sys.modules["torch"]._C._dispatch_get_all_op_names()
    names = (name for name in every if name.startswith("aten::"))
    return {
        "symbols": {
            name.removeprefix("aten::").replace(".", "_"): name.partition(".")[0] for name in names
        }
    }


def imports(request: Message, channel: Channel) -> Message:
    return {name: _origin(name) for name in request["imports"]}


def _loaded() -> tuple[dict[str, str], set[str], set[str]]:
    """The files of the modules, the shared libraries, and the files of the top-level modules."""
    here = os.readlink("/proc/self/cwd")  # `sys.path.insert(0, "..")` can leave a relative name
    files = {
        name: file if file.startswith("/") else os.path.join(here, file)
        for name, module in list(sys.modules.items())
        if issubclass(type(module), types.ModuleType)  # a lazy module is not asked for attributes
        and isinstance(file := object.__getattribute__(module, "__dict__").get("__file__"), str)
    }
    with open("/proc/self/maps", "rb") as maps:
        libraries = {*_LIBRARY.findall(os.fsdecode(maps.read()))}
    tops = {file for name, file in files.items() if name.rpartition(".")[0] not in files}
    return files, libraries, tops


def places(request: Message, channel: Channel) -> Message:
    _, libraries, tops = _loaded()
    return {"places": _places(tops | libraries, request["since"])}


def watch_scripts(request: Message, channel: Channel) -> None:
    """From now on, note the Python files that are run, with or without an import, or by a child."""
    opened = [""]

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and str(arguments[0]).endswith(".py"):
            opened[0] = os.path.abspath(str(arguments[0]))
        elif event == "exec" and (name := getattr(arguments[0], "co_filename", "")):
            # As in `exec(open(file).read())`. The standard library generates its own.
            read = name == "<string>" and not _STANDARD.match(sys._getframe(1).f_code.co_filename)
            _scripts.add(opened[0] if read else os.path.abspath(name))
        elif event in ("subprocess.Popen", "os.system"):
            command, folder = arguments[1:3] if len(arguments) > 2 else (arguments[0], None)
            words = [command] if isinstance(command, str | bytes | os.PathLike) else command
            for word in map(os.fsdecode, words):
                places = (os.path.join(folder or "", each) for each in (word, *word.split()))
                _scripts.update(os.path.abspath(place) for place in places)

    sys.addaudithook(hear)


def code(request: Message, channel: Channel) -> Message:
    files, libraries, _ = _loaded()
    return {
        "modules": files,
        "libraries": sorted(libraries),
        "scripts": sorted(file for file in _scripts if file.endswith(".py")),
        "prefixes": [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)],
    }


def _places(files: set[str], since: float) -> list[str]:
    """The packages, lone modules and libraries among the files, the interpreter and the worker."""
    found = files | {os.path.realpath(sys.executable), os.path.dirname(__file__) + "/__init__.py"}
    places = {
        os.path.dirname(file) if os.path.basename(file).startswith("__init__.") else file
        for file in map(os.path.abspath, found)
        if os.path.isfile(file)
        and not _STANDARD.match(file)
        and not since < os.path.getmtime(file) <= clocks.now()
    }
    packages = {form(place) for place in places for form in (str, os.path.realpath)}
    return sorted(place for place in places if not _within(place, packages))


def _within(path: str, packages: set[str]) -> bool:
    """By way of importable folders, which are those that a package's digest takes in."""
    folder = os.path.dirname(path)
    while folder not in packages and os.path.basename(folder).isidentifier():
        folder = os.path.dirname(folder)
    return folder in packages


def _origin(name: str) -> Message:
    module = sys.modules[name]
    file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", [])), None)
    top = name.partition(".")[0]
    return {"file": file, "version": version_of(name), "digest": _digest(top)}


def _digest(package: str) -> str | None:
    """A hash of the loaded code of a package, which tells two copies of it from two versions."""
    if package == "torch":
        return None  # gigabytes, and its version and commit are recorded
    digest = hashlib.sha256()
    for name in sorted(sys.modules):
        if name.partition(".")[0] == package:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if file and file.endswith(_CODE_SUFFIXES) and os.path.isfile(file):
                digest.update(name.encode() + Path(file).read_bytes())
    return digest.hexdigest()[:16]
