import gzip
import json
import os
from pathlib import Path

import pytest

import icount
from harness import ROOT, cli
from icount.worker.tvm.text import code_lines, decoded
from tvm_dumps import CURRENT, HANDLES, OLD


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(text, name="m.py"):
    with open(name, "w", encoding="utf-8") as file:
        file.write(text)
    return name


def entries(text, **dims):
    return {entry.id: entry for entry in icount.import_tvm(written(text), dims=dims).entries}


def kernel(signature, *body):
    lines = "".join(f"        {line}\n" for line in body)
    return f"@T.prim_func\ndef f({signature}):\n    for i in range(4):\n{lines}"


def test_each_kernel_is_a_case_weighted_by_its_calls_and_main_is_one_more():
    os.mkdir("models")
    done = cli("import", written(CURRENT, "models/m.py"), "--dim", "n=64", "-o", "out/s.yaml")
    assert done.code == 0
    cases = icount.load_cases("out/s.yaml")
    assert [(case.id, case.weight, case.tags) for case in cases] == [
        ("lookup[n=64]", 1, ("kernel",)),
        ("square[n=64]", 4, ("kernel",)),
        ("main[n=64]", 1, ("whole",)),
    ]
    assert {(case.requires, case.path[0].name) for case in cases} == {(("tvm>=0.27",), "models")}
    assert 'tensor([64], "int32", 0, 5),  # tokens' in cases[2].setup[1].source


def test_an_edited_kernel_keeps_its_hash_so_that_its_counts_can_be_compared():
    for folder, text in (("a", CURRENT), ("b", CURRENT.replace("] * X[", "] + X["))):
        os.mkdir(folder)
        icount.import_tvm(written(text, f"{folder}/m.py"), dims={"n": 2}).save(f"{folder}.yaml")
    old, new = ([case.definition_hash for case in icount.load_cases(f"{f}.yaml")] for f in "ab")
    assert old == new


def test_importing_runs_nothing():
    text = 'open("ran", "w")\n' + CURRENT.replace("private=True", 'private=open("ran", "w")')
    assert cli("import", written(text), "--dim", "n=1", "-o", "s.yaml").code == 0
    assert not os.path.exists("ran")


def test_sizes_are_worked_out_and_an_integer_parameter_is_bound_like_one():
    found = entries(HANDLES.replace("T.block", "T.sblock"), n=3, k=2)["halve[k=2,n=3]"]
    assert [given.code for given in found.inputs] == [
        'tensor([6, 4], "int8", 1, 100)',
        "2",
        'tensor([3], "float32")',
    ]


INDEXED = 'I: T.Buffer((4,), "int8"), A: T.Buffer((7, 300)), B: T.Buffer((4,))'


@pytest.mark.parametrize(
    ("body", "values", "told"),
    [
        (["B[i] = A[I[i], 0]"], "0, 7", False),
        (['B[i] = A[0, T.Cast("int64", I[i])]'], "0, 128", False),
        (["k = I[i]", "B[k] = A[k, 0]"], "0, 4", False),
        (["B[i] = A[I[i] * 2, 0]"], "0, 1", True),
        (["k = I[i] + 1", "B[i] = A[k, 0]"], "0, 1", True),
        (["for j in range(I[i]):", "    B[j] = 0"], "0, 1", True),
        (["B[i] = A[i, 0] // I[i]"], "1, 100", False),
    ],
)
def test_integers_stay_within_what_they_index(body, values, told):
    found = entries(kernel(INDEXED, *body))["f"]
    assert found.inputs[0].code == f'tensor([4], "int8", {values})'
    assert bool(found.notes) == told


def test_what_reaches_a_square_root_is_positive():
    found = entries(kernel("A: T.Buffer((4,))", "A[i] = T.sqrt(A[i])"))["f"]
    assert found.inputs[0].code == 'tensor([4], "float32", 0.5, 1.5)'


@pytest.mark.parametrize(
    ("body", "restored"),
    [
        (["B[i] = A[i]"], []),
        (["B[i] = 0", "B[i] = B[i] + A[i]"], []),
        (["B[i] = B[i] * A[i]"], ["B"]),
        (["B[i] += A[i]", "A[i] = 0"], ["A", "B"]),
        (["B[0] = 0", "B[i] += A[i]"], ["B"]),
        (["T.writes(B[i])", 'T.call_extern("int32", "scale", B.data)'], ["B"]),
    ],
)
def test_a_buffer_that_is_updated_in_place_is_put_back_before_each_call(body, restored):
    suite = icount.import_tvm(written(kernel("A: T.Buffer((4,)), B: T.Buffer((4,))", *body)))
    assert [given.name for given in suite.entries[0].inputs if given.changed] == restored
    assert ("before_each" in suite.to_yaml()) == bool(restored)


def test_an_omitted_constant_takes_the_shape_that_its_kernel_declares():
    main = entries(CURRENT.replace("(w, tokens)", '(metadata["c"][3], tokens)'), n=2)["main[n=2]"]
    assert main.constants == (("c", 3, 'tensor([5, 8], "float32")'),)
    assert "made up" in main.notes[0]


@pytest.mark.parametrize(
    ("old", "new", "dropped", "reason"),
    [
        ("relu(c)", 'relu(metadata["c"][0])', ["main"], "a constant that the dump omits"),
        ("w: R.Tensor((5, 8),", "w: R.Tensor(ndim=2,", ["main"], "shape of w is not given"),
        ("w: R.Tensor(", "w: R.Callable(", ["main"], "no input can be made for w"),
        ("main(", 'main(t: R.Tuple(R.Prim("int64")), ', ["main"], "integer t[0] has no value"),
        ("cls.lookup", "cls.gone", ["main"], "calls gone, which the file does not define"),
        ('(n,), "int32"', '(n,), "int4"', ["lookup"], "of dtype int4"),
        ('(n,), "int32"', '(n - 9,), "int32"', ["lookup"], "n - 9 of ids comes to -7"),
        ("Y[vi, vj] = W", "T.launch_thread(); Y[vi, vj] = W", ["lookup", "main"], "for a GPU"),
    ],
)
def test_a_function_that_cannot_run_is_dropped_with_its_reason(old, new, dropped, reason):
    file = written(CURRENT.replace(old, new))
    report = json.loads(cli("import", file, "--dim=n=2", "-o", "s.yaml", "--format=json").out)
    assert [entry["name"] for entry in report["dropped"]] == dropped
    assert reason in report["dropped"][0]["reason"]
    assert len(icount.load_cases("s.yaml")) == 3 - len(dropped)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (OLD, [], "m.py:8: TVM 0.27 and later cannot build this module, since `tir.block`"),
        (CURRENT.replace("out_ty", "out_sinfo"), ["--dim=n=1"], "m.py:23: TVM 0.27"),
        (CURRENT[:-30], ["--dim=n=1"], "m.py:33: the file is cut off here, inside main"),
        (CURRENT, [], "m.py:7: lookup has the symbolic size n, which has no value. Add --dim n="),
        (CURRENT, ["--dim=n=1,m=2"], "--dim m: m.py has no such symbolic size"),
        (CURRENT, ["--dim=n=-1"], "write it like n=64"),
        (CURRENT, ["--dim=n=1", "--dim=n=2"], "gives n two values"),
        (CURRENT, ["--top=3"], "only -o, --dim, --format and --all apply"),
        (CURRENT, [ROOT / "examples/tvm/fused.txt"], "import it by itself"),
        (CURRENT, ["--dim=n=1", "-o", "run.json"], "kernels become a suite"),
        (
            kernel("a: T.handle", "T.evaluate(0)"),
            [],
            "m.py:2: f gets no case: no input can be made",
        ),
        ("a,b\n1,2\n", ["--dim=n=1"], "m.py is not a TVM module"),
    ],
    ids=range(12),
)
def test_a_refusal_names_its_cause_and_writes_nothing(text, options, message):
    done = cli("import", written(text), "-o", "s.yaml", *options)
    assert (done.code, os.listdir()) == (2, ["m.py"])
    assert message in done.err


def test_a_file_that_would_hide_tvm_is_refused():
    assert "in place of TVM" in cli("import", written(CURRENT, "tvm.py"), "-o", "s.yaml").err


def test_only_a_generated_suite_is_replaced():
    command = ("import", written(CURRENT), "--dim=n=1", "-o")
    assert "Wrote" in cli(*command, "s.yaml").err
    assert "Replaced" in cli(*command, "s.yaml").err
    assert "icount did not write it" in cli(*command, written("mine", "own.yaml")).err


def test_names_that_yaml_would_misread_are_kept():
    file = written(kernel("A: T.Buffer((4,))", "A[i] = 0").replace("def f", "def null"), 'é": #.py')
    icount.import_tvm(file).save("s.yaml")
    assert [case.id for case in icount.load_cases("s.yaml")] == ["null"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_import_and_the_worker_read_a_packed_file_alike(encoding):
    data = gzip.compress(CURRENT.replace("\n", "\r\n").encode(encoding))
    Path("m.gz").write_bytes(data)
    assert "3 cases" in cli("import", "m.gz", "--dim=n=1", "-o", "s.yaml").err
    assert code_lines(decoded(data)) == code_lines(CURRENT)


def test_a_dropped_function_is_a_warning_with_its_line():
    done = cli(
        "import", written(CURRENT.replace("cls.lookup", "cls.gone")), "--dim=n=1", "-o", "s/"
    )
    assert "warning: m.py:28: main gets no case" in done.err
    assert "Wrote s/kernels.yaml: 2 cases" in done.err
