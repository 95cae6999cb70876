"""Replaces the cost of routines that depend on the heap's layout by a fixed price a call.

An added allocation then shows, and a shuffled heap does not. memcpy and memset keep their cost,
since their size is real work.
"""

import fnmatch
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from icount.profile.graph import Graph

VERSION = "1"
"""Stored with every count. Any change to this file that moves a count needs a new one."""

PRICE = 50  # about what malloc's and free's fast paths cost
# memcmp takes a longer path near a page boundary. Past this much, its cost is the data's size.
_COMPARISON_SLACK = 100

_ALLOCATORS = ("malloc", "calloc", "realloc", "free", "cfree", "memalign", "aligned_alloc")
_COMPARISONS = ("memcmp", "bcmp", "__memcmp_*", "__memcmpeq_*")
# CPython retries a failed specialisation ever more rarely, so no steady cost belongs to it.
_SPECIALISER = "_Py_Specialize_"
ROUTINES = (
    *(form.format(name) for name in _ALLOCATORS for form in ("{}", "{}@*", "__libc_{}")),
    "posix_memalign",
    "mi_malloc_aligned",
    "mi_free",
    *(f"_PyObject_{name}" for name in ("Malloc", "Calloc", "Realloc", "Free")),
    "_PyType_Lookup*",  # a cache keyed by address
    *_COMPARISONS,
    f"{_SPECIALISER}*",
)
"""In Callgrind's pattern syntax. It must keep their callers apart, so that nesting shows."""

_ROUTINE = re.compile("|".join(map(fnmatch.translate, ROUTINES)))
_COMPARISON = re.compile("|".join(map(fnmatch.translate, _COMPARISONS)))


@dataclass(frozen=True)
class Charge:
    """Calls of a priced routine from outside any other: what they cost, and what they count as."""

    caller: int
    callee: int
    cost: int
    price: int


@lru_cache(maxsize=50_000)
def is_priced(name: str) -> bool:
    return _ROUTINE.match(name) is not None


def charges(graph: Graph, unpriced: Collection[str] = ()) -> list[Charge]:
    """`unpriced` routines count as nothing: see `cache_miss_routines`."""
    names = {node.name for node in graph.nodes}
    priced = {name for name in names if is_priced(name) or name in unpriced}
    found = []
    for (caller, callee), (calls, cost) in graph.edges.items():
        node = graph.nodes[callee]
        if (
            node.name in priced
            and graph.nodes[caller].name not in priced
            and priced.isdisjoint(node.callers)
        ):
            free = node.name in unpriced or node.name.startswith(_SPECIALISER)
            price = 0 if free else PRICE * calls
            if _COMPARISON.match(node.name):
                price += max(0, cost - _COMPARISON_SLACK * calls)
            found.append(Charge(caller, callee, cost, price))
    return found


def priced_total(graph: Graph, found: Sequence[Charge]) -> int:
    return graph.total + sum(charge.price - charge.cost for charge in found)


def cache_miss_routines(graph: Graph) -> frozenset[str]:
    """Where a stripped Python goes when its type cache misses, from a profile full of misses.

    Such a build inlines the cache's hit path, so the miss routine is also reached from callers
    that are not priced. It has no name, only an address, and must be found anew for each build.
    """
    costs = {
        graph.nodes[callee].name: cost
        for (caller, callee), (_, cost) in graph.edges.items()
        if graph.nodes[caller].name.startswith("_PyType_Lookup")
    }
    return frozenset([max(costs, key=costs.__getitem__)] if costs else [])
