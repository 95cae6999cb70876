"""Starts the processes of one round of timing, each round at other addresses.

Where code and data lie moves a small case's time by several percent. Two sides on one Python get
the same random layout, so most of that cancels within the pair. Other sides get the kernel's.
"""

import os
import random
from collections.abc import Iterator, Sequence

from icount.measure.server import Server
from icount.measure.side import Side
from icount.measure.valgrind import fixed_addresses

_MODULES = ["timing"]
_STACK_SHIFT = 1 << 14


def fresh_servers(sides: Sequence[Side]) -> Iterator[tuple[Side, Server]]:
    """In random order. A fork keeps its parent's layout, so each imports torch anew."""
    shared = can_share(sides)
    seed = str(random.getrandbits(32))
    pinned = {"PYTHONHASHSEED": seed, "ICOUNT_LAYOUT": seed} if shared else {}
    environs = {side: side.build.environment(pinned) for side in sides}
    size = max(map(_size, environs.values())) + random.randrange(_STACK_SHIFT)
    for side in random.sample(sides, len(sides)):
        environ = environs[side]
        if not shared:
            yield side, Server(side.build.worker(), environ, _MODULES)
            continue
        environ["ICOUNT_PADDING"] = "." * (size - _size(environ))  # the stack starts below it
        with fixed_addresses():
            server = Server(side.build.worker(), environ, _MODULES)
        yield side, server


def can_share(sides: Sequence[Side]) -> bool:
    """The interpreter itself then stays at one address, which is fair only if both have it."""
    builds = {
        (python["version"], python["compiler"], os.path.getsize(side.build.command[0]))
        for side in sides
        for python in [side.facts["python"]]
    }
    return len(sides) > 1 and len(builds) == 1


def _size(environ: dict[str, str]) -> int:
    """Each variable takes its text, `=`, a terminator and a pointer."""
    return sum(len(name) + len(value) + 10 for name, value in environ.items())
