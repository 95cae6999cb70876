"""Under Valgrind, a benchmark for pytest or asv gets all that a YAML case gets."""

import os
import subprocess
import sys

import pytest

import icount
from harness import cli

pytestmark = pytest.mark.slow

LIBRARY = """
    def total(numbers):
        found = 0
        for number in numbers:
            found += number
        return found
"""
SLOWER = LIBRARY.replace("        return found", "        sorted(numbers)\n        return found")
PROJECT = {
    "pyproject.toml": """
        [tool.pytest.ini_options]
        addopts = "--cov=lib -W error"

        [tool.icount]
        definitions = ["benchmarks"]
        baseline = "counts.baseline"
        measure = "counts"
    """,
    ".gitignore": "__pycache__",
    "lib.py": LIBRARY,
    "benchmarks/suite.yaml": """
        path: ..
        imports: [lib]
        benchmarks:
          total: {setup: "numbers = list(range(100))", stmt: lib.total(numbers)}
    """,
    "benchmarks/test_total.py": """
        import pytest
        import lib

        @pytest.fixture
        def numbers():
            return list(range(100))

        def test_first(benchmark, numbers):
            assert benchmark(lib.total, numbers) == 4950

        @pytest.mark.benchmark
        def test_marked(numbers):
            lib.total(numbers)

        def test_last(benchmark, numbers):
            benchmark(lib.total, numbers)
    """,
    "asv.conf.json": "{}",
    "benchmarks/sums.py": """
        import lib

        class Sums:
            def setup(self):
                self.numbers = list(range(100))
            def time_total(self):
                lib.total(self.numbers)
    """,
}
TESTS = "benchmarks/test_total.py"
IDS = {
    *(f"{TESTS}::test_{name}" for name in ("first", "marked", "last")),
    *("total", "sums.Sums.time_total"),
}


def git(folder, *arguments):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *who, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def project(write, tmp_path_factory):
    """Its first commit has a fast library, and a benchmark that has been rewritten since."""
    folder = write(tmp_path_factory.mktemp("project"), PROJECT)
    write(folder, {TESTS: "def test_first(benchmark): benchmark(int)"})
    git(folder, "init")
    for files in ({}, {**PROJECT, "lib.py": SLOWER}):
        git(write(folder, files), "add", ".")
        git(folder, "commit", "-m", "A change")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield folder


@pytest.fixture(scope="module")
def judged(project):
    outcome = cli("ab", "--git", "HEAD~", "HEAD", "-o", "out", "--format", "json")
    assert outcome.code == 1, outcome.err
    return {case["id"]: case for case in outcome.json()["cases"]}


def test_both_commits_run_the_same_benchmarks_and_the_slow_line_is_named(judged):
    assert judged.keys() == IDS
    for case in judged.values():
        cause = case["causes"][0]
        assert (case["verdict"], cause["file"], cause["line"]) == ("regressed", "lib.py", 5), case


@pytest.mark.parametrize("side", ["a", "b"])
def test_a_statement_counts_alike_in_each_form_and_each_place(judged, project, side):
    run = icount.load_run(project / "out" / f"{side}.json")
    counts = {case.id: case.instructions.per_call for case in run.cases}
    assert counts == dict.fromkeys(IDS, pytest.approx(counts["total"], rel=0.02, abs=500))


def test_pytest_gates_the_selected_tests_against_the_projects_baseline(judged, project):
    assert cli("baseline", "update", "counts.baseline", project / "out" / "a.json").code == 0
    command = [sys.executable, "-m", "pytest", "-p", "pytest_icount", "--icount", "-k", "last"]
    ended = subprocess.run(
        [*command, "--junitxml=unwritten.xml", TESTS],
        capture_output=True,
        text=True,
        env={**os.environ, "COLUMNS": "200"},
    )
    assert ended.returncode == 1, ended.stdout + ended.stderr
    assert "writes no JUnit file" in ended.stderr
    assert "test_last" in ended.stdout
    assert "regressed" in ended.stdout
    assert "test_first" not in ended.stdout
