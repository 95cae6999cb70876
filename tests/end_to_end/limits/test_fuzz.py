"""Whatever the file, a parser gives something fit for use, or an InputError."""

import copy
import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine_files import GRAPH, PROFILE
from readers import DOCUMENTS, PROFILE_PARTS, READERS, RUN

ODD_VALUES = [None, True, 0, -1, 1e308, 5e-324, 10**400, float("nan"), "", "\ud800", [], {}, [0]]
PIECES = [
    *(bytes([byte]) for byte in b"[]{}():;,#'\"|>&*!?-+%=\n\r\t \\.0\0\xff"),
    *(b"", b": ", b"- ", b"---\n", b"*a", b"&a ", b"<<: ", b"null", b"\n  ", b"T(", b"None"),
    *(b"[]", b"1e9", b"e300", b"e-320", b"9" * 30, b"9" * 400, b"\\ud800", "é²".encode()),
]
EDITS = st.tuples(st.integers(0, 2000), st.integers(0, 8), st.sampled_from(PIECES) | st.binary())


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "input"


def edited(data, edits):
    for position, length, piece in edits:
        position %= len(data) + 1
        data = data[:position] + piece + data[position + length :]
    return data


def with_each_odd_value(document):
    for key, item in document.items() if isinstance(document, dict) else enumerate(document):
        inner = with_each_odd_value(item) if isinstance(item, dict | list) else ()
        for value in (*ODD_VALUES, *inner):
            changed = copy.copy(document)
            changed[key] = value
            yield changed


@pytest.mark.parametrize("name", READERS)
def test_the_seeds_are_accepted(name, scratch):
    for seed in READERS[name].seeds:
        READERS[name].read(seed, scratch)


@pytest.mark.parametrize("name", READERS)
def test_small_damage_to_a_file(name, scratch):
    """Hypothesis takes longer to make such an edit than a parser to read it."""
    reader, dice = READERS[name], random.Random(0)
    for _ in range(200):
        edits = [(dice.randrange(2000), dice.randrange(9), dice.choice(PIECES)) for _ in "123"]
        reader.survives(edited(dice.choice(reader.seeds), edits[: dice.randint(1, 3)]), scratch)


@pytest.mark.slow
@pytest.mark.parametrize("name", READERS)
@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 10), edits=st.lists(EDITS, min_size=1, max_size=4))
def test_any_damage_to_a_file(name, scratch, seed, edits):
    reader = READERS[name]
    reader.survives(edited(reader.seeds[seed % len(reader.seeds)], edits), scratch)


@pytest.mark.parametrize("document", [RUN, *DOCUMENTS])
def test_any_value_anywhere_in_a_document(document, scratch):
    for changed in with_each_odd_value(document):
        READERS["documents"].survives(json.dumps(changed).encode(), scratch)


@pytest.mark.slow
@pytest.mark.parametrize("text", [GRAPH, PROFILE], ids=["graph", "profile"])
def test_any_value_anywhere_in_an_engines_document(text, scratch):
    document = json.loads(text)
    start = document[:2] if text == PROFILE else {"Layers": document["Layers"][1:2]}
    for changed in with_each_odd_value(start):
        READERS["tensorrt"].survives(json.dumps(changed).encode(), scratch)


def test_any_value_anywhere_in_a_stored_profile(scratch):
    for parts in with_each_odd_value(PROFILE_PARTS):
        READERS["profile"].survives("\n".join(map(json.dumps, parts)).encode(), scratch)


def test_any_number_anywhere_in_a_logged_call(scratch):
    call = "Operator: aten.select_backward\ncnt: 2, ((T([9, 90], f16), [9, 4, 90], 1, 0), {})"
    for number in re.finditer(r"\b\d+", call):
        for odd in ("inf", "nan", "0", "-7", str(2**63 - 1), "1.5", "'x'", "[]", "1j", "None"):
            changed = call[: number.start()] + odd + call[number.end() :]
            READERS["calls"].survives(changed.encode(), scratch)
