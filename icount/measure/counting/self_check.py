"""Refuses to count where a known count comes out wrong."""

from pathlib import Path

from icount.errors import MeasurementError
from icount.measure.counting.windows import check_scratch
from icount.measure.processes.worker import Message, Worker
from icount.profile.callgrind import Graph, read_callgrind

_ROUNDS = 1000
_AROUND_A_JUMP = 4
_ADVICE = (
    "A script that stands in for Valgrind must pass its options on unchanged. Otherwise try "
    "another Valgrind, or use --measure time"
)


def check_a_known_count(child: Worker, dump: Path) -> None:
    """`child` runs under Callgrind, whose next profile is `dump`."""
    places = child.ask("callgrind.known_count.count", rounds=_ROUNDS)
    fault = f"Callgrind wrote no profile. {_ADVICE}"
    if not dump.exists() or (fault := _fault(read_callgrind(dump), places)):
        check_scratch(dump.parent)
        raise MeasurementError(f"counts would be wrong here: {fault}")


def _fault(graph: Graph, places: Message) -> str:
    """Empty if there is none. `places` is the answer of worker/callgrind/known_count.py."""

    def calls_of(address: int) -> list[tuple[str, int, int]]:
        return [
            (graph.nodes[caller].name, calls, cost)
            for (caller, callee), (calls, cost) in graph.edges.items()
            if graph.nodes[callee].name == _name(address)
        ]

    loop, expected = calls_of(places["loop"]), 2 * _ROUNDS + 1
    if (counted := sum(cost for _, _, cost in loop)) != expected:
        return f"a loop of {expected:,} instructions was counted as {counted:,}. {_ADVICE}"
    if [caller for caller, _, _ in loop] != [_name(places["operator"])]:
        return f"the stub of an operator is missing from the profile. {_ADVICE}"
    if [calls for address in places["functions"] for _, calls, _ in calls_of(address)] != [1]:
        return f"the stub of a Python function is missing from the profile. {_ADVICE}"
    # All that follows a `free` would then count as part of it, and get its price.
    if [cost for _, _, cost in calls_of(places["jump"])] != [_AROUND_A_JUMP]:
        return (
            "this Valgrind takes a jump for a call, and then misses the return, as every release "
            "up to 3.27 does on aarch64. Use --measure time, or --engine torch for raw counts"
        )
    return ""


def _name(address: int) -> str:
    return f"{address:#018x}"
