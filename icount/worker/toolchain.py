"""Builds C++ against this build's libtorch, unless the very same has been built before."""

import hashlib
import subprocess
import tempfile
from pathlib import Path

import torch

from . import cache
from .channel import Channel, Message
from .loading import cxx

_HARNESS = Path(__file__).with_name("harness.h")


def build(request: Message, channel: Channel) -> Message:
    """The `library`, or else what the compiler `said`."""
    source = f'#line 1 "harness.h"\n{_HARNESS.read_text()}{request["source"]}'
    include = cache.HOME / "include"
    command = [
        *cxx(),
        *("-std=c++20", "-O2", "-w", "-shared", "-fPIC", "-fvisibility=hidden"),
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch._C._GLIBCXX_USE_CXX11_ABI)}",
        *("-isystem", str(include), "-isystem", str(include / "torch/csrc/api/include")),
        "cases.cpp",
        *(f"-L{cache.HOME / 'lib'}", "-ltorch", "-ltorch_cpu", "-lc10", "-Wl,--no-undefined"),
        *("-o", "cases.so"),
    ]
    version = subprocess.run([*cxx(), "--version"], capture_output=True).stdout
    key = hashlib.sha256(repr([source, command, version]).encode()).hexdigest()[:16]
    folder = cache.folder(request["cache"])
    library = folder / key / "libcases.so"
    if not library.exists():
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            Path(scratch, "cases.cpp").write_text(source, errors="replace")
            done = subprocess.run(
                command, cwd=scratch, capture_output=True, text=True, errors="replace"
            )
            if done.returncode:
                return {"library": None, "said": done.stderr or f"exit code {done.returncode}"}
            library.parent.mkdir(exist_ok=True)
            Path(scratch, "cases.so").replace(library)
    return {"library": str(library)}
