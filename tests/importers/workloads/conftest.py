from pathlib import Path

import pytest

import icount
from harness import cli


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write():
    def write(content, name="net.txt"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write


@pytest.fixture
def log(write):
    """Saves calls, each written `add.Tensor ARGS` or `3 add.Tensor ARGS`, as a log."""

    def log(*calls, name="net.txt"):
        lines = []
        for call in calls:
            count, op, args = (call if call[0].isdigit() else f"1 {call}").split(" ", 2)
            args = args if args.endswith("})") else f"(({args},), {{}})"
            lines.append(f"Operator: aten.{op}\ncnt: {count}, {args}\n")
        return write("".join(lines), name)

    return log


@pytest.fixture
def imported():
    """The cases that `icount import ARGUMENTS` writes."""

    def imported(*arguments):
        outcome = cli("import", *arguments, "-o", "suite.yaml")
        assert outcome.code == 0, outcome.err
        return icount.load_cases("suite.yaml")

    return imported


@pytest.fixture
def refusal():
    def refusal(*arguments):
        outcome = cli("import", *arguments, "-o", "refused.yaml")
        assert (outcome.code, Path("refused.yaml").exists()) == (2, False), outcome.err
        return outcome.err

    return refusal


@pytest.fixture
def replay():
    """Runs a case twice in this process, and gives its variables."""
    import torch

    def replay(case):
        scope = {"torch": torch}
        for snippet in (*case.setup, *[case.before_each, case.stmt] * 2):
            exec(snippet.source if snippet else "", scope)
        return scope

    return replay
