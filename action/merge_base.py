"""The step that measures. It runs the pull request's code, so it is given no token."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TextIO

import counts
import job
from icount import InputError
from icount.git import ask_git


def main() -> None:
    results = Path(tempfile.mkdtemp(prefix="icount-", dir=os.environ["RUNNER_TEMP"]))
    job.set_output("results", results)
    with job.without_commands(), (results / "log.txt").open("w", encoding="utf-8") as log:
        try:
            code = _run(_arguments(results), log)
        except InputError as error:
            _say(f"error: {error}\n", log)
            code = error.exit_code
    job.set_output("exit-code", code)
    job.set_output("counts-kept", str(os.path.isdir(counts.folder())).lower())


def _arguments(results: Path) -> list[str]:
    target = os.environ["INPUT_BASE"]
    base = ask_git(None, "merge-base", "--", target, "HEAD")
    if not base:
        raise InputError(
            f"HEAD has no merge base with '{target}'. Check out with fetch-depth: 0, and set base "
            "outside a pull request"
        )
    if base == ask_git(None, "rev-parse", "HEAD"):
        raise InputError(f"HEAD is already part of '{target}', so there is nothing to compare")
    try:
        words = shlex.split(f"{os.environ['INPUT_DEFINITIONS']} {os.environ['INPUT_ARGS']}")
    except ValueError:
        raise InputError("cannot split definitions and args: is a quote never closed?") from None
    python, build = os.environ["INPUT_PYTHON"], os.environ["INPUT_BUILD"]
    defaults = [f"--python={python}", f"--build={build}"]  # `args` come later, and outrank them
    return ["ab", *defaults, *words, "--git", base, "HEAD", "-o", str(results)]


def _run(arguments: list[str], log: TextIO) -> int:
    """Isolated, so that neither the checkout nor PYTHONPATH replaces one of icount's modules."""
    with subprocess.Popen(
        [sys.executable, "-I", "-m", "icount", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            _say(line, log)
    return process.returncode if process.returncode >= 0 else 3


def _say(text: str, log: TextIO) -> None:
    for stream in (sys.stdout, log):
        print(text, end="", file=stream, flush=True)


if __name__ == "__main__":
    main()
