"""Which line gets the blame, against a run and against a baseline."""

import pytest

import icount
from harness import run_of
from programs import python_profile, python_result, with_tree

OLD = """
def main():
    rounds = 20  @ 1 50
    for _ in range(rounds):  @ 21 400
        step()  @ 20 2000 step
    finish()  @ 1 100 finish

def step():
    work()  @ 20 4000

def finish():
    return dict(DATA)  @ 1 300
"""
COPY = "def deepcopy(x):\n    return walk(x)  @ 1 9000"
CHANGES = {
    "calls a library": (
        OLD.replace("dict(DATA)  @ 1 300", "deepcopy(DATA)  @ 1 100 deepcopy"),
        ("finish", 11, "now calls copy.deepcopy"),
    ),
    "runs more often": (
        OLD.replace("= 20 ", "= 200 ").replace("@ 20 2000", "@ 200 20000")
        .replace("@ 20 4000", "@ 200 40000").replace("@ 21 400", "@ 201 4000"),
        ("main", 2, "so line 4 calls step 200 times, was 20"),
    ),
    "has shifted too": (
        OLD.replace("def step():", "def step():\n    # Why.\n    check()  @ 20 3000"),
        ("step", 9, "is new"),
    ),
    "leaves its caller more to free": (
        OLD.replace("dict(DATA)  @ 1 300", "list(DATA)  @ 1 2300").replace("1 100 f", "1 600 f"),
        ("finish", 11, "was `return dict(DATA)`"),
    ),
}  # fmt: skip


def side(source, kept=None):
    python = python_profile({"lib.py": source, "site/copy.py": COPY})
    if kept is not None:
        python = with_tree(python, "kept_bytes", kept)
    return run_of(python_result("case", python))


def stored(run, tmp_path):
    icount.update_baseline(tmp_path / "perf.baseline", run)
    return tmp_path / "perf.baseline"


@pytest.mark.parametrize("change", CHANGES)
def test_the_edit_comes_first_and_its_callers_not_at_all(change):
    source, expected = CHANGES[change]
    first, *others = icount.compare_runs(side(OLD), side(source))["case"].causes
    assert (first.function, first.line, first.what) == expected
    assert first.function == "main" or "main" not in {cause.function for cause in others}


@pytest.mark.parametrize("change", CHANGES)
def test_a_baseline_names_the_same_function_and_line(change, tmp_path):
    source, (function, line, _) = CHANGES[change]
    (first,) = icount.compare_runs(stored(side(OLD), tmp_path), side(source))["case"].causes
    assert (first.function, first.file, first.line) == (function, "lib.py", line)


def test_a_baseline_names_the_function_that_leaks(tmp_path):
    old, new = side(OLD, kept={}), side(OLD, kept={("step", 8): 5000})
    (cause,) = icount.compare_runs(stored(old, tmp_path), new)["case"].causes
    assert (cause.metric, cause.function, cause.line) == ("kept_bytes", "step", 8)
