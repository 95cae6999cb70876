"""The limits on definitions, the faults in one, and the words that go with them."""

import difflib
from collections.abc import Iterable, Sequence

MAX_FILE_BYTES = 8 * 2**20
MAX_DEPTH = 32
MAX_VALUES = 2_000_000
"""In one file, with every YAML alias written out."""
CHARACTERS_A_VALUE = 64
"""Long text counts as several values, so that aliases of one huge string are bounded too."""
MAX_CASES = 100_000
"""In all the files of one call, before selection."""
MAX_PARAMS = 64
MAX_ALIASES = 32
MAX_IMPORTS = 1_000
MAX_ID_LENGTH = 2_000
MAX_THREADS = 1_024

_MOST_SHOWN = 20


class Fault(ValueError):
    """A cause and a way out, at a line of the file in hand.

    A ValueError, so that pydantic gathers those of all fields instead of stopping at the first.
    """

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def quote(text: str, limit: int = 60) -> str:
    """The user's text, short and safe to print in a message."""
    short = text if len(text) <= limit else text[:limit] + "..."
    return "'" + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in short) + "'"


def listing(messages: Sequence[str]) -> str:
    """One a line, up to a screenful."""
    rest = len(messages) - _MOST_SHOWN
    return "\n".join([*messages[:_MOST_SHOWN], *[f"and {rest:,} more"] * (rest > 0)])


def first_few(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + ", ..." * (len(names) > most)


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    """A question that names up to three of `known`, if any is close to `word`."""
    by_lower = {name.lower(): name for name in known}
    near = difflib.get_close_matches(word.lower(), by_lower, n=3)
    if not near:
        return None
    return f"did you mean {' or '.join(quote(by_lower[name], 200) for name in near)}?"
