"""Scripted, compiled, backward and C++ cases, on real torch, Valgrind and g++."""

import shutil
from pathlib import Path

import pytest

import icount
from icount.suite.selection import matches

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")]

SUITE = Path(__file__).with_name("modes.yaml")
# Each costs another run of the C++ compiler, or a large part of one.
SLOW_TO_BUILD = ("chain[backward=*compile*", "compiling", "trains", "misspelt", "misused_template")


@pytest.fixture(scope="module")
def counted():
    return icount.run(icount.load_cases(SUITE), options=icount.Options(max_pairs=1, jobs=2))


@pytest.fixture(scope="module")
def sampled():
    """Timed once and not counted: loading inductor under Valgrind takes minutes."""
    cases = [
        c for c in icount.load_cases(SUITE) if not any(matches(c.id, p) for p in SLOW_TO_BUILD)
    ]
    return icount.run(cases, options=icount.Options(measure="time", max_pairs=1))


@pytest.fixture(params=["sampled", pytest.param("counted", marks=pytest.mark.exhaustive)])
def run(request):
    return request.getfixturevalue(request.param)


def count(run, id):
    assert run[id].status == "ok", run[id].reason
    return run[id].instructions.per_call


def calls(run, id):
    return {row.name: row.calls for row in icount.explain(run, id).rows}


def line_of(text):
    return next(n for n, line in enumerate(SUITE.read_text().splitlines(), 1) if text in line)


def test_every_mode_is_timed_with_no_note(sampled):
    working = ("chain", "module", "varying", "constants")
    cases = [case for case in sampled.cases if case.id.startswith(working)]
    assert len(cases) == 11
    for case in cases:
        assert case.status == "ok", case.reason
        assert case.time.median_ns > 100
        assert {note.code for note in case.notes} <= {"unsettled"}, case.id


def test_the_modes_of_a_run_have_ratios_to_eager(sampled):
    found = icount.compare_across(sampled, "mode")
    for mode in ("script", "compile", "cpp"):
        case = found[f"chain[mode={mode},n=64]"]
        assert (case.old.id, case.time.pairs) == ("chain[n=64]", 1)


@pytest.mark.exhaustive
def test_every_mode_has_both_metrics_and_no_note(counted):
    cases = [case for case in counted.cases if case.id.startswith(("chain", "module", "trains"))]
    assert len(cases) == 12
    for case in cases:
        assert count(counted, case.id) > 1000
        assert case.time.median_ns > 100
        assert {note.code for note in case.notes} <= {"unsettled"}, case.id


@pytest.mark.exhaustive
def test_each_mode_runs_as_it_says(counted):
    assert calls(counted, "chain[n=64]")["aten::relu"] == 1
    assert calls(counted, "chain[mode=script,n=64]")["(TorchScript)"] >= 1
    assert "aten::relu" not in calls(counted, "chain[mode=compile,n=64]")
    native = calls(counted, "chain[mode=cpp,n=64]")
    assert native["aten::relu"] == 1
    assert "(bindings)" not in native
    assert count(counted, "chain[mode=cpp,n=64]") < count(counted, "chain[n=64]")
    assert calls(counted, "module[mode=script]")["aten::addmm"] == 1


@pytest.mark.exhaustive
def test_backward_alone_leaves_the_forward_pass_out(counted):
    alone = calls(counted, "chain[backward=True,n=64]")
    assert alone["ReluBackward0"] == 1
    assert "aten::relu" not in alone
    assert calls(counted, "chain[backward=both,n=64]").items() >= {
        ("aten::relu", 1),
        ("ReluBackward0", 1),
    }


@pytest.mark.exhaustive
@pytest.mark.parametrize("mode", ["", "mode=script,", "mode=compile,"])
def test_the_two_passes_add_up_to_both(counted, mode):
    forward, backward, both = (
        count(counted, f"chain[{passes}{mode}n=64]")
        for passes in ("", "backward=True,", "backward=both,")
    )
    assert forward + backward == pytest.approx(both, rel=0.15)


@pytest.mark.exhaustive
def test_backward_follows_an_output_whose_shape_varies(counted):
    assert calls(counted, "varying[backward=both]")["MulBackward0"] == 1


@pytest.mark.exhaustive
def test_cold_measures_the_compiling_and_not_the_c_compiler(counted):
    assert count(counted, "compiling[mode=compile]") > 1000 * count(
        counted, "chain[mode=compile,n=64]"
    )
    assert not counted["compiling[mode=compile]"].noted("child_process")


def test_a_statement_that_was_not_compiled_says_so(run):
    assert run["no_graph[mode=compile]"].noted("not_compiled")


@pytest.mark.exhaustive
def test_cpp_sees_its_parameters_guards_and_before_each(counted):
    (case,) = (case for case in counted.cases if case.id.startswith("constants"))
    assert case.status == "ok", case.reason
    assert calls(counted, case.id)["aten::mul_"] == 1


@pytest.mark.parametrize("name", ["unused_", "kept_by_hand", "tiny"])
def test_cpp_whose_work_is_there_is_measured(run, name):
    assert {(c.status, c.reason) for c in run.cases if c.id.startswith(name)} == {("ok", None)}


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["unused_value", "unused_local", "unused_in_a_block"])
@pytest.mark.parametrize("n", [100, 10000])
def test_cpp_whose_result_is_unused_still_does_its_work(counted, name, n):
    assert n < count(counted, f"{name}[mode=cpp,n={n}]") < 10 * n


@pytest.mark.exhaustive
def test_cpp_on_two_threads_counts_both(counted):
    assert "(worker threads)" in calls(counted, "wide[mode=cpp,threads=2]")
    assert count(counted, "wide[mode=cpp,threads=2]") >= count(counted, "wide[mode=cpp]")


@pytest.mark.parametrize(
    ("id", "said"),
    [
        ("no_grad[backward=True]", "requires_grad=True"),
        ("unscriptable[mode=script]", "Lambda"),
        ("unclosed[mode=cpp]", "do not pair up"),
        ("throws[mode=cpp]", "must match the size"),
        ("dead_in_a_lambda[mode=cpp]", "Pass each result to `icount::keep(...)`"),
        ("folded[mode=cpp]", "or did it while compiling"),
    ],
)
def test_a_fault_costs_only_its_case(run, id, said):
    assert run[id].status == "failed"
    assert said in run[id].reason


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("id", "said"),
    [
        ("misspelt[mode=cpp]", f'modes.yaml", line {line_of("no_such_method")}: error'),
        ("misused_template[mode=cpp]", "operator<"),
    ],
)
def test_an_error_of_the_compiler_costs_only_its_case(counted, id, said):
    assert counted[id].status == "failed"
    assert said in counted[id].reason


def test_a_case_on_cuda_is_skipped_without_one():
    cases = icount.load_cases(SUITE, patterns=["on_cuda"])
    options = icount.Options(measure="time", max_pairs=1)
    run = icount.run(cases, env={"CUDA_VISIBLE_DEVICES": ""}, options=options)
    for case in (run["on_cuda"], run["on_cuda[mode=cpp]"]):
        assert (case.status, case.time) == ("skipped", None), case.reason
        assert "no CUDA" in case.reason
        assert case.noted("undeclared_cuda")


@pytest.mark.exhaustive
def test_a_case_on_a_device_is_timed_and_never_counted(counted):
    import torch

    for case in (counted["on_cuda"], counted["on_cuda[mode=cpp]"]):
        assert case.instructions is None
        if torch.cuda.is_available():
            assert (case.status, case.noted("device"), bool(case.time)) == ("ok", True, True)
        else:
            assert (case.status, "no CUDA" in case.reason) == ("skipped", True)
    pretend = counted["on_a_pretend_device"]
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
    from icount.worker.modes import toolchain

    (tmp_path / "harness.h").write_text("")  # torch's own headers take half a minute
    monkeypatch.setattr(toolchain, "_HARNESS", tmp_path / "harness.h")

    def build(folder, value=None):
        header = tmp_path / folder / "mine.h"
        header.parent.mkdir(exist_ok=True)
        if value:
            header.write_text(f'extern const char text[] = "{value}";')
        monkeypatch.setenv("CPLUS_INCLUDE_PATH", str(header.parent))
        request = {"source": '#include "mine.h"\n', "cache": str(tmp_path / "cache")}
        answer = toolchain.build(request | {"scratch": str(tmp_path)}, None)
        assert answer["headers"] == [str(header)]
        return Path(answer["library"])

    made = build("side a", "the first").stat().st_mtime_ns
    assert b"the other" in build("side b", "the other").read_bytes()
    assert build("side a").stat().st_mtime_ns == made
    assert b"an edited one" in build("side a", "an edited one").read_bytes()
