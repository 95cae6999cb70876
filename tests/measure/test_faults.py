"""A case that goes wrong costs only itself."""

import pytest

import icount

pytestmark = pytest.mark.slow

FAILURES = {
    "raises": "RuntimeError: The size of tensor a (3)",
    "raises_in_setup": "KeyError: 'in setup'",
    "exits": "SystemExit: 0",
    "vanishes": "exited with code 0 before it had finished",
    "segfaults": "killed by SIGSEGV",
    "hangs": "timed out after 1 s",
    "raises_under_valgrind": "AssertionError: only here",
}


@pytest.mark.parametrize(("name", "cause"), FAILURES.items())
def test_a_failure_has_its_cause_and_no_number(counted, name, cause):
    case = counted[name]
    assert (case.status, case.instructions, case.time) == ("failed", None, None)
    assert cause in case.reason
    assert "icount/worker" not in case.reason


@pytest.mark.parametrize(("name", "text"), [("raises", "x + y"), ("segfaults", "string_at")])
def test_a_traceback_points_into_the_definition(counted, suites, name, text):
    file = suites / "hard.yaml"
    line = next(n for n, line in enumerate(file.read_text().split("\n"), 1) if text in line)
    assert f'File "{file}", line {line}' in counted[name].reason


def test_every_other_case_is_kept(counted, suites):
    failed = {case.id for case in counted.cases if case.status == "failed"}
    meant_to = {case.id for case in icount.load_cases(suites / "symptoms.yaml")}
    assert failed - meant_to == FAILURES.keys()
    assert counted["prints"].instructions.per_call > 0


def test_an_unmet_requirement_skips_the_case(counted):
    assert counted["needs_more"].status == "skipped"
    assert "no_such_package" in counted["needs_more"].reason
