"""The cap on what a case may add to the memory of its process."""

import contextlib
import re
import time
from pathlib import Path

import psutil

from icount.measure.processes import procfs

LOOK_SECONDS = 0.05  # a case can fill a few gigabytes a second
_GROUP_LOOKS = 5  # one look in so many takes in the processes that a case has started
_DEFAULT_SHARE = 0.75  # the rest is for the warm parents, and for what a case takes between looks
CGROUPS = Path("/sys/fs/cgroup")


class Cap:
    def __init__(self, pid: int, size: int) -> None:
        self._pid, self._most = pid, size + _in_use(pid, with_children=False)
        self._looks, self._looked = 0, time.monotonic()
        shown = f"{size / 2**30:.3g} GiB" if size >= 1000 * 2**20 else f"{size / 2**20:.3g} MiB"
        self.message = (
            f"stopped at the cap of {shown} of memory; raise --max-memory if it needs more"
        )

    def exceeded(self) -> bool:
        """Cheap to ask: it looks only so often."""
        if time.monotonic() < self._looked + LOOK_SECONDS:
            return False
        self._looks, self._looked = self._looks + 1, time.monotonic()
        return _in_use(self._pid, with_children=self._looks % _GROUP_LOOKS == 0) > self._most


def default_cap(jobs: int) -> int:
    """Bytes for each of `jobs` cases at once, by the machine or the container that it runs in."""
    total = psutil.virtual_memory().total
    return int(min([total, *_container_limits()]) * _DEFAULT_SHARE / jobs)


def _container_limits() -> list[int]:
    files = [CGROUPS / "memory.max", CGROUPS / "memory/memory.limit_in_bytes"]
    with contextlib.suppress(OSError):
        for group in re.findall("^0::/(.+)", Path("/proc/self/cgroup").read_text(), re.MULTILINE):
            files += [CGROUPS / part / "memory.max" for part in (Path(group), *Path(group).parents)]
    limits = []
    for file in files:
        with contextlib.suppress(OSError, ValueError):  # "max" is no limit
            limits.append(int(file.read_text()))
    return limits


def _in_use(pid: int, *, with_children: bool) -> int:
    """The bytes that a process and, if asked, the others of its group hold outside of files.

    psutil has swap only in `memory_full_info`, which walks every page and so slows the case.
    """
    own = _field(f"/proc/{pid}/status", "RssAnon|RssShmem|VmSwap")
    others = procfs.group(pid) if with_children else []
    # A fork shares most of its pages with the case, so only those that it has written count.
    return own + sum(_field(f"/proc/{o}/smaps_rollup", "Private_Dirty") for o in others if o != pid)


def _field(path: str, names: str) -> int:
    try:
        text = Path(path).read_text(errors="replace")
    except OSError:
        return 0
    return 1024 * sum(map(int, re.findall(rf"^(?:{names}):\s*(\d+) kB", text, re.MULTILINE)))
