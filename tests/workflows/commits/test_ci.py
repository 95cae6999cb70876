"""Runs the shell steps of the GitHub action and the GitLab job, as their runners would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from harness import ROOT
from icount import load_run

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
INSTALL, COMPARE, UPLOAD = ACTION["runs"]["steps"]
BASH = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c"]  # what `shell: bash` means


@pytest.fixture
def pull_request(repo):
    """Its branch is 10% slower than the merge base. Since then, main has become slower still."""
    base = repo.commit("Start", repo.chain(10))
    repo.commit("Somebody else's change", repo.chain(20))
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")
    repo.git("switch", "--detach", base)
    return base, repo.commit("The pull request", repo.chain(11))


def run_step(step, temp, **inputs):
    """The exit code, the outputs and the summary."""
    given = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()}
    given |= {"python": sys.executable, "definitions": "benchmarks", **inputs}
    given["base"] = given["base"].replace("${{ github.base_ref }}", "main")
    names = {k: re.fullmatch(r"\${{ inputs\.(\S+) }}", v)[1] for k, v in step["env"].items()}
    files = {"GITHUB_OUTPUT": temp / "output", "GITHUB_STEP_SUMMARY": temp / "summary"}
    for file in files.values():
        file.write_text("")
    environ = {**os.environ, **files, "RUNNER_TEMP": temp, "GITHUB_ACTION_PATH": ROOT}
    environ |= {variable: given[name] for variable, name in names.items()}
    code = subprocess.run([*BASH, step["run"]], env=environ).returncode
    outputs, summary = (file.read_text() for file in files.values())
    return code, dict(line.split("=", 1) for line in outputs.splitlines()), summary


@pytest.mark.slow
def test_the_action_fails_a_regression_and_still_reports_it(
    pull_request, environment, tmp_path, monkeypatch
):
    python, packages = environment
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_NO_BUILD_ISOLATION", "0")  # pip reads this one backwards
    assert run_step(INSTALL, tmp_path, python=python)[0] == 0
    assert (packages / "icount/git.py").is_file()
    args = "--measure counts\n-k 'cha*' -k plain"
    code, outputs, summary = run_step(COMPARE, tmp_path, python=python, args=args)
    assert (code, outputs["exit-code"]) == (1, "1")
    assert "regressed" in summary
    assert "aten::add" in summary
    results = Path(outputs["results"])
    assert "chain" in (results / "report.html").read_text()
    old, new = (load_run(results / name) for name in ("a.json", "b.json"))
    assert (old.environment.git.commit, new.environment.git.commit) == pull_request
    counts = [run["plain"].instructions.per_call for run in (old, new)]
    assert counts[0] == pytest.approx(counts[1], rel=0.001)


@pytest.mark.parametrize(
    ("inputs", "code", "said"),
    [
        ({"base": "origin/absent"}, 2, "fetch-depth: 0"),
        ({"base": "HEAD"}, 2, "nothing to compare"),
        ({"args": "-k 'open"}, 2, "never closed"),
        ({"definitions": ""}, 2, "DEFS"),
        ({"definitions": "'$(touch ran) *.yaml'"}, 2, "$(touch ran) *.yaml"),
        ({"args": "--measure time", "build": "echo 'no  compiler'\nfalse"}, 3, "no  compiler"),
    ],
)
def test_the_summary_says_why_there_is_no_answer(pull_request, tmp_path, inputs, code, said):
    ended, outputs, summary = run_step(COMPARE, tmp_path, **inputs)
    assert (ended, outputs["exit-code"]) == (code, str(code))
    assert said in summary
    assert not Path("ran").exists()


def test_no_expression_is_pasted_into_a_script_and_the_upload_survives_a_failure():
    assert not any("${{" in step["run"] for step in (INSTALL, COMPARE))
    assert "!cancelled()" in UPLOAD["if"]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint_accepts_the_example_and_the_action(repo):
    """It reads only an action's inputs, so the steps are also given to it as a workflow."""
    example = (ROOT / "examples/ci/github.yml").read_text()
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    job["outputs"] = {name: output["value"] for name, output in ACTION["outputs"].items()}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    repo.write(
        {
            "action.yml": (ROOT / "action.yml").read_text(),
            ".github/workflows/example.yml": example,
            ".github/workflows/local.yml": example.replace("OWNER/icount@main", "./"),
            ".github/workflows/steps.yml": yaml.safe_dump(steps),
        }
    )
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.slow
def test_the_gitlab_job_writes_the_files_that_it_keeps(repo, pull_request, monkeypatch):
    job = yaml.safe_load((ROOT / "examples/ci/gitlab.yml").read_text())["icount"]
    monkeypatch.setenv("CI_MERGE_REQUEST_DIFF_BASE_SHA", pull_request[0])
    monkeypatch.setenv("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    # One timed pair stands in for the counts, which the action's test covers.
    script = "\n".join(job["script"]).replace("--measure counts", "--measure time --budget 0.001")
    assert subprocess.run([*BASH, script]).returncode == 3  # one pair settles nothing
    assert subprocess.run([*BASH, *job["after_script"]]).returncode == 0
    report = ElementTree.parse(job["artifacts"]["reports"]["junit"])
    assert {case.get("name") for case in report.iter("testcase")} >= {"chain", "plain"}
    assert Path(job["artifacts"]["paths"][0], "report.html").exists()
