"""The code in a saved or pasted TVMScript dump. The supervisor reads dumps through this too."""

import gzip
import json
import re
import textwrap

DECORATOR = re.compile(
    r"^[ \t]*@(?:(?:\w+\.)*(?:ir_module|prim_func)|(?:R|Rx|(?:\w+\.)*relax)\.function)\b",
    re.MULTILINE,
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_FENCE = re.compile(r"\s*(```|~~~)")


def decoded(data: bytes) -> str:
    """UTF-8, or the UTF-16 that PowerShell redirects into. Either may be gzipped."""
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    return data.decode(json.detect_encoding(data))


def plain(text: str) -> str:
    """Without the colours of `IRModule.show()`, or the no-break spaces of web pages."""
    uncoloured = _COLOUR.sub("", text.lstrip("\ufeff"))
    return uncoloured.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def code_lines(text: str) -> list[str]:
    """Each line keeps its number, and the last is the last of the file that holds anything."""
    lines = _unfenced(plain(text).split("\n"))
    uncommented = ["" if line.lstrip().startswith("#") else line for line in lines]
    code = textwrap.dedent("\n".join(uncommented)).split("\n")
    while lines and not lines[-1].strip():
        lines.pop()
    return code[: len(lines)]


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
