"""Runs the shell steps of the GitHub action and the GitLab job, as their runners would."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from github_mock import ACTION, BASH, COMPARE, COUNTS, INSTALL, REPORT, RESTORE, SAVE, UPLOAD, Job
from harness import ROOT
from icount import load_run


@pytest.fixture
def pull_request(repo):
    """Its branch is 10% slower than the merge base. Since then, main has become slower still."""
    base = repo.commit("Start", repo.chain(10))
    repo.commit("Somebody else's change", repo.chain(20))
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")
    repo.git("switch", "--detach", base)
    return base, repo.commit("The pull request", repo.chain(11))


def wheel(folder, name, *requires):
    """Of an empty module."""
    path, info = folder / f"{name}-1-py3-none-any.whl", f"{name}-1.dist-info"
    fields = ["Metadata-Version: 2.1", f"Name: {name}", "Version: 1"]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{name}.py", "")
        lines = [*fields, *(f"Requires-Dist: {text}" for text in requires)]
        archive.writestr(f"{info}/METADATA", "\n".join(lines))
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    return path


@pytest.mark.slow
def test_icount_gets_an_environment_of_its_own_without_torch(environment, tmp_path, monkeypatch):
    python, packages = environment
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    wheel(tmp_path, "rich")  # the Python under test has one too
    source = wheel(tmp_path, "icount_bench", "torch>=2.0", "rich", "pyarrow; extra == 'parquet'")
    before = sorted(packages.rglob("*"))
    subprocess.run([python, ROOT / "action/install.py", source, tmp_path / "own"], check=True)
    assert sorted(packages.rglob("*")) == before
    installed = {path.stem for path in (tmp_path / "own").glob("lib/*/site-packages/*.py")}
    assert installed == {"icount_bench", "rich"}


@pytest.mark.slow
def test_the_install_fails_where_a_bound_cannot_be_met(environment, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    wheel(tmp_path, "rich")
    source = wheel(tmp_path, "icount_bench", "rich>=2")
    command = [environment[0], ROOT / "action/install.py", source, tmp_path / "own"]
    assert subprocess.run(command).returncode == 3


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_action_fails_a_regression_and_still_reports_it(pull_request, environment, tmp_path):
    python, _ = environment
    job = Job(tmp_path, python=python, args="--measure counts\n-k 'cha*' -k plain")
    assert job.run(COMPARE, REPORT) == 1
    assert job.outputs["report"]["exit-code"] == "1"
    assert "regressed" in job.summary
    assert "aten::add" in job.summary
    assert "The statement is `mylib.chain(x)`" in job.summary
    assert "--git {} {} --measure counts".format(*pull_request) in job.summary
    assert [found.properties["file"] for found in job.commands] == ["src/mylib/__init__.py"]
    results = Path(job.outputs["compare"]["results"])
    assert "chain" in (results / "report.html").read_text()
    old, new = (load_run(results / name) for name in ("a.json", "b.json"))
    assert (old.environment.git.commit, new.environment.git.commit) == pull_request
    assert new.environment.python.executable == str(python)
    counts = [run["plain"].instructions.per_call for run in (old, new)]
    assert counts[0] == pytest.approx(counts[1], rel=0.001)


@pytest.mark.parametrize(
    ("inputs", "code", "said"),
    [
        ({"base": "origin/absent"}, 2, "fetch-depth: 0"),
        ({"base": "x\n::error::y ##[error]z"}, 2, "::error::y"),
        ({"base": "HEAD"}, 2, "nothing to compare"),
        ({"args": "-k 'open"}, 2, "never closed"),
        ({"definitions": ""}, 2, "DEFS"),
        ({"definitions": "'$(touch ran) *.yaml'"}, 2, "$(touch ran) *.yaml"),
        ({"args": "--measure time", "build": "echo 'no  compiler'\nfalse"}, 3, "no  compiler"),
    ],
)
def test_the_summary_says_why_there_is_no_answer(pull_request, tmp_path, inputs, code, said):
    job = Job(tmp_path, **inputs)
    assert (job.run(COMPARE, REPORT), job.outputs["report"]["exit-code"]) == (code, str(code))
    assert said in job.summary
    assert job.commands == []
    assert not Path("ran").exists()


def test_no_expression_is_pasted_into_a_script_and_the_upload_survives_a_failure():
    assert not any("${{" in step["run"] for step in (INSTALL, COUNTS, COMPARE, REPORT))
    assert "!cancelled()" in UPLOAD["if"]


def cache_of(temp, artifact="icount", **variables):
    job = Job(temp, artifact=artifact)
    job.environ |= {"ICOUNT_CACHE": "", "XDG_CACHE_HOME": "", **variables}
    assert job.run(COUNTS) == 0
    return job.outputs["counts"]


def test_the_cached_folder_is_the_one_in_which_icount_keeps_counts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cache_of(tmp_path, HOME="/home/me")["path"] == "/home/me/.cache/icount/counts"
    assert cache_of(tmp_path, XDG_CACHE_HOME="/xdg")["path"] == "/xdg/icount/counts"
    named = cache_of(tmp_path, XDG_CACHE_HOME="/xdg", ICOUNT_CACHE="my cache")
    assert named["path"] == str(tmp_path / "my cache/counts")


def test_each_attempt_saves_under_a_new_key_and_finds_only_its_own_jobs_counts(tmp_path):
    first = cache_of(tmp_path)
    changes = {"GITHUB_RUN_ID": "901", "GITHUB_RUN_ATTEMPT": "2", "GITHUB_JOB": "nightly"}
    for name, value in changes.items():
        later = cache_of(tmp_path, **{name: value})
        assert later["key"] != first["key"]
        assert first["key"].startswith(later["prefix"])
    other = cache_of(tmp_path, artifact="icount-3.11, gpu" * 40)["key"]
    assert not other.startswith(first["prefix"])
    assert "," not in other  # actions/cache refuses a comma, and over 512 characters
    assert len(other) <= 512


def test_a_pull_requests_counts_never_reach_the_cache_of_its_base(tmp_path):
    assert cache_of(tmp_path)["save"] == "true"
    assert cache_of(tmp_path, GITHUB_EVENT_NAME="pull_request_target")["save"] == "false"


def test_the_counts_are_saved_after_a_failure_if_there_are_any(pull_request, tmp_path, monkeypatch):
    monkeypatch.setenv("ICOUNT_CACHE", str(tmp_path / "cache"))
    job = Job(tmp_path, base="HEAD")
    for kept in ("false", "true"):
        assert job.run(COMPARE, REPORT) == 2
        assert job.outputs["compare"]["counts-kept"] == kept
        (tmp_path / "cache/counts").mkdir(parents=True, exist_ok=True)
    assert "!cancelled()" in SAVE["if"]
    assert SAVE["with"].items() <= RESTORE["with"].items()  # another path would be another cache


def test_one_input_turns_the_cache_off():
    assert ACTION["inputs"]["cache"]["default"] == "true"
    assert COUNTS["if"] == RESTORE["if"] == "${{ inputs.cache == 'true' }}"
    assert "steps.counts.outputs.save == 'true'" in SAVE["if"]


def test_no_step_that_runs_the_pull_requests_code_has_the_token():
    assert "token" not in str([INSTALL, COMPARE])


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
            "action/rerun/action.yml": (ROOT / "action/rerun/action.yml").read_text(),
            ".github/workflows/example.yml": example,
            ".github/workflows/local.yml": re.sub(r"OWNER/icount/?(.*)@main", r"./\1", example),
            ".github/workflows/steps.yml": yaml.safe_dump(steps),
        }
    )
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.slow
@pytest.mark.exhaustive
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
