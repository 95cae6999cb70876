"""A log's lines, without what the logger or a CI service wrote in front of each."""

import re
from typing import NamedTuple

from icount.errors import InputError
from icount.tensorrt.limits import check_lines

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[mK]")
_PREFIX = re.compile(
    r"(?:\d{4}-\d\d-\d\d[T ][\d:.,]{8,20}Z? )?"
    r"((?: {0,8}\[(?:\d[\d/:. -]{7,30}|[IVWEF]|TRT|TensorRT)\])*)(?: (VERBOSE|INFO|WARNING):)?"
)
_ASIDE = re.compile(r"\[(?:[VWEF]|TRT|TensorRT)\]")
_TAIL = 50


class Line(NamedTuple):
    number: int
    text: str
    aside: bool
    """A message of the library or a warning, which can land in the middle of a table."""


def read_lines(text: str, source: str) -> list[Line]:
    """Blank ones are left out. `splitlines` would also split at the separators in `Metadata`."""
    check_lines(text, source)
    lines = []
    for number, line in enumerate(re.split(r"\r{0,2}\n|\r", _COLOUR.sub("", text)), 1):
        prefix = _PREFIX.match(line)
        assert prefix
        if rest := line[prefix.end() :].strip():
            lines.append(Line(number, rest, bool(_ASIDE.search(prefix[1]))))
    return lines


def cut_off(source: str, last: Line, where: str) -> InputError:
    tail = last.text if len(last.text) <= _TAIL else f"...{last.text[-_TAIL:]}"
    return InputError(f"{source}:{last.number}: the file is cut off {where}. It ends with {tail!r}")
