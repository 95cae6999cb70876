import itertools
import os
import subprocess
from pathlib import Path

import pytest

from harness import cli, result, run_of, saved
from icount.workflows.baselines.update import update_baseline


def git(*arguments, check=True):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    clean = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.run(
        ["git", *identity, *arguments], env=clean, check=check, text=True, capture_output=True
    ).returncode


def merged(ours, theirs):
    """Git's exit code, after each branch has made its edit."""
    git("init", "-b", "main")
    git("add", "perf.baseline")
    git("commit", "-m", "base")
    git("branch", "other")
    for branch, edit in (("other", theirs), ("main", ours)):
        git("switch", branch)
        edit()
        git("commit", "-am", branch)
    return git("merge", "other", "-m", "merge", check=False)


def assert_merges(ours, theirs):
    """To the very file that one edit after the other gives."""
    path = Path("perf.baseline")
    before = path.read_bytes()
    ours()
    theirs()
    expected = path.read_bytes()
    path.write_bytes(before)
    assert merged(ours, theirs) == 0
    assert path.read_bytes() == expected


def test_branches_that_accept_adjacent_recorded_cases_merge(base, b):
    assert_merges(
        lambda: update_baseline(base, b, patterns=["scale[n=4]", "total"]),
        lambda: update_baseline(base, b, patterns=["scale[n=64]", "train", "fresh"]),
    )


def edit(kind, id):
    run = run_of(result(f"{id}+" if kind == "add" else id, 200), result("other", 1))
    if kind == "drop":
        return lambda: update_baseline(
            "perf.baseline", run_of(result("other", 1)), only="removed", patterns=id
        )
    return lambda: update_baseline("perf.baseline", run, patterns=run.cases[0].id)


@pytest.mark.parametrize("ids", ["ab", "bc"])
@pytest.mark.parametrize(
    "kinds",
    [pair for pair in itertools.product(["move", "add", "drop"], repeat=2) if "move" in pair],
    ids="-".join,
)
def test_a_moved_row_merges_with_any_edit_of_its_neighbour(kinds, ids):
    update_baseline("perf.baseline", run_of(*(result(id, 100) for id in "abc")))
    assert_merges(*map(edit, kinds, ids))


def test_one_case_changed_on_both_branches_conflicts_and_is_refused():
    update_baseline("perf.baseline", run_of(result("a", 100)))
    assert merged(
        lambda: update_baseline("perf.baseline", run_of(result("a", 110))),
        lambda: update_baseline("perf.baseline", run_of(result("a", 120))),
    )
    conflicted, run = Path("perf.baseline").read_bytes(), saved("run.json", result("a", 130))
    for command in (["compare"], ["baseline", "update"]):
        outcome = cli(*command, "perf.baseline", run)
        assert outcome.code == 2
        assert "perf.baseline:6: an unresolved merge conflict" in outcome.err
    assert Path("perf.baseline").read_bytes() == conflicted
