from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from icount.suite.case import Case
from icount.suite.loader import load_cases
from icount.suite.selection import matches

Load = Callable[..., list[Case]]
Refusal = Callable[..., str]

SUITE = """\
benchmarks:
  add: {stmt: x, params: {n: [4, 64]}, tags: short}
  addmm: {stmt: x, tags: [matmul, short]}
  conv: {stmt: x, tags: long}
"""


@pytest.fixture
def suite(tmp_path: Path) -> Path:
    (tmp_path / "s.yaml").write_text(SUITE)
    return tmp_path / "s.yaml"


@pytest.mark.parametrize(
    ("case_id", "pattern", "selected"),
    [
        ("add[n=4]", "add[n=4]", True),
        ("add[n=4]", "add", True),
        ("add[n=4]", "a?d", True),
        ("add[n=4]", "*[n=?]", True),
        ("add[s=[2,3]]", "*[2,3]*", True),
        ("add[n=64]", "add[n=4]", False),
        ("addn", "add[n=4]", False),
        ("addmm", "add", False),
        ("add", "ADD", False),
        ("x[0]", "x", False),
        ("x[0][n=4]", "x[0]", True),
        ("a.b", "a|.*", False),
    ],
)
def test_a_pattern_matches_whole_ids_and_names(case_id: str, pattern: str, selected: bool) -> None:
    assert matches(case_id, pattern) is selected


@pytest.mark.parametrize(
    ("selection", "ids"),
    [
        ({"patterns": ["conv", "add"]}, ["add[n=4]", "add[n=64]", "conv"]),
        ({"tags": ["long", "matmul"]}, ["addmm", "conv"]),
        ({"patterns": ["add*"], "tags": ["matmul"]}, ["addmm"]),
        ({"patterns": "*mm"}, ["addmm"]),
    ],
)
def test_selected_cases_keep_their_order(
    suite: Path, selection: dict[str, Any], ids: list[str]
) -> None:
    assert [case.id for case in load_cases(suite, **selection)] == ids


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"patterns": ["add", "cnov"]}, "-k 'cnov' selects no case: did you mean 'conv'?"),
        ({"patterns": ["add[n=5]"]}, "did you mean 'add[n=4]'"),
        ({"patterns": ["mm"]}, "did you mean '*mm*'?"),
        ({"tags": ["shrot"]}, "no case has the tag 'shrot': did you mean 'short'?"),
        ({"tags": ["x"]}, "the tags are long, matmul, short"),
        ({"patterns": ["conv"], "tags": ["short"]}, "no case both matches"),
    ],
)
def test_selecting_nothing_is_an_error(
    suite: Path, refusal: Refusal, selection: dict[str, Any], message: str
) -> None:
    assert message in refusal(load_cases, suite, **selection)
