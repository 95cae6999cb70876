"""The code in a saved or pasted TVMScript dump. The supervisor reads dumps through this too."""

import re
import textwrap

DECORATOR = re.compile(
    r"^[ \t]*@(?:(?:\w+\.)*(?:ir_module|prim_func)|(?:R|Rx|(?:\w+\.)*relax)\.function)\b",
    re.MULTILINE,
)
_FENCE = re.compile(r"\s*(```|~~~)")


def code_lines(text: str) -> list[str]:
    """Each line keeps its number, and the last is the last of the file that holds anything."""
    # Web pages indent with no-break spaces.
    lines = _unfenced(plain(text).replace("\xa0", " ").split("\n"))
    uncommented = ["" if line.lstrip().startswith("#") else line for line in lines]
    code = textwrap.dedent("\n".join(uncommented)).split("\n")
    while lines and not lines[-1].strip():
        lines.pop()
    return code[: len(lines)]


def plain(text: str) -> str:
    """With one kind of line end, and without the colours that a module's `show()` prints."""
    uncoloured = re.sub(r"\x1b\[[0-9;]*m", "", text.lstrip("\ufeff"))
    return uncoloured.replace("\r\n", "\n").replace("\r", "\n")


def _unfenced(lines: list[str]) -> list[str]:
    """Markdown's prose and other blocks turn into empty lines."""
    fences = [number for number, line in enumerate(lines) if _FENCE.match(line)]
    if not fences:
        return lines
    kept = [""] * len(lines)
    for before, after in zip([-1, *fences], [*fences, len(lines)], strict=True):
        block = lines[before + 1 : after]
        if DECORATOR.search("\n".join(block)):
            kept[before + 1 : after] = block
    return kept
