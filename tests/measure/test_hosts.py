"""Other users and other Pythons, in a folder with spaces and accents."""

import importlib.util
import os
import py_compile
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

import icount
from harness import ROOT, cli
from icount.measure.processes.server import Server

pytestmark = pytest.mark.slow

NOBODY = 65534
SYSTEM = "/usr/bin/python3"
CHOSEN = ("nothing", "add", "add_and_dim", "restored", "first_call", "mlp", "scripted", "hashed")
OPTIONS = [*(word for id in CHOSEN for word in ("-k", id)), "--max-pairs", "1"]


@pytest.fixture
def home(suites):
    """Unlike tmp_path, any user can reach it."""
    with tempfile.TemporaryDirectory(prefix="Zoë's dossier ") as name:
        shutil.copytree(suites, Path(name, "les bancs d'éssai"))
        yield Path(name)


def check(run):
    assert [case.id for case in run.cases if not (case.instructions and case.time)] == []
    assert run["add"].measurements.keys() == icount.METRICS.keys()
    count = {case.id: case.instructions.per_call for case in run.cases}
    assert 0 == count["nothing"] < 1.01 * count["add"] < count["add_and_dim"]
    assert count["hashed"] > 50_000  # a miss of the type cache hashes too, and counts as nothing
    assert "aten::addmm" in {row.name for row in icount.explain(run, "mlp").rows}


@pytest.mark.skipif(os.getuid() != 0, reason="every test is run by such a user already")
@pytest.mark.exhaustive
def test_a_user_who_is_not_root_and_has_no_home(home):
    search = os.pathsep.join([str(ROOT), str(ROOT / "analysis"), sysconfig.get_path("purelib")])
    env = {"PATH": os.environ["PATH"], "HOME": "/nonexistent", "TMPDIR": str(home)}
    shutil.chown(home, NOBODY)

    def as_nobody(*words):
        return subprocess.run(
            [SYSTEM, *words],
            cwd=home,
            env=env | {"PYTHONPATH": search},
            user=NOBODY,
            group=NOBODY,
            extra_groups=[],
            capture_output=True,
            text=True,
        )

    # It does not import icount: where only that fails for another user, the test must fail.
    probe = f"import pydantic_core; open({str(ROOT / 'icount/__init__.py')!r})"
    if not os.path.exists(SYSTEM) or as_nobody("-c", probe).returncode:
        pytest.skip(f"another user cannot load this environment with {SYSTEM}")
    done = as_nobody("-m", "icount", "run", "les bancs d'éssai", *OPTIONS, "-o", "ré sultat.json")
    assert done.returncode == 0, done.stdout + done.stderr
    check(icount.load_run(home / "ré sultat.json"))
    assert not list(home.glob("icount-*"))


@pytest.mark.exhaustive
@pytest.mark.parametrize("version", ["3.10", "3.12", "3.13"])
def test_a_build_on_another_python(version, home, record_property):
    build = ROOT / f".tools/python-{version}"
    if not build.exists():
        pytest.skip("`make test-exhaustive` installs it, given conda")
    copies = [home / "py", home / "la même, sous un nom bien plus long"]
    for copy in copies:
        copy.symlink_to(build)
    sides = ["--a", copies[0], "--b", copies[1], "--gate", "counts", "-j", "2", "-o", home]
    outcome = cli("ab", home / "les bancs d'éssai", *OPTIONS, *sides, "--format", "json")
    assert outcome.code == 0, outcome.out + outcome.err
    run = icount.load_run(home / "b.json")
    assert run.environment.python.version.startswith(version)
    assert run.environment.python.executable != sys.executable
    check(run)
    cases = outcome.json()["cases"]
    assert {case["verdict"] for case in cases} == {"unchanged"}
    changes = {case["id"]: abs(case["instructions"]["change"] or 0) for case in cases}
    record_property("training step", changes.pop("mlp"))  # see docs/method/counting.md
    assert max(changes.values()) < 0.001


def test_a_worker_uses_no_bytecode_of_its_own_and_never_lists_its_folder(tmp_path):
    """Whether a .pyc or a __pycache__ is there would move the heap, and so the raw counts."""
    worker = shutil.copytree(
        ROOT / "icount/worker", tmp_path / "w", ignore=lambda *_: ["__pycache__"]
    )
    (tmp_path / "stale.py").write_text("raise SystemExit(7)")
    stale = importlib.util.cache_from_source(worker / "requests.py")
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(tmp_path / "stale.py", stale, invalidation_mode=unchecked)
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        f"sys.addaudithook(lambda e, a: e == 'os.listdir' and a[0] == '{worker}' and os._exit(8))"
    )
    env = {"PYTHONPATH": str(tmp_path)}
    with Server([sys.executable, str(worker / "main.py")], env, ["describe"]) as server:
        server.wait(torch=False)
    assert list(worker.rglob("*.pyc")) == [Path(stale)]
