import pytest

from harness import cli


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_planted_regression_of_one_and_a_half_percent_is_found_among_16_commits(repo):
    commits = [
        repo.commit(f"Change {n}", repo.chain(66 if n < 10 else 67, "note " * n)) for n in range(16)
    ]
    before = repo.state()
    build = f'test "$(git rev-parse HEAD)" != {commits[7]}'
    outcome = cli(
        "bisect", "benchmarks", "--good", commits[0], "--build", build, "--format", "json"
    )
    assert outcome.code == 0, outcome.err
    found = outcome.json()
    (finding,) = found["findings"]
    assert (finding["kind"], finding["commits"][0]["id"]) == ("commit", commits[10])
    (move,) = finding["cases"]
    assert move["id"] == "chain"
    assert move["change"] == pytest.approx(0.015, abs=0.001)
    assert (move["causes"][0]["name"], move["causes"][0]["delta_calls"]) == ("aten::add", 1)
    assert [commit["id"] for commit in found["skipped"]] == [commits[7]]
    assert {commits[9], commits[10]} <= {commit["id"] for commit in found["measured"]}
    for commit in found["measured"]:
        level = move["old"] if commits.index(commit["id"]) < 10 else move["new"]
        assert commit["counts"]["chain"] == pytest.approx(level, rel=0.001)
    assert repo.state() == before
