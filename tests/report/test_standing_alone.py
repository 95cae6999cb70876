"""A red row says where to look, in every text format, and the comment needs nothing beside it."""

import csv
import json
import re
import shlex
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import typer.main
from markdown_it import MarkdownIt

from harness import result, run_of
from icount import Advice, Cause, CheckResult, compare_runs, load_cases, render
from icount.cli import app
from icount.measure.host import command_without_secrets
from icount.measure.side import CaseState
from icount.report import wording
from icount.results.environment import Environment, Git, Loaded, Python
from icount.results.run import Statement

OLD, NEW, URL = "a" * 40, "b" * 40, "https://example.com/team/net"
PLACE = {"function": "norm", "file": "my src/net.py", "line": 11, "in_repository": True}
CLONE = Cause("aten::clone", 6655, 1, source="    x = x.clone()", what="now calls clone", **PLACE)
CAUSES = (
    CLONE,
    Cause("deepcopy", 900, 0, "deepcopy", "copy.py", 128, "y = f(x)", "runs 200 times, was 20"),
    replace(CLONE, name="(bindings)", delta=2136, delta_calls=0),
)


def committed(commit, **facts):
    return Environment(git=Git(commit=commit, url=URL), **facts)


def compared(causes=CAUSES, old=None, new=None, id="norm[n=4]", **judging):
    statement = Statement(text="net.norm(x)", definitions="bench marks/suite.yaml")
    runs = (
        run_of(result(id, count, statement=statement), result("same", 5), environment=environment)
        for count, environment in ((1000, old or committed(OLD)), (1200, new or committed(NEW)))
    )
    found = compare_runs(*runs, **judging)
    return replace(found, cases=(replace(found.cases[0], causes=causes), *found.cases[1:]))


def commands(comparison):
    tokens = MarkdownIt().parse(render(comparison, "markdown"))
    return [shlex.split(token.content) for token in tokens if token.info == "sh"]


def reproduction(comparison):
    """As icount's own parser reads it."""
    _, name, *words = commands(comparison)[0]
    given = typer.main.get_command(app).commands[name].make_context(name, words).params
    return {key: list(value) if isinstance(value, tuple) else value for key, value in given.items()}


def test_the_first_cause_has_its_place_what_changed_and_its_line():
    lines = [
        "from my src/net.py:11 in norm: now calls clone",
        "     > x = x.clone()",
        "     aten::clone +6,655 (+1 call), (bindings) +2,136",
        " and copy.py:128 in deepcopy: runs 200 times, was 20; +900 instructions",
    ]
    assert render(compared()).splitlines()[2:6] == [f"    {line}" for line in lines]
    failure = ElementTree.fromstring(render(compared(), "junit")).find(".//failure")
    assert failure.get("message").endswith(f"beyond 1%, {lines[0]}")
    assert failure.text.splitlines()[-4:] == lines
    row = next(csv.DictReader(render(compared(), "csv").splitlines()))
    assert row["causes"].startswith("my src/net.py:11 in norm: now calls clone; aten::clone +6,655")
    assert "`x = x.clone()`; and copy.py:128" in row["causes"]


@pytest.mark.parametrize(
    ("cause", "text"),
    [
        (Cause("aten::clone", 4210, 1), "aten::clone +4,210 (+1 call)"),
        (Cause("f", -96, -2, "f"), "f; -96 instructions (-2 calls)"),
        (Cause("f", 96, 0, "f", "<attrs generated init>", 2), "<attrs generated init>:2 in f; +96"),
        (Cause("(python)", 9, 0, "(statement)", "s.yaml", 7), "s.yaml:7; (python) +9"),
        (Cause("f", 36_900, 0, "f", metric="kept_bytes"), "f; +36.9 kB kept_bytes"),
        (Cause("f", 0.001, 0, "f", metric="waits"), "f; +0.001 waits"),
    ],
)
def test_a_cause_says_as_much_as_is_known_in_the_unit_of_its_metric(cause, text):
    assert next(wording.cause_lines([cause])).startswith(f"from {text}")


def test_the_comment_has_both_commits_the_threshold_the_statement_and_a_link():
    text = render(compared(threshold="5%"), "markdown")
    assert f"Old: [`{OLD[:10]}`]({URL}/commit/{OLD}). New: [`{NEW[:10]}`]" in text
    assert "Threshold: instructions 5%." in text
    assert "The statement is `net.norm(x)`." in text
    assert f"[`my src/net.py:11`]({URL}/blob/{NEW}/my%20src/net.py#L11) in `norm`: now" in text
    assert "```python\nx = x.clone()\n```" in text
    assert "And `copy.py:128` in `deepcopy`" in text


@pytest.mark.parametrize(
    ("git", "link"),
    [
        (Git(commit=NEW), f"../blob/{NEW}/"),
        (Git(commit=NEW, url="javascript:x"), f"../blob/{NEW}/"),
        (
            Git(commit=NEW, url="https://gitlab.example.com/a/b"),
            "https://gitlab.example.com/a/b/-/",
        ),
        (Git(commit=NEW, url=URL, dirty=True), None),
        (None, None),
    ],
)
def test_a_line_is_linked_only_in_a_commit_that_holds_it(git, link):
    text = render(compared(new=Environment(git=git)), "markdown")
    assert f"net.py:11`]({link}" in text if link else "#L11" not in text


def test_the_comment_reproduces_two_commits_and_its_options_accept_them():
    built = committed(NEW, loaded=Loaded(built="1", command="make -j 2"))
    found = compared(new=built, threshold="5%", gate="counts", fail_on="added")
    given = reproduction(found)
    assert given["definitions"] == ["bench marks/suite.yaml"]
    assert (given["patterns"], given["git"]) == (["norm[n=4]"], [OLD, NEW])
    assert (given["build"], given["measure"]) == ("make -j 2", "counts")
    assert (given["gate"], given["fail_on"]) == (["counts"], ["added"])
    assert given["threshold"] == ["instructions=5%,time=5%"]
    option, pattern = commands(found)[1]
    assert (option, compared(accept=pattern).exit_code) == ("--accept", 0)
    assert commands(compared(threshold="50%")) == []


def test_two_builds_are_reproduced_by_what_differs_between_them():
    old, new = (
        committed(OLD, python=Python(version="3", executable=f"/{n}"), env={"N": n, "TOKEN": "***"})
        for n in "ab"
    )
    given = reproduction(compared(old=old, new=new))
    assert [given[key] for key in ("a", "b", "git")] == ["/a", "/b", None]
    assert [given[key] for key in ("a_env", "b_env", "env")] == [["N=a"], ["N=b"], ["TOKEN"]]


def test_a_check_names_its_baseline_and_the_update_that_accepts_it():
    update = Advice("To accept this:", "icount baseline update perf.baseline run.json")
    found = CheckResult(**vars(compared()), advice=(update,), baseline="perf.baseline")
    assert "Old: the baseline `perf.baseline`" in render(found, "markdown")
    assert reproduction(found)["baseline"] == "perf.baseline"
    assert commands(found)[1] == update.command.split()


def test_a_result_holds_its_statement_and_names_a_built_in_suite_as_a_user_does():
    case = load_cases("overrides")[0]
    expected = Statement(text=case.stmt.source.strip(), definitions="overrides")
    assert CaseState(case).result().statement == expected


@pytest.mark.parametrize(
    ("command", "masked"),
    [
        ("A=1 make -j 2 --target all", "A=1 make -j 2 --target all"),
        ("HF_TOKEN='a b' make; x --api-key k", "HF_TOKEN=*** make; x --api-key ***"),
        ("pip install --index-url https://u:p@h/x .", "pip install --index-url https://***@h/x ."),
        ("docker build --build-arg SECRET=x .", "docker build --build-arg SECRET=*** ."),
    ],
)
def test_a_build_command_is_kept_without_its_secrets(command, masked):
    assert command_without_secrets(command) == masked


def test_a_cause_stays_text_and_the_comment_fits(awkward_names):
    for text in [*awkward_names, "```\n<b>", "\\|`|`", "😀" * 9000]:
        cause = Cause(text, 1, 0, text + "f", text[:60], 1, text, text, in_repository=True)
        found = compared((cause, replace(cause, line=2), replace(cause, line=3)), id=text)
        comment = render(replace(found, cases=found.cases[:1] * 40), "markdown")
        page = MarkdownIt("commonmark").enable("table").render(comment)
        assert len(comment.encode()) <= 60_000
        assert not re.search(r"<(img|b|script|em)\b", page)
        assert all(link.startswith(URL) for link in re.findall(r'href="([^"]*)', page))
        assert "@someone" not in re.sub(r"<code.*?</code>", "", page, flags=re.DOTALL)


@pytest.mark.parametrize("format", ["table", "markdown", "junit", "csv", "json"])
def test_no_name_or_reason_is_a_workflow_command(format):
    names = ["::error::a", " ::add-mask::b", "c ##[error]d"]
    reason = "\n".join(["Traceback", *names])
    new = run_of(*(result(name, status="failed", reason=reason) for name in names))
    text = render(compare_runs(run_of(result("x", 1)), new), format)
    assert not re.search(r"^\s*::|##\[", text, re.MULTILINE)
    if format == "json":
        assert json.loads(text)["cases"][0]["reason"] == reason
    if format == "junit":
        assert reason in ElementTree.fromstring(text).find(".//error").text
