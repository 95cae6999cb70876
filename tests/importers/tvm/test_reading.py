import textwrap

import pytest

from icount.errors import InputError
from icount.importers.tvm.model import Call, Cut, Value
from icount.importers.tvm.reading import (
    MAX_CHARACTERS,
    calls_from,
    load_module,
    read_module,
    recognises,
)
from tvm_dumps import CURRENT, HANDLES, OLD


def read(text):
    return read_module(text, "m.py")


def test_square_brackets_of_2022_give_shapes_dtypes_and_calls():
    shift, main = read(OLD).functions
    assert (shift.name, shift.kind, shift.line, shift.result) == ("shift", "prim_func", 4, None)
    assert shift.parameters == (
        Value("X", "buffer", (2, 8), "float32"),
        Value("B", "buffer", (8,), "float32"),
        Value("Y", "buffer", (2, 8), "float32", written=True),
    )
    assert shift.allocations == (Value("S", "buffer", (2, 8), "float16"),)
    assert main.parameters == (Value("x", "tensor", (2, 8), "float32"),)
    assert main.result == Value("result", "tensor", None, "float32")
    assert main.calls == (Call("shift", "kernel", 2), Call("env.log", "external", 1))


def test_handles_take_the_shape_of_the_buffer_matched_to_them():
    module = read(HANDLES)
    assert (module.name, module.cut) == (None, None)
    assert module.functions[0].parameters == (
        Value("A", "buffer", ("n * 2", 4), "int8"),
        Value("k", "scalar", dtype="int32"),
        Value("B", "buffer", ("n",), "float32", written=True),
    )


def test_calls_are_multiplied_through_relax_functions():
    module = read(CURRENT)
    main = module.functions[-1]
    assert main.result.shape == ("n * 2", 4)
    assert main.calls == (
        Call("lookup", "kernel", 1),
        Call("twice", "function", 2),
        Call("reshape", "operator", 1),
        Call("nn.relu", "operator", 1),
    )
    assert calls_from(module, "main") == {"lookup": 1, "twice": 2, "square": 4}


def test_a_recursive_function_is_followed_once():
    module = read(CURRENT.replace("return b", "return cls.twice(b)"))
    assert calls_from(module, "main")["square"] == 4


def test_tuples_shapes_and_objects_among_relax_parameters():
    text = """@R.function
def f(p: R.Tuple(R.Tensor((2,), "int8"), R.Object), s: R.Shape(["n"]), t: R.Tensor("int8")):
    return p"""
    pair, shape, tensor = read(text).functions[0].parameters
    assert pair.fields == (
        Value("p[0]", "tensor", (2,), "int8"),
        Value("p[1]", "other", annotation="R.Object"),
    )
    assert (shape, tensor) == (Value("s", "shape", ("n",)), Value("t", "tensor", None, "int8"))


def test_a_script_is_not_executed_but_its_plain_constants_are_known(tmp_path):
    text = f"""open({str(tmp_path / "ran")!r}, "w")
M, K, kind = 4, 5, "int16"
K = 6
@T.prim_func
def f(A: T.Buffer((M, K), kind)):
    A[0, 0] = 1"""
    assert read(text).functions[0].parameters == (
        Value("A", "buffer", (4, "K"), "int16", written=True),
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "data",
    [
        OLD.encode("utf-8-sig"),
        OLD.encode("utf-16"),
        OLD.replace("\n", "\r\n").encode(),
        OLD.replace("\n", "\r").encode(),
        OLD.replace("    ", "\t").encode(),
        OLD.replace("    ", "\xa0" * 4).encode(),
        (textwrap.indent(OLD, "   ") + "# Metadata omitted.").encode(),
        f"{OLD}```\nThat's all (I think.\n```sh\n$ ls\n```".encode(),
    ],
)
def test_saved_or_pasted_another_way(tmp_path, data):
    (tmp_path / "m.py").write_bytes(data)
    module = load_module(tmp_path / "m.py")
    assert (module.functions, module.cut) == (read(OLD).functions, None)


def test_a_fenced_dump_keeps_the_line_numbers_of_the_file():
    module = read(f"Here's mine:\n\n```python\n{OLD}```\nThanks")
    assert [function.line for function in module.functions] == [7, 17]


@pytest.mark.parametrize(
    ("end", "cut", "names"),
    [
        ("class Module:", Cut(2, None), []),
        ("B: tir.Buffer[8, ", Cut(4, "shift"), []),
        ("-> None:", Cut(4, "shift"), ["shift"]),
        ('"shift"})', Cut(5, "shift"), ["shift"]),
        ('block("Y', Cut(8, "shift"), ["shift"]),
        ("tir.reads(X[vi, vj], B[vj])\n", Cut(10, "shift"), ["shift"]),
        ("@relax.func", Cut(13, None), ["shift"]),
        ("relax.output(c)\n", Cut(19, "main"), ["shift", "main"]),
    ],
)
def test_a_cut_off_file_says_where_it_ends_and_keeps_what_came_before(end, cut, names):
    module = read(OLD[: OLD.index(end) + len(end)])
    assert (module.cut, [function.name for function in module.functions]) == (cut, names)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OLD.replace("grid(2, 8)", "grid(2, 8"), "m.py:7: not valid TVMScript"),
        (OLD.replace("S = ", "S = \0"), "m.py:6: not valid TVMScript"),
        (OLD + OLD, "m.py:22: the file holds 2 modules"),
        (HANDLES + HANDLES, "m.py:14: halve is defined already, on line 4"),
        ("x = 1", "no function is marked"),
        (HANDLES.replace("(n,)", "(" * 500 + ")" * 500), "m.py:7: not valid TVMScript"),
        (HANDLES.replace("(n,)", f"({'n+' * 900}n,)"), "nested too deeply"),
        (HANDLES.replace("(n,)", f"({'-' * 20000}n,)"), "nested too deeply"),
        (HANDLES + " " * MAX_CHARACTERS, "over the limit of 16 MiB"),
    ],
    ids=range(9),
)
def test_a_faulty_file_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_only_tvmscript_is_recognised():
    assert all(map(recognises, [OLD, HANDLES, CURRENT, "\ufeff" + OLD]))
    assert not any(map(recognises, ["", "@tf.function\ndef f(): pass", '{"a": "@T.prim_func"}']))
