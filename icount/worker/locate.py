"""Run through the user's launcher (a shim, `conda run`) to learn what it really starts.

Valgrind must be given the interpreter itself, and launchers do not all pass a socket on.
"""

import json
import os
import subprocess
import sys
import sysconfig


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
    found = {
        "executable": sys.executable,
        "flags": subprocess._args_from_interpreter_flags(),  # type: ignore[attr-defined]
        "version": list(sys.version_info[:2]),
        "environ": dict(os.environ),
        "hides_pymalloc": hides_pymalloc(),
    }
    with open(sys.argv[1], "w") as out:
        json.dump(found, out)
