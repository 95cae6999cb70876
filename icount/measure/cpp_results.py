"""Marks the results of a C++ statement as used, so that the compiler cannot delete its work.

No flag of GCC does that without also changing the code of work that is used. So this finds where
statements begin, and leaves types to the compiler: see `Keep` in harness.h.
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
# What comes before the body of a block, branch or loop. A `switch` has labels, and is left alone.
_HEAD = re.compile(
    r"(?:(?:if(?:\s+constexpr)?|for|while|catch)\s*\(\s*\)\s*|(?:else|do|try)\b\s*)+|(?=\{)"
)
_STORES = re.compile(r"(?<![=!<>])=(?!=)|\+\+|--|<<|>>")
_REFERS = re.compile(r"[^=({\[]*[*&]")
_ASSIGNED = r"(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--"


def keeping_results(code: str) -> str:
    """With the same lines. What stays inside a lambda or a `switch` is the optimiser's."""
    bare = _DIRECTIVE.sub(_blank, NOT_CODE.sub(_blank, code))
    for place, mark in sorted(_marks(bare, 0, len(bare), nested=False), reverse=True):
        code = f"{code[:place]}{mark}{code[place:]}"
    return code


def _marks(bare: str, first: int, last: int, *, nested: bool) -> Iterator[tuple[int, str]]:
    """What to insert where in one block.

    A mark in a loop can stop it from being vectorised, so a nested block gets one only for a value
    that is neither stored nor read.
    """
    names: list[str] = []
    for start, outline in _statements(bare, first, last):
        end = start + len(outline)
        if head := _HEAD.match(outline):
            body = start + head.end()
            braced = bare.startswith("{", body)
            yield from _marks(bare, body + braced, end - braced, nested=True)
            continue
        while _TEMPLATE_ARGUMENTS.search(outline):
            outline = _TEMPLATE_ARGUMENTS.sub(" ", outline)
        if _NO_VALUE.match(outline):
            continue
        if bindings := _BINDINGS.match(bare, start):
            declared = list(map(str.strip, bindings[1].split(",")))
        elif _DECLARATION.match(outline):
            declarators = (_DECLARED.search(part.split("=")[0]) for part in outline.split(","))
            declared = [found[1] for found in declarators if found]
        else:
            if not (nested and _STORES.search(outline)):
                yield start, KEEP
            continue
        onwards = bare[start:last]
        names += (n for n in declared if not (nested and _is_used(n, outline, onwards)))
    closed = not nested or bare.startswith("}", last)  # else the variables are out of scope there
    if names and closed:
        yield last, f";{KEEP}{','.join(names)};" if nested else f"\n;{KEEP}{','.join(names)}"


def _is_used(name: str, declaration: str, onwards: str) -> bool:
    """Whether its block reads the variable once declared, or may write something through it."""
    target = rf"\s*(?:{_ASSIGNED})"
    if _REFERS.match(declaration):
        target = "(?!)"
    elif not re.search(r"\bauto\b", declaration):  # which may be a pointer too
        target += r"|\s*[.\[]"
    updates = rf"(?:(?<=[;{{}})])|(?<=\belse))\s*(?:(?:\+\+|--){name}\b|{name}(?:{target}))[^;]*"
    return len(re.findall(rf"\b{name}\b", re.sub(updates, "", onwards))) > 1


def _blank(found: re.Match[str]) -> str:
    return re.sub(".", " ", found[0])


def _statements(bare: str, first: int, last: int) -> Iterator[tuple[int, str]]:
    """Where each one of a block starts, and its text with blanks between its brackets."""
    depth, start, outline = 0, 0, ""
    for index, character in enumerate(f"{bare[first:last]};", first):
        depth -= character in ")]}"
        if not outline:
            start = index
        if depth or character != ";":
            outline = (outline + (" " if depth else character)).lstrip()
        ends = character == ";" or (character == "}" and _ends_with_block(outline))
        if depth == 0 and ends and outline:
            yield start, outline
            outline = ""
        depth += character in "([{"


def _ends_with_block(outline: str) -> bool:
    """`if (a) x = T{1}` does not."""
    if head := _HEAD.match(outline):
        outline = outline[head.end() :]
    return bool(_ENDS_WITH_BLOCK.match(outline))
