"""torch is loaded only for the cases that use it."""

import subprocess
import sys
from dataclasses import replace

import pytest

import icount
from harness import cli, result, run_of
from icount.measure import native, rehearsal
from icount.measure.build import locate
from icount.measure.side import Side
from icount.measure.source import uses_torch
from icount.results import fingerprint
from icount.results.environment import NO_DISPATCH, Counting, Environment

TIMED = icount.Options(measure="time", max_pairs=1)
FILES = {
    "lib.py": """
import importlib.util, itertools, threading
AVAILABLE, calls = importlib.util.find_spec("torch"), itertools.count()
def deep():
    import torch
def forgiving():
    try:
        import torch
    except BaseException:
        pass
def threaded():
    thread = threading.Thread(target=deep)
    thread.start()
    thread.join()
def late():
    if next(calls) == 400:
        deep()
""",
    "model.py": "import torch",
    "linked.py": "import ctypes; ctypes.CDLL('libc10.so')",
    "suite.yaml": """
path: .
imports: [lib]
benchmarks:
  plain: {setup: "import sys; assert lib.AVAILABLE and 'torch' not in sys.modules", stmt: pass}
  never: {setup: "x = torch.ones(1) if threads > 1 else 1", stmt: x + x}
  numpy: {setup: "import numpy as np; assert np.random.randint(1000) == 684", stmt: pass}
  named: {setup: "def f(): return torch.ones(1)", stmt: f()}
  after_numpy: {setup: import numpy, stmt: lib.deep()}
  deep: {stmt: lib.deep()}
  forgiving: {stmt: lib.forgiving()}
  threaded: {setup: lib.threaded(), stmt: pass}
  late: {stmt: lib.late()}
  cold_import: {cold: true, stmt: import colorsys}
""",
    "model.yaml": "{path: ., imports: [model], benchmarks: {imported: {stmt: pass}}}",
    "linked.yaml": "{path: ., imports: [linked], benchmarks: {linked: {stmt: pass}}}",
}


def cases_of(folder, text):
    (folder / "suite.yaml").write_text(text)
    return icount.load_cases(folder / "suite.yaml")


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return folder / "bin/python"


@pytest.mark.parametrize(
    ("setup", "known"),
    [
        ("x = [torch.ones(1)]", True),
        ("from torch.nn import Linear", True),
        ("class M(torch.nn.Module): pass", True),
        ("import torchless  # torch.ones(1)", False),
        ("x = 'torch.ones(1)'", False),
        ("def f(): return torch.ones(1)", False),
        ("if threads > 1: import torch", False),
        ("x = threads > 1 and torch.ones(1)", False),
    ],
)
def test_only_a_use_that_no_run_could_avoid_is_taken_from_the_definition(tmp_path, setup, known):
    (case,) = cases_of(tmp_path, f'benchmarks: {{a: {{setup: "{setup}", stmt: pass}}}}')
    assert uses_torch(case) is known
    assert uses_torch(replace(case, mode="script"))


@pytest.mark.slow
def test_running_a_case_shows_which_library_it_needs(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    side = Side.of(locate(None, None), icount.load_cases(tmp_path))
    with native.native_server(side.build, counts=False) as server:
        *_, side = rehearsal.rehearse(side, server, icount.Options(), lambda step: None)
    assert {id: state.reason for id, state in side.states.items() if not state.ok} == {}
    found = {id: state.rehearsal.case.library for id, state in side.states.items()}
    assert found == dict.fromkeys(found, "torch") | {"plain": None, "never": None, "numpy": "numpy"}


@pytest.mark.slow
def test_a_run_that_never_uses_torch_names_it_without_importing_it(tmp_path):
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch/__init__.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w')")
    (tmp_path / "torch/version.py").write_text("__version__ = '9.9'")
    cases = cases_of(tmp_path, "benchmarks: {a: {stmt: sum(range(100))}}")
    run = icount.run(cases, env={"PYTHONPATH": str(tmp_path)}, options=icount.Options(max_pairs=1))
    assert run["a"].instructions.per_call > 1000
    assert run["a"].time.median_ns > 0
    assert run.environment.torch.version == "9.9"
    assert not (tmp_path / "imported").exists()


def test_a_build_without_torch_measures_the_cases_that_do_not_use_it(tmp_path, bare):
    suite = """
benchmarks:
  plain: {stmt: sum(range(100))}
  optional: {requires: [torch], stmt: torch.ones(1)}
  device: {requires: [cuda], stmt: torch.ones(1)}
  direct: {stmt: torch.ones(1)}
  named: {setup: "def f(): return torch.ones(1)", stmt: f()}
"""
    run = icount.run(cases_of(tmp_path, suite), python=bare, options=TIMED)
    assert [case.status for case in run.cases] == ["ok", "skipped", "skipped", "failed", "failed"]
    assert all(case.reason.endswith("No module named 'torch'") for case in run.cases[3:])
    assert run.environment.torch is None


def test_doctor_passes_a_build_without_torch(bare):
    outcome = cli("doctor", "--quick", "--python", bare)
    assert outcome.code == 0
    assert "only cases that do not use it" in outcome.out


def test_the_dispatch_level_of_a_run_without_torch_matches_any_other():
    def counted(dispatch, count):
        counting = Counting(engine="fork", pricing="2", dispatch=dispatch)
        environment = Environment(counting=counting, timing_dispatch=dispatch)
        return run_of(result("a", count), environment=environment)

    plain, loaded = counted(NO_DISPATCH, 1000), counted("AVX2", 2000)
    comparison = icount.compare_runs(plain, loaded)
    assert (comparison["a"].verdict, comparison.warnings) == ("regressed", ())
    assert fingerprint.differences(plain.environment, loaded.environment) == []
    assert fingerprint.joined(plain.environment, loaded.environment) == loaded.environment
