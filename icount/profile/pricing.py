"""Replaces the cost of routines that depend on the heap's layout by a fixed price a call.

An added allocation then shows, and a shuffled heap does not. memcpy and memset keep their cost,
since their size is real work.
"""

import fnmatch
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from icount.profile.callgrind import Graph
from icount.profile.profile import Profile

VERSION = "2"
"""Stored with every count. Any change to this file that moves a count needs a new one."""

PRICE = 50  # about what malloc's and free's fast paths cost
# memcmp takes a longer path near a page boundary. Past this much, its cost is the data's size.
_COMPARISON_SLACK = 100
# Tensors hash by address, so probes of a set vary. Past this much, it is resizing or an `__eq__`.
_PROBE_SLACK = 500

_ALLOCATORS = ("malloc", "calloc", "realloc", "free", "cfree", "memalign", "aligned_alloc")
_COMPARISONS = ("memcmp", "bcmp", "__memcmp_*", "__memcmpeq_*")
_PROBES = ("set_add_entry*", "set_lookkey*")
# CPython retries a failed specialisation ever more rarely, so no steady cost belongs to it.
_SPECIALISER = "_Py_Specialize_"
ROUTINES = (
    *(form.format(name) for name in _ALLOCATORS for form in ("{}", "{}@*", "__libc_{}")),
    "posix_memalign",
    "mi_malloc_aligned",
    "mi_free",
    *(f"_PyObject_{name}" for name in ("Malloc", "Calloc", "Realloc", "Free")),
    # Tables keyed by address.
    "_PyType_Lookup*",
    "pybind11::detail::all_type_info_get_cache(*",
    "std::_Hashtable<void const*, std::pair<void const* const, pybind11::detail::instance*",
    *_PROBES,
    *_COMPARISONS,
    f"{_SPECIALISER}*",
)
"""In Callgrind's pattern syntax. It must keep their callers apart, so that nesting shows."""

# What a caller that inlines the type cache spends itself, read from Debian's Python 3.11.
_AROUND_A_SEARCH, _AROUND_AN_EVICTION = 27, 9
_OFTEN = 1000  # the profile has thousands of misses, and a few calls of anything else
_LOOKUP = "_PyType_Lookup"
_API = ("Py", "_Py")

_Callees = dict[str, set[str]]

# Where the threads of OpenBLAS and the OpenMP runtimes wait for each other without sleeping.
_SPINNERS = (
    *("blas_thread_server", "exec_blas_async_wait", "inner_thread*", "*sched_yield"),
    *("gomp_*barrier_wait*", "*kmp_*wait*", "__kmp_yield"),
)
_LEAST_SPINNING = 0.01


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)))


_ROUTINE = _any_of(ROUTINES)
_SPINNER = _any_of(_SPINNERS)
_SLACKS = ((_any_of(_COMPARISONS), _COMPARISON_SLACK), (_any_of(_PROBES), _PROBE_SLACK))


@dataclass(frozen=True)
class Charge:
    """Calls of a priced routine from outside any other: what they cost, and what they count as."""

    caller: int
    callee: int
    cost: int
    price: int
    around: int = 0
    """The caller's own instructions that go with these calls, and count as nothing."""

    @property
    def difference(self) -> int:
        return self.price - self.cost - self.around


@lru_cache(maxsize=50_000)
def is_priced(name: str) -> bool:
    return _ROUTINE.match(name) is not None


def charges(graph: Graph, unpriced: Mapping[str, int]) -> list[Charge]:
    """`unpriced` routines count as nothing: see `miss_routines`."""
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
            price = (0 if free else PRICE * calls) + _real_work(node.name, calls, cost)
            around = min(unpriced.get(node.name, 0) * calls, graph.own[caller])
            found.append(Charge(caller, callee, cost, price, around))
    return found


def _real_work(routine: str, calls: int, cost: int) -> int:
    """What a routine with a slack costs beyond it."""
    slack = next((slack for names, slack in _SLACKS if names.match(routine)), None)
    return 0 if slack is None else max(0, cost - slack * calls)


def spinning(profile: Profile) -> Profile | None:
    """The part of a profile that is no work, and that Valgrind's scheduler decides by chance."""
    rows = {name: row for name, row in profile.functions.items() if _SPINNER.match(name)}
    total = sum(own for _, own, _ in rows.values())
    if total <= _LEAST_SPINNING * profile.total:
        return None
    functions = {name: [calls, own, own] for name, (calls, own, _) in rows.items()}
    return Profile(functions, {}, {}, {(): [0, total]})


def priced_total(graph: Graph, found: Sequence[Charge]) -> int:
    return graph.total + sum(charge.difference for charge in found)


def miss_routines(graph: Graph) -> dict[str, int]:
    """What an optimised Python calls when its type cache misses, so that a miss counts as a hit.

    Such a build inlines the cache, so these routines are also reached from callers that are not
    priced. One searches the type's bases, and one frees the name that is evicted. They may have
    only addresses, and either may be inlined too. So each is known by what it does. A general
    routine must never pass for one: all the work under it would count as nothing.

    Each comes with its caller's own instructions that go with a call.
    `graph` is the profile of `miss_type_cache` in worker/counting.py.
    """
    callees = _frequent_callees(graph)
    caches = {name for name in callees if name.startswith(_LOOKUP)}
    freeing = {name for node in graph.nodes if node.name == "free" for name in node.callers}
    # The search both hashes the name and looks it up. Where it is inlined, no one callee does.
    searches = {
        name for name in _private_callees(caches, callees) - freeing if len(callees[name]) > 1
    }
    caches |= {name for name, called in callees.items() if called & searches}
    evictions = _private_callees(caches, callees) & freeing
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


def _private_callees(callers: set[str], callees: _Callees) -> set[str]:
    """What they call, but for Python's API and a stub that leads to freeing any object."""
    called = {name for caller in callers for name in callees[caller]}
    return {n for n in called if not n.startswith(_API) and "_Py_Dealloc" not in callees[n]}
