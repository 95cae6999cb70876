"""`icount explain` on TVM dumps, and on files that it does not read."""

import pytest

import icount
from harness import cli

DUMP = """\
@I.ir_module
class Module:
    @T.prim_func
    def twice(A: T.Buffer((4, 8), "float16"), B: T.Buffer[8, "float32"]):
        for i in range(8):
            B[i] = A[0, i] * 2

    @R.function
    def block(x: R.Tensor(("n", 8), "float16")):
        y = R.call_tir(cls.twice, (x,), out_sinfo=R.Tensor((8,), "float32"))
        return R.nn.relu(y)

    @R.function
    def main(x: R.Tensor((4, 8), "float16")) -> R.Tensor((8,), "float32"):
        return cls.block(cls.block(x))
"""


@pytest.fixture
def dump(tmp_path):
    (tmp_path / "dump.txt").write_text(DUMP)
    return tmp_path / "dump.txt"


def test_a_dump_lists_its_calls_and_buffers(dump):
    found = cli("explain", dump, "--format", "json").json()
    calls = {row["name"]: row["self"] for row in found["rows"]}
    assert calls == {"main": 1, "block": 2, "twice": 2, "nn.relu": 2}
    assert (found["unit"], found["total"]) == ("calls", 7)
    assert [list(buffer.values()) for buffer in found["buffers"]] == [
        ["twice", "A", "parameter", [4, 8], "float16"],
        ["twice", "B", "output", [8], "float32"],
        ["block", "x", "parameter", ["n", 8], "float16"],
        ["main", "x", "parameter", [4, 8], "float16"],
        ["main", "result", "result", [8], "float32"],
    ]
    assert "(n, 8)  float16" in cli("explain", dump).out


def test_one_function_is_listed_with_what_it_calls(dump):
    rows = icount.explain(dump, "block").rows
    assert {row.name: row.calls for row in rows} == {"block": 1, "twice": 1, "nn.relu": 1}
    assert "It has twice, block, main" in cli("explain", dump, "blok").err


def test_a_dump_that_show_printed_in_colour_reads_the_same(dump):
    expected = icount.explain(dump)
    dump.write_text(DUMP.replace("@", "\x1b[38;5;129m@").replace(".", "\x1b[39;00m."))
    assert icount.explain(dump) == expected


def test_two_dumps_give_the_difference_in_calls(dump, tmp_path):
    (tmp_path / "new.txt").write_text(DUMP.replace("R.nn.relu(y)", "y"))
    found = icount.explain(tmp_path / "new.txt", against=dump)
    assert (found.delta, found.rows[0].name, found.rows[0].delta) == (-2, "nn.relu", -2)


def test_a_cut_off_dump_lists_what_is_there_and_says_where_it_ends(dump):
    dump.write_text(DUMP.partition("0, i]")[0])
    outcome = cli("explain", dump)
    assert outcome.code == 0
    assert "dump.txt:6: the file is cut off here, inside twice" in outcome.err
    assert "(4, 8)" in outcome.out
    dump.write_text(DUMP.partition("float16")[0])
    with pytest.raises(icount.InputError, match=":4: the file is cut off"):
        icount.explain(dump)


def test_a_cut_between_two_functions_shows_in_the_calls(dump):
    dump.write_text(DUMP.replace("cls.twice", "cls.thrice"))
    found = icount.explain(dump)
    assert "dump.txt:15: the file ends here without thrice, which block calls" in found.warnings[0]
    assert {row.name: row.details["kind"] for row in found.rows}["thrice"] == "not in the file"


@pytest.mark.parametrize("content", [b"", b"hello\n", b'{"a": 1}', b"[]", b"\x89PNG\0\0"])
def test_an_unknown_file_is_refused_with_the_formats_that_are_read(dump, content):
    dump.write_bytes(content)
    with pytest.raises(icount.InputError, match=r"(?s)baseline.*Callgrind.*TensorRT.*TVM"):
        icount.explain(dump)
