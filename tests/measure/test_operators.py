"""Breakdowns of real counts."""

import json
import subprocess
import sys

import pytest

import icount

pytestmark = pytest.mark.slow

PROFILER = """
import json, sys, torch
exec(sys.argv[1])
exec(sys.argv[2])
with torch.profiler.profile() as profile:
    exec(sys.argv[2])
print(json.dumps({event.key: event.count for event in profile.key_averages()}))
"""


def rows(*arguments, **options):
    return {row.name: row for row in icount.explain(*arguments, **options).rows}


def test_a_planted_clone_tops_the_diff(as_change):
    old, new = as_change("mlp", "mlp_with_clone")
    found = icount.explain(new, "case", against=old)
    operators = [row for row in found.rows if not row.name.startswith("(")]
    assert {(row.name, row.delta_calls) for row in operators[:3]} == {
        ("aten::clone", 1),
        ("aten::copy_", 1),
        ("aten::empty_strided", 1),
    }
    assert sum(row.delta for row in found.rows) == pytest.approx(found.delta)
    cause = icount.compare_runs(old, new, threshold="0.5%")["case"].causes[0]
    assert (cause.name, cause.delta_calls) == ("aten::clone", 1)


def test_calls_agree_with_torchs_profiler(counted, suites):
    (case,) = icount.load_cases(suites, patterns=["mlp"])
    command = [sys.executable, "-c", PROFILER, case.setup[0].source, case.stmt.source]
    theirs = json.loads(subprocess.check_output(command))
    ours = {name: row.calls for name, row in rows(counted, "mlp").items() if name in theirs}
    assert {"aten::addmm", "aten::mm", "aten::add_", "AddmmBackward0"} <= ours.keys()
    assert len(ours) >= 20
    assert ours == {name: theirs[name] for name in ours}


def test_a_custom_operator_has_its_own_row(counted):
    found = rows(counted, "custom")
    assert found["mine::twice"].calls == found["aten::add"].calls == 2
    assert found["mine::twice"].inclusive > found["aten::add"].inclusive + 1000
    assert "(torch.ops)" not in found


def test_python_that_torch_calls_back_is_python(counted):
    total = counted["overridden"].instructions.per_call
    assert rows(counted, "overridden")["(python)"].self > 0.9 * total
    functions = icount.explain(counted, "overridden", by="python").rows
    assert "__torch_function__" in functions[0].name
    assert (functions[0].calls, functions[0].self > 0.9 * total) == (1, True)


def test_operators_inside_torchscript_are_found(counted):
    found = rows(counted, "scripted")
    assert found["aten::relu"].calls == found["aten::add"].calls == 1
    assert found["(TorchScript)"].self > 0


def test_the_interpreter_is_under_its_own_name(counted):
    found = rows(counted, "add", by="function")
    assert found["_PyEval_EvalFrameDefault"].self > 0


@pytest.mark.parametrize("by", ["op", "component", "function"])
def test_rows_add_up_to_the_count_in_every_case(counted, by):
    working = [case for case in counted.cases if case.status == "ok"]
    assert {"add", "with_grad", "custom"} <= {case.id for case in working}
    for case in working:
        found = icount.explain(counted, case.id, by=by)
        assert found.total == case.instructions.per_call
        assert sum(row.self for row in found.rows) == pytest.approx(found.total, abs=1e-6)


def test_a_small_case_is_stored_in_under_50_kb(counted):
    assert all(len(counted[n].model_dump_json()) < 50_000 for n in ("add", "with_grad", "custom"))
