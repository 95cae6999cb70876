"""What version 0.1.0 wrote still opens, and means what it meant. See tests/stored/README.md."""

import ast
import json
import shutil

import pytest

import icount
from harness import ROOT, cli

RELEASE = ROOT / "tests" / "stored" / "release"
HASHES = json.loads((RELEASE / "hashes.json").read_text())
VERDICTS = json.loads((RELEASE / "verdicts.json").read_text())
IMPORTED_FROM = {
    "operators.yaml": ["operators.txt"],
    "kernels.yaml": ["unfused.txt", "--dim", "n=64"],
}


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    """Opening a history may migrate it."""
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path / "release"))


def hashes(suite):
    return {case.id: case.definition_hash for case in icount.load_cases(suite)}


def verdicts(document):
    """Each case's verdict, and the verdict and change of both metrics that 0.1.0 had."""

    def judged(metric):
        if not metric:
            return None
        change = metric["change"]
        return f"{metric['verdict']} {'-' if change is None else format(change, '+.6%')}"

    def verdict(case):
        """The release gave none to a case of a history."""
        return None if "commits" in document else case["verdict"]

    return {
        case["id"]: [verdict(case), judged(case["instructions"]), judged(case["time"])]
        for case in document["cases"]
    }


@pytest.mark.parametrize("suite", IMPORTED_FROM)
def test_a_generated_suite_loads_with_its_ids_and_hashes(suite):
    assert hashes(suite) == HASHES[suite]


@pytest.mark.parametrize("suite", IMPORTED_FROM)
def test_importing_again_gives_the_same_ids_and_hashes(suite):
    assert cli("import", *IMPORTED_FROM[suite], "-o", "again.yaml").code == 0
    assert hashes("again.yaml") == HASHES[suite]


def test_the_worker_has_the_names_that_generated_suites_import():
    """By its source, since importing it would load torch and TVM."""
    imported = {
        (node.module.removeprefix("_icount_worker."), alias.name)
        for case in icount.load_cases(*IMPORTED_FROM)
        for snippet in case.setup
        for node in ast.walk(ast.parse(snippet.source))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    assert imported == {("tvmscript", name) for name in ("Module", "saved", "tensor")}
    for module, name in imported:
        tree = ast.parse((ROOT / "icount" / "worker" / f"{module}.py").read_text())
        assert name in [getattr(node, "name", None) for node in tree.body]


@pytest.mark.slow
def test_the_generated_suites_still_run():
    cases = icount.load_cases(*IMPORTED_FROM, patterns=["aten.*", "relu"])
    run = icount.run(cases, options=icount.Options(measure="time", max_pairs=1))
    assert [(case.status, case.reason) for case in run.cases] == [("ok", None)] * 5


@pytest.mark.parametrize("command", VERDICTS)
def test_stored_results_get_the_verdicts_that_the_release_gave(command):
    outcome = cli(*command.split(), "--format", "json")
    assert outcome.code == VERDICTS[command]["exit_code"], outcome.err
    assert verdicts(outcome.json()) == VERDICTS[command]["cases"]


@pytest.mark.parametrize(("commit", "run"), [("v1", "old.json"), ("v2", "new.json")])
def test_the_history_gives_its_runs_back_whole(commit, run):
    (stored,) = icount.runs_in_history("history.db", commit)
    assert stored.to_json() == icount.load_run(run).to_json()
