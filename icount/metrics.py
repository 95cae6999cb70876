"""What is measured, and thresholds on it as users write them: `1%`, `1.3x`, `20instr`, `time=5%`.

To add a metric, add a row to METRICS and something that measures it.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from icount.errors import InputError, comma_separated

MAX_AMOUNT = 1e18

_T = TypeVar("_T")

_FORM = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*(%|x|instr)", re.IGNORECASE)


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

    @property
    def limit(self) -> float:
        """The amount of an absolute threshold, and the fraction of any other."""
        return self.amount if self.absolute else self.fraction

    def __str__(self) -> str:
        return f"{self.amount:.15f}".rstrip("0").rstrip(".") + self.unit


@dataclass(frozen=True, kw_only=True)
class Metric:
    """One kind of cost of one call. Less is better."""

    name: str
    """Its key in every file, and its name in options."""
    unit: str
    """`instructions`, `ns`, `bytes`, or the plural of whatever it counts."""
    exact: bool
    """An exact metric is stored as a `Count`, and a sampled one as a `Timing`."""
    threshold: Threshold
    """The default."""
    floor: float = 0.0
    """A difference no larger than this never matters."""
    price: float | None = None
    """In instructions. Such an event matters by what it costs beside the rest of the call."""
    dearest: float | None = None
    """The highest such price, where the kernel's work for an event depends on what it is."""
    native: bool = False
    """It is exact, yet measured without Valgrind."""
    must_match: tuple[str, ...] = ()
    """The facts of the environment that two sides must share for it to be compared."""
    moved_by: tuple[str, ...] = ()
    """The facts that only deserve a warning where they differ."""
    headline: bool = False
    """Tables always show it, and a threshold that names no metric is for it."""
    profiled: bool = False
    """Its counts carry the profile that causes come from. Only one metric does."""


INSTRUCTIONS = Metric(
    name="instructions",
    unit="instructions",
    exact=True,
    threshold=Threshold(1, "%"),
    must_match=("arch", "counting.engine", "counting.pricing", "counting.dispatch"),
    moved_by=("libc", "python.version", "python.compiler", "counting.allocator", "valgrind"),
    headline=True,
    profiled=True,
)
TIME = Metric(
    name="time",
    unit="ns",
    exact=False,
    threshold=Threshold(2, "%"),
    moved_by=("libc", "python.version", "python.compiler", "cpu", "timing_dispatch"),
    headline=True,
)
CYCLES = Metric(
    name="cycles",
    unit="cycles",
    exact=True,
    threshold=Threshold(10, "%"),
    floor=5_120,  # the heap's layout can cost a call every line of the first-level cache
    must_match=INSTRUCTIONS.must_match,
    moved_by=INSTRUCTIONS.moved_by,
)
FIRST_CALL = Metric(
    name="first_call",
    unit="instructions",
    exact=True,
    threshold=Threshold(1.25, "x"),
    floor=200_000,
    must_match=INSTRUCTIONS.must_match,
    moved_by=INSTRUCTIONS.moved_by,
)
PEAK_BYTES = Metric(
    name="peak_bytes",
    unit="bytes",
    exact=True,
    threshold=Threshold(25, "%"),
    floor=32 * 1024,
    native=True,
    must_match=("arch",),
)
KEPT_BYTES = Metric(
    name="kept_bytes",
    unit="bytes",
    exact=True,
    threshold=Threshold(10, "%"),
    floor=16,
    native=True,
    must_match=("arch",),
)
WAITS = Metric(
    name="waits",
    unit="waits",
    exact=True,
    threshold=Threshold(25, "%"),
    price=20_000,
    native=True,
    must_match=("arch",),
)
PAGE_FAULTS = Metric(
    name="page_faults",
    unit="faults",
    exact=True,
    threshold=Threshold(25, "%"),
    floor=2,
    price=2_500,
    native=True,
    must_match=("arch",),
)
SLEEP_NS = Metric(
    name="sleep_ns",
    unit="ns",
    exact=True,
    threshold=Threshold(25, "%"),
    price=4,
    native=True,
    must_match=("arch",),
)
IO_CALLS = Metric(
    name="io_calls",
    unit="calls",
    exact=True,
    threshold=Threshold(25, "%"),
    price=1_000,
    native=True,
    must_match=("arch",),
)
IO_BYTES = Metric(
    name="io_bytes",
    unit="bytes",
    exact=True,
    threshold=Threshold(25, "%"),
    floor=1024,  # a path, a date or a process's number in a line of a log
    price=0.5,  # a copy from the page cache
    dearest=20,  # one that the kernel must make: 3 ns from /dev/urandom, with a margin
    native=True,
    must_match=("arch",),
)
METRICS = {
    metric.name: metric
    for metric in (
        INSTRUCTIONS,
        TIME,
        CYCLES,
        FIRST_CALL,
        PEAK_BYTES,
        KEPT_BYTES,
        WAITS,
        PAGE_FAULTS,
        SLEEP_NS,
        IO_CALLS,
        IO_BYTES,
    )
}
"""In the order in which they are shown. Read it when it is needed: tests add rows to it."""

_SYNONYMS = {"counts": INSTRUCTIONS.name}


def metrics_named(text: str) -> list[str]:
    """Read `counts`, `time`, `both` or names of metrics, joined by commas. In the table's order."""
    words = {"counts": METRICS.keys() - {TIME.name}, TIME.name: {TIME.name}, "both": set(METRICS)}
    words |= {name: {name} for name in METRICS}
    named: set[str] = set()
    for word in comma_separated(text):
        if word not in words:
            raise InputError(f"gate '{word}' names no metric: use {', '.join(words)}")
        named |= words[word]
    return [name for name in METRICS if name in named]


def by_metric(found: Mapping[str, _T]) -> dict[str, _T | None]:
    """The keys of a JSON document: every headline metric, and another only where it is found."""
    return {name: found.get(name) for name, m in METRICS.items() if m.headline or name in found}


class Thresholds(Mapping[str, Threshold]):
    """The threshold of each metric for which somebody gave one."""

    def __init__(self, **given: Threshold) -> None:
        self._given = {name: given[name] for name in METRICS if name in given}

    @classmethod
    def parse(cls, texts: str | Iterable[str]) -> "Thresholds":
        """Read `1%` (the headline metrics) or `time=5%` (one, which outranks the former)."""
        shared: dict[str, Threshold] = {}
        own: dict[str, Threshold] = {}
        for text in [texts] if isinstance(texts, str) else texts:
            for part in re.split(r",(?!\d)|(?<!\d),", text):  # `1,5%` is a mistake, not a list
                typed, equals, value = part.rpartition("=")
                name = typed.strip().lower()
                metric = METRICS.get(_SYNONYMS.get(name, name))
                if equals and metric is None:
                    known = " or ".join(f"{name}=" for name in METRICS)
                    raise InputError(f"threshold '{part}' names no metric: use {known}")
                threshold = Threshold.parse(value)
                if metric is None:
                    fit = (m for m in METRICS.values() if m.headline and _fits(threshold, m))
                    shared = {each.name: threshold for each in fit}
                elif _fits(threshold, metric):
                    own[metric.name] = threshold
                else:
                    raise InputError(f"a {name} threshold cannot be {threshold}: use % or x")
        return cls(**(shared | own))

    def of(self, metric: Metric) -> Threshold:
        """The one that was given, or else the default."""
        return self.get(metric.name, metric.threshold)

    def over(self, fallback: "Thresholds") -> "Thresholds":
        """These thresholds, with their gaps filled from `fallback`."""
        return Thresholds(**{**fallback, **self})

    def __getitem__(self, name: str) -> Threshold:
        return self._given[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._given)

    def __len__(self) -> int:
        return len(self._given)

    def __hash__(self) -> int:
        return hash(str(self))

    def __repr__(self) -> str:
        return f"Thresholds({self})"

    def __str__(self) -> str:
        """What `parse` reads back; empty where there is no threshold."""
        return ",".join(f"{name}={value}" for name, value in self.items())


def _fits(threshold: Threshold, metric: Metric) -> bool:
    return not threshold.absolute or metric.unit == "instructions"
