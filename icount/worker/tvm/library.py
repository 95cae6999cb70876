"""Builds an IRModule into a shared library, once.

Callgrind finds the kernels' names in a library, and none in code that was generated in memory.
The native trial of a case builds it, so LLVM never runs under Valgrind.
"""

import contextlib
import hashlib
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import tvm
import tvm_ffi
from tvm.support import cc

from .. import cache
from ..loading import cxx

_LIBRARY = "kernels.so"
_DEFINITION = re.compile(r'^define [^@\n]*@"?([\w.$]+)"?\(.*?^}', re.MULTILINE | re.DOTALL)
_PARALLEL_LOOP = re.compile(r"@(__tvm_parallel_lambda[\w.]*)")


def load(module: Any, target: Any) -> Any:
    """The runtime module."""
    if "ICOUNT_CACHE" not in os.environ:
        raise RuntimeError("a case that builds a TVM module needs `imports: [tvm]`")
    folder = Path(os.environ["ICOUNT_CACHE"], f"tvm-{_key(module, target)}")
    cache.claim(folder)
    if not (folder / _LIBRARY).exists():
        _build(module, target, folder)
        cache.remove_unused(folder.parent)
    return tvm.runtime.load_module(str(folder / _LIBRARY))


def _key(module: Any, target: Any) -> str:
    """An edit to TVM itself, in Python or in C++, gives another."""
    with open("/proc/self/maps") as maps:
        files = {line.split(maxsplit=5)[-1].rstrip("\n") for line in maps if "/libtvm" in line}
    for parent, folders, names in os.walk(os.path.dirname(tvm.__file__)):
        folders[:] = [name for name in folders if name != "__pycache__"]  # it grows between runs
        files.update(f"{parent}/{name}" for name in names if name.endswith(".py"))
    digest = hashlib.sha256(Path(__file__).read_bytes())
    # The text lacks the values of constants, and the hash lacks names.
    digest.update(f"{target} {module.script()} {tvm_ffi.structural_hash(module)}".encode())
    for path in sorted(files):
        with contextlib.suppress(OSError):
            state = os.stat(path)
            digest.update(os.fsencode(f"{path} {state.st_size} {state.st_mtime_ns}"))
    return digest.hexdigest()[:16]


def _build(module: Any, target: Any, folder: Path) -> None:
    if not shutil.which(cxx()[0]):
        raise OSError(
            f"linking TVM's kernels needs a C++ compiler, and there is no {cxx()[0]}: "
            "install g++, or name one with --env CXX=PATH"
        )
    with tempfile.TemporaryDirectory(dir=folder) as drafts:
        draft = os.path.join(drafts, _LIBRARY)
        tvm.compile(module, target).export_library(draft, fcompile=_Linker(), workspace_dir=drafts)
        os.replace(draft, folder / _LIBRARY)


class _Linker:
    """Takes LLVM's text from TVM, so that parallel loops can be given a symbol first."""

    object_format = "ll"

    def __call__(self, output: str, files: list[str]) -> None:
        for file in map(Path, files):
            file.write_text(_with_named_loops(file.read_text()))
            tvm.runtime.load_module(str(file)).write_to_file(f"{file}.o")
        cc.create_shared(output, [f"{file}.o" for file in files], cxx()[1:], cc=cxx()[0])


def _with_named_loops(text: str) -> str:
    """TVM moves each parallel loop into a private function, which has no symbol."""
    owners = {
        loop: found[1]
        for found in _DEFINITION.finditer(text)
        for loop in _PARALLEL_LOOP.findall(found[0])
        if loop != found[1]
    }
    names = {}
    for number, (loop, owner) in enumerate(owners.items()):
        kernel = re.sub(r"^__tvm_ffi_|_compute_[\d.]*$", "", owner)
        names[loop] = f"__tvm_parallel_{number}_{kernel}"
    text = re.sub(
        r"(?m)^define private (?=[^@\n]*@__tvm_parallel_lambda)", "define internal ", text
    )
    return _PARALLEL_LOOP.sub(lambda found: f"@{names.get(found[1], found[1])}", text)
