"""Installs icount into an environment of its own: `python install.py SOURCE FOLDER`.

The Python under test only lends its interpreter. Its packages stay as they are.
"""

import re
import subprocess
import sys
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

_NOT_NEEDED = re.compile(r"torch(?![\w.-])|.*;.*\bextra *==")  # only workers import torch


def install(source: str, folder: Path) -> None:
    python = str(folder / "bin/python")
    # Debian's Python has no ensurepip, and uv's environments have no pip.
    own_pip = find_spec("ensurepip") is not None
    _run(sys.executable, "-I", "-m", "venv", *["--without-pip"] * (not own_pip), str(folder))
    pip = [python, "-I", "-m", "pip"] if own_pip else [sys.executable, "-mpip", "--python", python]
    pip += ["install", "--quiet", "--disable-pip-version-check"]
    _run(*pip, "--no-deps", source)
    packages = [str(path) for path in folder.glob("lib/*/site-packages")]
    (icount,) = distributions(name="icount-bench", path=packages)
    needed = [text for text in icount.requires or () if not _NOT_NEEDED.match(text)]
    # The job's pip sees the packages on PYTHONPATH, which the later steps do not.
    _run(*pip, "--no-warn-conflicts", "--ignore-installed", *needed)


def _run(*command: str) -> None:
    if code := subprocess.run(command).returncode:
        print(f"error: cannot install icount: `{' '.join(command)}` exited with {code}")
        sys.exit(3)


if __name__ == "__main__":
    install(sys.argv[1], Path(sys.argv[2]))
