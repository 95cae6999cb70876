"""The search on real histories. A commit's count is the sum of the files that it has in costs/."""

import itertools

import pytest

from harness import RECORDED, result, run_of
from icount import InputError, MeasurementError, load_run
from icount.metrics import METRICS, Metric, Threshold
from icount.report.bisect_table import bisect_table
from icount.results.run import Count
from icount.workflows.commits.repository import Repository
from icount.workflows.commits.search import search

_NAMES = itertools.count()


def add(repo, cost, case="f"):
    return repo.commit(f"Add {cost}", {f"costs/{case}.{next(_NAMES)}": str(cost)})


def history(repo, steps, length=16):
    return [add(repo, 100_000), *(add(repo, steps.get(n, 0)) for n in range(1, length))]


def find(repo, good, bad="HEAD", *, unbuildable=(), failing=(), stop_after=None, threshold=()):
    visits = []

    def count(commit, ids):
        assert commit.id not in visits
        if len(visits) == stop_after:
            raise KeyboardInterrupt
        visits.append(commit.id)
        if commit.id in unbuildable:
            raise MeasurementError("--build failed:\nno compiler")
        if commit.id in failing:
            return run_of(*(result(id, status="failed", reason="Trace\nNameError") for id in ids))
        rows = repo.git("grep", "", commit.id, "--", "costs").split("\n")
        costs = [(row.split("/")[1][0], int(row.rpartition(":")[2])) for row in rows]
        return run_of(*(result(id, sum(n for case, n in costs if case == id)) for id in ids))

    repository = Repository(repo.root)
    line = repository.line(repository.commit(good), repository.commit(bad))
    return search(repository, line, ["f", "g"], count, threshold)


def findings(bisection):
    return [(found.kind, [commit.id for commit in found.commits]) for found in bisection.findings]


@pytest.mark.parametrize("place", [1, 2, 7, 8, 14, 15])
@pytest.mark.parametrize("cost", [1500, -1500])
def test_one_step_either_way_is_found_by_halving(repo, place, cost):
    commits = history(repo, {place: cost})
    found = find(repo, commits[0])
    assert findings(found) == [("commit", [commits[place]])]
    assert found.findings[0].cases[0].change == pytest.approx(cost / 100_000)
    assert len(found.measured) <= 6
    assert found.exit_code == 0


def test_a_fall_has_the_causes_of_the_rise_that_it_undoes(repo):
    repository = Repository(repo.root)
    line = [repository.commit(add(repo, 0)) for _ in range(2)]
    runs = [load_run(RECORDED / name) for name in ("a.json", "b.json")]

    def largest(runs):
        at = dict(zip(line, runs, strict=True))
        found = search(repository, line, [], lambda commit, ids: at[commit])
        return max(found.findings[0].cases, key=lambda move: abs(move.new - move.old))

    rise, fall = sorted([largest(runs), largest(runs[::-1])], key=lambda move: -move.change)
    assert (rise.verdict, fall.verdict) == ("regressed", "improved")
    assert rise.causes[0].delta > 0
    assert [(c.name, -c.delta) for c in fall.causes] == [(c.name, c.delta) for c in rise.causes]


def test_every_step_is_found(repo):
    commits = history(repo, {3: 1500, 12: 30_000})
    assert findings(find(repo, commits[0])) == [("commit", [commits[n]]) for n in (3, 12)]


def test_a_reverted_spike_does_not_hide_the_lasting_step(repo):
    commits = history(repo, {5: 50_000, 9: -50_000, 13: 1500})
    assert ("commit", [commits[13]]) in findings(find(repo, commits[0]))


def test_each_case_gets_its_own_commit(repo):
    add(repo, 5000, "g")
    commits = history(repo, {2: 1500}, length=6)
    other = add(repo, -500, "g")
    found = find(repo, commits[0])
    named = {f.commits[0].id: [move.id for move in f.cases] for f in found.findings}
    assert named == {commits[2]: ["f"], other: ["g"]}


def test_drift_is_blamed_on_no_commit_until_the_threshold_is_lowered(repo):
    commits = history(repo, dict.fromkeys(range(1, 6), 400), length=6)
    found = find(repo, commits[0])
    assert findings(found) == [("drift", commits[1:])]
    assert found.exit_code == 3
    assert "Drifted over these 5 commits" in bisect_table(found)
    finer = find(repo, commits[0], threshold=["0.2%"])
    assert findings(finer) == [("commit", [commit]) for commit in commits[1:]]


def test_a_step_is_told_from_the_drift_around_it(repo):
    commits = history(repo, dict.fromkeys(range(1, 16), 400) | {14: 1500})
    assert findings(find(repo, commits[0])) == [("drift", commits[1:14]), ("commit", [commits[14]])]


def test_drift_the_other_way_does_not_hide_a_step(repo):
    commits = history(repo, {2: 1300, 5: -400, 12: 200})
    assert findings(find(repo, commits[0])) == [("commit", [commits[2]])]


def test_ends_that_agree_give_no_answer(repo):
    commits = history(repo, {4: 900})
    found = find(repo, commits[0])
    assert (found.findings, found.exit_code, len(found.measured)) == ((), 3, 2)
    assert "no count differs" in found.outcome


def test_broken_commits_elsewhere_are_stepped_around(repo):
    commits = history(repo, {13: 1500})
    found = find(repo, commits[0], unbuildable=commits[2:8], failing=commits[11:12])
    assert findings(found) == [("commit", [commits[13]])]
    assert "no compiler" in bisect_table(found)
    assert {"id": commits[11], "subject": "Add 0", "reason": "f failed: NameError"} in (
        found.to_dict()["skipped"]
    )


def test_a_step_among_broken_commits_is_a_range(repo):
    commits = history(repo, {7: 1500})
    found = find(repo, commits[0], unbuildable=commits[6:8], failing=commits[8:9])
    assert findings(found) == [("range", commits[6:10])]
    assert found.exit_code == 3
    assert "these 4 commits, which cannot be told apart" in bisect_table(found)


def test_an_end_that_does_not_build_is_an_error(repo):
    commits = history(repo, {1: 1500}, length=3)
    with pytest.raises(MeasurementError, match="no compiler"):
        find(repo, commits[0], unbuildable=commits[:1])


def test_an_end_that_fails_is_no_number(repo):
    commits = history(repo, {1: 1500}, length=3)
    found = find(repo, commits[0], failing=commits[2:])
    assert (found.cases, found.exit_code) == ((), 3)
    assert "f was not searched: NameError" in found.warnings


def test_an_interrupt_leaves_the_range_that_remains(repo):
    commits = history(repo, {9: 1500})
    found = find(repo, commits[0], stop_after=4)
    assert findings(found) == [("range", commits[8:12])]
    assert not found.complete
    assert "left to search" in bisect_table(found)


@pytest.fixture
def with_locks(repo, monkeypatch):
    """Searches commits that each give their cases' instructions and locks."""
    locks = Metric(name="locks", unit="locks", exact=True, threshold=Threshold(10, "%"))
    monkeypatch.setitem(METRICS, locks.name, locks)

    def searched(*commits):
        repository = Repository(repo.root)
        line = [repository.commit(add(repo, 0)) for _ in commits]

        def count(commit, ids):
            at = commits[line.index(commit)]
            return run_of(
                *(
                    result(id, at[id][0], locks=at[id][1] and Count(per_call=at[id][1]))
                    for id in ids
                )
            )

        return line, search(repository, line, list(commits[0]), count)

    return searched


def test_each_case_is_followed_by_the_first_metric_that_moved(with_locks):
    line, found = with_locks(
        {"f": (1000, 10), "g": (1000, 10), "h": (1000, 10)},
        {"f": (1000, 20), "g": (1000, 20), "h": (1000, 10)},
        {"f": (1005, 20), "g": (2000, 20), "h": (1000, 10)},
    )
    named = {f.commits: [(m.id, m.metric, m.old, m.new) for m in f.cases] for f in found.findings}
    assert named == {
        (line[1],): [("f", "locks", 10, 20)],
        (line[2],): [("g", "instructions", 1000, 2000)],
    }
    assert found.measured[line[0]] == {"f": 10, "g": 1000, "h": 1000}
    assert "old locks new locks change verdict f 10 20" in " ".join(bisect_table(found).split())


def test_a_commit_that_lacks_the_metric_is_skipped(with_locks):
    line, found = with_locks({"f": (1000, 10)}, {"f": (1000, None)}, {"f": (1000, 20)})
    assert [(f.kind, f.commits) for f in found.findings] == [("range", tuple(line[1:]))]
    assert found.skipped == {line[1]: "f has no locks"}


def branched(repo, cost):
    """A branch of three commits, whose second costs `cost`, merged after main moved on."""
    start = add(repo, 100_000)
    repo.git("switch", "-c", "topic")
    topic = [add(repo, 0), add(repo, cost), add(repo, 0)]
    repo.git("switch", "main")
    later = add(repo, 0)
    return start, topic, later, repo.merge("topic")


def test_a_merged_branch_is_searched(repo):
    start, topic, later, _ = branched(repo, 1500)
    add(repo, 0)
    for good in (start, later, topic[0]):
        assert findings(find(repo, good)) == [("commit", [topic[1]])]


def test_a_merge_is_blamed_for_what_its_branch_did_not_do(repo):
    start, *_ = branched(repo, 0)
    repo.write({"costs/f.resolved": "1500"})
    repo.git("add", "-A")
    repo.git("commit", "--amend", "--no-edit")
    assert findings(find(repo, start)) == [("commit", [repo.git("rev-parse", "HEAD")])]


def test_a_merge_stands_for_a_branch_that_cannot_be_measured(repo):
    start, topic, _, merge = branched(repo, 1500)
    assert findings(find(repo, start, unbuildable=topic)) == [("commit", [merge])]


def test_ends_that_are_not_in_line_are_refused_with_the_way_out(repo):
    start, topic, later, merge = branched(repo, 0)
    for good, bad, said in [
        (merge, start, "give the older commit as --good"),
        (topic[0], later, f"--good {start[:10]}"),
        (start, start, "the same commit"),
        ("v9", merge, "'v9' is no commit"),
        ("--all", merge, "'--all' is no commit"),
        ("main..topic", merge, "is no commit"),
    ]:
        with pytest.raises(InputError, match=said):
            find(repo, good, bad)


def test_commits_are_listed_in_their_order_whichever_case_moved_first(repo):
    start = [add(repo, 100_000, "f"), add(repo, 100_000, "g")][-1]
    commits = [start, *(add(repo, {2: 5000, 9: 9000}.get(n, 0), "gf"[n > 5]) for n in range(1, 12))]
    found = find(repo, start, unbuildable=[commits[5], commits[7]])
    assert findings(found) == [("commit", [commits[2]]), ("commit", [commits[9]])]
    for listed in (found.measured, found.skipped):
        places = [commits.index(commit.id) for commit in listed]
        assert places == sorted(places)
