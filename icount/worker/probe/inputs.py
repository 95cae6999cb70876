"""Notices an input that the early calls use up, so that the repeated ones have nothing to do."""

import collections
import contextlib
import operator
import os
import queue
import stat
import sys
import types
from collections.abc import Iterator
from typing import Any

from ..clocks import elapsed
from ..program import Loop, Program

_MOST_ELEMENTS = 10_000_000
_CONTAINERS = (list, dict, set, collections.deque, queue.Queue, queue.SimpleQueue)
_MANY_ITEMS = 8
_EMPTY, _FULL = "empty", "full"
_TRIALS = 5
# Sorting sorted data is several times faster; overwriting an output is no faster at all.
_MUCH_EASIER, _NOTICEABLE_SECONDS = 2, 3e-6

Namespace = dict[str, Any]


def positions(namespace: Namespace, names: set[str]) -> dict[str, object]:
    """How far each iterator and each file that is open for reading has got.

    Of the containers among `names` and their attributes, whether they are empty.
    """
    found: dict[str, object] = {}
    for name, value in _values(namespace, names):
        with contextlib.suppress(Exception):
            if isinstance(value, types.GeneratorType):
                found[f"`{name}`"] = value.gi_frame is None
            elif issubclass(type(value), Iterator):
                at = value.tell() if hasattr(value, "tell") else operator.length_hint(value)
                found[f"`{name}`"] = at
            elif isinstance(value, _CONTAINERS) and names & {name, name.rpartition(".")[2]}:
                size = value.qsize() if hasattr(value, "qsize") else len(value)
                if not 0 < size < _MANY_ITEMS:  # a few are scratch, and no input
                    found[f"`{name}`"] = _EMPTY if size == 0 else _FULL
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            link = f"/proc/self/fd/{descriptor}"
            if stat.S_ISREG(os.stat(link).st_mode) and not os.lstat(link).st_mode & stat.S_IWUSR:
                found[os.path.basename(os.readlink(link))] = os.lseek(descriptor, 0, os.SEEK_CUR)
    return found


def exhausted(first: dict[str, object], program: Program) -> str | None:
    """What has moved on from its `first` position, and does not move in one more call."""
    program.loop("before_each")(1)
    before = positions(program.namespace, program.names)
    program.loop("stmt")(1)
    after = positions(program.namespace, program.names)
    moved = (name for name, at in first.items() if at != _EMPTY and at != before.get(name, at))
    return next((name for name in moved if before[name] == after.get(name)), None)


def _values(namespace: Namespace, names: set[str]) -> Iterator[tuple[str, Any]]:
    for name, value in list(namespace.items()):
        yield name, value
        if name in names:
            with contextlib.suppress(AttributeError):
                parts = object.__getattribute__(value, "__dict__")
                yield from ((f"{name}.{key}", parts[key]) for key in names if key in parts)


def copies(namespace: Namespace, names: set[str]) -> Namespace:
    """Of the lists and arrays that the statement names."""
    return {name: _copy(namespace[name]) for name in names if _is_data(namespace.get(name))}


def made_easier(first: Namespace, namespace: Namespace, stmt: Loop, followed: Loop) -> str | None:
    """The input that the first call changed from `first` into one that takes much less time.

    `followed` is the statement too, but slowed by a witness.
    """
    changed = {
        name: _copy(now)
        for name, then in first.items()
        if type(now := namespace.get(name)) is type(then) and _rewritten(then, now)
    }
    if not changed:
        return None
    followed(1)

    def seconds(state: Namespace) -> float:
        torch = sys.modules.get("torch")
        for name in changed:
            with torch.no_grad() if torch else contextlib.nullcontext():
                namespace[name][:] = state[name]
        start = elapsed()
        stmt(1)
        return elapsed() - start

    trials = [(seconds(first), seconds(changed)) for _ in range(_TRIALS)]
    fresh, used = map(min, zip(*trials, strict=True))
    return f"`{min(changed)}`" if fresh > _MUCH_EASIER * used + _NOTICEABLE_SECONDS else None


def _is_data(value: Any) -> bool:
    if (torch := sys.modules.get("torch")) and type(value) is torch.Tensor:
        plain = value.layout == torch.strided and value.is_cpu and not value.is_nested
        plain = plain and not (value.requires_grad or value.is_quantized or value.is_inference())
        return plain and value.dim() > 0 and value.numel() <= _MOST_ELEMENTS
    if (type(value).__module__, type(value).__name__) == ("numpy", "ndarray"):
        return value.dtype.kind in "biufc" and value.ndim > 0 and value.size <= _MOST_ELEMENTS
    return type(value) is list and len(value) <= _MOST_ELEMENTS


def _copy(value: Any) -> Any:
    return value.clone() if hasattr(value, "clone") else value.copy()


def _rewritten(then: Any, now: Any) -> bool:
    """A list that grows is drift, and no concern here."""
    if isinstance(then, list):
        return len(now) <= len(then) and (
            len(now) < len(then) or any(map(operator.is_not, then, now))
        )
    return then.shape == now.shape and bool(((then != now) & (then == then)).any())
