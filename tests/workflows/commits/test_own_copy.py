"""However the package is reached, each side runs its own commit's code or is refused.

A case reports what it really ran by failing with it, so nothing here needs to be timed or counted.
"""

import importlib.util
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import cli
from icount import load_run

pytestmark = pytest.mark.slow

REPORT = "benchmarks:\n  f:\n    stmt: raise SystemExit(f'ran {mylib.VERSION}')\n"


def versions(repo, file, definitions, others=None):
    repo.commit("Old", {file: "VERSION = 'old'", "bench/suite.yaml": definitions, **(others or {})})
    repo.commit("New", {file: "VERSION = 'new'"})
    repo.write({file: "VERSION = 'uncommitted'"})


def ab(repo, *arguments):
    out = repo.root.parent / "out"
    before = repo.state()
    quick = ("--measure", "time", "--budget", "0.001", "-o", out)
    outcome = cli("ab", "bench", "--git", "HEAD~1", "HEAD", *quick, *arguments)
    assert repo.state() == before
    return outcome, [load_run(file) for file in sorted(out.glob("*.json"))]


def ran(repo, *arguments):
    outcome, runs = ab(repo, *arguments)
    assert runs, outcome.err
    return [run["f"].reason.rpartition("SystemExit: ran ")[2] for run in runs]


def install_editable(repo, python, layout):
    """With the real setuptools, which uses a .pth file for src and a finder hook otherwise."""
    where = "package-dir = {'' = 'src'}" if layout else "packages = ['mylib']"
    repo.write(
        {"pyproject.toml": f"[project]\nname='mylib'\nversion='1'\n[tool.setuptools]\n{where}"}
    )
    options = ["--no-build-isolation", "--no-index", "--no-deps", "--quiet"]
    subprocess.run([python, "-m", "pip", "install", *options, "-e", repo.root], check=True)


def test_path_is_moved_into_each_worktree_and_the_runs_record_it(repo):
    versions(repo, "src/mylib/__init__.py", f"path: [../src]\nsetup: import mylib\n{REPORT}")
    outcome, runs = ab(repo)
    assert [run["f"].reason[-7:] for run in runs] == ["ran old", "ran new"]
    commits = repo.git("rev-parse", "HEAD~1", "HEAD").split()
    assert [run.environment.git.commit for run in runs] == commits
    old, new = (run.environment.imports["mylib"] for run in runs)
    assert old.file != new.file
    assert old.digest != new.digest
    assert "uncommitted changes to __init__.py were not measured" in outcome.err
    assert "very same code" not in outcome.err


@pytest.mark.parametrize(
    ("stmt", "refused"),
    [
        ("exec(open('../train.py').read())", True),
        ("runpy.run_path('../train.py')", True),
        ("subprocess.run([sys.executable, 'train.py'], cwd='..')", True),
        ("ast.parse(open('../train.py').read())", False),
        ("runpy.run_path(mylib.__file__.replace('mylib', 'train'))", False),
    ],
)
def test_a_script_is_not_run_from_the_working_tree(repo, stmt, refused):
    imports = "imports: [ast, mylib, runpy, subprocess, sys]"
    suite = f"path: [..]\n{imports}\nbenchmarks:\n  f:\n    stmt: {stmt}"
    versions(repo, "train.py", suite, {"mylib.py": ""})
    outcome, runs = ab(repo)
    assert ("train.py from your working tree" in " ".join(outcome.err.split())) == refused
    assert [run["f"].status for run in runs] == ([] if refused else ["ok", "ok"])


def test_pythonpath_is_moved_too(repo, monkeypatch):
    versions(repo, "lib/deep/mylib.py", f"imports: [mylib]\n{REPORT}")
    monkeypatch.setenv("PYTHONPATH", "lib/deep")
    assert ran(repo) == ["old", "new"]


@pytest.mark.parametrize(("layout", "mark"), [("src/", "*mylib*.pth"), ("", "*mylib*finder.py")])
def test_an_editable_install_is_outranked(repo, environment, layout, mark):
    python, packages = environment
    lazy = REPORT.replace("stmt: ", "stmt: import mylib; ")
    versions(repo, f"{layout}mylib/__init__.py", lazy)
    install_editable(repo, python, layout)
    assert list(packages.glob(mark))
    assert ran(repo, "--python", python) == ["old", "new"]


def test_a_package_that_is_loaded_before_path_applies_gets_its_own_torch(
    repo, environment, monkeypatch
):
    python, packages = environment
    versions(repo, "mylib/__init__.py", f"imports: [mylib]\n{REPORT}")
    (packages / "early.pth").write_text(f"{repo.root}\nimport mylib")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    assert ran(repo, "--python", python) == ["old", "new"]


def test_a_finder_hook_lends_no_new_module_to_the_old_side(repo, environment):
    python, _ = environment
    suite = "imports: [mylib]\nbenchmarks:\n  f: {setup: import mylib.fast, stmt: pass}"
    repo.commit("Old", {"mylib/__init__.py": "", "bench/suite.yaml": suite})
    repo.commit("New", {"mylib/fast.py": ""})
    install_editable(repo, python, "")
    _, (old, new) = ab(repo, "--python", python)
    assert (old["f"].status, new["f"].status) == ("failed", "ok")
    assert "mylib.fast" in old["f"].reason


def test_a_plain_install_is_outranked_but_not_a_namesake(repo, environment):
    python, packages = environment
    suite = f"path: [.]\nimports: [helper, mylib, data.theirs, data.more]\n{REPORT}"
    others = {"bench/helper.py": "", "data/__init__.py": "raise OSError"}
    versions(repo, "src/mylib/__init__.py", suite, others)
    shutil.copytree(repo.root / "src/mylib", packages / "mylib")
    (packages / "data").mkdir()
    for name in ("__init__", "theirs", "more"):
        (packages / f"data/{name}.py").touch()
    assert ran(repo, "--python", python) == ["old", "new"]


def test_a_package_is_followed_to_another_folder_and_new_helpers_are_lent(repo):
    repo.commit("Old", {"mylib/__init__.py": "VERSION = 'old'"})
    repo.commit("New", {"mylib/__init__.py": None, "src/mylib/__init__.py": "VERSION = 'new'"})
    suite = f"path: [., ../src]\nimports: [helper, mylib]\n{REPORT}"
    repo.write({"bench/suite.yaml": suite, "bench/helper.py": ""})
    assert ran(repo) == ["old", "new"]


def test_what_the_build_makes_is_what_runs(repo):
    versions(
        repo, "source.py", f"path: [../out]\nimports: [mylib]\n{REPORT}", {".gitignore": "out"}
    )
    repo.write({"out/mylib.py": "VERSION = 'stale'"})
    assert ran(repo, "--build", "mkdir out && cp source.py out/mylib.py") == ["old", "new"]


def test_torch_itself_can_be_the_package(repo):
    """The repository holds torch's own __init__.py, and links to the rest of it."""
    installed = Path(importlib.util.find_spec("torch").origin)
    (repo.root / "torch").mkdir()
    for entry in installed.parent.iterdir():
        if entry.name not in ("__init__.py", "__pycache__"):
            (repo.root / "torch" / entry.name).symlink_to(entry)
    for version in ("old", "new"):
        repo.commit(
            version, {"torch/__init__.py": f"{installed.read_text()}\nVERSION = '{version}'"}
        )
    repo.write({"bench/suite.yaml": REPORT.replace("mylib", "torch")})
    _, runs = ab(repo)
    assert [run["f"].reason[-7:] for run in runs] == ["ran old", "ran new"]
    assert runs[0].environment.torch.file != runs[1].environment.torch.file


@pytest.mark.parametrize(
    ("setup", "said"),
    [
        ("import sys; sys.path.insert(0, '../src'); import mylib", "stop the case from changing"),
        ("import mylib, ctypes; ctypes.CDLL('../stale.so')", "have --build make it"),
        ("import math", "no case runs any code of"),
    ],
)
def test_code_that_would_be_the_same_on_both_sides_is_refused(repo, setup, said):
    suite = f"path: [../src]\nsetup: {setup}\nbenchmarks: {{f: {{stmt: pass}}}}"
    versions(repo, "src/mylib/__init__.py", suite)
    torch = Path(importlib.util.find_spec("torch").origin).parent
    shutil.copy(torch / "lib/libshm.so", repo.root / "stale.so")
    outcome, runs = ab(repo)
    assert (outcome.code, runs) == (2, [])
    assert said in outcome.err


def test_compiled_sources_that_nothing_builds_get_a_warning(repo):
    definitions = f"path: [..]\nimports: [mylib]\n{REPORT}"
    repo.commit("Old", {"mylib.py": "VERSION = 1", "bench/suite.yaml": definitions, "op.cpp": ""})
    repo.commit("New", {"op.cpp": "int slower;"})
    assert "op.cpp differs between the commits, and there is no --build" in ab(repo)[0].err


def test_a_build_that_holds_its_worktrees_path_is_resumed(repo):
    loads = "import ctypes; ctypes.CDLL(__path__[0] + '/_k.so')"
    suite = "{path: [..], imports: [mylib], benchmarks: {f: {stmt: pass}}}"
    repo.commit("Old", {"k.c": "int k;", "mylib/__init__.py": loads, "bench/suite.yaml": suite})
    repo.commit("New", {"k.c": "int k = 1;"})
    build = "cc -g -shared k.c -o mylib/_k.so"
    _, first = ab(repo, "--build", build, "--max-pairs", "1")
    outcome, again = ab(repo, "--build", build, "--max-pairs", "1", "--resume")
    assert "cannot resume" not in outcome.err
    assert [run["f"].time for run in again] == [run["f"].time for run in first]
    assert "its --build differs" in ab(repo, "--build", f"{build} -O2", "--resume")[0].err
