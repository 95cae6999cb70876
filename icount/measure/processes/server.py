"""A build with torch loaded once, from which every case gets a fresh process.

    root (torch) -> a parent for each set of `path` and `imports` -> a child for each case

A parent holds only what its own cases asked for, so selecting other cases moves no count.
Where `imports` start what a fork would lose, such as a thread, each child imports them itself.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from icount.measure import host
from icount.measure.processes.holdings import Holdings
from icount.measure.processes.worker import GRACE_SECONDS, Lost, Worker, WorkerFailed
from icount.measure.source import compiler
from icount.suite.case import Case

T = TypeVar("T")

_RESTARTS = 2
_IMPORT_SECONDS = 1800  # a debug build of torch under Valgrind takes minutes
_DYNAMO, _SHAPES = LAZY_MODULES = ("torch._dynamo", "torch.fx.experimental.symbolic_shapes")
"""torch imports these on first use: seconds, and far more under Valgrind."""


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
        if backward and _DYNAMO not in imports:
            imports = tuple(dict.fromkeys([*imports, _SHAPES]))
        return cls(tuple(map(str, case.path)), imports, case.cold, compiler(case), backward)


class NotLoaded(WorkerFailed):
    """A parent failed before it was ready."""

    def __init__(self, text: str, pid: int) -> None:
        super().__init__(text)
        self.pid = pid


class Server:
    """A parent that has died is started again when it is next needed."""

    def __init__(
        self,
        command: Sequence[str],
        environ: Mapping[str, str],
        modules: Sequence[str],
        prepare: Callable[[Worker, Preload], None] | None = None,
        *,
        launching: Callable[[], AbstractContextManager[object]] = nullcontext,
        grace: float = GRACE_SECONDS,
    ) -> None:
        """Start importing torch and the worker's `modules`, without waiting for it."""
        self._command, self._environ, self._modules = command, environ, modules
        self._prepare, self._launching = prepare, launching
        self._grace = grace
        self._unforkable: set[Preload] = set()
        self._parents: dict[Preload, Worker | WorkerFailed] = {}
        self._lock = threading.RLock()
        self._closed = False
        self.cap = 0
        """The bytes that a case may take; 0 is no limit."""
        self.cores: Sequence[int] | None = None
        """Those that its launcher chose, if it did."""
        self.before_restart: Callable[[], None] = lambda: None
        self._launch()

    def _launch(self) -> None:
        with self._launching():
            self._root = Worker.launch(self._command, self._environ).allow(_IMPORT_SECONDS)
        self._root.grace = self._grace
        self._root.tell("loading.start", modules=self._modules)
        self.pid = self._root.pid
        self._started = False

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed = True
        self._root.close()

    def unload(self, only_failed: bool) -> None:
        """Forget the `imports`, and keep torch."""
        with self._lock:
            for preload, parent in list(self._parents.items()):
                if isinstance(parent, Worker):
                    if only_failed:
                        continue
                    parent.close()
                del self._parents[preload]
                self._unforkable.discard(preload)

    def wait(self) -> None:
        """Wait until torch is loaded."""
        with self._lock:
            again(self._start)

    def _start(self) -> None:
        if self._started and not self._root.alive:
            self._restarting(self._root)
            self._launch()
            if self._closed:  # by another thread, meanwhile
                self._root.close()
        if not self._started:
            try:
                self._root.answer()
                self._root.become_parent()
            except WorkerFailed as failure:
                self._started = self._root.killed
                raise Lost(*failure.args) if self._root.killed else failure from None
            self._started = True

    def _restarting(self, dead: Worker) -> None:
        if self._closed:
            raise WorkerFailed("the run has ended")
        dead.close()
        self.before_restart()

    def bare_child(self) -> Worker:
        """A process with torch and nothing of the user's."""

        def fork() -> Worker:
            self.wait()
            return self._root.fork(Path("/"))

        return again(fork).allow(_IMPORT_SECONDS)

    def child(self, case: Case) -> Worker:
        """A process that is ready for the case's set-up, in the folder of its definition."""
        child = again(lambda: self._fork(case))
        child.tears_down = bool(case.teardown or case.context)
        return child.cap(self.cap)

    def imports_in_child(self, case: Case) -> bool:
        """Known once the case has had a process."""
        return Preload.of(case) in self._unforkable

    def usable(self, cores: list[int]) -> list[int]:
        """Its own cores, in the order of preference that `cores` gives."""
        if self.cores is None:
            return cores
        return [core for core in dict.fromkeys([*cores, *self.cores]) if core in self.cores]

    def _fork(self, case: Case) -> Worker:
        parent, preload = self.parent(case), Preload.of(case)
        if preload not in self._unforkable:
            return parent.fork(case.file.parent)
        child = parent.fork(Path("/")).allow(_IMPORT_SECONDS)
        request = {"path": preload.path, "imports": preload.imports}
        with _loading(child, "`imports`"):
            child.ask("loading.load_in_child", folder=str(case.file.parent), **request)
        return child

    def parent(self, case: Case) -> Worker:
        preload = Preload.of(case)
        with self._lock:
            parent = self._parents.get(preload)
            if isinstance(parent, Worker) and not parent.alive:
                self._restarting(parent)
                parent = None
            if parent is None:
                try:
                    parent = again(lambda: self._load(preload))
                except WorkerFailed as failure:
                    parent = failure
                self._parents[preload] = parent
        if isinstance(parent, WorkerFailed):
            raise parent.with_traceback(None)
        return parent

    def _load(self, preload: Preload) -> Worker:
        parent = self.bare_child()
        with _loading(parent, "the compiler"):
            if preload.compiler == "script":
                parent.ask("modes.statement.load_torchscript")
            if preload.compiler == "inductor":
                counting = "callgrind.counting" in self._modules
                parent.ask("modes.inductor.load", cache=host.cache_root(), counting=counting)
            if "tvm" in preload.imports:
                parent.ask("cache.announce", cache=host.cache_root())
        with _loading(parent, "`imports`"):
            before = Holdings.of(parent.pid)
            if preload in self._unforkable:
                lazy = [name for name in preload.imports if name in LAZY_MODULES]
                parent.ask("loading.load", path=[], imports=lazy)
            else:
                parent.ask("loading.load", path=preload.path, imports=preload.imports)
            gained = Holdings.of(parent.pid).since(before)
            if preload in self._unforkable or _survives_a_fork(parent, gained):
                if self._prepare:
                    self._prepare(parent, preload)
                parent.become_parent(gained.files)
                return parent
        parent.close()
        self._unforkable.add(preload)
        return self._load(preload)


def _survives_a_fork(parent: Worker, gained: Holdings) -> bool:
    if gained.children or gained.links:
        return False
    threads = sorted(gained.threads)
    return not (threads and parent.ask("loading.loses_threads", threads=threads)["lost"])


@contextmanager
def _loading(worker: Worker, stage: str) -> Iterator[None]:
    try:
        yield
    except WorkerFailed as failure:
        worker.close()
        text = f"while loading {stage}:\n{failure}"
        lost = worker.killed or isinstance(failure, Lost)
        raise Lost(text) if lost else NotLoaded(text, worker.pid) from None


def again(action: Callable[[], T]) -> T:
    """Repeat an action under which a warm parent died. What keeps killing it fails in the end."""
    for _ in range(_RESTARTS):
        with suppress(Lost):
            return action()
    try:
        return action()
    except Lost as failure:
        raise WorkerFailed(f"{failure}, {_RESTARTS + 1} times over") from None
