"""A statement or a callable of a script is measured with a true copy of the script's variables."""

import subprocess
import sys
import threading

import numpy
import pytest

import icount

pytestmark = pytest.mark.slow

ONCE = icount.Options(measure="time", max_pairs=1)
SCRIPT = """\
import icount

def total(numbers, tidy):
    if tidy:
        numbers = sorted(numbers)
    return sum(numbers)

numbers, counts = list(range(1000)), icount.Options(measure="counts")
old = icount.run("total(numbers, False)", options=counts)
new = icount.run(lambda: total(numbers, True), options=counts)
print(old, icount.compare_runs(old, new), icount.explain(new, against=old, by="line"), sep="\\n")
"""


def test_a_script_measures_compares_and_explains_its_own_code(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "total(numbers, False)" in done.stdout
    assert "Failed: 1 case regressed" in done.stdout
    assert "numbers = sorted(numbers)" in done.stdout


def test_a_copy_keeps_what_decides_the_cost():
    import torch

    base = torch.ones(4, 6, requires_grad=True)
    base.sum().backward()
    array = numpy.ones((4, 6))
    known = {"base": base, "view": base.detach().T, "array": array, "column": array[:, 1]}
    checks = [
        "view.stride() == (1, 6) and view.data_ptr() == base.data_ptr()",
        "base.grad is not None and not torch.is_grad_enabled()",
        "column.strides == (48,) and column.base is array",
    ]
    with torch.no_grad():
        case = icount.make_case(f"assert {' and '.join(checks)}", globals=known)
    (result,) = icount.run(case, options=ONCE).cases
    assert (result.status, result.reason) == ("ok", None)


def test_a_variable_that_cannot_be_copied_is_named():
    lock = threading.Lock()
    with pytest.raises(icount.InputError, match="cannot copy `lock`"):
        icount.make_case(lambda: lock.locked())


@pytest.mark.parametrize(
    ("given", "error", "said"),
    [
        ("1 +", icount.InputError, r"test_variables.py:\d+: invalid syntax"),
        (divmod, icount.InputError, "give a lambda"),
        ("bench.yaml", TypeError, "load_cases"),
    ],
)
def test_what_is_no_statement_is_refused(given, error, said):
    with pytest.raises(error, match=said):
        icount.run(given)
