"""Builds all the C++ cases of a side as one translation unit. An error costs only its own case."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from icount.errors import MeasurementError
from icount.measure import host
from icount.measure.options import Progress, Step
from icount.measure.processes import cleanup
from icount.measure.processes.server import Server
from icount.measure.processes.worker import Message, WorkerFailed
from icount.measure.side import Side
from icount.measure.source import for_worker
from icount.suite.case import Case, Snippet
from icount.suite.cpp import constant

_EMPTY = Case("", Path(), Snippet("// nothing, and so no case's symbol", 1), "", mode="cpp")
_SYMBOL = re.compile("icount_case_[0-9a-f]{16}")
_ERROR = re.compile("error:|undefined (reference|symbol)")
_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])+'""",
    re.DOTALL,
)
_MOST_LINES, _MOST_COLUMNS = 12, 300
# `icount_snippet` stands for the function's name, which is a hash of this text.
_FUNCTION = """
#line 1 "icount_snippet"
ICOUNT_EXPORT void icount_snippet() {{ {constants} {{
{setup}
;icount::loops[0] = ICOUNT_LOOP {{ while (icount_calls--) {{
{before_each}
;}} }};
icount::loops[1] = ICOUNT_LOOP {{ while (icount_calls--) {{ asm volatile("" ::: "memory");
{stmt}
;}} }};
icount::park(); }} }}
"""


@dataclass(frozen=True)
class Built:
    fields: Message
    """What a worker needs beside the case's source."""
    empty: Message
    """A case of the same library that does nothing."""


@dataclass(frozen=True)
class Library:
    cases: Mapping[str, Built]
    failures: Mapping[str, str]
    """Why each of the others does not compile. Both go by case id."""
    headers: Sequence[str] = ()


def build(side: Side, server: Server, progress: Progress) -> Library:
    functions: dict[str, str] = {}
    users: list[tuple[Case, str]] = []
    failures: dict[str, str] = {}
    for case in (state.case for state in side.working() if state.case.mode == "cpp"):
        try:
            symbol, functions[symbol] = _function(case)
            users.append((case, symbol))
        except WorkerFailed as failure:
            failures[case.id] = str(failure)
    if not users:
        return Library({}, failures)
    progress(Step(side.stage("building the C++ cases")))
    empty, empty_text = _function(_EMPTY)
    library, headers, errors = _compile(server, empty_text, functions)
    built = {
        case.id: Built(
            {"library": library, "symbol": symbol, "cuda": "cuda" in case.requires},
            for_worker(_EMPTY) | {"library": library, "symbol": empty, "cuda": False},
        )
        for case, symbol in users
        if symbol not in errors
    }
    failures |= {case.id: errors[symbol] for case, symbol in users if symbol in errors}
    return Library(built, failures, headers)


def _function(case: Case) -> tuple[str, str]:
    """Its symbol and its text. The compiler reports lines as a worker would, under the symbol."""
    source = for_worker(case)

    def part(span: list[int] | None) -> str:
        first, last = span or (0, 0)
        code = "".join(source["lines"][first:last])
        _check_brackets(code, first + 1)
        return f"#line {first + 1}\n{code}" if code.strip() else ""

    text = _FUNCTION.format(
        constants=" ".join(constant(*param) or "" for param in source["params"].items()),
        setup="\n".join(map(part, source["setup"])),
        before_each=part(source["before_each"]),
        stmt=part(source["stmt"]),
    )
    symbol = f"icount_case_{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]}"
    return symbol, text.replace("icount_snippet", symbol)


def _check_brackets(code: str, line: int) -> None:
    """One that stays open would make the compiler blame the cases after it."""
    bare = _NOT_CODE.sub("", code)
    for opening, closing in ("{}", "()", "[]", ("/*", "*/")):
        if bare.count(opening) != bare.count(closing):
            raise WorkerFailed(
                f'File "<case>", line {line}\n'
                f"the C++ does not compile: its `{opening}` and `{closing}` do not pair up"
            )


def _compile(
    server: Server, empty: str, functions: dict[str, str]
) -> tuple[str | None, list[str], dict[str, str]]:
    """The library, its headers, and the reason for each function that had to be left out."""
    failures: dict[str, str] = {}
    cache = host.cache_root()
    while symbols := sorted(functions.keys() - failures.keys()):
        source = "".join([empty, *map(functions.__getitem__, symbols)])
        try:
            os.makedirs(cache, exist_ok=True)
            with cleanup.scratch(cache) as scratch, server.bare_child() as child:
                answer = child.ask(
                    "modes.toolchain.build", source=source, cache=cache, scratch=str(scratch)
                )
        except OSError as error:
            said = f"cannot keep compiled code in {cache}: {error.strerror}. Set ICOUNT_CACHE"
            answer = {"library": None, "said": said}
        except (WorkerFailed, MeasurementError) as failure:
            answer = {"library": None, "said": str(failure)}
        if answer["library"]:
            return answer["library"], answer["headers"], failures
        failures |= blame(answer["said"], symbols)
    return None, [], failures


def blame(said: str, symbols: Sequence[str]) -> dict[str, str]:
    """The errors of each symbol. An error that names none is the compiler's or torch's: all fail.

    An error inside a header belongs to the case that the nearest line about it names.
    """
    lines = said.splitlines()
    named = [(found := _SYMBOL.search(line)) and found[0] for line in lines]
    errors: dict[str, list[str]] = defaultdict(list)
    for index, line in enumerate(lines):
        if _ERROR.search(line) and "ld returned" not in line and "linker command" not in line:
            # GCC says where a template was used before the error, and Clang after it.
            nearest = (*reversed(named[: index + 1]), *named[index:])
            if (owner := next(filter(None, nearest), "")) in symbols:
                errors[owner].append(line)
    if not errors:
        shown = [line for line in lines if _ERROR.search(line)] or lines[-_MOST_LINES:]
        return dict.fromkeys(symbols, _message("no C++ can be built against this torch", shown))
    return {symbol: _message("the C++ does not compile", own) for symbol, own in errors.items()}


def _message(headline: str, lines: list[str]) -> str:
    placed = (
        re.sub(rf"{_SYMBOL.pattern}:(\d+):(\d+:)?", r'File "<case>", line \1:', line)
        for line in lines[:_MOST_LINES]
    )
    plain = (re.sub(rf"{_SYMBOL.pattern}\(\)::(<lambda.*?>::)?", "", line) for line in placed)
    return "\n".join([f"{headline}:", *(line[:_MOST_COLUMNS] for line in plain)])
