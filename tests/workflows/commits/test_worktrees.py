"""The user's repository is byte for byte the same afterwards, however the command ends."""

import os
import select
import signal
import subprocess
import sys

import pytest

from harness import ICOUNT, cli
from icount.measure.host import web_page
from icount.measure.processes.procfs import has_ended
from icount.workflows.commits.repository import Repository, worktree
from live import until

AB = ("ab", "benchmarks", "--git", "HEAD~1", "HEAD", "--measure", "time")


@pytest.fixture
def busy(repo):
    """A user in the middle of everything, with a hook that would leave a trace."""
    repo.commit("Old", repo.chain(1) | {"notes": "old"})
    repo.commit("New", {"notes": "new"})
    repo.write({"notes": "stashed"})
    repo.git("stash")
    repo.git("bisect", "start")
    repo.write({"notes": "staged"})
    repo.git("add", "notes")
    repo.write({"notes": "edited", "untracked": "kept"})
    for name in ("post-checkout", "reference-transaction", "post-index-change"):
        repo.write({f".git/hooks/{name}": f"#!/bin/sh\ntouch '{repo.root}/hook ran'\n"})
        (repo.root / ".git/hooks" / name).chmod(0o755)
    return repo


def checkout(repo, revision):
    repository = Repository(repo.root)
    return worktree(repository, repository.commit(revision))


def test_each_commit_gets_its_files_under_a_path_of_one_length(busy):
    before = busy.state()
    with checkout(busy, "HEAD~1") as old, checkout(busy, "HEAD") as new:
        assert [(folder / "notes").read_text() for folder in (old, new)] == ["old", "new"]
        assert len(str(old)) == len(str(new))
    assert busy.state() == before


def test_the_variables_of_a_hook_do_not_aim_git_at_the_users_index(busy, monkeypatch):
    before = busy.state()
    monkeypatch.setenv("GIT_DIR", str(busy.root / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(busy.root / ".git/index"))
    outcome = cli(*AB, "--build", "git -c core.hooksPath=none rm notes && false")
    assert "rm 'notes'" in outcome.err
    assert busy.state() == before


def test_a_failed_build_is_shown_and_cleared_away(busy):
    before = busy.state()
    build = "mkdir -p out/deep; chmod a-w out; rm .git; echo no compiler >&2; exit 7"
    outcome = cli(*AB, "--build", build)
    assert (outcome.code, outcome.out) == (3, "")
    assert "(Old):\nno compiler\n(exit 7)" in outcome.err
    assert busy.state() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupt_ends_the_build_and_clears_it_away(busy, tmp_path, number):
    os.mkfifo(started := tmp_path / "started")
    before = busy.state()
    build = f"(echo started; exec sleep 600) > '{started}' & wait"
    process = subprocess.Popen(
        [*ICOUNT, *AB, "--build", build],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with started.open() as compiler:
        assert compiler.readline() == "started\n"
        process.send_signal(number)
        assert process.wait() == (-9 if number == signal.SIGKILL else 130)
        assert select.select([compiler], [], [], 60)[0], "the build still holds its pipe"
    if number == signal.SIGKILL:  # then another process clears up, and git's part comes last
        until(lambda: not (busy.root / ".git/worktrees").exists(), patience=60)
    assert busy.state() == before


def test_a_command_never_runs_if_icount_is_killed_before_it_could_be_ended(tmp_path):
    script = (
        "import os; from icount.git import failure_of\n"
        "def die(session): print(session, flush=True); os.kill(os.getpid(), 9)\n"
        "failure_of(['touch', 'ran'], '.', os.environ, die)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == -9
    until(lambda: has_ended(int(done.stdout)), patience=60)
    assert not (tmp_path / "ran").exists()


def test_a_worktree_of_the_users_that_is_away_is_not_pruned(repo, tmp_path):
    repo.commit("Start")
    repo.git("worktree", "add", str(tmp_path / "disk"))
    (tmp_path / "disk").rename(tmp_path / "unmounted")
    before = repo.state()
    with checkout(repo, "HEAD"):
        assert len(repo.git("worktree", "list").split("\n")) == 3
    assert repo.state() == before


def test_a_sparse_checkout_is_measured_whole(repo):
    repo.commit("Start", {"a/file": "", "b/file": ""})
    repo.git("sparse-checkout", "set", "a")
    before = repo.state()
    with checkout(repo, "HEAD") as folder:
        assert (folder / "b/file").exists()
    assert repo.state() == before


def test_a_submodule_is_at_the_commit_that_each_side_pins(repo, tmp_path):
    library = type(repo)(tmp_path / "library")
    library.commit("Old", {"version": "1"})
    library.commit("New", {"version": "2"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "deps/lib")
    for revision in ("main~1", "main"):
        repo.git("-C", "deps/lib", "checkout", revision)
        repo.commit(f"Pin {revision}")
    before = repo.state()
    with checkout(repo, "HEAD~1") as old, checkout(repo, "HEAD") as new:
        assert [(folder / "deps/lib/version").read_text() for folder in (old, new)] == ["1", "2"]
    assert repo.state() == before


def test_a_build_that_installs_into_the_users_python_is_stopped(busy, environment):
    python, packages = environment
    (packages / "mylib-1.0.dist-info").mkdir()
    build = f"pwd > '{packages}/mylib-1.0.dist-info/direct_url.json'"
    outcome = cli(*AB, "--python", python, "--build", build)
    assert outcome.code == 2
    assert "--build installed mylib-1.0 from a temporary worktree" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("--git", "main", "absent"), "'absent' is no commit of"),
        (("--git", "main", "main", "--b", "python"), "give it with --python"),
        (("--build", "make"), "--build needs --git"),
    ],
)
def test_bad_usage_is_refused(busy, arguments, said):
    outcome = cli("ab", "benchmarks", *arguments)
    assert outcome.code == 2
    assert said in outcome.err


def test_a_shallow_clone_says_how_to_get_the_commit(busy, tmp_path, monkeypatch):
    busy.git("clone", "--depth=1", busy.root.as_uri(), str(tmp_path / "shallow"))
    monkeypatch.chdir(tmp_path / "shallow")
    assert "git fetch --unshallow" in cli(*AB).err


def test_a_folder_outside_git_is_refused(repo, tmp_path, monkeypatch):
    (tmp_path / "suite.yaml").write_text("benchmarks: {a: {stmt: pass}}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    outcome = cli("bisect", "suite.yaml", "--good", "v1")
    assert outcome.code == 2
    assert "is in no git checkout" in outcome.err


@pytest.mark.parametrize(
    ("remote", "page"),
    [
        ("https://x-access-token:secret@example.com/team/net.git", "https://example.com/team/net"),
        ("http://example.com:8080/a/b/net/", "http://example.com:8080/a/b/net"),
        ("git@example.com:team/my.net.git", "https://example.com/team/my.net"),
        ("ssh://git@example.com:2222/team/net", "https://example.com/team/net"),
        ("../other/net.git", None),
        ("/srv/git/net.git", None),
    ],
)
def test_a_remote_gives_a_web_page_without_credentials(repo, remote, page):
    repo.git("remote", "add", "origin", remote)
    assert web_page(repo.root) == page
