"""What the readers of outside formats share: checks on a record's parts, and the way to a run."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from icount.errors import InputError
from icount.results.environment import Environment
from icount.results.run import LARGEST, MOST_CALLS, SMALLEST, Result, Run
from icount.suite.faults import quote

_POWERS = {"ns": 0, "us": 3, "ms": 6, "s": 9}
_SPELT_OUT = {"nano": "n", "micro": "u", "milli": "m", "\N{GREEK SMALL LETTER MU}": "u"}
_SECONDS = re.compile(r"sec(ond)?s?$")
_EXCERPT = 100


class Record(NamedTuple):
    place: str
    """As a message starts: `file:line`, or `file: benchmarks[3]`."""
    result: Result


@dataclass(frozen=True)
class Reading:
    records: Sequence[Record]
    environment: Environment = field(default_factory=Environment)
    created: str | None = None
    warnings: Sequence[str] = ()

    def to_run(self, source: str, *, keep_first: bool = False) -> Run:
        if not self.records:
            raise InputError(f"{source} holds no results")
        first: dict[str, Record] = {}
        warnings = list(self.warnings)
        for record in self.records:
            earlier = first.setdefault(record.result.id, record)
            if earlier is record:
                continue
            fault = f"{record.place}: {quoted(record.result.id)} is a duplicate of {earlier.place}"
            if not keep_first:
                raise InputError(
                    f"{fault}. Delete one, or convert the file with `icount import --keep-first`"
                )
            warnings.append(f"{fault}, and is left out")
        return Run(
            created=self.created,
            environment=self.environment,
            warnings=warnings,
            cases=[record.result for record in first.values()],
        )


def case_id(name: str, place: str) -> str:
    """Composed, since macOS stores an accent as a character of its own."""
    if not name.strip():
        raise InputError(f"{place}: the name of the case is missing")
    return unicodedata.normalize("NFC", name.strip())


def known_power(unit: str) -> int | None:
    """The power of ten that takes `ms`, `msec` or `milliseconds` to nanoseconds."""
    short = _SECONDS.sub("s", unit.strip().casefold())
    for prefix, letter in _SPELT_OUT.items():
        short = short.replace(prefix, letter)
    return _POWERS.get(short)


def unit_power(unit: str, place: str) -> int:
    power = known_power(unit)
    if power is None:
        raise InputError(f"{place}: the unit {quoted(unit)} is none of {', '.join(_POWERS)}")
    return power


def figure(value: Decimal | float, place: str, what: str, power: int = 0) -> float:
    """A positive figure, times ten to `power`: in decimal, so that 2.459 us is just 2459 ns."""
    if value <= 0:
        sign = "negative" if value else "zero"
        raise InputError(f"{place}: {what} is {sign} ({value}), and must be above zero")
    scaled = float(Decimal(str(value)).scaleb(power))
    if not SMALLEST <= scaled <= LARGEST:
        raise InputError(f"{place}: {what} is {value:.3g}, which no measurement can be")
    return scaled


def call_count(loops: float) -> int:
    """It only describes a sample, so one that makes no sense is no reason to refuse the file."""
    return min(max(1, int(loops)), MOST_CALLS)


def quoted(text: str) -> str:
    """With room for the operator benchmark's long names."""
    return quote(text, _EXCERPT)


# The constraint makes pydantic refuse half a surrogate pair, which could not be written again.
Text = Annotated[str, StringConstraints(min_length=0)]


class Shape(BaseModel):
    """Strict, so that neither `true` nor `"1,5"` passes for a number. Other keys are ignored."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False, frozen=True, defer_build=True)


_S = TypeVar("_S", bound=Shape)


def checked(shape: type[_S], value: Any, place: str) -> _S:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        fault = error.errors(include_url=False)[0]
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in fault["loc"])
        cause = {"missing": "is missing", "model_type": "should be an object"}.get(fault["type"])
        cause = cause or fault["msg"].removeprefix("Input ")
        raise InputError(f"{place}: {path.lstrip('.') or 'this'} {cause}") from None


def has_keys(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


def lists_objects_with(value: Any, *keys: str) -> bool:
    return isinstance(value, list) and any(has_keys(item, *keys) for item in value)


def fact(value: Any, *path: str) -> str | None:
    """A text that describes the machine. Such facts are optional, so a faulty one is unknown."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) and value and value.isprintable() else None
