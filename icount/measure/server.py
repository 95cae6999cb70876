"""A build with torch loaded once, from which every case gets a fresh process.

    root (torch) -> a parent for each set of `path` and `imports` -> a child for each case

A parent holds only what its own cases asked for, so selecting other cases moves no count.
"""

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from icount.measure import host
from icount.measure.process import Worker, WorkerFailed
from icount.measure.source import compiler
from icount.suite.case import Case

_IMPORT_SECONDS = 1800  # a debug build of torch under Valgrind takes minutes
_DYNAMO, _SHAPES = LAZY_MODULES = ("torch._dynamo", "torch.fx.experimental.symbolic_shapes")
"""torch imports these on first use: seconds, and far more under Valgrind."""
_NEEDS_DYNAMO = re.compile(r"\boptim\b")


class Preload(NamedTuple):
    """What the parent of a case loads. Cases with equal ones share a parent."""

    path: tuple[str, ...]
    imports: tuple[str, ...]
    cold: bool
    compiler: str | None
    backward: bool

    @classmethod
    def of(cls, case: Case) -> "Preload":
        imports = case.imports
        backward = bool(case.backward) and not case.cold and compiler(case) != "inductor"
        setup = () if case.cold or case.mode == "cpp" else case.setup
        if any(_NEEDS_DYNAMO.search(part.source) for part in setup):
            imports = tuple(dict.fromkeys([*imports, _DYNAMO]))
        elif backward:
            imports = tuple(dict.fromkeys([*imports, _SHAPES]))
        return cls(tuple(map(str, case.path)), imports, case.cold, compiler(case), backward)


class Server:
    def __init__(
        self,
        command: Sequence[str],
        environ: Mapping[str, str],
        modules: Sequence[str],
        prepare: Callable[[Worker, Preload], None] | None = None,
    ) -> None:
        """Start importing torch and the worker's `modules`, without waiting for it."""
        self._counting = "counting" in modules
        self._root = Worker.launch(command, environ).allow(_IMPORT_SECONDS)
        self._root.tell("loading.start", modules=modules)
        self.pid = self._root.pid
        self._prepare = prepare
        self._started = False
        self._parents: dict[Preload, Worker | WorkerFailed] = {}
        self._lock = threading.RLock()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._root.close()

    def wait(self) -> None:
        """Wait until torch is loaded."""
        with self._lock:
            if not self._started:
                self._root.answer()
                self._root.become_parent()
                self._started = True

    def bare_child(self) -> Worker:
        """A process with torch and nothing of the user's."""
        self.wait()
        return self._root.fork(Path("/")).allow(_IMPORT_SECONDS)

    def child(self, case: Case) -> Worker:
        """A process that is ready for the case's set-up, in the folder of its definition."""
        return self.parent(case).fork(case.file.parent)

    def parent(self, case: Case) -> Worker:
        preload = Preload.of(case)
        with self._lock:
            if preload not in self._parents:
                self._parents[preload] = self._load(preload)
            parent = self._parents[preload]
        if isinstance(parent, WorkerFailed):
            raise WorkerFailed(*parent.args)
        return parent

    def _load(self, preload: Preload) -> Worker | WorkerFailed:
        parent = self.bare_child()
        stage = "the compiler"
        try:
            if preload.compiler == "script":
                parent.ask("statement.load_torchscript")
            if preload.compiler == "inductor":
                parent.ask("inductor.load", cache=host.cache_root(), counting=self._counting)
            if "tvm" in preload.imports:
                parent.ask("cache.announce", cache=host.cache_root())
            stage = "`imports`"
            parent.ask("loading.load", path=preload.path, imports=preload.imports)
            if self._prepare:
                self._prepare(parent, preload)
            parent.become_parent()
        except WorkerFailed as failure:
            parent.close()
            return WorkerFailed(f"while loading {stage}:\n{failure}")
        return parent
