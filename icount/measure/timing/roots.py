"""Starts Python anew for each round, which is most of what timing costs.

A fork keeps its parent's layout and hash seed, so no root serves two rounds. Instead, sides that
start alike share one, and cores that would be idle load those of later rounds. All of that is over
before anything is timed.
"""

import contextlib
import os
import random
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from icount.errors import MeasurementError
from icount.measure import jobs
from icount.measure.counting.valgrind import fixed_addresses
from icount.measure.processes import memory
from icount.measure.processes.server import Server
from icount.measure.processes.worker import Message, Worker, WorkerFailed
from icount.measure.side import Side

_MODULES = ["timing"]
_PATH = "PYTHONPATH"
_STACK_SHIFT = 1 << 14
# The looks of the sequential test lie about so far apart: more would often be loaded in vain.
_MOST_ROUNDS = 6
# Of what the cases may take, this share may be held by the roots of rounds that have yet to come.
_WAITING_SHARE = 1 / 6
_ROOT_BYTES = 1 << 29  # until one has been seen; torch for the CPU holds a third of this

Wanted = Collection[tuple[str, bool]]
"""The roots that a round needs: the name of a side, and whether it holds torch."""

Starts = Mapping[tuple[str, bool], Message]
"""For each of those, what `timing.started` said of it."""


@dataclass
class _Round:
    servers: dict[str, Server] = field(default_factory=dict)
    """By the name of a side."""
    roots: list[tuple[Side, Server, bool]] = field(default_factory=list)

    def close(self) -> None:
        for server in (*(server for _, server, _ in self.roots), *self.servers.values()):
            server.close()


class Roots:
    """Gives each round its servers, which last until the next is asked for."""

    def __init__(self, sides: Sequence[Side], cap: int) -> None:
        self._sides, self._cap = sides, cap
        self._rounds: deque[_Round] = deque()
        """The one in use, and then those that wait."""
        self._starts: Starts = {}
        self._one_root = _differences(sides) == set()
        self._root_bytes = _ROOT_BYTES

    def __enter__(self) -> "Roots":
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.ExitStack() as stack:
            for each in self._rounds:
                stack.callback(each.close)

    def next_round(self, wanted: Wanted, rounds_left: int) -> dict[str, Server]:
        """A server for each side. `wanted` may only shrink from one round to the next."""
        if not self._rounds:
            # Otherwise alone, since it shows how the others can be started.
            self._start(wanted, min(rounds_left, self._at_once(wanted)) if self._one_root else 1)
            self._wait()
            self._learn(wanted)
            return self._rounds[0].servers
        if last := len(self._rounds) == 1:
            self._start(wanted, min(rounds_left, self._at_once(wanted)))
        self._rounds[0].close()  # while they load
        self._rounds.popleft()
        if last:
            self._wait()
        return self._rounds[0].servers

    def _at_once(self, wanted: Wanted) -> int:
        roots = len({torch for _, torch in wanted}) if self._one_root else len(wanted)
        cores = min(jobs.cores(side.build.cores) for side in self._sides)
        free = min(memory.default_cap(1), psutil.virtual_memory().available)
        return rounds_at_once(roots, self._root_bytes, cores, free)

    def _start(self, wanted: Wanted, rounds: int) -> None:
        for _ in range(max(1, rounds)):
            self._rounds.append(new := _Round())
            fresh = _fresh_servers(self._sides, self._one_root)
            for side, server in fresh:
                new.servers[side.name] = server
                kinds = {torch for name, torch in wanted if self._one_root or name == side.name}
                new.roots += [(side, server, torch) for torch in sorted(kinds, reverse=True)]
            if self._one_root:
                owner, server = fresh[0]
                new.servers = {
                    side.name: _Guest(server, owner, side, self._starts) for side in self._sides
                }
            for side in self._sides:
                server = new.servers[side.name]
                server.cap, server.cores = self._cap, side.build.cores
            for _, server, torch in new.roots:
                server.expect(torch)

    def _wait(self) -> None:
        for side, server, torch in (root for each in self._rounds for root in each.roots):
            try:
                server.wait(torch)
            except WorkerFailed as failure:
                text = f"{side.build.label} did not start again:\n{failure}"
                raise MeasurementError(text) from None

    def _learn(self, wanted: Wanted) -> None:
        first = self._rounds[0]
        with contextlib.suppress(psutil.Error):  # a dead root is started again when it is needed
            sizes = (psutil.Process(s.pid(torch)).memory_info() for _, s, torch in first.roots)
            self._root_bytes = max((size.rss - size.shared for size in sizes), default=0)
        kinds = {torch for _, torch in wanted}
        if _differences(self._sides) != {_PATH} or len(wanted) < len(kinds) * len(self._sides):
            return
        with contextlib.suppress(WorkerFailed):
            starts = {}
            for name, torch in wanted:
                with first.servers[name].bare_child(torch) as child:
                    starts[name, torch] = child.ask("timing.started")
            if all(start_alike([starts[s.name, torch] for s in self._sides]) for torch in kinds):
                self._one_root, self._starts = True, starts


class _Guest(Server):
    """One side's parents and cases, forked from a root that both sides use."""

    def __init__(self, host: Server, owner: Side, side: Side, starts: Starts) -> None:
        """`host` was started as `owner`. `starts` is empty if the sides have one PYTHONPATH."""
        super().__init__(side.build.worker(), side.build.environment(), _MODULES)
        self._host, self._starts = host, starts
        self._names = owner.name, side.name
        self._variable = side.build.environment().get(_PATH)

    def bare_child(self, torch: bool) -> Worker:
        if self._starts and (self._names[0], torch) not in self._starts:
            return super().bare_child(torch)  # needed only now and then, and so never compared
        child = self._host.bare_child(torch)
        if self._starts:  # on the owner's side too, so that the two do the same work
            old, new = (self._starts[name, torch]["path"] for name in self._names)
            child.ask("timing.change_path", old=old, new=new, variable=self._variable)
        return child


def rounds_at_once(roots: int, root_bytes: int, cores: int, free_bytes: int) -> int:
    """How many rounds to load together, if each has so many `roots`."""
    if not roots or not root_bytes:
        return 1
    waiting = int(free_bytes * _WAITING_SHARE) // (roots * root_bytes)
    return max(1, min(cores // roots, 1 + waiting, _MOST_ROUNDS))


def start_alike(starts: Sequence[Message]) -> bool:
    """Whether the folders that only some of these roots have on their path left no mark on them.

    Installed packages might have: torch reads the versions of some that it does not import.
    """
    paths = [set(start["path"]) for start in starts]
    own = set.union(*paths) - set.intersection(*paths)
    return all(start["modules"] == starts[0]["modules"] for start in starts) and not any(
        Path(entry).is_file() or any(Path(entry).glob("*-info")) for entry in own
    )


def can_share(sides: Sequence[Side]) -> bool:
    """The interpreter itself then stays at one address, which is fair only if both have it."""
    builds = {
        (python and (python.version, python.compiler), os.path.getsize(side.build.command[0]))
        for side in sides
        for python in [side.facts.environment.python]
    }
    return len(sides) > 1 and len(builds) == 1


def _differences(sides: Sequence[Side]) -> set[str] | None:
    """The variables in which two sides differ. None unless they are started by one command."""
    if not can_share(sides) or sides[0].build.worker() != sides[1].build.worker():
        return None
    first, second = (side.build.environment().items() for side in sides)
    return {name for name, _ in first ^ second}


def _fresh_servers(sides: Sequence[Side], one_root: bool) -> list[tuple[Side, Server]]:
    """In random order, and not yet started. One root gets a seed too: ASLR may be off anyway."""
    shared = can_share(sides)
    seed = str(random.getrandbits(32))
    pinned = {"PYTHONHASHSEED": seed, "ICOUNT_LAYOUT": seed} if shared else {}
    environs = {side.name: side.build.environment(pinned) for side in sides}
    size = max(map(_size, environs.values())) + random.randrange(_STACK_SHIFT)

    def server(side: Side) -> Server:
        environ = environs[side.name]
        if not shared:
            return Server(side.build.worker(), environ, _MODULES)
        environ["ICOUNT_PADDING"] = "." * (size - _size(environ))  # the stack starts below it
        launching = contextlib.nullcontext if one_root else fixed_addresses
        return Server(side.build.worker(), environ, _MODULES, launching=launching)

    return [(side, server(side)) for side in random.sample(sides, 1 if one_root else len(sides))]


def _size(environ: dict[str, str]) -> int:
    """Each variable takes its text, `=`, a terminator and a pointer."""
    return sum(len(name) + len(value) + 10 for name, value in environ.items())
