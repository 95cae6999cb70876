"""icount itself on the oldest Python and dependencies that it allows, and on the newest."""

import os
import subprocess

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

import icount
import pythons
from harness import ROOT

try:
    import tomllib
except ImportError:
    import tomli as tomllib

# These hold only with the versions in requirements-dev.txt.
PINNED = ("each_schema_is_checked_in", "the_development_requirements", "the_package_declares")
SUITE = """
setup: x = torch.ones(4, 4); model = torch.nn.Linear(4, 4)
benchmarks:
  linear: {stmt: model(x), backward: [false, true]}
  fused: {stmt: (x + x).relu(), modes: [script, compile]}
"""


def host(name, folder):
    """A function that runs that Python, with this icount installed."""
    base = pythons.installed(name) / "bin/python"
    make = [base, "-m", "venv", "--without-pip", "--system-site-packages", folder / "venv"]
    subprocess.run(make, check=True)
    (packages,) = folder.glob("venv/lib/python*/site-packages")
    (packages / "icount.pth").write_text(f"{ROOT}\n{ROOT / 'analysis'}\n{ROOT / 'tests'}\n")
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}

    def run(*words):
        command = [folder / "venv/bin/python", "-m", *words]
        done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-20_000:] + done.stderr

    return run


def test_the_oldest_versions_that_are_tested_are_the_oldest_that_are_allowed():
    def versions(texts):
        found = map(Requirement, texts)
        return {each.name: Version(only.version) for each in found for only in each.specifier}

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [text for texts in project["optional-dependencies"].values() for text in texts]
    allowed = versions([*project["dependencies"], *extras])
    lines = (ROOT / "requirements-oldest.txt").read_text().splitlines()
    pinned = (ROOT / "requirements-dev.txt").read_text().splitlines()
    oldest = versions(line for line in lines if "==" in line)
    oldest["apache-tvm"] = Version(
        versions(p for p in pinned if "tvm" in p)["apache-tvm"].base_version
    )
    assert {name: oldest.get(name) for name in allowed} == allowed


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_oldest_dask_runs_a_pair(tmp_path):
    test = "tests/measure/test_cluster.py"
    host("oldest", tmp_path)("pytest", test, "-k", "a_pair_stays", "--basetemp", tmp_path / "t")


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["oldest", "newest"])
def test_stored_results_and_settings_are_read(name, tmp_path):
    tests = ["tests/workflows/history/test_migration.py", "tests/suite/test_python_suites.py"]
    tests += ["tests/end_to_end/test_release.py"]
    host(name, tmp_path)("pytest", *tests, "-m", "not slow", "--basetemp", tmp_path / "t")


@pytest.mark.slow
@pytest.mark.parametrize("name", pythons.longest(["oldest", "newest"]))
def test_the_quick_tests_pass(name, tmp_path):
    chosen = ["-m", "not slow", "-k", " and ".join(f"not {words}" for words in PINNED)]
    host(name, tmp_path)("pytest", *chosen, "--basetemp", tmp_path / "t", "--tb=short")


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.longest
def test_the_oldest_torch_is_counted_and_timed(tmp_path):
    suite, output = tmp_path / "suite.yaml", tmp_path / "run.json"
    suite.write_text(SUITE)
    host("oldest", tmp_path)("icount", "run", suite, "--max-pairs", "1", "-o", output)
    run = icount.load_run(output)
    assert run.environment.torch.version.startswith("2.0.0")
    assert [bool(case.instructions and case.time) for case in run.cases] == [True] * 4
    assert "aten::addmm" in {row.name for row in icount.explain(run, "linear").rows}
