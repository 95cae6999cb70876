"""The facts of a run that the supervisor can see for itself."""

import os
import platform
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from icount.git import ask_git
from icount.results.environment import Git
from icount.suite.case import Case

_SECRET = re.compile("TOKEN|SECRET|PASSW|CREDENTIAL|AUTH(?!OR)|(^|_)(API)?KEY(_|$)", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(?<=://)[^/@\s]+(?=@)")


def cpu() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1].strip() if model else platform.machine()


def git_state(cases: Sequence[Case]) -> Git | None:
    """That of the repository which tracks the definitions, or else the working folder."""
    for folder in [*(case.file.parent for case in cases[:1]), Path.cwd()]:
        commit = ask_git(folder, "rev-parse", "HEAD")
        if commit and not ask_git(folder, "check-ignore", "."):  # such as a .venv inside it
            changes = ask_git(folder, "status", "--porcelain", "-uno")
            return Git(commit=commit, dirty=bool(changes))
    return None


def without_secrets(variables: Mapping[str, str]) -> dict[str, str]:
    """Runs get attached to pull requests."""
    return {
        name: "***" if _SECRET.search(name) else _URL_PASSWORD.sub("***", value)
        for name, value in variables.items()
    }


def cache_root() -> str:
    """Where compiled C++ is kept from one run to the next."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "icount")
    return os.path.abspath(os.environ.get("ICOUNT_CACHE") or usual)
