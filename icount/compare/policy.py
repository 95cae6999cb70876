"""What the user asks of a comparison: thresholds, which metrics gate, and what fails it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, get_args

from icount.compare.model import VERDICTS
from icount.errors import InputError, comma_separated, several
from icount.metrics import Threshold, Thresholds

Gate = Literal["counts", "time", "both"]

DEFAULT_INSTRUCTIONS = Threshold(1, "%")
DEFAULT_TIME = Threshold(2, "%")


@dataclass(frozen=True)
class Policy:
    thresholds: Thresholds
    gate: Gate | None
    fail_on: frozenset[str]
    accept: tuple[str, ...]

    @classmethod
    def parse(
        cls,
        threshold: str | Iterable[str] = (),
        gate: Gate | None = None,
        fail_on: str | Iterable[str] = (),
        accept: str | Iterable[str] = (),
    ) -> "Policy":
        if gate is not None and gate not in get_args(Gate):
            raise InputError(f"gate must be counts, time or both, not '{gate}'")
        verdicts = set(comma_separated(fail_on))
        for unknown in sorted(verdicts.difference(VERDICTS)):
            raise InputError(f"--fail-on '{unknown}' is no verdict: use {', '.join(VERDICTS)}")
        return cls(Thresholds.parse(threshold), gate, frozenset(verdicts), several(accept))

    def given(self, own: str | None) -> Thresholds:
        """The thresholds that somebody chose for a case: its own, else the command line's."""
        return _parsed(own).over(self.thresholds) if own else self.thresholds


@lru_cache(maxsize=256)
def _parsed(text: str) -> Thresholds:
    return Thresholds.parse(text)
