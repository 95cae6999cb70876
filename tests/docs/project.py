"""Where the manual's commands run: examples/, and the files that a reader would have.

It is a repository. `main`, tagged v1.2, has the old library of the demo, and HEAD the new one.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from harness import RECORDED, ROOT
from readers import CALLGRIND, DOCUMENTS, LOG, TABLES

_DEMO = ROOT / "examples/demo"
_SUITE = """\
imports: [tinynet]
benchmarks:
  normalise: {setup: x = torch.rand(8), stmt: tinynet.normalise(x)}
"""
_TRAIN = "import sys, torch\nopen(sys.argv[-1]).close()\ntorch.ones(4, 4).relu().sum()\n"
_SETUP = (
    "import setuptools\nsetuptools.setup(name='tinynet', py_modules=['tinynet'], packages=[])\n"
)
_BUILDS = ("old", "new")


def create(folder: Path) -> None:
    shutil.copytree(ROOT / "examples", folder / "examples")
    shutil.copy(ROOT / "Makefile", folder)
    shutil.copytree(ROOT / "scripts", folder / "scripts")
    # No link: a new __pycache__ in the real one, which is on sys.path, would move others' counts.
    shutil.copytree(ROOT / "analysis", folder / "analysis")
    _write(folder, _code() | _results())
    for build in _BUILDS:
        (folder / build / "bin/python").chmod(0o755)
    for command in (
        "init -b main",
        "add tinynet.py setup.py benchmarks",
        "commit -m First",
        "tag v1.2",
        "switch -c change",
    ):
        _git(folder, command)
    shutil.copy(_DEMO / "new/tinynet.py", folder)
    _git(folder, "commit -am Second")


def _code() -> dict[str, str | bytes]:
    return {
        "tinynet.py": (_DEMO / "old/tinynet.py").read_text(),
        "setup.py": _SETUP,
        "train.py": _TRAIN,
        "small.toml": "",
        "bench.yaml": "benchmarks:\n  add: {params: {n: [4, 64]}, stmt: torch.ones(n) + 1}\n",
        "suite.yaml": _SUITE,
        "benchmarks/suite.yaml": f"path: [..]\n{_SUITE}",
        **{f"{n}/tinynet.py": (_DEMO / n / "tinynet.py").read_text() for n in _BUILDS},
        **{f"{n}/bin/python": f'#!/bin/sh\nexec "{sys.executable}" "$@"\n' for n in _BUILDS},
    }


def _results() -> dict[str, str | bytes]:
    """The new side has regressed."""
    old, new = ((RECORDED / name).read_text() for name in ("a.json", "b.json"))
    table = "Case Name,Execution Time\na,{}\nadd_M1_N1_K1_cpu,900\n".format
    return {
        **dict.fromkeys(["old.json", "a.json"], old),
        **dict.fromkeys(["new.json", "b.json", "run.json"], new),
        **dict.fromkeys(["expected.csv", "operator_benchmark.csv"], table(8)),
        **{f"r{n}.csv": table(5 + n / 10) for n in (1, 2, 3, 4)},
        "runs.tsv": TABLES[1],
        "pytest.json": json.dumps(DOCUMENTS[1]),
        "callgrind.out.1200": CALLGRIND,
        "callgrind.out.1234": CALLGRIND,
        "operator_inp_logs/torchbench_train/resnet50_training.txt": LOG,
    }


def _write(folder: Path, files: dict[str, str | bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def _git(folder: Path, command: str) -> None:
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(
        ["git", *settings, *command.split()], cwd=folder, check=True, capture_output=True
    )
