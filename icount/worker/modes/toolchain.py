"""Builds C++ against this build's libtorch, unless the very same has been built before."""

import hashlib
import json
import os
import re
import subprocess
from pathlib import Path

import torch

from .. import cache
from ..channel import Channel, Message
from ..loading import cxx

_HARNESS = Path(__file__).with_name("harness.h")
_SYSTEM = ("/usr/include/", "/usr/lib/")
_SEARCH_PATHS = ("CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")


def build(request: Message, channel: Channel) -> Message:
    """The `library` and the user's `headers` in it, or else what the compiler `said`.

    `scratch` is a folder inside the cache.
    """
    source = f'#line 1 "harness.h"\n{_HARNESS.read_text()}{request["source"]}'
    include = cache.home() / "include"
    command = [
        *cxx(),
        *("-std=c++20", "-O2", "-w", "-shared", "-fPIC", "-fvisibility=hidden"),
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch._C._GLIBCXX_USE_CXX11_ABI)}",
        *("-isystem", str(include), "-isystem", str(include / "torch/csrc/api/include")),
        "cases.cpp",
        *(f"-L{cache.home() / 'lib'}", "-ltorch", "-ltorch_cpu", "-lc10", "-Wl,--no-undefined"),
        *("-MD", "-MF", "cases.d", "-o", "cases.so"),
    ]
    version = subprocess.run([*cxx(), "--version"], capture_output=True).stdout
    searched = [os.environ.get(name) for name in _SEARCH_PATHS]
    key = hashlib.sha256(repr([source, command, version, searched]).encode()).hexdigest()[:16]
    folder = cache.folder(request["cache"])
    library = folder / key / "libcases.so"
    inputs = library.with_name("inputs.json")
    if not (library.exists() and _unchanged(inputs)):
        scratch = Path(request["scratch"])
        (scratch / "cases.cpp").write_text(source, errors="replace")
        environ = os.environ | {"TMPDIR": str(scratch)}
        done = subprocess.run(
            command, cwd=scratch, env=environ, capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            return {"library": None, "said": done.stderr or f"exit code {done.returncode}"}
        library.parent.mkdir(exist_ok=True)
        (scratch / "cases.so").replace(library)
        listed = re.findall(r"(?:\\ |[^\s\\])+", (scratch / "cases.d").read_text())
        headers = (word.replace("\\ ", " ") for word in listed if word.startswith("/"))
        inputs.write_text(json.dumps({header: _state(header) for header in headers}))
    read = map(os.path.normpath, json.loads(inputs.read_text()))
    theirs = [header for header in read if not header.startswith((*_SYSTEM, f"{include}/"))]
    return {"library": str(library), "headers": theirs}


def _unchanged(inputs: Path) -> bool:
    """Whether every header is as it was, the user's own among them."""
    try:
        return all(_state(path) == then for path, then in json.loads(inputs.read_text()).items())
    except (OSError, ValueError):
        return False


def _state(path: str) -> list[int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return [found.st_size, found.st_mtime_ns]
