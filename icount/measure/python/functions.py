"""From the code objects that a worker met to functions, with their source and their file's name."""

import contextlib
import os
import re
import tokenize
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from icount import git
from icount.measure.source import for_worker, line_numbers
from icount.profile.python import STATEMENT, Function, Origin
from icount.suite.case import Case

CASE = "(case)"
_CASE_FILE = "<case>"
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
_SCOPE = re.compile(r"(\s*)(?:class|def|async def) (\w+)")
_MOST_LINES, _MOST_COLUMNS = 2000, 400


class Code(NamedTuple):
    """As `describe` in worker/tracing.py gives it."""

    file: str
    name: str
    first: int
    last: int
    generated: Sequence[str] | None


class Functions:
    """Numbers them as they are met. The statement is the first."""

    def __init__(self, case: Case, import_roots: Sequence[str]) -> None:
        self._case, self._roots = case, sorted(import_roots, key=len, reverse=True)
        self._numbers, laid_out = line_numbers(case), for_worker(case)
        self._case_lines: list[str] = laid_out["lines"]
        self._place, self._read = cache(self._place_of), cache(_lines_of)
        first, last = laid_out["stmt"]
        self.codes = [Code(_CASE_FILE, STATEMENT, first + 1, last, None)]
        self._indices: dict[tuple[str, str, int], int] = {}

    def index(self, code: Code) -> int:
        if (code.file, code.name) == (_CASE_FILE, "statement") and code.first > len(self._numbers):
            return 0
        index = self._indices.setdefault(code[:3], len(self.codes))
        if index == len(self.codes):
            self.codes.append(code)
        return index

    def is_part_of(self, code: Code, index: int) -> bool:
        """Whether it is a comprehension of that function, as it would be from Python 3.12 on."""
        outer = self.codes[index]
        inside = code.file == outer.file and outer.first <= code.first <= outer.last
        return inside and code.name.endswith(_COMPREHENSIONS)

    def line(self, index: int, number: int) -> int | None:
        """As the user knows it. None for a line of the loop around the statement."""
        code = self.codes[index]
        if code.file != _CASE_FILE:
            return number if number and number >= code.first else code.first
        known = code.first <= (number or 0) <= min(code.last, len(self._numbers))
        return self._numbers[number - 1] if known else None

    def first_line(self, index: int) -> int:
        code = self.codes[index]
        return self.line(index, code.first) or self._case.stmt.line

    def function(self, index: int) -> Function:
        code = self.codes[index]
        name, first = code.name.replace(".<locals>", ""), self.first_line(index)
        if code.file == _CASE_FILE:
            _, file, origin = self._place(os.path.abspath(self._case.file))
            source = kept_source(self._case_lines[code.first - 1 : code.last])
            return Function(name, CASE, file, first, origin, source)
        if code.generated is not None:
            source = kept_source(code.generated)
            if self._case.variables and code.file in self._case.variables.sources:
                return Function(name, "__main__", code.file, first, "own", source)
            return Function(
                name, code.file, code.file if source else None, first, "installed", source
            )
        lines = self._read(code.file)
        module, file, origin = self._place(code.file)
        if "." not in name and name != "<module>":  # Python 3.10 gives no qualified names
            name = ".".join([*_scopes(lines, code.first), name])
        return Function(
            name, module, file, first, origin, kept_source(lines[first - 1 : code.last])
        )

    def _place_of(self, file: str) -> tuple[str, str, Origin]:
        """Its name below the import root, its name for users, and whose it is."""
        path = Path(file)
        root = next((Path(r) for r in self._roots if path.is_relative_to(r)), path.parent)
        module = path.relative_to(root).as_posix()
        if (root / "os.py").exists() and (root / "importlib").is_dir():
            return module, module, "standard"
        if root.name.endswith("-packages") or any(root.glob("*.dist-info")):
            return module, module, "installed"
        if top := git.top_of(path.parent):
            return module, path.relative_to(top).as_posix(), "repository"
        return module, module, "own"


def _lines_of(file: str) -> list[str]:
    with contextlib.suppress(OSError, SyntaxError, UnicodeError), tokenize.open(file) as text:
        return text.readlines()
    return []


def kept_source(lines: Sequence[str]) -> tuple[str, ...]:
    kept = (line.rstrip()[:_MOST_COLUMNS] for line in lines[:_MOST_LINES])
    return tuple(line.encode(errors="replace").decode() for line in kept)


def _scopes(lines: Sequence[str], number: int) -> list[str]:
    """The classes and functions around a line, outermost first."""
    own = lines[number - 1] if number <= len(lines) else ""
    indent, scopes = len(own) - len(own.lstrip()), []
    for line in reversed(lines[: number - 1] if indent else ()):
        if (found := _SCOPE.match(line)) and len(found[1]) < indent:
            indent = len(found[1])
            scopes.append(found[2])
        elif line[:1].isalpha():  # such as an `if` at the top of a module
            break
    return scopes[::-1]
