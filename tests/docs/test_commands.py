"""The manual's commands and programs work, page by page and in order.

The quick test gives each measured case a recorded result. The exhaustive one measures.
"""

import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

import icount
from docs import project
from docs.pages import PAGES, TUTORIAL, name_of, steps
from docs.plan import PLAN, How
from harness import RECORDED, Outcome, cli
from icount.cli import app
from icount.measure import running
from icount.measure.side import BuildFacts, CaseState

MEASURES = re.compile(
    r"^icount (run|ab|check|bisect|capture|doctor)\b"
    r"|icount\.(run|run_ab\w*|ab|check|watch|doctor|bisect|capture)\("
    r"|^(import|from) torch",
    re.MULTILINE,
)
BEYOND_REPLAY = re.compile(r"bisect|capture|doctor|[-_]git\b|watch|scheduler|(import|from) torch")
NEEDS_A_SHELL = re.compile(r"[$|&;`]")
# The tutorial starts from an empty folder, in a test of its own.
EXAMPLES = [page for page in PAGES if page != TUTORIAL and any(steps(page))]


def is_icount(step):
    return step.kind == "shell" and step.words[0] == "icount"


def only_reads(step):
    """Whether it is safe and cheap to run without a line in the plan."""
    if step.kind == "shell" and (not is_icount(step) or NEEDS_A_SHELL.search(" ".join(step.words))):
        return False
    return step.kind == "file" or not MEASURES.search(step.text)


def planned(page):
    lines = PLAN.get(name_of(page), {})
    for step in steps(page):
        how = next((how for words, how in lines.items() if words in step.text), None)
        assert how or only_reads(step), f"{step.place}: add {step.text!r} to tests/docs/plan.py"
        yield step, How() if step.kind == "file" else how or How()


def is_quick(step, how):
    if how.cheap or only_reads(step):
        return True
    ours = step.kind == "python" or (is_icount(step) and not NEEDS_A_SHELL.search(step.text))
    return ours and not BEYOND_REPLAY.search(step.text)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        project.create(folder)
    return folder


@pytest.fixture
def in_the_project(template, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(template, tmp_path / "project", symlinks=True))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_NO_BUILD_ISOLATION", "0")  # pip reads this one backwards


@pytest.fixture
def replayed(monkeypatch, in_the_project):
    """Every case gets one recorded result, and ops.yaml stands for what `capture` would write."""
    Path("log").write_text("Operator: aten.t.default\ncnt: 1, ((T([8, 10], f32),), {})\n")
    icount.import_workload("log").save("ops.yaml")
    recorded = icount.load_run(RECORDED / "a.json")

    def measure(state, *_):
        for side in state.sides:
            states = [CaseState.of(case, recorded["add"]) for case in side.cases]
            state.put(side.with_states(states).with_facts(BuildFacts(recorded.environment)))

    monkeypatch.setattr(running, "measure", measure)


def in_a_process(step, plus=""):
    if step.kind == "python":
        command = [sys.executable, "-c", step.text]
    else:
        command = ["sh", "-c", re.sub(r"(\s+# .*)?$", f" {plus}", step.text, count=1)]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return Outcome(done.returncode, done.stdout, done.stderr)


def in_this_process(step):
    if step.kind == "python":
        with contextlib.redirect_stdout(io.StringIO()) as out:
            try:
                exec(compile(step.text, step.place, "exec"), {})
            except SystemExit as ending:
                return Outcome(ending.code, out.getvalue(), "")
        return Outcome(0, out.getvalue(), "")
    arguments, target = redirected(step.words[1:])
    outcome = cli(*arguments)
    if target:
        Path(target).write_text(outcome.out)
    return outcome


def redirected(words):
    return (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)


def check(step, how, outcome):
    __tracebackhide__ = True
    told = f"{step.place}: {step.text}\n{outcome.out}{outcome.err}"
    assert outcome.code == how.exit, told
    printed = {tuple(line.split()) for line in f"{outcome.out}\n{outcome.err}".splitlines()}
    for line in step.shown if how.same_output else ():
        assert line.strip() in ("", "...") or tuple(line.split()) in printed, f"{line}\n{told}"


def to_run(page):
    for step, how in planned(page):
        if step.kind == "file":
            step.save()
        else:
            yield step, how


@pytest.mark.parametrize("page", [*EXAMPLES, TUTORIAL], ids=name_of)
def test_every_command_is_parsed(page):
    for step in steps(page):
        if step.kind == "python":
            compile(step.text, step.place, "exec")
        elif is_icount(step):
            command, words = typer.main.get_command(app), redirected(step.words[1:])[0]
            while words and words[0] in getattr(command, "commands", ()):
                command, words = command.commands[words[0]], words[1:]
            assert not hasattr(command, "commands"), f"{step.place}: {step.text}"
            command.make_context(step.place, words)


def test_the_plan_names_only_what_the_manual_has():
    texts = {name_of(page): [step.text for step in steps(page)] for page in PAGES}
    for name, lines in PLAN.items():
        assert [words for words in lines if not any(words in text for text in texts[name])] == []


@pytest.mark.parametrize("page", EXAMPLES, ids=name_of)
def test_a_page_with_recorded_results(page, replayed):
    for step, how in to_run(page):
        if is_quick(step, how):
            check(step, how, in_a_process(step) if how.cheap else in_this_process(step))


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.longest
@pytest.mark.parametrize(
    "page", [page for page in EXAMPLES if not all(map(only_reads, steps(page)))], ids=name_of
)
def test_a_page_as_typed(page, in_the_project):
    for step, how in to_run(page):
        if how.not_run:
            continue
        outcome = in_a_process(step, how.plus)
        check(step, how._replace(exit=3) if how.undecided else how, outcome)
        assert not how.undecided or "no case could be judged" in outcome.out, outcome
