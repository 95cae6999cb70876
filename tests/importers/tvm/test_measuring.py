"""Imported modules, built by the real TVM and counted in one start of Valgrind."""

import importlib.metadata

import pytest

import icount
from tvm_dumps import CURRENT

pytestmark = [
    pytest.mark.exhaustive,
    pytest.mark.slow,
    pytest.mark.skipif(
        not list(importlib.metadata.distributions(name="apache-tvm")), reason="needs apache-tvm"
    ),
]

SCRIPT = """\
from tvm.script import tirx as T

open("ran", "w")
CFG = {"rows": 1}; CFG["rows"] = 64

@T.inline
def halved(A, i, j):
    A[i, j] = A[i, j] * T.float32(0.5)

@T.prim_func(s_tir=True)
def halve(A: T.Buffer((64, 256), "float32")):
    T.func_attr({"target": T.target({"kind": "llvm", "mcpu": "skylake-avx512"})})
    for i in T.parallel(CFG["rows"]):
        for j in T.vectorized(256):
            halved(A, i, j)

@T.prim_func
def broken(A: T.Buffer((4,), "float32")):
    A[0] = T.no_such_intrinsic(A[1])
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tvm")
    dump = CURRENT.replace("(w, tokens)", '(metadata["ir.GenericConst"][0], tokens)')
    (folder / "net.md").write_bytes(f"Mine:\r\n```\r\n{dump}```".encode("utf-16"))
    (folder / "script.py").write_text(SCRIPT)
    suite = icount.import_tvm(folder / "net.md", dims={"n": 64}).to_yaml(folder)
    again = suite[suite.index("  main[") :].replace("main[n=64]", "again")
    (folder / "net.yaml").write_text(suite + again)
    suite = icount.import_tvm(folder / "script.py").to_yaml(folder)
    (folder / "script.py").write_text(SCRIPT + "halve = schedule(halve)\n")
    (folder / "script.yaml").write_text(suite.replace("  halve:", "  halve:\n    threads: [1, 2]"))
    return folder


@pytest.fixture(scope="module")
def run(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ICOUNT_CACHE", str(folder / ".cache"))
        cases = icount.load_cases(folder, patterns=["main*", "again", "halve*", "broken"])
        return icount.run(cases, options=icount.Options(measure="both", max_pairs=1))


def result(run, id):
    return next(case for case in run.cases if case.id == id)


def rows(run, id, by):
    return {row.name: row for row in icount.explain(run, id, by=by).rows}


def test_the_kernels_inside_main_are_named_with_their_calls(run):
    by_op = rows(run, "main[n=64]", "op")
    assert (by_op["tvm::lookup"].calls, by_op["tvm::square"].calls) == (1, 4)
    assert by_op["(TVM runtime)"].inclusive > by_op["tvm::square"].inclusive > 0
    assert rows(run, "main[n=64]", "function")["tvm::square"].calls == 4


def test_a_count_repeats_whether_its_case_built_the_library_or_found_it(run, folder):
    first, second = (result(run, id).instructions for id in ("main[n=64]", "again"))
    assert (first.per_call, first.spread) == (second.per_call, 0)
    assert len(list(folder.glob(".cache/tvm-*/kernels.so"))) == 2


def test_a_parallel_kernel_is_counted_on_all_of_its_threads(run):
    loop = "tvm::halve (parallel loop)"
    one, two = (rows(run, id, "function")[loop] for id in ("halve", "halve[threads=2]"))
    assert (one.calls, two.calls) == (1, 2)
    assert one.self >= 64 * 256 / 8  # eight floats at a time, though the file asks for AVX-512
    assert two.self == pytest.approx(one.self, rel=0.02)
    assert rows(run, "halve[threads=2]", "op")["tvm::halve"].self >= two.self
    assert rows(run, "halve", "component")["kernels and BLAS"].self >= one.self


def test_the_module_is_among_the_code_that_a_resumed_or_watched_run_follows(run, folder):
    assert {str(folder / "net.md"), str(folder / "script.py")} <= run.environment.loaded.code.keys()


def test_a_kernel_that_works_in_place_does_not_drift(run):
    assert "drift" not in [note.code for note in result(run, "halve").notes]


def test_what_import_assumed_and_a_schedule_added_since_are_notes_of_the_run(run):
    main, halve = ({n.code: n.text for n in result(run, id).notes} for id in ("again", "halve"))
    assert main["tvm_assumed"].startswith("the dump omits its constants, so they are made up. ")
    assert halve["tvm_as_written"].startswith("script.py:20: halve is measured as written")
    assert "tvm_as_written" not in main
    assert "tvm_assumed" not in halve


def test_what_tvm_refuses_fails_alone_in_its_words_at_the_line_of_the_file(run, folder):
    assert [case.id for case in run.cases if case.status != "ok"] == ["broken"]
    reason = result(run, "broken").reason
    assert "no_such_intrinsic" in reason.splitlines()[-1]
    assert "script.py:19" in reason
    assert not (folder / "ran").exists()


def test_kernels_and_main_are_timed_too(run):
    assert all(result(run, id).time.median_ns > 0 for id in ("halve", "main[n=64]"))
