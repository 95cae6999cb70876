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
_SETTING = re.compile(
    r"""(?P<name>[\w-]+=|--[\w-]+ +(?!-)|Bearer +)(?:"[^"]*"|'[^']*'|[^\s"';&|]+)"""
)
_REMOTE = re.compile(
    r"(?:(?P<web>https?://)(?:[^/]*@)?(?P<site>[\w.-]+(?::\d+)?)/"
    r"|(?:ssh://|git://)?(?:[^/]*@)?(?P<host>\w[\w-]*\.[\w.-]+)(?::\d+/|:/?|/))"
    r"(?P<path>[\w.~-]+(?:/[\w.~-]+?)+?)(?:\.git)?/?"
)


def cpu() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1].strip() if model else platform.machine()


def git_state(cases: Sequence[Case]) -> Git | None:
    """That of the repository which tracks the definitions, or else the working folder."""
    for folder in [*(case.file.parent for case in cases[:1]), Path.cwd()]:
        commit = ask_git(folder, "rev-parse", "HEAD")
        if commit and not ask_git(folder, "check-ignore", "."):  # such as a .venv inside it
            changes = ask_git(folder, "status", "--porcelain", "-uno")
            return Git(commit=commit, dirty=bool(changes), url=web_page(folder))
    return None


def web_page(folder: Path) -> str | None:
    """Of the remote `origin`, without credentials. None for a remote that is a folder."""
    remote = _REMOTE.fullmatch(ask_git(folder, "config", "--get", "remote.origin.url"))
    if not remote:
        return None
    site = f"{remote['web']}{remote['site']}" if remote["web"] else f"https://{remote['host']}"
    return f"{site}/{remote['path']}"


def without_secrets(variables: Mapping[str, str]) -> dict[str, str]:
    """Runs get attached to pull requests."""
    return {
        name: "***" if _SECRET.search(name) else _URL_PASSWORD.sub("***", value)
        for name, value in variables.items()
    }


def command_without_secrets(command: str) -> str:
    """Masks what a variable or an option with a secret's name is set to."""

    def masked(setting: re.Match[str]) -> str:
        name = setting["name"]
        if name.startswith("Bearer") or _SECRET.search(name.strip("-= ").replace("-", "_")):
            return f"{name}***"
        return name + command_without_secrets(setting[0].removeprefix(name))

    return _SETTING.sub(masked, _URL_PASSWORD.sub("***", command))


def cache_root() -> str:
    """Where compiled C++ is kept from one run to the next."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "icount")
    return os.path.abspath(os.environ.get("ICOUNT_CACHE") or usual)
