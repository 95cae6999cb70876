from collections.abc import Callable

import pytest

from icount.suite.case import Case
from icount.suite.faults import MAX_FILE_BYTES
from icount.suite.loader import load_cases

Load = Callable[..., list[Case]]
Refusal = Callable[..., str]

TEN = str(list(range(10)))


def grid(names: int) -> str:
    return "stmt: x\nparams:\n" + "\n".join(f"  p{i}: {TEN}" for i in range(names))


def test_ten_thousand_cases_load(bench: Load) -> None:
    assert len({case.definition_hash for case in bench(grid(4))}) == 10_000


def test_a_billion_cases_are_refused_before_any_is_made(bench: Load, refusal: Refusal) -> None:
    assert "1,000,000,000 cases, over the limit of 100,000" in refusal(bench, grid(9))


@pytest.mark.parametrize("seed", ["x", "x" * 1_000_000], ids=["short", "long"])
def test_an_alias_bomb_is_refused(load: Load, refusal: Refusal, seed: str) -> None:
    levels = [f"a{i}: &a{i} [{f'*a{i - 1}, ' * 10}]" for i in range(1, 10)]
    assert "limit of 2,000,000 values" in refusal(load, "\n".join([f"a0: &a0 {seed}", *levels]))


def test_deep_nesting_is_refused_even_through_aliases(load: Load, refusal: Refusal) -> None:
    assert "limit of 32 levels" in refusal(load, "[" * 500)
    assert "limit of 32 levels" in refusal(load, "[" * 100_000)
    chain = [f"a{i}: &a{i} [*a{i - 1}]" for i in range(1, 50)]
    assert "limit of 32 levels" in refusal(load, "\n".join(["a0: &a0 x", *chain]))


def test_an_anchor_may_not_contain_itself(load: Load, refusal: Refusal) -> None:
    assert "no anchor &a ends before" in refusal(load, "benchmarks: &a {b: *a}")


def test_a_huge_file_is_refused(load: Load, refusal: Refusal) -> None:
    assert "limit of 8 MiB" in refusal(load, b"#" * (MAX_FILE_BYTES + 1))


def test_a_huge_value_is_refused(bench: Load, refusal: Refusal) -> None:
    assert "limit of 2,000 characters" in refusal(bench, f"stmt: x\nparams: {{n: {'9' * 5000}}}")


def test_code_too_deep_for_python_is_a_fault(bench: Load, refusal: Refusal) -> None:
    assert refusal(bench, f"stmt: {'~' * 100_000}x").startswith("s.yaml:3: stmt: ")


def test_a_flood_of_faults_is_cut_short(bench: Load, refusal: Refusal) -> None:
    lines = refusal(bench, "\n".join(f"k{i}: 1" for i in range(50))).splitlines()
    assert (len(lines), lines[-1]) == (21, "and 30 more")


def test_a_flood_of_imports_is_refused(load: Load, refusal: Refusal) -> None:
    imports = ", ".join(f"m{n}" for n in range(1001))
    error = refusal(load, f"benchmarks: {{b: {{stmt: x}}}}\nimports: [{imports}]")
    assert error.startswith("s.yaml:2: imports: over the limit of 1,000")


def test_an_alias_cannot_multiply_a_long_value(bench: Load, refusal: Refusal) -> None:
    keys = f"stmt: x\nparams: {{n: {'v' * 1000}}}\naliases: '{'{n}' * 600}'"
    assert "over the limit of 2,000 characters for an id" in refusal(bench, keys)


def test_an_endless_file_is_refused(refusal: Refusal) -> None:
    assert "limit of 8 MiB" in refusal(load_cases, "/dev/zero")
