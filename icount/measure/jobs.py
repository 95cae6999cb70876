"""Works on several cases at once, but on none that could disturb another."""

import contextlib
import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from icount.measure.options import Options
from icount.measure.processes import memory

_T = TypeVar("_T")

_BYTES_FOR_A_JOB = 2 << 30  # a probe's two processes, or one under Valgrind, of a small case
_QUOTAS = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))
_MOST = 8  # one Python reads every profile, and cannot keep up with more


def number(options: Options) -> int:
    """Unless it is given: the cores that the memory allows. A cluster's worker has one."""
    if options.jobs or options.scheduler:
        return options.jobs or 1
    allowed = memory.default_cap(1) // _BYTES_FOR_A_JOB
    return max(1, min(cores(), allowed, _MOST))


def cores(chosen: Sequence[int] | None = None) -> int:
    """A container may allow the time of far fewer than it shows."""
    shown = len(chosen or os.sched_getaffinity(0))
    for files in _QUOTAS:
        with contextlib.suppress(OSError, ValueError):  # "max" is no limit, and so is -1
            stated = " ".join((memory.CGROUPS / file).read_text() for file in files)
            allowed, period = map(int, stated.split())
            return min(shown, max(1, allowed // period)) if allowed > 0 else shown
    return shown


def is_large(size: int, options: Options) -> bool:
    """Whether a case whose process took this many bytes needs more than a job's share."""
    return 2 * size > memory.default_cap(number(options))


def parents_first(items: Sequence[_T], parent: Callable[[_T], object]) -> list[_T]:
    """One for each parent comes first, so that no job waits while another loads that parent."""
    firsts = {parent(item): index for index, item in reversed(list(enumerate(items)))}
    early = set(firsts.values())
    return [items[index] for index in sorted(range(len(items)), key=lambda n: n not in early)]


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
