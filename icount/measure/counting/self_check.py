"""Refuses to count where a known count comes out wrong."""

import platform
from pathlib import Path

from icount.errors import MeasurementError
from icount.measure.counting.windows import check_scratch
from icount.measure.processes.worker import Message, Worker
from icount.profile.callgrind import Graph, read_callgrind

_ROUNDS = 1000


def check_a_known_count(child: Worker, dump: Path) -> None:
    """`child` runs under Callgrind, whose next profile is `dump`."""
    places = child.ask("callgrind.known_count.count", rounds=_ROUNDS)
    found = _fault(read_callgrind(dump), places) if dump.exists() else "Callgrind wrote no profile"
    if found:
        check_scratch(dump.parent)
        raise MeasurementError(
            f"counting does not work with this Valgrind and this Python on {platform.machine()}: "
            f"{found}. A script that stands in for Valgrind must pass its options on unchanged. "
            "Otherwise try another Valgrind, or use --measure time"
        )


def _fault(graph: Graph, places: Message) -> str | None:
    """`places` is the answer of `count` in worker/callgrind/known_count.py."""

    def calls_of(address: int) -> list[tuple[str, int, int]]:
        edges = ((graph.nodes[a].name, graph.nodes[b].name, n) for (a, b), n in graph.edges.items())
        return [(caller, *figures) for caller, callee, figures in edges if callee == _name(address)]

    loop, expected = calls_of(places["loop"]), 2 * _ROUNDS + 1
    if (counted := sum(cost for _, _, cost in loop)) != expected:
        return f"a loop of {expected:,} instructions was counted as {counted:,}"
    if [caller for caller, _, _ in loop] != [_name(places["operator"])]:
        return "the stub of an operator is missing from the profile"
    if [calls for address in places["functions"] for _, calls, _ in calls_of(address)] != [1]:
        return "the stub of a Python function is missing from the profile"
    return None


def _name(address: int) -> str:
    return f"{address:#018x}"
