"""icount installed outside the checkout. Its dependencies are borrowed from this environment."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import icount
from harness import ROOT

pytestmark = pytest.mark.slow


def from_a_wheel(tmp_path):
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(command, check=True, capture_output=True)  # by way of the sdist
    return next(tmp_path.glob("*.whl"))


def from_a_git_url(tmp_path):
    repository = tmp_path / "repository"
    for name in ("icount", "analysis", "definitions"):
        shutil.copytree(ROOT / name, repository / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
        subprocess.run([*git, *step], check=True)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [from_a_wheel, from_a_git_url])
def test_core_runs_from_an_installed_copy(source, tmp_path):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": venv}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip = [venv / "bin/python", "-m", "pip", "install", "-qI", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, source(tmp_path)], check=True, cwd=tmp_path)
    options = ["-k", "add[n=*", "--measure", "time", "--max-pairs", "1", "-o", "run.json"]
    subprocess.run([venv / "bin/icount", "run", "core", *options], check=True, cwd=tmp_path)
    subprocess.run(
        [venv / "bin/icount", "report", "run.json", "-o", "page.html"], check=True, cwd=tmp_path
    )
    listed = subprocess.check_output(
        [venv / "bin/icount", "list", "core", "--format", "json"], cwd=tmp_path, text=True
    )
    assert listed.count(str(packages / "icount/definitions")) >= 100
    assert (packages / "icount/worker/modes/harness.h").exists()
    assert {case.status for case in icount.load_run(tmp_path / "run.json").cases} == {"ok"}
