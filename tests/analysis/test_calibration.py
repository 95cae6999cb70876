"""A short calibration: the same targets on fewer suites."""

import runpy
from pathlib import Path

import pytest

import icount_stats
from icount_stats import PairedJudgement, Verdict

pytestmark = pytest.mark.slow

SCRIPT = str(Path(__file__).parents[2] / "analysis" / "calibrate.py")


def calibrate(*arguments: str) -> int:
    return int(runpy.run_path(SCRIPT)["main"](arguments))


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_procedure_meets_its_targets(capsys: pytest.CaptureFixture[str]) -> None:
    assert calibrate("--suites", "200") == 0, capsys.readouterr().out


def test_a_procedure_that_cries_wolf_fails_the_calibration(
    monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str], tmp_path: Path
) -> None:
    alarm = PairedJudgement(Verdict.REGRESSED, 0.1, 0.1, 0.1, 12, True)
    monkeypatch.setattr(icount_stats, "judge_pairs", lambda *_, **__: alarm)
    plot = tmp_path / "calibration.png"
    assert calibrate("--suites", "1", "--plot", str(plot)) == 1
    assert "Missed: identical: suites that fail (normal)" in capsys.readouterr().out
    assert plot.read_bytes().startswith(b"\x89PNG")
