"""`import_tvm`: a TVMScript or Relax module, as a suite."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from icount.errors import InputError
from icount.files import write_atomically
from icount.importers.tvm.model import Function
from icount.importers.tvm.planning import check_buildable, plan
from icount.importers.tvm.reading import load_module
from icount.importers.tvm.sizes import Dims
from icount.importers.tvm.writing import TvmCase, suite_text
from icount.worker.tvm.statements import later_change

_FORMAT = 1
# The module's folder goes on `sys.path`, where these would be imported in place of the real ones.
_SHADOWING = ("tvm.py", "tvm_ffi.py")


@dataclass(frozen=True)
class TvmSuite:
    """What `import_tvm` returns."""

    source: str
    entries: tuple[TvmCase, ...] = field(repr=False)
    dropped: tuple[tuple[Function, str], ...] = field(repr=False)
    """The functions that got no case, each with the reason."""
    doubts: tuple[str, ...] = field(default=(), repr=False)
    """Where the script goes on to change what it defined. Each run looks for these anew."""

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.doubts + tuple(
            f"{self.source}:{function.line}: {function.name} gets no case: {reason}"
            for function, reason in self.dropped
        )

    def to_yaml(self, folder: str | os.PathLike[str] = ".") -> str:
        """The suite, for a file in `folder`."""
        home, file = os.path.split(os.path.realpath(self.source))
        return suite_text(self.entries, os.path.relpath(home, os.path.realpath(folder)), file)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, self.to_yaml(Path(path).resolve().parent))

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return {
            "format": _FORMAT,
            "cases": [
                {"id": case.id, "tag": case.tag, "weight": case.weight, "notes": case.notes}
                for case in self.entries
            ],
            "dropped": [
                {"place": f"{self.source}:{function.line}", "name": function.name, "reason": reason}
                for function, reason in self.dropped
            ],
        }


def import_tvm(file: str | os.PathLike[str], *, dims: Dims | None = None) -> TvmSuite:
    """Read a module, without running any of it. `dims` binds its symbolic sizes."""
    source = os.fspath(file)
    if os.path.exists(source) and not os.path.isfile(source):
        raise InputError(f"{source} is not a file, and the suite reads the module at every run")
    module = load_module(source)
    check_buildable(module)
    for name in _SHADOWING:
        if (shadow := Path(source).resolve().with_name(name)).exists():
            raise InputError(f"{shadow} would be imported in place of TVM: rename it")
    try:
        entries, dropped = plan(module, dims or {})
        names = [module.name] if module.name else [f.name for f in module.functions]
        changes = [found for name in names if (found := later_change(module.tree, name))]
    except RecursionError:
        raise InputError(f"{source}: an expression is nested too deeply to be read") from None
    doubts = tuple(f"{source}:{line}: {text}" for line, text in changes)
    suite = TvmSuite(source, tuple(entries), tuple(dropped), doubts)
    if not entries:
        raise InputError("\n".join(suite.warnings) or f"{source} has no prim_func and no main")
    return suite
