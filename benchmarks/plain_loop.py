"""Times statements for prediction.py with nothing of icount's: a loop, with collection on.

Each case gets a fork, so that none inherits another's heap.
"""

import os
import sys
import textwrap
import time
import traceback
from multiprocessing.connection import Connection
from typing import Any

LOOP = """
def loop(_calls):
    for _call in range(_calls):
{stmt}
"""


def serve(pipe: Connection, setup: str, stmt: str, names: dict[str, Any]) -> None:
    """Answers each number of calls with the seconds that they took, until the number is zero."""
    exec(setup + LOOP.format(stmt=textwrap.indent(stmt, " " * 8)), names)
    while calls := pipe.recv():
        start = time.perf_counter()
        names["loop"](calls)
        pipe.send(time.perf_counter() - start)


def main() -> None:
    pipe = Connection(int(sys.argv[1]))
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # both sides meet the same noise
    while case := pipe.recv():
        path, imports, setup, stmt = case
        sys.path += [folder for folder in path if folder not in sys.path]
        names = {name.partition(".")[0]: __import__(name) for name in ("torch", *imports)}
        if not os.fork():
            try:
                serve(pipe, setup, stmt, names)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        if os.wait()[1]:
            sys.exit(1)


if __name__ == "__main__":
    main()
