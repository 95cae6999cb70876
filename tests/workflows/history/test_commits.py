"""Which commit a run belongs to, and in what order the commits stand."""

import pytest

from harness import cli, result, run_of, saved
from icount.results.environment import Environment, Git, Torch
from icount.results.run import Pairing
from icount.workflows.history.recording import add_to_history


def at(commit, dirty=False, **facts):
    return Environment(git=Git(commit=commit, dirty=dirty), **facts)


def add(db, measured, count=1000, **options):
    add_to_history(db.path, run_of(result("add", count), environment=at(measured)), **options)


def test_git_orders_commits_whatever_their_dates_and_arrival(db, repo):
    commits = [repo.commit(f"Step {n}", date=f"2024-01-0{9 - n}T00:00:00Z") for n in range(6)]
    for index in (5, 0, 4, 2):
        add(db, commits[index], 1000 if index < 5 else 1100, repo=repo.path)
    assert db.order() == [commits[index] for index in (0, 2, 4, 5)]
    table = " ".join(db.show().out.split())
    assert f"{commits[4][:9]}..{commits[5][:9]} add 1,000 1,100 +10.00% Step 5" in table


def test_shallow_clones_order_commits_of_one_second_by_their_parents(db, repo, tmp_path):
    commits = []
    for n in range(3):
        commits.append(repo.commit(f"Step {n}"))
        repo.git("clone", "--depth", 1, repo.path.as_uri(), tmp_path / f"job{n}")
    for n in (2, 0, 1):
        add(db, commits[n], repo=tmp_path / f"job{n}")
    assert db.order() == commits


def test_labels_are_ordered_by_their_runs_unless_a_date_is_given(db):
    for label, created in (("b", "2024-01-01T23:00:00-05:00"), ("a", "2024-01-02T01:00:00Z")):
        add_to_history(db.path, run_of(result("add", 1), created=created), commit=label)
    assert db.order() == ["a", "b"]
    add_to_history(db.path, run_of(result("add", 1)), commit="z", date="2023-06-01")
    assert db.order() == ["z", "a", "b"]


def test_a_revision_is_stored_under_its_hash(db, repo):
    head = repo.commit("Start")
    repo.git("tag", "-a", "v1", "-m", "One")
    for count, revision in enumerate(("HEAD", "v1", head[:8])):
        add(db, "other", count, commit=revision, repo=repo.path)
    assert db.order() == [head]


def test_new_results_are_set_against_the_commit_they_branched_from(db, repo, tmp_path):
    fork, later = repo.commit("Fork"), repo.commit("Speed it up")
    add(db, fork, 1000, repo=repo.path)
    add(db, later, 500, repo=repo.path)
    repo.git("checkout", "-b", "topic", fork)
    new = saved(tmp_path / "pr.json", result("add", 1000), environment=at(repo.commit("Innocent")))
    assert db.trend(new, "--repo", repo.path)["change"] == 0
    assert "later commits are left out" in db.show(new, "--repo", repo.path).err


@pytest.mark.parametrize(
    ("environment", "options", "message"),
    [
        (Environment(), [], "run.json does not say which commit it measured: give --commit"),
        (at("abc", dirty=True), [], "uncommitted changes on top of abc"),
        (at("abc"), ["--commit", ""], "is no name"),
        (at("abc"), ["--commit", "HEAD~1"], "git finds no HEAD~1"),
        (at("abc"), ["--date", "yesterday"], "is no date"),
        (at("abc"), ["--repo", "nowhere"], "not a repository"),
    ],
)
def test_a_doubtful_commit_is_refused(db, tmp_path, environment, options, message):
    run = saved(tmp_path / "run.json", result("add", 1), environment=environment)
    outcome = cli("history", "add", db.path, run, *options)
    assert (outcome.code, db.path.exists()) == (2, False)
    assert message in outcome.err


def test_two_builds_are_not_taken_for_repeats_of_one_commit(db, tmp_path):
    def side(name, **fields):
        return saved(tmp_path / f"{name}.json", result("add", 1), **fields)

    pair = [
        side(s, environment=at("abc"), pairing=Pairing(id="x", side=s, cases=1, max_pairs=40))
        for s in "ab"
    ]
    assert "other side of its A/B" in cli("history", "add", db.path, *pair).err
    db.counts([1000])
    builds = [side(v, environment=at("abc", torch=Torch(version=v))) for v in ("2.1", "2.2")]
    assert "another build of torch (2.1)" in cli("history", "add", db.path, *builds).err
    assert db.order() == ["c0"], "the first of the two must be rolled back"
