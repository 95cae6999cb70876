"""What every layer needs to answer a caller: the exceptions, each with a command's exit code, the
plurals of their messages, and options read alike whether they were given once or several times.
"""

from collections.abc import Iterable
from typing import Any

Texts = str | Iterable[str]


class IcountError(Exception):
    """Base of every error whose message is written for the user."""

    exit_code = 3
    result: Any = None
    """What the call would have returned, where it failed only to save that."""


class InputError(IcountError):
    """Bad usage or a faulty file. The message names the place, the cause and the way out."""

    exit_code = 2


class MeasurementError(IcountError):
    """Valid input, but no answer: a build that will not start, or a Valgrind that broke."""

    runs: tuple[Any, ...] = ()
    """What had been measured by then, if anything: an incomplete `Run` for each side."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a measurement. `runs` holds what was finished, one `Run` for each side."""

    exit_code = 130

    def __init__(self, runs: Iterable[Any] = (), result: Any = None) -> None:
        super().__init__()
        self.runs = tuple(runs)
        self.result = result
        """What `run`, `ab`, `check` or `bisect` would have returned for the finished part."""


def plural(count: int, noun: str) -> str:
    """`1 case`, `1,200 cases`"""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def several(texts: Texts) -> tuple[str, ...]:
    """A string would pass for its letters, and a lone `*` among those selects everything."""
    return (texts,) if isinstance(texts, str) else tuple(texts)


def comma_separated(texts: Texts) -> tuple[str, ...]:
    """The values of an option that may be repeated or joined by commas, each once."""
    return tuple(dict.fromkeys(part.strip() for text in several(texts) for part in text.split(",")))
