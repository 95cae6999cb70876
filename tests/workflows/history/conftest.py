import os
import subprocess

import pytest

from harness import cli, result, run_of
from icount.workflows.history.recording import add_to_history


class LabelledHistory:
    """A history whose commits are the labels c0, c1, ..."""

    def __init__(self, path):
        self.path = path
        self.commits = 0

    def add(self, *results, **fields):
        add_to_history(self.path, run_of(*results, **fields), commit=f"c{self.commits}")
        self.commits += 1

    def repeat(self, *results, **fields):
        add_to_history(self.path, run_of(*results, **fields), commit=f"c{self.commits - 1}")

    def counts(self, values):
        for value in values:
            self.add(result("add", value))

    def times(self, values):
        for value in values:
            self.add(result("add", ns=value))

    def show(self, *options):
        return cli("history", "show", self.path, *options)

    def document(self, *options):
        outcome = self.show("--format", "json", *options)
        assert outcome.code == 0, outcome.err
        return outcome.json()

    def order(self, *options):
        return [commit["commit"] for commit in self.document(*options)["commits"]]

    def case(self, *options):
        (case,) = self.document(*options)["cases"]
        return case

    def trend(self, *options):
        case = self.case(*options)
        return case["instructions"] or case["time"]


class Repository:
    def __init__(self, path):
        self.path = path

    def git(self, *arguments, date="2024-01-01T00:00:00Z"):
        identity = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
        variables = {"GIT_COMMITTER_DATE": date, "GIT_CONFIG_GLOBAL": os.devnull}
        return subprocess.run(
            ["git", "-C", self.path, *identity, *map(str, arguments)],
            env={"PATH": os.environ["PATH"], **variables},
            check=True,
            capture_output=True,
            text=True,
        ).stdout.strip()

    def commit(self, subject, **when):
        self.git("commit", "--allow-empty", "-m", subject, **when)
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    return LabelledHistory(tmp_path / "history.db")


@pytest.fixture
def repo(tmp_path):
    repository = Repository(tmp_path / "repo")
    repository.path.mkdir()
    repository.git("init")
    return repository
