"""The errors that icount raises on purpose, and the words that its messages share."""

from collections.abc import Iterable
from typing import Any


class IcountError(Exception):
    """Base of every error whose message is written for the user."""


class InputError(IcountError):
    """Bad usage or a faulty file (exit 2). The message names the place, cause and way out."""


class MeasurementError(IcountError):
    """Valid input, but no answer: a build that will not start, a Valgrind that broke (exit 3)."""

    runs: tuple[Any, ...] = ()
    """What had been measured by then, if anything: an incomplete `Run` for each side."""


Texts = str | Iterable[str]


def plural(count: int, noun: str) -> str:
    """`1 case`, `1,200 cases`"""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def several(texts: Texts) -> tuple[str, ...]:
    """A string would pass for its letters, and a lone `*` among those selects everything."""
    return (texts,) if isinstance(texts, str) else tuple(texts)


def comma_separated(texts: Texts) -> tuple[str, ...]:
    """The values of an option that may be repeated or joined by commas, each once."""
    return tuple(dict.fromkeys(part.strip() for text in several(texts) for part in text.split(",")))
