"""What the action does on a pull request, against a mock of GitHub."""

import importlib
import re
import sys
from dataclasses import replace

import pytest

from github_mock import REPORT, RERUN, TOKEN, WORKFLOW_BOT, GitHub, Job, obeyed
from harness import ROOT, result, run_of, saved
from icount import Cause, compare_runs
from icount.results.environment import Environment, Git
from icount.results.run import Statement

HEAD = "1234567890abcdef" * 2 + "12345678"
ACCEPT = f"/icount accept {HEAD[:12]}"
EVENT = {"pull_request": {"number": 7, "head": {"sha": HEAD}, "updated_at": "2026-01-02T09:00:00Z"}}


@pytest.fixture
def github():
    mock = GitHub(HEAD)
    mock.roles = {"admin": "admin", "maintainer": "maintain", "triager": "triage", "reader": "read"}
    yield mock
    mock.close()


@pytest.fixture
def measured(tmp_path):
    """Saves the runs of a job in which two cases take so many instructions, and took 100."""

    def save(count):
        statement = Statement(text="f(x)", definitions="benchmarks")
        for side, figure in (("a", 100), ("b", count)):
            cases = (result(id, figure, statement=statement) for id in ("f[n=1]", "g"))
            environment = Environment(git=Git(commit=side * 40))
            saved(tmp_path / f"{side}.json", *cases, environment=environment)
        return {"results": str(tmp_path), "exit-code": str(int(count > 100))}

    return save


@pytest.fixture
def action(monkeypatch):
    """Imports one of the action's modules."""
    monkeypatch.syspath_prepend(ROOT / "action")
    return importlib.import_module


@pytest.fixture
def report(github, measured, tmp_path, action, monkeypatch, capsys):
    """The reporting step in this process, without the page, which takes a second."""
    publish = action("publish")
    monkeypatch.setattr(publish.icount, "write_report", lambda *_: None)

    def run(count=120, **inputs):
        job = Job(tmp_path, github, EVENT, **inputs)
        job.outputs["compare"] = measured(count)
        for name, value in job.environment(REPORT).items():
            monkeypatch.setenv(name, str(value))
        code = publish.main()
        job.commands += obeyed(capsys.readouterr().out)
        return code, job

    return run


def ours(github):
    return [c["body"] for c in github.comments if c["user"]["login"] == WORKFLOW_BOT]


def test_pasting_the_comments_own_line_turns_the_job_green(github, measured, tmp_path):
    job = Job(tmp_path, github, EVENT)
    job.outputs["compare"] = measured(120)
    assert job.run(REPORT) == 1
    (comment,) = ours(github)
    assert job.summary in comment
    assert f"git fetch origin {'a' * 40} {'b' * 40}\nicount ab benchmarks -k 'f[n=1]'" in comment
    assert f"\n{ACCEPT} 'f[n=1]' g\n" in comment
    assert "(https://example.com/team/net/actions/runs/900)" in comment

    pasted = github.comment(
        "maintainer", re.search("^/icount.*", comment, re.M)[0] + "\r\nIt's fine"
    )
    run = {"event": "pull_request", "head_sha": HEAD, "conclusion": "failure"}
    github.runs = [run | {"id": 3, "head_sha": "older"}, run | {"id": 2}]
    posted = {"issue": {"number": 7, "pull_request": {}}, "comment": pasted}
    assert Job(tmp_path, github, posted).run(RERUN) == 0
    assert (github.reruns, github.reactions) == ([2], [(pasted["id"], "+1")])

    job = Job(tmp_path, github, EVENT)
    job.outputs["compare"] = measured(120)
    assert (job.run(REPORT), job.outputs["report"]) == (0, {"exit-code": "0"})
    (comment,) = ours(github)
    assert "Passed, with 2 cases accepted." in comment
    assert "Accepted by `maintainer`." in comment
    assert "2 cases accepted" in (tmp_path / "report.html").read_text()
    assert [command.name for command in job.commands] == ["notice"]


def test_a_strangers_comment_runs_nothing_again(github, tmp_path):
    github.runs = [{"id": 2, "event": "pull_request", "head_sha": HEAD, "conclusion": "failure"}]
    posted = {
        "issue": {"number": 7, "pull_request": {}},
        "comment": github.comment("reader", ACCEPT),
    }
    assert Job(tmp_path, github, posted).run(RERUN) == 0
    assert (github.reruns, github.reactions) == ([], [(1, "confused")])


@pytest.mark.parametrize(
    ("login", "body", "said"),
    [
        ("reader", ACCEPT, "write access"),
        ("triager", ACCEPT, "write access"),
        ("stranger", ACCEPT, "write access"),
        ("helper[bot]", ACCEPT, "write access"),
        ("admin", "/icount accept", "does not name the latest commit"),
        ("admin", "/icount accept fedcba987654", "does not name the latest commit"),
        ("admin", f"{ACCEPT} 'g", "never closed"),
        ("admin", f"> {ACCEPT}\nShould we?", "Failed: 2 cases"),
        ("admin", f"{ACCEPT} f", "Failed: 1 case regressed"),
    ],
)
def test_only_a_writer_accepts_and_only_what_they_name(github, report, login, body, said):
    github.roles["helper[bot]"] = "write"
    github.comment(login, body)
    code, job = report()
    assert code == 1
    assert said in job.summary


def test_an_acceptance_does_not_cover_a_later_run_of_the_same_commit(github, report):
    """As when the pull request is reopened, and merged into a newer target."""
    github.now = "2026-01-02T08:59:59Z"
    github.comment("admin", ACCEPT)
    code, job = report(500)
    assert code == 1
    assert "given for an earlier run" in job.summary


def test_a_badly_pasted_token_is_not_logged(github, report):
    code, job = report(token=f"{TOKEN}\nmore")
    assert (code, github.comments) == (1, [])
    assert "is not a token" in job.commands[-1].message
    assert TOKEN not in f"{job.commands}{job.summary}"
    report(token=f"{TOKEN}\n")
    assert len(ours(github)) == 1


def test_a_warning_that_quotes_a_name_starts_no_command(action, capsys):
    with action("job").without_commands():
        print("no glyph for\n::error::x", file=sys.stderr)
    log = "".join(capsys.readouterr())
    assert ("::error::x" in log, list(obeyed(log))) == (True, [])


def test_each_job_keeps_one_comment_among_many_and_takes_over_no_other(github, report):
    report()
    marked = github.comments.pop()["body"]
    for _ in range(130):
        github.comment("reader", marked)
    report()
    report(artifact="other --> job")
    assert report(100)[0] == 0
    first, second = ours(github)
    assert ["Passed." in first, "Failed" in second, "/icount" in first] == [True, True, False]
    assert second.split("\n")[0].count("-->") == 1
    assert {comment["body"] for comment in github.comments[:130]} == {marked}


def test_a_users_token_keeps_one_comment_too(github, report):
    github.user = "admin"
    assert [report()[0], report()[0], len(github.comments)] == [1, 1, 1]


def test_a_job_that_a_push_has_overtaken_leaves_the_comment_alone(github, report):
    github.head = "f" * 40
    assert (report()[0], github.comments) == (1, [])


def test_a_fork_gets_the_summary_and_can_still_be_accepted(github, report):
    github.read_only = True
    code, job = report()
    assert (code, github.comments) == (1, [])
    assert ACCEPT in job.summary
    assert [command.name for command in job.commands] == ["error", "notice"]
    assert "see the job's summary" in job.commands[1].message
    github.comment("admin", ACCEPT)
    assert report()[0] == 0


@pytest.mark.parametrize(("broken", "token"), [("/", TOKEN), ("permission", TOKEN), (None, "")])
def test_without_github_the_verdict_stands(github, report, broken, token):
    github.comment("admin", ACCEPT)
    github.broken = broken
    code, job = report(token=token)
    assert code == 1
    assert "--accept 'f[n=1]' --accept g" in job.summary
    assert report(100, token=token)[0] == 0


def test_the_options_that_judge_are_kept(report):
    code, job = report(args="--accept=g --group-by op")
    assert code == 1
    assert "| operator |" in job.summary
    assert "Failed: 1 case regressed" in job.summary


def test_the_line_is_marked_where_the_diff_shows_it(repo, action, capsys):
    file, name = "a, b:c.py", "f%0A,x=1\n::add-mask::y"
    head = repo.commit("As pushed", {file: "def f():\n    slow()\n"})
    repo.commit("As merged", {file: "import os\n\ndef f():\n    slow()\n"})
    own = Cause("f", 20, 0, "f", file, 4, "slow()", "now calls slow", in_repository=True)
    causes = {name: (own,), "g": (own,), "h": (replace(own, in_repository=False),)}
    found = compare_runs(*(run_of(*(result(id, n) for id in causes)) for n in (100, 120)))
    cases = tuple(replace(case, causes=causes[case.id]) for case in found.cases)
    action("annotating").annotate(replace(found, cases=cases), head)
    marked, unplaced = obeyed(capsys.readouterr().out)
    title = r"icount: f%0A,x=1\n::add-mask::y regressed, and 1 more case"
    assert marked[:2] == ("error", {"file": file, "line": "2", "title": title})
    assert "g: instructions +20.00%, beyond 1%\nfrom a, b:c.py:4 in f: now calls" in marked.message
    assert unplaced.properties == {"title": "icount: h regressed"}
