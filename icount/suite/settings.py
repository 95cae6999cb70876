"""A project's defaults: the table `[tool.icount]` of its pyproject.toml."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from icount.errors import InputError
from icount.files import decode, read_bytes
from icount.metrics import Thresholds, metrics_named
from icount.suite.case import Case
from icount.suite.faults import did_you_mean, quote
from icount.suite.selection import matches

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_TABLE = "tool.icount"
_MENTIONED = re.compile(
    r"^[ \t]*\[*[ \t]*(tool[ \t]*\.[ \t]*)?\"?icount\"?[ \t]*[].=]", re.MULTILINE
)

_Readers = Mapping[str, Callable[[Any], Any]]


@dataclass(frozen=True)
class Settings:
    """What `load_settings` returns."""

    options: Mapping[str, Any] = field(default_factory=dict)
    """By the name of the option, with `_` for `-`. DEFS is `definitions`."""
    pytest_args: tuple[str, ...] = ()
    cases: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By pattern, the keys that it gives to the cases that it selects."""
    file: Path | None = None

    def applied(self, cases: Sequence[Case]) -> list[Case]:
        """Later patterns outrank earlier ones, and all of them a definition."""
        found = list(cases)
        for pattern, keys in self.cases.items():
            found = [_with(case, keys) if matches(case.id, pattern) else case for case in found]
        return found


def load_settings(folder: str | os.PathLike[str] = ".") -> Settings:
    """From the nearest pyproject.toml that has the table, up to the top of the repository."""
    try:
        start = Path(folder).resolve()
    except OSError:  # the working folder has been deleted
        return Settings()
    for each in (start, *start.parents):
        if os.path.isfile(file := each / "pyproject.toml") and (found := _read(file)):
            return found
        if os.path.exists(each / ".git"):
            break
    return Settings()


def _read(file: Path) -> Settings | None:
    text = decode(read_bytes(file)).text if os.access(file, os.R_OK) else ""
    if not _MENTIONED.search(text):  # a fault elsewhere in the file is no concern of icount's
        return None
    try:
        tools = tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n")).get("tool")
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: not valid TOML: {error}") from None
    if not isinstance(tools, dict) or "icount" not in tools:
        return None

    def beside(name: str) -> str:
        return os.path.relpath(file.parent / name)

    def if_there(name: str) -> str:
        """Else it is a built-in suite, or a command."""
        there = os.path.exists(file.parent / name)
        return os.path.join(".", beside(name)).removeprefix("./" * ("/" in name)) if there else name

    readers: _Readers = {
        "definitions": lambda value: [if_there(name) for name in _texts(value)],
        "baseline": lambda value: beside(_text(value)),
        "python": lambda value: if_there(_text(value)),
        "threshold": lambda value: _checked(Thresholds.parse, _texts(value)),
        "gate": lambda value: [_checked(metrics_named, text) for text in _texts(value)],
        **dict.fromkeys(("env", "fail-on", "accept", "pytest-args"), _texts),
        **dict.fromkeys(("measure", "timeout", "budget", "max-memory", "jobs"), _word),
        "cases": _table,
    }
    options = _keys(tools["icount"], readers, f"{file}: [{_TABLE}]")
    cases = {
        pattern: _keys(keys, _OF_A_CASE, f"{file}: [{_TABLE}.cases.{quote(pattern, 200)}]")
        for pattern, keys in options.pop("cases", {}).items()
    }
    arguments = tuple(options.pop("pytest_args", ()))
    return Settings(options, arguments, cases, file)


def _keys(table: object, readers: _Readers, place: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"{place}: expected a table of keys")
    found = {}
    for key, value in table.items():
        if (read := readers.get(key.replace("_", "-"))) is None:
            hint = did_you_mean(key, readers) or f"the keys here are {', '.join(readers)}"
            raise InputError(f"{place}: unknown key {quote(key)}: {hint}")
        try:
            found[key.replace("-", "_")] = read(value)
        except InputError as error:
            raise InputError(f"{place}: {key}: {error}") from None
    return found


def _text(value: object) -> str:
    if not (isinstance(value, str) and value and value.isprintable()):
        raise InputError(f"expected a text in quotes, not {quote(str(value))}")
    return value


def _word(value: object) -> str:
    return str(value) if type(value) in (int, float) else _text(value)


def _texts(value: object) -> list[str]:
    return [_text(each) for each in (value if isinstance(value, list) else [value])]


def _table(value: object) -> object:
    if not isinstance(value, dict):
        raise InputError(f'expected tables like [{_TABLE}.cases."test_add*"]')
    return value


def _positive(value: object) -> float:
    if isinstance(value, bool) or not (isinstance(value, (int, float)) and 0 < value < 1e300):
        raise InputError(f"expected a number above zero, not {quote(str(value))}")
    return float(value)


def _checked(check: Callable[[Any], object], value: Any) -> Any:
    check(value)
    return value


_OF_A_CASE: _Readers = {
    "threshold": lambda value: Thresholds.parse(_texts(value)),
    "tags": _texts,
    "aliases": _texts,
    "weight": _positive,
    "timeout": _positive,
}


def _with(case: Case, keys: Mapping[str, Any]) -> Case:
    return replace(
        case,
        thresholds=keys.get("threshold", Thresholds()).over(case.thresholds),
        tags=tuple(dict.fromkeys([*case.tags, *keys.get("tags", ())])),
        aliases=tuple(dict.fromkeys([*case.aliases, *_former(case.id, keys.get("aliases", ()))])),
        weight=keys.get("weight", case.weight),
        timeout=keys.get("timeout", case.timeout),
    )


def _former(id: str, aliases: Iterable[str]) -> Iterable[str]:
    """A former name gets the case's parameters, and a bare one also its file and class."""
    name = re.split(r"[\[(]", id, maxsplit=1)[0]
    for alias in aliases:
        whole = alias if alias.endswith(("]", ")")) else alias + id[len(name) :]
        scope = name[: name.rfind("::") + 2] if "::" in name and "::" not in alias else ""
        yield scope + whole
