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
from itertools import pairwise

from icount.profile.callgrind import Graph, Node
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
# A free-threaded Python inlines mimalloc's fast paths, and leaves them at a full or empty page.
_SLOW_PATHS = ("_mi_malloc_generic", "_mi_free_generic", "_mi_free_block", "_mi_page_retire")
_TAGGER = "assign_version_tag"  # Python 3.12 calls it at every miss of the type cache
_UNSTEADY = (_SPECIALISER, _TAGGER, *_SLOW_PATHS)
ROUTINES = (
    *(form.format(name) for name in _ALLOCATORS for form in ("{}", "{}@*", "__libc_{}")),
    "posix_memalign",
    "mi_malloc_aligned",
    "mi_free",
    *(f"_PyObject_{name}" for name in ("Malloc", "Calloc", "Realloc", "Free")),
    *("_PyObject_Mi*", "_PyMem_Mi*"),
    # Tables keyed by address.
    "_PyType_Lookup*",
    "pybind11::detail::all_type_info_get_cache(*",
    "std::_Hashtable<void const*, std::pair<void const* const, pybind11::detail::instance*",
    *_PROBES,
    *_COMPARISONS,
    *(f"{prefix}*" for prefix in _UNSTEADY),
)
"""In Callgrind's pattern syntax. It must keep their callers apart, so that nesting shows."""

INLINERS = (
    *(f"_PyObject_Generic{verb}AttrWithDict*" for verb in ("Get", "Set")),
    *("_PyObject_GetMethod*", "_PyObject_LookupSpecial*", "lookup_maybe_method*"),
    *("type_getattro*", "_Py_type_getattro*", "method_getattro*", "*slot_tp_getattr_hook*"),
    *(f"slot_{name}*" for name in ("tp_hash", "tp_init", "tp_richcompare")),
    *("slot_nb_bool*", "slot_sq_contains*", "vectorcall_maybe*", "vectorcall_method*"),
    *("PyObject_Format*", "PyObject_LengthHint*", "builtin_round*"),
)
"""Short routines into which an optimised Python inlines the type cache, with some or all of a miss.

Their own instructions have a price. What they call keeps its cost.
"""
_INLINER_PRICE = 70  # about what they cost with a hit
# Python 3.10 also inlines the search, which probes the dictionary of each base with one of these.
_DICT_PROBE = "lookdict"

# What any other caller that inlines it spends on a miss, read from Debian's Python 3.11.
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
_INLINER = _any_of(INLINERS)
_SPINNER = _any_of(_SPINNERS)
_SLACKS = ((_any_of(_COMPARISONS), _COMPARISON_SLACK), (_any_of(_PROBES), _PROBE_SLACK))


@dataclass(frozen=True)
class Charge:
    """Calls of a priced routine from outside any other: what they cost, and what they count as.

    For the own instructions of one of the `INLINERS`, it is both the caller and the callee.
    """

    caller: int
    callee: int
    cost: int
    price: int
    around: int = 0
    """The caller's own instructions that go with these calls, and count as nothing."""

    @property
    def difference(self) -> int:
        return self.price - self.cost - self.around

    def callers(self, graph: Graph) -> tuple[str, ...]:
        """Innermost first, as far as Callgrind has kept them."""
        caller, callee = graph.nodes[self.caller], graph.nodes[self.callee]
        return callee.callers if callee.callers and callee != caller else _chain(caller)


def _chain(node: Node) -> tuple[str, ...]:
    return (node.name, *node.callers)


@lru_cache(maxsize=50_000)
def is_priced(name: str) -> bool:
    return _ROUTINE.match(name) is not None


def charges(graph: Graph, unpriced: Mapping[str, int]) -> list[Charge]:
    """`unpriced` routines count as nothing: see `miss_routines`."""
    names = {node.name for node in graph.nodes}
    priced = {name for name in names if is_priced(name) or name in unpriced}
    inliners = {name for name in names if unpriced and _INLINER.match(name)}
    probes = {name for name in names if inliners and name.startswith(_DICT_PROBE)}

    def is_covered(callers: Sequence[str]) -> bool:
        if not priced.isdisjoint(callers):
            return True
        return bool(probes) and any(a in probes and b in inliners for a, b in pairwise(callers))

    found = []
    entries: Counter[int] = Counter()
    for (caller, callee), (calls, cost) in graph.edges.items():
        outer, node = graph.nodes[caller], graph.nodes[callee]
        inlined = outer.name in inliners
        probe = inlined and node.name in probes
        if not (node.name in priced or node.name in inliners or probe):
            continue
        if outer.name in priced or is_covered(node.callers or _chain(outer)):
            continue
        if node.name in inliners:
            resumed = ".cold" in node.name or outer.name == f"{node.name}.cold"
            entries[callee] += 0 if resumed else calls
            continue
        free = probe or node.name in unpriced or node.name.startswith(_UNSTEADY)
        price = (0 if free else PRICE * calls) + _real_work(node.name, calls, cost)
        around = 0 if inlined else min(unpriced.get(node.name, 0) * calls, graph.own[caller])
        found.append(Charge(caller, callee, cost, price, around))
    own = (Charge(n, n, 0, _INLINER_PRICE * calls, graph.own[n]) for n, calls in entries.items())
    return [*found, *own]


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
    if not (searches or any(name.startswith(_DICT_PROBE) for name in callees)):
        return {}  # the search is inlined, into routines without names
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
