"""What holds for every command alike."""

import re
from pathlib import Path

import pytest
import typer.main

from harness import RECORDED, cli
from icount.cli import app

A = RECORDED / "a.json"


def leaves(command, *words):
    if not hasattr(command, "commands"):
        return [(words, command)]
    return [leaf for name, sub in command.commands.items() for leaf in leaves(sub, *words, name)]


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("baseline", "update", "perf.baseline", A)
    cli("history", "add", "history.db", A, "--commit", "v1")


def test_every_option_is_explained_in_a_sentence_and_usage_lines_are_plain():
    for words, command in leaves(typer.main.get_command(app)):
        unexplained = [p.name for p in command.params if not (p.help or "").endswith((".", "?"))]
        assert unexplained == [], words
        usage = cli(*words, "-h").out.partition("\n")[0]
        assert not re.search(r"\[\[|\.\.\.\W?\.\.\.", usage), usage


@pytest.mark.parametrize("name", ["perf.baseline", "history.db"])
@pytest.mark.parametrize("command", ["export --format go", "report", "import", "merge"])
def test_no_output_replaces_a_baseline_or_a_history(kept, command, name):
    before = Path(name).read_bytes()
    outcome = cli(*command.split(), A, "-o", name)
    assert outcome.code == 2
    assert re.match(f"error: {name} is a (baseline|history)", outcome.err)
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    "command",
    [
        ["list", RECORDED / "suite.yaml"],
        ["history", "show", "history.db"],
        ["baseline", "update", "perf.baseline", A],
    ],
)
def test_a_misspelt_pattern_gets_one_answer(kept, command):
    outcome = cli(*command, "-k", "trian")
    assert outcome.code == 2
    assert outcome.err == "error: -k 'trian' selects no case: did you mean 'train'?\n"
