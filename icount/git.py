"""Questions to git whose answer icount can do without."""

import os
import subprocess

_SECONDS = 60


def ask_git(folder: str | os.PathLike[str] | None, *arguments: str) -> str:
    """Empty where git is missing or refuses."""
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            cwd=folder,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.strip()
