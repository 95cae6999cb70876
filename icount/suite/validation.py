"""A tree of nodes checked against the model, with pydantic's errors put back on their lines."""

import difflib

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from icount.suite.faults import Fault, did_you_mean, quote
from icount.suite.model import Benchmark, Definitions, Variant
from icount.suite.nodes import Node, Table

_PLAINLY_A_TYPO = 0.75


def validate(root: Node, faults: list[Fault]) -> Definitions | None:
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
    likeliest = difflib.get_close_matches(key.lower(), known, cutoff=_PLAINLY_A_TYPO)
    return did_you_mean(key, likeliest or known) or f"the keys here are {', '.join(known)}"
