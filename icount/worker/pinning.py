"""Keeps a timed process on its cores, and leaves all of them to the processes that it starts."""

import _posixsubprocess
import os
import subprocess
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

# These run no fork hook. Since Python 3.11 `subprocess` has a name of its own for the first.
_STARTERS = (
    (_posixsubprocess, "fork_exec"),
    (subprocess, "_fork_exec"),
    *((os, name) for name in ("system", "posix_spawn", "posix_spawnp")),
)


def spare_children(cores: list[int]) -> None:
    os.register_at_fork(after_in_child=partial(os.sched_setaffinity, 0, cores))
    for module, name in _STARTERS:
        if start := getattr(module, name, None):
            setattr(module, name, _on(cores, start))


def _on(cores: list[int], start: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(start)
    def unpinned(*arguments: Any, **keywords: Any) -> Any:
        own = os.sched_getaffinity(0)
        os.sched_setaffinity(0, cores)
        try:
            return start(*arguments, **keywords)
        finally:
            os.sched_setaffinity(0, own)

    return unpinned
