import contextlib
from collections.abc import Callable

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from icount.errors import InputError
from icount.suite import Case
from icount.suite.limits import MAX_FILE_BYTES

Load = Callable[..., list[Case]]
Refusal = Callable[..., str]

TEN = str(list(range(10)))
VALID = """\
imports: [os]
path: [.]
benchmarks:
  a: &a
    params: {n: [4, 1e-3, {k: "v"}]}
    setup: >
      f(x,
      y)
    stmt: |
      x + y
    threshold: {time: 5%}
    threads: [1, 2]
    timeout: 2m
  b: {<<: *a, aliases: "old_{n}_{threads}", requires: torch>=2}
"""
PIECES = [
    *"[]{}:,#'\"|>&*!?-\n\t \\.0é\0",
    "",
    ": ",
    "- ",
    "---\n",
    "*a",
    "&a ",
    "<<: ",
    "null",
    "\n  ",
]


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
    assert "nesting" in refusal(load, "[" * 100_000)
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


@settings(
    max_examples=200,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(
        st.tuples(st.integers(0, len(VALID)), st.integers(0, 8), st.sampled_from(PIECES)),
        max_size=3,
    )
)
def test_a_damaged_file_loads_or_is_refused_but_never_crashes(
    load: Load, edits: list[tuple[int, int, str]]
) -> None:
    text = VALID
    for start, length, piece in edits:
        text = text[:start] + piece + text[start + length :]
    with contextlib.suppress(InputError):
        load(text.encode())
