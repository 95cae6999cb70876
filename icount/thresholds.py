"""Thresholds as users write them: `1%`, `1.3x`, `20instr`, `time=5%`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from icount.errors import InputError

MAX_AMOUNT = 1e18
METRICS = ("instructions", "time")

_FORM = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*(%|x|instr)", re.IGNORECASE)
_METRICS = {"instructions": "instructions", "counts": "instructions", "time": "time"}


@dataclass(frozen=True)
class Threshold:
    """The largest change that does not matter, in either direction."""

    amount: float
    unit: str

    @classmethod
    def parse(cls, text: str) -> "Threshold":
        match = _FORM.fullmatch(text.strip())
        if not match:
            bare = re.fullmatch(r"[\d.]+", text.strip())
            cause = "has no unit" if bare else "is not understood"
            raise InputError(f"threshold '{text}' {cause}: write it like 1%, 1.3x or 20instr")
        threshold = cls(float(match[1]), match[2].lower())
        if threshold.amount > MAX_AMOUNT:
            raise InputError(f"a threshold is over the limit of {MAX_AMOUNT:.0e}: write it like 1%")
        if threshold.unit == "x" and threshold.amount < 1:
            raise InputError(
                f"threshold '{text}' is below 1x: a factor holds both ways, so 1.3x means "
                "1.3 times slower or faster"
            )
        return threshold

    @property
    def absolute(self) -> bool:
        return self.unit == "instr"

    @property
    def fraction(self) -> float:
        """0.3 for both `30%` and `1.3x`. An absolute threshold has none."""
        if self.absolute:
            raise ValueError(f"{self} is not relative")
        return self.amount / 100 if self.unit == "%" else self.amount - 1

    def __str__(self) -> str:
        return f"{self.amount:.15f}".rstrip("0").rstrip(".") + self.unit


@dataclass(frozen=True)
class Thresholds:
    """A threshold for each metric; None where nobody gave one."""

    instructions: Threshold | None = None
    time: Threshold | None = None

    @classmethod
    def parse(cls, texts: str | Iterable[str]) -> "Thresholds":
        """Read `1%` (both metrics) or `time=5%` (one, which outranks a value for both)."""
        given: dict[str | None, Threshold] = {}
        for text in [texts] if isinstance(texts, str) else texts:
            for part in re.split(r",(?!\d)|(?<!\d),", text):  # `1,5%` is a mistake, not a list
                name, equals, value = part.rpartition("=")
                metric = _METRICS.get(name.strip().lower())
                if equals and metric is None:
                    raise InputError(
                        f"threshold '{part}' names no metric: use instructions= or time="
                    )
                given[metric] = Threshold.parse(value)
        if "time" in given and given["time"].absolute:
            raise InputError(f"a time threshold cannot be {given['time']}: use % or x")
        both = given.get(None)
        relative = None if both is None or both.absolute else both
        return cls(given.get("instructions", both), given.get("time", relative))

    def over(self, fallback: "Thresholds") -> "Thresholds":
        """These thresholds, with their gaps filled from `fallback`."""
        return Thresholds(self.instructions or fallback.instructions, self.time or fallback.time)

    def __str__(self) -> str:
        """What `parse` reads back; empty where there is no threshold."""
        given = {"instructions": self.instructions, "time": self.time}
        return ",".join(f"{metric}={value}" for metric, value in given.items() if value)
