"""The errors that icount raises on purpose. Each maps to an exit code."""

from typing import Any


class IcountError(Exception):
    """Base of every error whose message is written for the user."""


class InputError(IcountError):
    """Bad usage or a faulty file (exit 2). The message names the place, cause and way out."""


class MeasurementError(IcountError):
    """Valid input, but no answer: a build that will not start, a Valgrind that broke (exit 3)."""

    runs: tuple[Any, ...] = ()
    """What had been measured by then, if anything: an incomplete `Run` for each side."""
