"""Works on several cases at once, but on none that could disturb another."""

import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from icount.measure.options import Options
from icount.measure.processes import memory

_T = TypeVar("_T")

_BYTES_FOR_A_JOB = 2 << 30  # a probe's two processes, or one under Valgrind, of a small case
_MOST = 8  # one Python reads every profile, and cannot keep up with more


def number(options: Options) -> int:
    """Unless it is given: the cores that the memory allows. A cluster's worker has one."""
    if options.jobs or options.scheduler:
        return options.jobs or 1
    allowed = memory.default_cap(1) // _BYTES_FOR_A_JOB
    return max(1, min(len(os.sched_getaffinity(0)), allowed, _MOST))


def is_large(size: int, options: Options) -> bool:
    """Whether a case whose process took this many bytes needs more than a job's share."""
    return 2 * size > memory.default_cap(number(options))


def done(
    tasks: Sequence[tuple[Callable[[], _T], bool]], options: Options
) -> Generator[_T, None, None]:
    """What each task gives, as it ends. Those with True come last, and one at a time."""
    jobs = number(options)
    for alone in (False, True):
        pool = ThreadPoolExecutor(1 if alone else jobs)
        try:
            chosen = (task for task, mark in tasks if (mark and jobs > 1) == alone)
            for future in as_completed([pool.submit(task) for task in chosen]):
                yield future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
