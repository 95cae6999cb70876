"""Builds all the C++ cases of a side as one translation unit. An error costs only its own case."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from icount.errors import MeasurementError
from icount.measure import host
from icount.measure.cpp_results import NOT_CODE, keeping_results
from icount.measure.options import Progress, Step
from icount.measure.processes import cleanup
from icount.measure.processes.server import Server
from icount.measure.processes.worker import Message, Worker, WorkerFailed
from icount.measure.side import Side
from icount.measure.source import for_worker
from icount.suite.case import Case, Snippet
from icount.suite.cpp import constant

_EMPTY = Case("", Path(), Snippet("// nothing, and so no case's symbol", 1), "", mode="cpp")
_SYMBOL = re.compile("icount_case_[0-9a-f]{16}")
_ERROR = re.compile("error:|undefined (reference|symbol)")
_MOST_LINES, _MOST_COLUMNS = 12, 300
# `icount_snippet` stands for the function's name, which is a hash of this text.
_FUNCTION = """
#line 1 "icount_snippet"
extern "C" {{ __attribute__((visibility("default"))) bool icount_snippet_keeps; }}
ICOUNT_EXPORT void icount_snippet() {{ using icount_keep = icount::Keep<&icount_snippet_keeps>;
{constants} {{
{setup}
;icount::loops[0] = ICOUNT_LOOP {{ while (icount_calls--) {{
{before_each}
;}} }};
icount::loops[1] = ICOUNT_LOOP {{ while (icount_calls--) {{ asm volatile("" ::: "memory");
{stmt}
;}} }};
auto icount_as_written = ICOUNT_LOOP_AS_WRITTEN {{ while (icount_calls--) {{
{stmt}
;}} }};
icount::loops[2] = std::ref(icount_as_written);
icount::park(); }} }}
"""
_DELETED = (
    "the C++ compiler deleted the statement's work, or did it while compiling, so next to nothing "
    "is left to measure. Pass each result to `icount::keep(...)`, and read the inputs from "
    "variables of `setup` that are not const"
)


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


class _Function(NamedTuple):
    symbol: str
    text: str


def build(side: Side, server: Server, progress: Progress) -> Library:
    forms: dict[str, list[_Function]] = {}
    failures: dict[str, str] = {}
    cases = [state.case for state in side.working() if state.case.mode == "cpp"]
    for case in cases:
        try:
            forms[case.id] = [_function(case, keeping=True), _function(case, keeping=False)]
        except WorkerFailed as failure:
            failures[case.id] = str(failure)
    if not forms:
        return Library({}, failures)
    progress(Step(side.stage("building the C++ cases")))
    empty = _function(_EMPTY, keeping=False)
    library, headers, errors = _compile(server, empty.text, list(forms.values()))
    built = {}
    for case in (case for case in cases if case.id in forms):
        if function := _first_left(forms[case.id], errors):
            built[case.id] = Built(
                {"library": library, "symbol": function.symbol},
                for_worker(_EMPTY) | {"library": library, "symbol": empty.symbol},
            )
        else:
            failures[case.id] = errors[forms[case.id][-1].symbol]
    return Library(built, failures, headers)


def check_work(child: Worker, built: Built) -> bool:
    """Fails a case, rehearsed in `child`, whose work is gone. True if a result had to be kept."""
    found = child.ask("modes.libtorch.inspect", **built.fields)
    if found["deleted"]:
        raise WorkerFailed(_DELETED)
    return bool(found["keeps"])


def _first_left(forms: Sequence[_Function], errors: Mapping[str, str]) -> _Function | None:
    """A statement that does not compile with its results kept is built as it was written."""
    return next((form for form in forms if form.symbol not in errors), None)


def _function(case: Case, *, keeping: bool) -> _Function:
    """The compiler reports lines as a worker would, under the symbol."""
    source = for_worker(case)

    def part(span: list[int] | None) -> str:
        first, last = span or (0, 0)
        code = "".join(source["lines"][first:last])
        _check_brackets(code, first + 1)
        return f"#line {first + 1}\n{code}" if code.strip() else ""

    stmt = part(source["stmt"])
    if keeping:
        stmt = keeping_results(stmt)
    text = _FUNCTION.format(
        constants=" ".join(constant(*param) or "" for param in source["params"].items()),
        setup="\n".join(map(part, source["setup"])),
        before_each=part(source["before_each"]),
        stmt=stmt,
    )
    symbol = f"icount_case_{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]}"
    return _Function(symbol, text.replace("icount_snippet", symbol))


def _check_brackets(code: str, line: int) -> None:
    """One that stays open would make the compiler blame the cases after it."""
    bare = NOT_CODE.sub("", code)
    for opening, closing in ("{}", "()", "[]", ("/*", "*/")):
        if bare.count(opening) != bare.count(closing):
            raise WorkerFailed(
                f'File "<case>", line {line}\n'
                f"the C++ does not compile: its `{opening}` and `{closing}` do not pair up"
            )


def _compile(
    server: Server, empty: str, cases: Sequence[Sequence[_Function]]
) -> tuple[str | None, list[str], dict[str, str]]:
    """The library, its headers, and the reason for each function that had to be left out."""
    failures: dict[str, str] = {}
    cache = host.cache_root()
    while functions := dict(filter(None, (_first_left(forms, failures) for forms in cases))):
        symbols = sorted(functions)
        source = "".join([empty, *map(functions.__getitem__, symbols)])
        try:
            os.makedirs(cache, exist_ok=True)
            with cleanup.scratch(cache) as scratch, server.bare_child(torch=True) as child:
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
        if not _SYMBOL.search(answer["said"]):  # no case is at fault, so no other form will do
            reason = failures[symbols[0]]
            failures = {form.symbol: reason for forms in cases for form in forms} | failures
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
        for line in list(dict.fromkeys(lines))[:_MOST_LINES]  # a statement is compiled twice
    )
    plain = (re.sub(rf"{_SYMBOL.pattern}\(\)::(<lambda.*?>::)?", "", line) for line in placed)
    return "\n".join([f"{headline}:", *(line[:_MOST_COLUMNS] for line in plain)])
