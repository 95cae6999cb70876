"""An exception of any size is stored and printed as its start and its end."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import icount
from harness import cli, result
from icount.results.run import last_line
from icount.worker.channel import MOST_IN_A_LINE, MOST_IN_AN_ERROR, capped

FRAMES = "".join(f'  File "f{n}.py", line 1, in f\n    f()\n' for n in range(2000))
SUITE = r"""
benchmarks:
  line: {stmt: 'raise ValueError("start" + "x" * 20_000_000 + "end")'}
  lines: {stmt: 'raise ValueError("start" + "x\n" * 1_000_000 + "end")'}
  teardown: {stmt: pass, teardown: 'raise ValueError("start" + "x" * 1_000_000 + "end")'}
"""


def test_a_usual_traceback_stays_whole():
    text = FRAMES[:9000] + "\nValueError: no"
    assert capped(text) == text


def test_a_long_line_keeps_its_ends_and_says_what_is_missing():
    line = last_line("ValueError: " + "x" * 100_000 + "end")
    assert line == f"ValueError: {'x' * 958} [98,075 characters left out] {'x' * 967}end"


def test_the_type_survives_between_many_frames_and_a_long_message():
    text = capped(f"Traceback\n{FRAMES}KeyError: start\n" + "x\n" * 100_000 + "end")
    assert text.startswith('Traceback\n  File "f0.py"')
    assert '"f1999.py", line 1, in f\n    f()\nKeyError: start\n' in text
    assert text.endswith("x\nend")


@settings(deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(["x", " ", "\n", '\n  File "']), st.integers(0, 9000))))
def test_any_text_comes_within_the_limits_once_and_for_all(parts):
    text = capped("".join(part * times for part, times in parts))
    assert len(text) <= MOST_IN_AN_ERROR
    assert max(map(len, text.split("\n"))) <= MOST_IN_A_LINE
    assert capped(text) == text


def test_a_reason_from_elsewhere_is_capped_too():
    assert len(result("a", status="skipped", reason="x" * 10**6).reason) <= MOST_IN_A_LINE


@pytest.mark.slow
def test_a_huge_exception_makes_no_huge_run(tmp_path):
    (tmp_path / "suite.yaml").write_text(SUITE)
    path = tmp_path / "run.json"
    outcome = cli("run", tmp_path / "suite.yaml", "--measure", "time", "-o", path)
    assert outcome.code == 3
    assert max(path.stat().st_size, len(outcome.out + outcome.err)) < 3 * MOST_IN_AN_ERROR
    for case in icount.load_run(path).cases:
        assert "ValueError: startx" in case.reason
        assert "left out]" in case.reason
        assert "end" in last_line(case.reason)[-30:]
