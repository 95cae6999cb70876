"""The tutorial's commands, typed into an empty folder, tell the story that its text tells."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from docs.pages import TUTORIAL, steps

STEPS = list(steps(TUTORIAL))
CHECKS = [step for step in STEPS if step.text.startswith("icount check")]


def without_figures(text):
    """Counts differ a little between machines. Numbers of calls and of cases do not."""
    masked = re.sub(r"[+-]?\d[\d,.]{2,}", "N", text)
    return [line.split() for line in masked.splitlines()]


def test_the_pull_request_is_gated_by_the_check_that_the_reader_ran():
    (workflow,) = (step for step in STEPS if step.kind == "file" and ".github" in step.path.parts)
    job = yaml.safe_load(workflow.text)["jobs"]["icount"]
    assert "\non: pull_request\n" in workflow.text
    assert CHECKS[-1].text in [step.get("run") for step in job["steps"]]


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_red_check_names_its_cause_and_the_fix_turns_it_green(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    red, _green = CHECKS
    assert any("aten::clamp" in line for line in red.shown)

    for step in STEPS:
        if step.kind == "file":
            step.save()
            continue
        done = subprocess.run(step.words, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        told = f"{step.place}: {step.text}\n{done.stdout}{done.stderr}"
        assert done.returncode == (1 if step is red else 0), told
        printed = without_figures(done.stdout + done.stderr)
        for line in without_figures("\n".join(step.shown)):
            assert line in ([], ["..."]) or line in printed, f"{line}\n{told}"

    assert subprocess.check_output(["git", "status", "--porcelain", "-uno"]) == b""
    assert Path("report.html").exists()
