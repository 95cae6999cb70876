"""Marks the results of a C++ statement as used, so that the compiler cannot delete its work.

No flag of GCC does that without also changing the code of work that is used. So this finds where
the outermost statements begin, and leaves types to the compiler: see `Keep` in harness.h.
"""

import re
from collections.abc import Iterator

NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])+'""",
    re.DOTALL,
)
KEEP = "icount_keep(),"
_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|.)*", re.MULTILINE)
_CONTROL = r"(?:if|else|for|while|do|switch|try|catch)\b|\{|[A-Z][A-Z_0-9]+\s*\("  # or a macro
_NO_VALUE = re.compile(
    rf"{_CONTROL}|(?:using|typedef|namespace|struct|class|union|enum|static_assert|asm"
    r"|return|break|continue|goto|throw|delete|new)\b|\[\s*\]\s*\w|\w+\s*:(?!:)"
)
_ENDS_WITH_BLOCK = re.compile(_CONTROL)
_TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)<[^<>=;]*>")
# `a * b` alone is a product, and `T* p = ...` a declaration.
_DECLARATION = re.compile(
    r"(?:[\w:]+\s+)+(?=[A-Za-z_])(?!(?:and|or|xor)\b)\w+\s*(?:[=({\[,]|$)"
    r"|[\w:\s]+[*&][*&\s]*(?:(?:const|__restrict\w*)\s+)*\w+\s*[={]"
    r"|(?:const\s+)?auto\b|decltype\b"
)
_DECLARED = re.compile(r"(\w+)\s*(?:\[\s*\]\s*)*(?:\(\s*\)|\{\s*\})?\s*$")
_BINDINGS = re.compile(r"(?:const\s+)?auto[\s&]*\[([^\]]*)\]")


def keeping_results(code: str) -> str:
    """With the same lines. What stays inside a block or a loop is the optimiser's."""
    bare = _DIRECTIVE.sub(_blank, NOT_CODE.sub(_blank, code))
    starts: list[int] = []
    names: list[str] = []
    for start, outline in _statements(bare):
        while _TEMPLATE_ARGUMENTS.search(outline):
            outline = _TEMPLATE_ARGUMENTS.sub(" ", outline)
        if _NO_VALUE.match(outline):
            continue
        if bindings := _BINDINGS.match(bare, start):
            names += map(str.strip, bindings[1].split(","))
        elif _DECLARATION.match(outline):
            declarators = (_DECLARED.search(part.split("=")[0]) for part in outline.split(","))
            names += (found[1] for found in declarators if found)
        else:
            starts.append(start)
    for start in reversed(starts):
        code = f"{code[:start]}{KEEP}{code[start:]}"
    return f"{code}\n;{KEEP}{','.join(names)}" if names else code


def _blank(found: re.Match[str]) -> str:
    return re.sub(".", " ", found[0])


def _statements(bare: str) -> Iterator[tuple[int, str]]:
    """Where each outermost one starts, and its text with nothing between its brackets."""
    depth, start, outline = 0, 0, ""
    for index, character in enumerate(f"{bare};"):
        depth -= character in ")]}"
        if not outline:
            start = index
        if depth == 0 and character != ";":
            outline = (outline + character).lstrip()
        ends = character == ";" or (character == "}" and _ENDS_WITH_BLOCK.match(outline))
        if depth == 0 and ends and outline:
            yield start, outline
            outline = ""
        depth += character in "([{"
