"""The Callgrind parser: right totals, or a clear error."""

import re
import shutil
import subprocess
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import icount
from icount.profile.callgrind import parse_callgrind

PROFILE = """\
# callgrind format
version: 1
creator: callgrind-3.19.0
part: 1
positions: instr line
events: Ir Dr
summary: 999

ob=(1) /usr/lib/app
fl=(1) main.c
fn=(1) main
0x10 16 20 2
cfn=(2) work(int)
calls=2 0x40 50
+4 * 700 70
jump=1 +8 +1
+2 +1

fn=(2)
0x40 50 400 40
cob=(2) /lib/libc.so.6
cfi=(2) copy.c
cfn=(3) memcpy
calls=3 0x90 1
* -1 300 30

ob=(2)
fn=(3)
0x90 1 300 30

totals: 720 72
"""


def parse(text):
    return parse_callgrind(text.splitlines(keepends=True), "profile")


def test_totals_come_from_cost_lines_and_not_from_the_summary():
    graph = parse(PROFILE)
    assert graph.totals == {"Ir": 720, "Dr": 72}
    assert [(node.name, node.library) for node in graph.nodes] == [
        ("main", "app"),
        ("work(int)", "app"),
        ("memcpy", "libc.so.6"),
    ]
    assert graph.own == [20, 400, 300]
    assert graph.edges == {(0, 1): [2, 700], (1, 2): [3, 300]}


def test_parts_add_up():
    assert parse(PROFILE + PROFILE[PROFILE.index("part:") :]).total == 1440


def test_another_tools_file_needs_no_totals():
    assert parse("events: Cycles\nfn=f\n1 5\n2 6\n").totals == {"Cycles": 11}


def costs(text):
    graph = parse(text)
    return {node.name: own for node, own in zip(graph.nodes, graph.own, strict=True)}


def test_another_tools_names_keep_their_apostrophes(tmp_path):
    names = ["<method 'join' of 'str' objects>", "<method 'pop' of 'list' objects>", "go", "go'"]
    path = tmp_path / "profile"
    path.write_text("events: ns\n" + "".join(f"fn={n}\n1 {len(n)}\n" for n in names))
    rows = icount.explain(path, by="function").rows
    assert {row.name: row.self for row in rows} == {name: len(name) for name in names}


def test_another_tools_depth_of_recursion_is_no_part_of_the_name():
    graph = parse("events: ns\nfn=f\n1 5\nfn=f'2\n1 3\n")
    assert [(node.name, node.recursive) for node in graph.nodes] == [("f", False), ("f", True)]


@pytest.mark.parametrize("name", ["<for<'a, 'b> fn(&'a u8, &'b u8)>::call", "T::get() const &"])
def test_callgrinds_callers_are_told_from_rusts_lifetimes(name):
    graph = parse(f"creator: callgrind-3.19.0\nevents: Ir\nfn={name}'2'f'main\n1 5\ntotals: 5\n")
    assert graph.nodes == [(name, "", True, ("f", "main"))]


def test_another_tools_functions_of_one_name_are_told_apart_by_file():
    text = (
        "events: ns\nfl=(1) /src/a/model.py\nfn=__init__\n1 5\n"
        "cfl=(2) /src/b/model.py\ncfn=__init__\ncalls=1 1\n2 7\ncfn=helper\ncalls=2 1\n3 4\n"
        "fl=(2)\nfn=__init__\n1 7\nfl=/src/b/layer.py\nfn=__init__\n1 2\nfn=helper\n9 4\n"
    )
    assert costs(text) == {
        "__init__ in a/model.py": 5,
        "__init__ in b/model.py": 7,
        "helper": 4,
        "__init__ in layer.py": 2,
    }
    assert parse(text).edges == {(0, 1): [1, 7], (0, 2): [2, 4]}


def test_an_object_that_is_never_named_is_unknown():
    graph = parse(PROFILE.replace(" /lib/libc.so.6", "").replace("jump=", "jfl=a.c\njump="))
    assert (graph.nodes[2].name, graph.nodes[2].library) == ("memcpy", "???")
    assert (graph.own, graph.edges[1, 2]) == ([20, 400, 300], [3, 300])


def test_a_profile_cut_anywhere_is_refused_or_whole():
    for length in range(len(PROFILE) - 1):
        with pytest.raises(icount.InputError, match=r"^profile:\d+: "):
            parse(PROFILE[:length])


@settings(max_examples=500, deadline=None, derandomize=True)
@given(
    st.integers(PROFILE.index("summary:"), len(PROFILE)),
    st.integers(0, 30),
    st.text("0123456789 \n()=*+-xfnc:'²\0", max_size=4),
)
def test_a_damaged_profile_never_gives_a_wrong_total(tmp_path_factory, start, length, noise):
    path = tmp_path_factory.getbasetemp() / "fuzzed.out"
    path.write_text(PROFILE[:start] + noise + PROFILE[start + length :])
    for by in ("op", "function", "component"):
        try:
            found = icount.explain(path, by=by)
        except icount.InputError:
            return
        assert found.total == sum(row.self for row in found.rows) == 720


def test_memory_does_not_grow_with_the_lines():
    def peak(lines):
        def profile():
            yield "events: Ir\n"
            for line in range(lines):
                yield from (f"fn=f{line % 10}\n", f"{line} 3\n")

        tracemalloc.start()
        assert parse_callgrind(profile(), "profile").total == 3 * lines
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(20_000) < 2 * peak(200)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [[], ["--dump-instr=yes", "--collect-jumps=yes", "--cache-sim=yes"], ["--compress-strings=no"]],
)
def test_a_real_profile_agrees_with_callgrind_annotate(tmp_path, options):
    path = tmp_path / "callgrind.out"
    tool = ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={path}", *options]
    subprocess.run([*tool, shutil.which("true")], check=True)
    theirs = subprocess.check_output(
        ["callgrind_annotate", "--threshold=100", "--auto=no", "--show=Ir", path], text=True
    )
    costs = re.findall(r"^ *([\d,]+) \(.*?%\) +\S+:", theirs, re.MULTILINE)
    assert icount.explain(path).total == sum(int(cost.replace(",", "")) for cost in costs)
