"""A build that is loaded once, from which every case gets a fresh process.

    a root with torch, or one without -> a parent for each `path` and `imports` -> a child a case

A parent holds only what its own cases asked for, so selecting other cases moves no count.
Where `imports` start what a fork would lose, such as a thread, each child imports them itself.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from icount.measure import host
from icount.measure.processes.holdings import Holdings
from icount.measure.processes.worker import GRACE_SECONDS, Lost, Worker, WorkerFailed
from icount.measure.source import compiler, for_opening, uses_torch
from icount.suite.case import Case, Host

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
    library: str | None
    host: Host | None

    @classmethod
    def of(cls, case: Case) -> "Preload":
        imports = case.imports
        backward = bool(case.backward) and not case.cold and compiler(case) != "inductor"
        if backward and _DYNAMO not in imports:
            imports = tuple(dict.fromkeys([*imports, _SHAPES]))
        path, library = tuple(map(str, case.path)), "torch" if uses_torch(case) else case.library
        return cls(path, imports, case.cold, compiler(case), backward, library, case.host)


Observer = Callable[[Worker, bool], Callable[[], object]]
"""Begins to watch a parent load, or with True a root. What it returns is called at the end."""


@dataclass
class _Root:
    worker: Worker
    observed: Callable[[], object]
    started: bool = False


class _NeedsTorch(WorkerFailed):
    """The `imports` of a parent without torch have asked for it."""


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
        observer: Observer = lambda worker, root: type(None),
    ) -> None:
        """Each root imports the worker's `modules`, once it is expected or needed."""
        self._command, self._environ, self._modules = command, environ, modules
        self._prepare, self._launching = prepare, launching
        self._grace, self._observer = grace, observer
        self._observed: dict[bool | Preload, Any] = {}
        self._unforkable: set[Preload] = set()
        self._parents: dict[Preload, Worker | WorkerFailed] = {}
        self._loading: dict[Preload, threading.RLock] = {}
        """A parent can take minutes under Valgrind, and the others' cases go on meanwhile."""
        self._roots: dict[bool, _Root] = {}
        """By whether it holds torch."""
        self._has_torch: bool | None = None
        self._lock, self._launch_lock = threading.RLock(), threading.Lock()
        self._closed = False
        self.cap = 0
        """The bytes that a case may take; 0 is no limit."""
        self.cores: Sequence[int] | None = None
        """Those that its launcher chose, if it did."""
        self.before_restart: Callable[[], None] = lambda: None
        self.on_torch: Callable[[], None] = lambda: None
        """Called when torch is first expected."""

    def expect(self, torch: bool) -> None:
        """Start the root with torch, or the one without, and do not wait for it."""
        with self._launch_lock:
            if torch in self._roots:
                return
            self._launch(torch)
        if torch:
            self.on_torch()

    def expects_torch(self) -> bool:
        return True in self._roots

    def pid(self, torch: bool) -> int:
        return self._roots[torch].worker.pid

    def has_torch(self) -> bool:
        """Whether the build has one, which is not imported to tell."""
        if self._has_torch is None:
            with self.bare_child(torch=False) as child:
                self._has_torch = bool(child.ask("describe.has_torch")["found"])
        return self._has_torch

    def _launch(self, torch: bool) -> None:
        with self._launching():
            worker = Worker.launch(self._command, self._environ).allow(_IMPORT_SECONDS)
        worker.grace = self._grace
        root = _Root(worker, type(None))
        with suppress(WorkerFailed):  # whoever waits for it finds it dead
            root.observed = self._observer(worker, True)
        worker.tell("loading.start", modules=self._modules, torch=torch)
        self._roots[torch] = root
        if self._closed:  # by another thread, meanwhile
            worker.close()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed = True
        for root in list(self._roots.values()):
            root.worker.close()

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

    def wait(self, torch: bool) -> None:
        """Wait until that root is loaded."""
        self.expect(torch)
        with self._lock:
            again(lambda: self._start(torch))

    def _start(self, torch: bool) -> None:
        if (root := self._roots[torch]).started and not root.worker.alive:
            self._restarting(root.worker)
            self._launch(torch)
        if not (root := self._roots[torch]).started:
            try:
                root.worker.allow(_IMPORT_SECONDS).answer()
                self._observed[torch] = root.observed()
                root.worker.become_parent()
            except WorkerFailed as failure:
                root.started = root.worker.killed
                raise Lost(*failure.args) if root.worker.killed else failure from None
            root.started = True

    def _restarting(self, dead: Worker) -> None:
        if self._closed:
            raise WorkerFailed("the run has ended")
        dead.close()
        self.before_restart()

    def bare_child(self, torch: bool) -> Worker:
        """A process with nothing of the user's."""

        def fork() -> Worker:
            self.wait(torch)
            return self._roots[torch].worker.fork(Path("/"))

        return again(fork).allow(_IMPORT_SECONDS)

    def placed(self, case: Case) -> Case:
        """The case with torch as its `library`, if its `imports` turn out to load that."""
        if not uses_torch(case):
            try:
                self.parent(case)
            except _NeedsTorch:
                return replace(case, library="torch")
            except WorkerFailed:
                pass  # it is raised again for whoever wants a child
        return case

    def child(self, case: Case) -> Worker:
        """A process that is ready for the case's set-up, in the folder of its definition."""
        child = again(lambda: self._fork(self.placed(case)))
        child.tears_down = bool(case.teardown or case.context or case.host)
        return child.cap(self.cap)

    def imports_in_child(self, case: Case) -> bool:
        """Known once the case has had a process."""
        return Preload.of(case) in self._unforkable

    def observed(self, case: Case) -> tuple[Any, Any]:
        """What the observer made of the root and the parent of a case that has had a process."""
        preload = Preload.of(case)
        return self._observed[preload.library == "torch"], self._observed[preload]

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
        with _loading(child, _what_it_loads(preload)):
            if preload.host:
                _load_imports(child, preload, preload.imports, in_child=True)
            else:
                child.ask("loading.load_in_child", folder=str(case.file.parent), **request)
        return child

    def parent(self, case: Case) -> Worker:
        preload = Preload.of(case)
        with self._loading.setdefault(preload, threading.RLock()):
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
        parent = self.bare_child(preload.library == "torch")
        with _loading(parent, "the compiler"):
            observed = self._observer(parent, False)
            if preload.compiler == "script":
                parent.ask("modes.statement.load_torchscript")
            if preload.compiler == "inductor":
                counting = "callgrind.counting" in self._modules
                parent.ask("modes.inductor.load", cache=host.cache_root(), counting=counting)
            if "tvm" in preload.imports:
                parent.ask("cache.announce", cache=host.cache_root())
        with _loading(parent, _what_it_loads(preload)):
            before = Holdings.of(parent.pid)
            numpy = ["numpy"] if preload.library == "numpy" else []
            if preload in self._unforkable:
                lazy = [name for name in preload.imports if name in LAZY_MODULES]
                parent.ask("loading.load", path=[], imports=[*numpy, *lazy])
            else:
                _load_imports(parent, preload, [*numpy, *preload.imports])
            self._observed[preload] = observed()
            gained = Holdings.of(parent.pid).since(before)
            if preload in self._unforkable or _survives_a_fork(parent, gained):
                if self._prepare:
                    self._prepare(parent, preload)
                parent.become_parent(gained.files)
                return parent
        parent.close()
        self._unforkable.add(preload)
        return self._load(preload)


def _load_imports(worker: Worker, preload: Preload, imports: Sequence[str], **more: bool) -> None:
    do, host = (
        ("suites.hosting.load", for_opening(preload.host)) if preload.host else ("loading.load", {})
    )
    if worker.ask(do, path=preload.path, imports=imports, **host, **more)["needs_torch"]:
        raise _NeedsTorch("they import torch only now and then: name it among them")


def _what_it_loads(preload: Preload) -> str:
    return str(preload.host.file) if preload.host else "`imports`"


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
        if isinstance(failure, _NeedsTorch):
            raise _NeedsTorch(text) from None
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
