"""Finds what an optimised Python calls when its type cache misses, so that a miss counts as a hit.

Such a build inlines the cache, so these routines are also reached from callers that are not priced.
One searches the type's bases, and one frees the name that is evicted. They may have only addresses,
and either may be inlined too. So each is known by what it does, in a profile full of misses. A
general routine must never pass for one: all the work under it would count as nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping

from icount.profile.callgrind import Graph

# What a caller that inlines the cache spends itself, read from Debian's Python 3.11.
_AROUND_A_SEARCH, _AROUND_AN_EVICTION = 27, 9
_OFTEN = 1000  # the profile has thousands of misses, and a few calls of anything else
_LOOKUP = "_PyType_Lookup"
_API = ("Py", "_Py")

_Callees = dict[str, set[str]]


def miss_routines(graph: Graph) -> dict[str, int]:
    """Each routine, with its caller's own instructions that go with a call.

    `graph` is the profile of `miss_type_cache` in worker/counting.py.
    """
    callees = _frequent_callees(graph)
    caches = {name for name in callees if name.startswith(_LOOKUP)}
    freeing = {name for node in graph.nodes if node.name == "free" for name in node.callers}
    # The search both hashes the name and looks it up. Where it is inlined, no one callee does.
    searches = {name for name in _private(caches, callees) - freeing if len(callees[name]) > 1}
    caches |= {name for name, called in callees.items() if called & searches}
    evictions = _private(caches, callees) & freeing
    return dict.fromkeys(searches, _AROUND_A_SEARCH) | dict.fromkeys(evictions, _AROUND_AN_EVICTION)


def misses(graph: Graph, routines: Mapping[str, int]) -> int:
    """How often the cache missed, as far as calls of the search show it."""
    searches = {"find_name_in_mro", *(n for n in routines if routines[n] == _AROUND_A_SEARCH)}
    edges = graph.edges.items()
    return sum(calls for (_, callee), (calls, _) in edges if graph.nodes[callee].name in searches)


def _frequent_callees(graph: Graph) -> _Callees:
    calls: Counter[tuple[str, str]] = Counter()
    for (caller, callee), (count, _) in graph.edges.items():
        calls[graph.nodes[caller].name, graph.nodes[callee].name] += count
    callees: _Callees = defaultdict(set)
    for (outer, inner), count in calls.items():
        if count >= _OFTEN:
            callees[outer].add(inner)
    return callees


def _private(callers: set[str], callees: _Callees) -> set[str]:
    """What they call, but for Python's API and a stub that leads to freeing any object."""
    called = {name for caller in callers for name in callees[caller]}
    return {n for n in called if not n.startswith(_API) and "_Py_Dealloc" not in callees[n]}
