"""Which routines belong to a miss of the type cache."""

from itertools import pairwise

import pytest

from icount.profile.callgrind import Graph, Node
from icount.profile.pricing import miss_routines, misses

# Each line is a chain of calls that every miss makes, outermost first. The first three
# are abridged from those builds' profiles; the last is made up, to have nameless stubs.
DEBIAN_3_11 = """\
_PyType_Lookup 0x50ebb0 0x4fee40 memcmp
_PyType_Lookup 0x50ebb0 PyObject_Hash 0x4fe270
_PyType_Lookup 0x500bf0 0x41faa0 free
_PyObject_GenericGetAttrWithDict 0x50ebb0
_PyObject_GenericGetAttrWithDict 0x500bf0 0x41faa0 free
"""
CONDA_3_10 = """\
_PyType_Lookup lookdict_unicode_nodummy memcmp
_PyType_Lookup PyObject_Hash unicode_hash siphash24
_PyType_Lookup unicode_dealloc _PyMem_RawFree free
"""
CONDA_3_13 = """\
_PyType_Lookup Py_XDECREF.lto_priv.2
_PyType_Lookup _PyType_LookupRef assign_version_tag
_PyType_Lookup _PyType_LookupRef find_name_in_mro _Py_dict_lookup memcmp
_PyType_Lookup _PyType_LookupRef find_name_in_mro PyObject_Hash unicode_hash
_PyType_Lookup _PyType_LookupRef _Py_Dealloc unicode_dealloc _PyMem_RawFree free
_PyObject_GenericGetAttrWithDict find_name_in_mro
_PyObject_GenericGetAttrWithDict unicode_dealloc _PyMem_RawFree free
"""
SHARED_LIBRARY = """\
_PyType_Lookup find_name_in_mro 0x10 PyObject_Hash
_PyType_Lookup find_name_in_mro 0x20 _PyDict_GetItem_KnownHash
_PyType_Lookup 0x30 _Py_Dealloc unicode_dealloc PyObject_Free free
"""


def graph(text, calls=4096):
    nodes, edges = {}, {}
    for chain in map(str.split, text.splitlines()):
        callers = tuple(reversed(chain[:-1]))
        found = [Node(name, "python", False, callers * (name == "free")) for name in chain]
        for pair in pairwise(nodes.setdefault(node, len(nodes)) for node in found):
            edges[pair] = [calls, 0]
    return Graph({"Ir": 0}, list(nodes), [0] * len(nodes), edges)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param(DEBIAN_3_11, {"0x50ebb0": 27, "0x500bf0": 9}, id="stripped"),
        pytest.param(CONDA_3_10, {"unicode_dealloc": 9}, id="the search is inlined"),
        pytest.param(CONDA_3_13, {"find_name_in_mro": 27, "unicode_dealloc": 9}, id="3.13"),
        pytest.param(SHARED_LIBRARY, {"find_name_in_mro": 27}, id="stubs"),
    ],
)
def test_no_general_routine_passes_for_part_of_a_miss(text, expected):
    assert miss_routines(graph(text)) == expected


def test_a_few_calls_show_nothing():
    assert miss_routines(graph(DEBIAN_3_11, calls=3)) == {}


def test_misses_are_counted_from_every_caller_and_evictions_are_not():
    assert misses(graph(DEBIAN_3_11, calls=3), miss_routines(graph(DEBIAN_3_11))) == 6
    assert misses(graph(SHARED_LIBRARY, calls=3), {}) == 3
