"""What the planted changes are made of. The variable SIDE says which side this process is."""

import ctypes
import functools
import mmap
import os
import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

_T = TypeVar("_T")

NEW = os.environ["SIDE"] == "new"

libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
libc.malloc.argtypes = [ctypes.c_size_t]
libc.free.argtypes = [ctypes.c_void_p]


def side(old: _T, new: _T) -> _T:
    return new if NEW else old


def work(steps: int) -> int:
    total = 0
    for step in range(steps):
        total += step & 7
    return total


def every(period: int, action: Callable[[], object], phase: int = 0) -> Callable[[], None]:
    calls = phase

    def tick() -> None:
        nonlocal calls
        calls = (calls + 1) % period
        if not calls:
            action()

    return tick


def throttled(seconds: float, action: Callable[[], object]) -> Callable[[], None]:
    """Like tqdm, it reads the clock only as often as the rate so far makes worthwhile."""
    last, calls, stride = time.monotonic(), 0, 1

    def update() -> None:
        nonlocal last, calls, stride
        calls += 1
        if calls >= stride and (elapsed := time.monotonic() - last) >= seconds:
            action()
            last, calls, stride = last + elapsed, 0, int(calls * seconds / elapsed)

    return update


def allocate(size: int) -> int:
    """A block from malloc, of which neither Python nor torch knows."""
    address: int = libc.malloc(size)
    ctypes.memset(address, 1, size)
    return address


def mapping(size: int) -> mmap.mmap:
    pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    pages.write(bytes(size))
    return pages


def attempt(keep_error: bool) -> int:
    """An error that is kept in a local refers to itself, through its traceback's frame."""
    context = [[index] for index in range(30)]
    error = None
    try:
        raise ValueError(len(context))
    except ValueError as caught:
        error = caught if keep_error else None
    return len(context) + (error is None)


def visit(recursive: bool) -> int:
    """A closure that can call itself is a cycle, and so is all that it holds."""
    nodes = [[index] for index in range(30)]

    def count(depth: int) -> int:
        return again(depth - 1) if depth and again else len(nodes)

    again: Callable[[int], int] | None = count if recursive else None
    return count(0)


@functools.cache
def lazy_table(size: int) -> list[int]:
    return [index * index for index in range(size)]


def batches(count: int) -> Iterator[int]:
    for _ in range(count):
        yield work(10)


def background(action: Callable[[], object]) -> Callable[[], None]:
    """Returns a function that has another thread do `action`, and waits for it."""
    jobs: queue.SimpleQueue[None] = queue.SimpleQueue()
    done: queue.SimpleQueue[object] = queue.SimpleQueue()

    def serve() -> None:
        while True:
            jobs.get()
            done.put(action())

    def submit() -> None:
        jobs.put(None)
        done.get()

    threading.Thread(target=serve, daemon=True).start()
    return submit


class Momentum:
    """Gradient descent without torch.optim, whose import takes a minute under Valgrind."""

    def __init__(self, parameters: list[Any], clip: bool = False) -> None:
        self.pairs = [(each, each.detach() * 0) for each in parameters]
        self.clip = clip

    def step(self) -> None:
        for parameter, velocity in self.pairs:
            gradient = parameter.grad
            if self.clip:
                gradient = gradient / gradient.norm().clamp(min=1.0)
            parameter.detach().sub_(velocity.mul_(0.9).add_(gradient), alpha=1e-6)
            parameter.grad = None
