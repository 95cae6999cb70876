"""The facts of a run that the supervisor can see for itself."""

import platform
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from icount.results.environment import Git

_SECRET = re.compile("TOKEN|SECRET|PASSW|CREDENTIAL|AUTH(?!OR)|(^|_)(API)?KEY(_|$)", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(?<=://)[^/@\s]+(?=@)")


def cpu() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1].strip() if model else platform.machine()


def git_state(*folders: Path) -> Git | None:
    """That of the first folder whose files a repository tracks."""
    for folder in folders:
        commit = _git(folder, "rev-parse", "HEAD")
        if commit and _git(folder, "check-ignore", ".") is None:  # such as a .venv inside it
            changes = _git(folder, "--no-optional-locks", "status", "--porcelain", "-uno")
            return Git(commit=commit, dirty=bool(changes))
    return None


def without_secrets(variables: Mapping[str, str]) -> dict[str, str]:
    """Runs get attached to pull requests."""
    return {
        name: "***" if _SECRET.search(name) else _URL_PASSWORD.sub("***", value)
        for name, value in variables.items()
    }


def _git(folder: Path, *arguments: str) -> str | None:
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, capture_output=True, errors="replace", timeout=30
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout.strip()
