"""The lines of a baseline, and how text and numbers are spelt in them."""

import json
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from icount.errors import InputError
from icount.suite.faults import quote

_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_CONFLICT = re.compile(r"(<{7,}|={7,}|>{7,}|\|{7,})( |$)")
# Two conversions leave \r\r\n. The look-behind tries a long run of \r only once.
_LINE_END = re.compile(r"(?<!\r)\r*\n|\r")


class Line(NamedTuple):
    source: str
    number: int
    indent: int
    text: str

    def split(self) -> tuple[str, str]:
        """The first word, and the rest."""
        key, *rest = self.text.split(None, 1)
        return key, rest[0] if rest else ""

    def fault(self, cause: str) -> InputError:
        return InputError(f"{self.source}:{self.number}: {cause}")

    def read_number(self, word: str, what: str) -> float:
        if not _NUMBER.fullmatch(word) or math.isinf(value := float(word)):
            raise self.fault(f"{what} must be a plain number such as 1234.5, not {quote(word)}")
        return value

    def read_text(self, words: str, what: str) -> str:
        if not words:
            raise self.fault(f"{what} is missing")
        if not words.startswith('"'):
            return words
        try:
            text: str = json.loads(words)
            text.encode()
        except ValueError:
            raise self.fault(f"{what} starts with a quote, but is no JSON string") from None
        return text


def read_lines(text: str, source: str) -> Iterator[Line]:
    """Without blank lines and comments."""
    for number, raw in enumerate(_LINE_END.split(text.lstrip("\ufeff")), 1):
        words = raw.strip()
        if not words or words.startswith("#"):
            continue
        line = Line(source, number, len(raw[: raw.index(words[0])].expandtabs()), words)
        if _CONFLICT.match(raw):
            raise line.fault(
                "an unresolved merge conflict. Keep either side, then run `icount check`: it "
                "prints the command that brings the baseline up to date"
            )
        yield line


def spell_text(text: str) -> str:
    """As it is, unless an editor or the reader could alter it: then as a JSON string."""
    plain = text and text.isprintable() and text == text.strip() and text[0] not in '"#'
    return text if plain else json.dumps(text)


def spell_number(value: float) -> str:
    """Every digit, so that a count which has not moved stays equal to the instruction."""
    return repr(abs(float(value))).removesuffix(".0")
