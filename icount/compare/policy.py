"""What the user asks of a comparison: thresholds, which metrics gate, and what fails it."""

from dataclasses import dataclass
from functools import lru_cache

from icount.compare.model import VERDICTS
from icount.errors import InputError, Texts, comma_separated, several
from icount.metrics import METRICS, Thresholds, metrics_named

Gate = str
"""Words joined by commas: `counts`, `time`, `both`, or the names of metrics."""


def parse_gate(given: Texts | None) -> Gate | None:
    """Read what `--gate` was given, once or several times. None where that was nothing."""
    gate = ",".join(comma_separated(given or ()))
    return gate if gated_metrics(gate) else None


def gated_metrics(gate: Gate | None) -> list[str]:
    """The metrics that a gate, or a value of `--measure`, names. In the order of METRICS."""
    return metrics_named(gate) if gate else []


def required_metrics(gate: Gate | None) -> set[str]:
    """Those that it cannot do without. `counts` and `both` take further metrics where they are."""
    words = comma_separated(gate or ())
    return {name for name in gated_metrics(gate) if METRICS[name].headline or name in words}


@dataclass(frozen=True)
class Policy:
    thresholds: Thresholds
    gate: Gate | None
    fail_on: frozenset[str]
    accept: tuple[str, ...]

    @classmethod
    def parse(
        cls,
        threshold: Texts = (),
        gate: Texts | None = None,
        fail_on: Texts = (),
        accept: Texts = (),
    ) -> "Policy":
        chosen = parse_gate(gate)
        verdicts = set(comma_separated(fail_on))
        for unknown in sorted(verdicts.difference(VERDICTS)):
            raise InputError(f"--fail-on '{unknown}' is no verdict: use {', '.join(VERDICTS)}")
        return cls(Thresholds.parse(threshold), chosen, frozenset(verdicts), several(accept))

    def options(self) -> tuple[str, ...]:
        given = {
            "--threshold": str(self.thresholds),
            "--gate": self.gate,
            "--fail-on": ",".join(sorted(self.fail_on)),
        }
        return tuple(word for option, value in given.items() if value for word in (option, value))

    def given(self, own: str | None) -> Thresholds:
        """The thresholds that somebody chose for a case: its own, else the command line's."""
        return _parsed(own).over(self.thresholds) if own else self.thresholds


@lru_cache(maxsize=256)
def _parsed(text: str) -> Thresholds:
    return Thresholds.parse(text)
