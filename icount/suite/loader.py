"""Definitions to cases: the steps in order, and the checks that span benchmarks and files."""

import difflib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from icount.errors import InputError, several
from icount.suite.case import Case
from icount.suite.discovery import find_files, read_text
from icount.suite.expansion import DefinitionFile, case_count, expand
from icount.suite.faults import (
    MAX_CASES,
    MAX_ID_LENGTH,
    MAX_IMPORTS,
    Fault,
    did_you_mean,
    listing,
    quote,
)
from icount.suite.model import Benchmark, Definitions, Variant
from icount.suite.nodes import Node, Scalar, Table
from icount.suite.parser import parse_yaml
from icount.suite.selection import select

_TYPO_SIMILARITY = 0.75  # a key this like the unknown one is suggested alone


def _validate(root: Node, faults: list[Fault]) -> Definitions | None:
    """The file's content, or None with all that is wrong added to `faults`."""
    try:
        return Definitions.model_validate(root)
    except ValidationError as error:
        details = error.errors(include_url=False, include_input=False)
    # A misspelt `benchmarks` is one mistake, not an unknown key and a missing one.
    with_unknown_keys = {e["loc"][:-1] for e in details if e["type"] == "extra_forbidden"}
    faults += [
        _fault(detail, root)
        for detail in details
        if not (detail["type"] == "missing" and detail["loc"][:-1] in with_unknown_keys)
    ]
    return None


def _fault(detail: ErrorDetails, root: Node) -> Fault:
    keys = [str(key) for key in detail["loc"]]
    line = _line_of(keys, root)
    if detail["type"] == "extra_forbidden":
        return Fault(line, f"unknown key {quote(keys[-1])}: {_known_key(keys)}")
    if detail["type"] == "missing":
        return Fault(line, "the file has no benchmarks: add `benchmarks: {NAME: {stmt: CODE}}`")
    cause = detail.get("ctx", {}).get("error", detail["msg"])
    place = f"benchmark {quote(keys[1])}: " if len(keys) == 2 else f"{keys[-1]}: " if keys else ""
    if len(keys) == 4:
        place = f"variant {quote(keys[3])}: "
    return Fault(cause.line if isinstance(cause, Fault) else line, f"{place}{cause}")


def _line_of(keys: list[str], root: Node) -> int:
    """The line of the innermost of these nested keys that exists."""
    node, line = root, root.line
    for key in keys:
        if not isinstance(node, Table) or key not in node.values:
            break
        line, node = node.key_lines[key], node.values[key]
    return line


def _known_key(keys: list[str]) -> str:
    key, in_benchmark, in_variant = keys[-1], len(keys) > 1, len(keys) > 3
    if in_variant and key in Benchmark.model_fields:
        return "all variants share it, so move it up to the benchmark"
    if in_benchmark and key in Definitions.model_fields:
        return "it is a key of the file, so move it to the top level"
    if not in_benchmark and key in Benchmark.model_fields:
        return "it is a key of a benchmark, so move it under one"
    if in_benchmark and key.count(")") > key.count("("):
        return "inside braces a comma ends the value, so quote the code before it"
    known = (Variant if in_variant else Benchmark if in_benchmark else Definitions).model_fields
    likeliest = difflib.get_close_matches(key.lower(), known, cutoff=_TYPO_SIMILARITY)
    return did_you_mean(key, likeliest or known) or f"the keys here are {', '.join(known)}"


@dataclass
class _Suite:
    cases: list[Case] = field(default_factory=list)
    places: dict[str, str] = field(default_factory=dict)
    """The `file:line` that claimed each id and alias."""


def load_cases(
    *definitions: str | os.PathLike[str], patterns: Sequence[str] = (), tags: Sequence[str] = ()
) -> list[Case]:
    """The cases of YAML files, folders and built-in suites, in the order of their definition.

    A case is kept if it matches any of `patterns` and has any of `tags`. Raises InputError,
    with one `file:line: cause` a line, if any file has a fault or nothing is selected.
    """
    suite = _Suite()
    messages: list[str] = []
    for file in find_files(definitions):
        faults: list[Fault] = []
        try:
            _add_file(file, suite, faults)
        except Fault as fault:
            faults.append(fault)
        faults.sort(key=lambda fault: fault.line)
        # A fault under an anchor is met again at each alias.
        messages += dict.fromkeys(f"{file}:{fault.line}: {fault}" for fault in faults)
    if messages:
        raise InputError(listing(messages))
    return select(suite.cases, several(patterns), several(tags))


def _add_file(file: Path, suite: _Suite, faults: list[Fault]) -> None:
    root = parse_yaml(read_text(file), faults)
    definitions = _validate(root, faults)
    if definitions is None:
        return
    absolute = file.resolve()
    folders = _folders(definitions.path, absolute.parent, faults)
    shared = DefinitionFile(
        absolute, folders, definitions.imports, definitions.setup, definitions.teardown
    )
    assert isinstance(root, Table)
    if len(definitions.imports) > MAX_IMPORTS:
        raise Fault(
            root.key_lines["imports"],
            f"imports: over the limit of {MAX_IMPORTS:,} modules: name only the top ones",
        )
    benchmarks = root.values["benchmarks"]
    assert isinstance(benchmarks, Table)
    total = len(suite.cases)
    for name, benchmark in definitions.benchmarks.items():
        total += case_count(benchmark, shared)
        if total > MAX_CASES:
            raise Fault(
                benchmarks.key_lines[name],
                f"{quote(name)} brings the suite to {total:,} cases, over the limit of "
                f"{MAX_CASES:,}: use fewer values, or list the rows that matter under `params`",
            )
    for name, benchmark in definitions.benchmarks.items():
        line = benchmarks.key_lines[name]
        try:
            for case in expand(name, line, benchmark, shared):
                _add_case(case, f"{file}:{line}", line, suite)
        except Fault as fault:
            faults.append(fault)


def _folders(entries: Sequence[Scalar], base: Path, faults: list[Fault]) -> tuple[Path, ...]:
    folders = []
    for entry in entries:
        folder = os.path.realpath(base / entry.text)
        if not os.path.isdir(folder):
            hint = "write it with /" if "\\" in entry.text else "give it relative to this file"
            faults.append(Fault(entry.line, f"path: there is no folder {folder}: {hint}"))
        folders.append(Path(folder))
    return tuple(dict.fromkeys(folders))


def _add_case(case: Case, place: str, line: int, suite: _Suite) -> None:
    for name in (case.id, *case.aliases):
        if len(name) > MAX_ID_LENGTH:
            raise Fault(
                line,
                f"with its parameters, the alias {quote(name)} is over the limit of "
                f"{MAX_ID_LENGTH:,} characters for an id: shorten it",
            )
        if (first := suite.places.get(name)) is not None:
            if name != case.id:
                what, hint = "alias", 'an alias must lead to one case, as in "old[n={n}]"'
            elif first == place:
                what, hint = "id", "remove the repeated value from `params` or `threads`"
            else:
                what, hint = "id", "rename one of the benchmarks"
            raise Fault(line, f"the {what} {quote(name, 200)} is already used at {first}: {hint}")
        suite.places[name] = place
    suite.cases.append(case)
