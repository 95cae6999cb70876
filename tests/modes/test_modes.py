"""Scripted, compiled, backward and C++ cases, on real torch, Valgrind and g++."""

import shutil
from pathlib import Path

import pytest

import icount

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")]

SUITE = Path(__file__).with_name("modes.yaml")


@pytest.fixture(scope="module")
def run():
    return icount.run(icount.load_cases(SUITE), options=icount.Options(max_pairs=1, jobs=2))


def count(run, id):
    assert run[id].status == "ok", run[id].reason
    return run[id].instructions.per_call


def calls(run, id):
    return {row.name: row.calls for row in icount.explain(run, id).rows}


def line_of(text):
    return next(n for n, line in enumerate(SUITE.read_text().splitlines(), 1) if text in line)


def test_every_mode_has_both_metrics_and_no_note(run):
    cases = [case for case in run.cases if case.id.startswith(("chain", "module", "trains"))]
    assert len(cases) == 12
    for case in cases:
        assert count(run, case.id) > 1000
        assert case.time.median_ns > 100
        assert {note.code for note in case.notes} <= {"unsettled"}, case.id


def test_each_mode_runs_as_it_says(run):
    assert calls(run, "chain[n=64]")["aten::relu"] == 1
    assert calls(run, "chain[mode=script,n=64]")["(TorchScript)"] >= 1
    assert "aten::relu" not in calls(run, "chain[mode=compile,n=64]")
    native = calls(run, "chain[mode=cpp,n=64]")
    assert native["aten::relu"] == 1
    assert "(bindings)" not in native
    assert count(run, "chain[mode=cpp,n=64]") < count(run, "chain[n=64]")
    assert calls(run, "module[mode=script]")["aten::addmm"] == 1


def test_backward_alone_leaves_the_forward_pass_out(run):
    alone = calls(run, "chain[backward=True,n=64]")
    assert alone["ReluBackward0"] == 1
    assert "aten::relu" not in alone
    assert calls(run, "chain[backward=both,n=64]").items() >= {
        ("aten::relu", 1),
        ("ReluBackward0", 1),
    }


@pytest.mark.parametrize("mode", ["", "mode=script,", "mode=compile,"])
def test_the_two_passes_add_up_to_both(run, mode):
    forward, backward, both = (
        count(run, f"chain[{passes}{mode}n=64]")
        for passes in ("", "backward=True,", "backward=both,")
    )
    assert forward + backward == pytest.approx(both, rel=0.15)


def test_backward_follows_an_output_whose_shape_varies(run):
    assert calls(run, "varying[backward=both]")["MulBackward0"] == 1


def test_cold_measures_the_compiling_and_not_the_c_compiler(run):
    assert count(run, "compiling[mode=compile]") > 1000 * count(run, "chain[mode=compile,n=64]")
    assert not run["compiling[mode=compile]"].noted("child_process")


def test_a_statement_that_was_not_compiled_says_so(run):
    assert run["no_graph[mode=compile]"].noted("not_compiled")


def test_cpp_sees_its_parameters_guards_and_before_each(run):
    (case,) = (case for case in run.cases if case.id.startswith("constants"))
    assert case.status == "ok", case.reason
    assert calls(run, case.id)["aten::mul_"] == 1


def test_cpp_on_two_threads_counts_both(run):
    assert "(worker threads)" in calls(run, "wide[mode=cpp,threads=2]")
    assert count(run, "wide[mode=cpp,threads=2]") >= count(run, "wide[mode=cpp]")


@pytest.mark.parametrize(
    ("id", "said"),
    [
        ("no_grad[backward=True]", "requires_grad=True"),
        ("unscriptable[mode=script]", "Lambda"),
        ("misspelt[mode=cpp]", f'modes.yaml", line {line_of("no_such_method")}: error'),
        ("misused_template[mode=cpp]", "operator<"),
        ("unclosed[mode=cpp]", "do not pair up"),
        ("throws[mode=cpp]", "must match the size"),
    ],
)
def test_a_fault_costs_only_its_case(run, id, said):
    assert run[id].status == "failed"
    assert said in run[id].reason


def test_a_case_on_cuda_is_skipped_without_one_and_never_counted(run):
    for case in (run["on_cuda"], run["on_cuda[mode=cpp]"]):
        assert case.instructions is None
        assert case.noted("device") or (case.status, "no CUDA" in case.reason) == ("skipped", True)
    pretend = run["on_a_pretend_device"]
    assert pretend.time
    assert pretend.noted("device")
    assert pretend.instructions is None


def test_without_a_compiler_only_the_cases_that_need_one_are_skipped():
    cases = icount.load_cases(SUITE, patterns=["chain[*mode=c*", "chain[n=64]"])
    options = icount.Options(measure="time", max_pairs=1)
    run = icount.run(cases, env={"CXX": "no-such-compiler"}, options=options)
    assert [case.id for case in run.cases if case.status == "ok"] == ["chain[n=64]"]
    assert {"no-such-compiler" in (c.reason or "") for c in run.cases if c.status != "ok"} == {True}


def test_a_library_is_built_again_only_when_a_header_changes(tmp_path, monkeypatch):
    from icount.worker import toolchain

    (tmp_path / "harness.h").write_text("")  # torch's own headers take half a minute
    monkeypatch.setattr(toolchain, "_HARNESS", tmp_path / "harness.h")

    def build(folder, value=None):
        header = tmp_path / folder / "mine.h"
        header.parent.mkdir(exist_ok=True)
        if value:
            header.write_text(f'extern const char text[] = "{value}";')
        monkeypatch.setenv("CPLUS_INCLUDE_PATH", str(header.parent))
        request = {"source": '#include "mine.h"\n', "cache": str(tmp_path / "cache")}
        request["scratch"] = str(header.parent)
        return Path(toolchain.build(request, None)["library"])

    made = build("side a", "the first").stat().st_mtime_ns
    assert b"the other" in build("side b", "the other").read_bytes()
    assert build("side a").stat().st_mtime_ns == made
    assert b"an edited one" in build("side a", "an edited one").read_bytes()
