"""From a saved or pasted dump to a syntax tree whose line numbers are those of the file."""

import ast
import re
import warnings

from icount.errors import InputError
from icount.tvm.model import Cut
from icount.worker.tvm_text import code_lines

_DEF = re.compile(r"\s*def\s+(\w+)\s*\(")
_UNFINISHED = re.compile("never closed|EOF|unterminated triple")
# A printed statement takes one line. One written by hand may take several, but not hundreds.
_MOST_LINES_DROPPED = 200


def parse(text: str, source: str) -> tuple[ast.Module, Cut | None]:
    """The tree of all the whole statements, and the cut if the last one is not whole."""
    lines = code_lines(text)
    try:
        return _tree(lines), None
    except SyntaxError as error:
        line = error.lineno or 1
        tree = _before_the_cut(lines, line) if _is_at_the_end(error, lines) else None
        if tree is None:
            raise InputError(f"{source}:{line}: not valid TVMScript: {error.msg}") from None
    return tree, Cut(len(lines), _last_function(lines))


def _tree(lines: list[str]) -> ast.Module:
    text = "\n".join(lines) + "\n"
    if found := re.search("[\0\ud800-\udfff]", text):
        line = text.count("\n", 0, found.start()) + 1
        raise SyntaxError(f"character U+{ord(found[0]):04X} is not text", ("", line, 0, ""))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text)


def _is_at_the_end(error: SyntaxError, lines: list[str]) -> bool:
    """A bracket left open with more functions after it is a slip, not a cut."""
    rest = lines[error.lineno or 1 :]
    if _UNFINISHED.search(error.msg):
        return not any(_DEF.match(line) or line.lstrip().startswith("return ") for line in rest)
    return not any(line.strip() for line in rest)


def _before_the_cut(lines: list[str], faulty: int) -> ast.Module | None:
    kept = lines[:faulty]
    for _ in range(_MOST_LINES_DROPPED):
        while kept and not kept[-1].strip():
            kept.pop()
        last = kept[-1] if kept else ""
        indent = last[: len(last) - len(last.lstrip())]
        try:
            return _tree([*kept, f"{indent} pass"] if last.rstrip().endswith(":") else kept)
        except SyntaxError as error:
            kept = kept[: min(error.lineno or 1, len(kept)) - 1]
    return None


def _last_function(lines: list[str]) -> str | None:
    for line in reversed(lines):
        if found := _DEF.match(line):
            return found[1]
        if line.lstrip().startswith(("@", "def ")):
            break
    return None
