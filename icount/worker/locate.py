"""Run through the user's launcher (a shim, `conda run`) to learn what it really starts.

Valgrind must be given the interpreter itself, and launchers do not all pass a socket on. So
with `--impose CONDITIONS COMMAND` this does to a process what the launcher did, and starts that.
"""

import contextlib
import ctypes
import json
import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from functools import partial
from typing import Any

# get_mempolicy, set_mempolicy, ioprio_get and ioprio_set, which libc does not wrap
_SYSCALLS = {
    "x86_64": (239, 238, 252, 251),
    "aarch64": (236, 237, 31, 30),
    "ppc64le": (260, 261, 274, 273),
}
_NODE_WORDS = 16
_QUERY = 0xFFFFFFFF
_PR_SET_THP_DISABLE, _PR_GET_THP_DISABLE = 41, 42
_NAMESPACES = ("cgroup", "ipc", "mnt", "net", "pid", "time", "user", "uts")


def _settings() -> "dict[str, tuple[Callable[[], Any], Callable[[Any], object]]]":
    """How to read each, and how to set it. Limits come last, as they may forbid the others."""
    import resource  # not on Windows, where stored results are still read

    libc, word = ctypes.CDLL(None), ctypes.c_ulong
    # Not `uname`, which setarch changes.
    machine = (sysconfig.get_config_var("HOST_GNU_TYPE") or "").partition("-")[0]
    numbers = _SYSCALLS.get(machine.replace("powerpc", "ppc"), (-1,) * 4)
    get_policy, set_policy, get_io, set_io = (partial(libc.syscall, n) for n in numbers)
    nodes, bits = word * _NODE_WORDS, word(64 * _NODE_WORDS)
    persona = libc.personality(word(_QUERY))

    def memory_policy() -> "list[int]":
        mode, mask = ctypes.c_int(), nodes()
        get_policy(ctypes.byref(mode), mask, bits, None, word(0))
        return [mode.value, *mask]

    def limit(kind: int) -> "list[int]":
        return list(resource.getrlimit(kind))

    return {
        "CPU affinity": (lambda: sorted(os.sched_getaffinity(0)), partial(os.sched_setaffinity, 0)),
        "memory policy": (memory_policy, lambda new: set_policy(new[0], nodes(*new[1:]), bits)),
        "niceness": (partial(os.nice, 0), partial(os.setpriority, os.PRIO_PROCESS, 0)),
        "scheduling policy": (
            lambda: [os.sched_getscheduler(0), os.sched_getparam(0).sched_priority],
            lambda new: os.sched_setscheduler(0, new[0], os.sched_param(new[1])),
        ),
        "I/O priority": (partial(get_io, 1, 0), partial(set_io, 1, 0)),
        # Added to what is there: counting has turned address randomisation off.
        "personality": (lambda: persona, lambda new: libc.personality(word(new | persona))),
        "use of huge pages": (
            lambda: libc.prctl(_PR_GET_THP_DISABLE, *[word(0)] * 4),
            lambda new: libc.prctl(_PR_SET_THP_DISABLE, word(new), *[word(0)] * 3),
        ),
        **{
            name: (partial(limit, kind), partial(resource.setrlimit, kind))
            for name, kind in vars(resource).items()
            if name.startswith("RLIMIT_") and name != "RLIMIT_OFILE"
        },
    }


def conditions() -> "dict[str, Any]":
    """All that a launcher may have done to this process, whether or not it can be repeated."""
    found = {name: read() for name, (read, _) in _settings().items()}
    found["user"] = [os.geteuid(), os.getegid(), *sorted(os.getgroups())]
    found["root folder"] = [os.stat("/").st_dev, os.stat("/").st_ino]
    for name in _NAMESPACES:
        with contextlib.suppress(OSError):
            found[f"{name} namespace"] = os.readlink(f"/proc/self/ns/{name}")
    with contextlib.suppress(OSError), open("/proc/self/cgroup") as groups:
        found["control group"] = groups.read()
    with contextlib.suppress(OSError), open("/proc/self/status", errors="replace") as status:
        found["privileges"] = re.findall(r"^(?:CapBnd|NoNewPrivs|Seccomp):.*", status.read(), re.M)
    return found


def _impose(wanted: "dict[str, Any]") -> None:
    """The supervisor has tried this before, and refused a launcher for which it fails."""
    for name, (_, change) in _settings().items():
        if name in wanted:
            with contextlib.suppress(OSError, ValueError):
                change(wanted[name])


def hides_pymalloc() -> bool:
    """Whether Python's allocator is inlined or unnamed, which puts it out of pricing's reach."""
    flags = sysconfig.get_config_var("CONFIG_ARGS") or ""
    if "--with-lto" in flags or "--enable-optimizations" in flags:
        return True
    with open("/proc/self/maps") as maps:
        libraries = [line.split(None, 5)[-1].strip() for line in maps if "/libpython3." in line]
    with open(libraries[0] if libraries else sys.executable, "rb") as binary:
        return b"\0_PyObject_Malloc\0" not in binary.read()


if __name__ == "__main__":
    if sys.argv[1] == "--impose":
        _impose(json.loads(sys.argv[2]))
        os.execv(sys.argv[3], sys.argv[3:])
    found = {
        "executable": sys.executable,
        "flags": subprocess._args_from_interpreter_flags(),  # type: ignore[attr-defined]
        "version": list(sys.version_info[:2]),
        "environ": dict(os.environ),
        "hides_pymalloc": hides_pymalloc(),
        "free_threaded": bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
        "conditions": conditions(),
    }
    with open(sys.argv[1], "w") as out:
        json.dump(found, out)
