"""Notices work that waits for a counter, as in `if step % 1000 == 0`, without running that far."""

import contextlib
import dis
import functools
import inspect
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FrameType
from typing import Any

_LATER_CALLS = 2
_NAMES = ("LOAD_FAST", "LOAD_DEREF", "LOAD_GLOBAL", "LOAD_NAME")

Tracer = Callable[[FrameType, str, object], Any]
_Numbers = dict[object, int]


def periods(traced_call: Callable[[Tracer], object]) -> list[int]:
    """Of each remainder that a branch follows, whose dividend advances alike with every call."""
    first = _numbers_by_line(traced_call)
    later = [_numbers_by_line(traced_call) for _ in range(_LATER_CALLS if first else 0)]
    found = []
    for line, numbers in first.items():
        series = [
            [n, *(call.get(line, {}).get(key) for call in later)] for key, n in numbers.items()
        ]
        whole = [[n for n in each if n is not None] for each in series if None not in each]
        steps = [b - a for a, b, c in whole if b - a == c - b != 0]
        divisors = [a for a, b, c in whole if a == b == c > 1]
        found += [max(divisors) // math.gcd(step, max(divisors)) for step in steps if divisors]
    return found


def _numbers_by_line(
    traced_call: Callable[[Tracer], object],
) -> dict[tuple[CodeType, int], _Numbers]:
    found: dict[tuple[CodeType, int], _Numbers] = {}

    def trace(frame: FrameType, event: str, argument: object) -> Tracer | None:
        lines = _remainders(frame.f_code)
        line = frame.f_code, frame.f_lineno
        if event == "line" and frame.f_lineno in lines and line not in found:
            found[line] = dict(_numbers(frame, lines[frame.f_lineno]))
        return trace if lines else None

    traced_call(trace)
    return found


@functools.cache
def _remainders(code: CodeType) -> dict[int, list[dis.Instruction]]:
    """The lines that take a remainder and then branch, there or on the next line."""
    starts, line = dict(dis.findlinestarts(code)), 0
    lines: dict[int, list[dis.Instruction]] = defaultdict(list)
    for step in dis.get_instructions(code):
        line = starts.get(step.offset) or line
        lines[line].append(step)
    return {
        line: steps
        for line, steps in lines.items()
        if any(map(_is_remainder, steps))
        if any(map(is_branch, (*steps, *lines.get(line + 1, ()))))
    }


def is_branch(step: dis.Instruction) -> bool:
    return "JUMP" in step.opname and "IF" in step.opname


def _is_remainder(step: dis.Instruction) -> bool:
    return step.opname.endswith("_MODULO") or (step.opname == "BINARY_OP" and "%" in step.argrepr)


def _numbers(frame: FrameType, steps: Sequence[dis.Instruction]) -> Iterator[tuple[object, int]]:
    """The integers that the line loads, by where it does so. None of the case's code is run."""
    variables, value = frame.f_globals | dict(frame.f_locals), None
    for step in steps:
        values: list[object] = [None]
        if step.opname.startswith(_NAMES):  # one instruction may load two
            names = step.argval if isinstance(step.argval, tuple) else [step.argval]
            values = list(map(variables.get, names))
        elif step.opname == "LOAD_ATTR":
            values = [inspect.getattr_static(value, step.argval, None)]
        elif step.opname in ("LOAD_CONST", "LOAD_SMALL_INT"):
            values = [step.argval]
        for place, value in enumerate(values):
            if type(value) is int:
                yield (step.offset, place), value
            elif type(value) is itertools.count:
                with contextlib.suppress(ValueError):  # it tells its place only in its repr
                    yield (step.offset, place), int(repr(value)[6:-1].partition(",")[0])
