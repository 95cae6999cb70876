"""Ways out of the mistakes that people make in YAML, whose own messages name only the symptom."""

import re
import unicodedata

import yaml

from icount.suite.faults import Fault, quote
from icount.suite.limits import MAX_DEPTH
from icount.suite.nodes import Node, Scalar, describe

CURLY_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb"
_SNIPPET_KEY = re.compile(r"\b(stmt|setup|before_each|context):(?!\s*[|>])")
_NO_SPACE_AFTER_COLON = re.compile(r"\s*\w+:\S")


def as_block(key: str) -> str:
    return f"write `{key}: |` and put the code on the next lines, indented"


def not_code(key: str, node: Node) -> Fault:
    return Fault(node.line, f"YAML reads this as {describe(node)}, not as code: {as_block(key)}")


def joined_code(key: str, node: Node) -> Fault:
    return Fault(node.line, f"YAML joins these lines, which changes the code: {as_block(key)}")


def too_deep(line: int) -> Fault:
    return Fault(line, f"nesting is over the limit of {MAX_DEPTH} levels: flatten the value")


def explain_yaml_error(error: yaml.MarkedYAMLError, lines: list[str]) -> Fault:
    row = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    context = error.context or ""
    if "nesting depth" in (error.problem or ""):  # PyYAML's scanner may reach its own limit first
        return too_deep(row + 1)
    # These show only on a later line; the mistake is where the construct began.
    if error.context_mark and re.search("flow (sequence|mapping)|quoted|simple key", context):
        row = min(error.context_mark.line, row)
    return Fault(row + 1, f"not valid YAML ({error.problem}): {_way_out(lines, row, context)}")


def _way_out(lines: list[str], row: int, context: str) -> str:
    line = lines[row]
    indentation = line[: len(line) - len(line.lstrip())]
    if "\t" in indentation:
        return "indent with spaces, not tabs"
    if any("\xa0" in near for near in lines[max(row - 1, 0) : row + 1]):
        return "replace the no-break spaces, here or on the line above, with plain ones"
    if line.startswith("```"):
        return "remove the Markdown fence"
    if any(mark in line for mark in CURLY_QUOTES):
        return "replace the curly quotes with straight ones"
    if "quoted" in context:
        return "close the quote; backslashes are escapes inside \"...\" but not inside '...'"
    if "flow" in context:
        return "close the bracket, and quote any text inside it that holds one of , : [ ] { }"
    if key := _snippet_key(lines, row):
        return f"YAML reads `: `, and a leading quote or bracket, as its own; {as_block(key)}"
    if any(_NO_SPACE_AFTER_COLON.match(near) for near in lines[max(row - 1, 0) : row + 1]):
        return "put a space after each key's colon"
    return "check the indentation and the `: ` after each key, here and on the line above"


def _snippet_key(lines: list[str], row: int) -> str | None:
    """The snippet key on this line, or the bare one that the line is indented under."""
    if found := _SNIPPET_KEY.search(lines[row]):
        return found[1]
    for line in reversed(lines[:row]):
        if re.fullmatch(r"\s*\w+:(\s.*)?", line):
            found = _SNIPPET_KEY.fullmatch(line.strip())
            return found[1] if found else None
    return None


def check_typography(scalar: Scalar) -> None:
    """Refuse what a word processor or a web page leaves around unquoted text.

    YAML would keep these characters as part of the name or value.
    """
    if scalar.text[0] in CURLY_QUOTES:
        raise Fault(scalar.line, f"curly quotes in {quote(scalar.text)}: use straight ones")
    for edge in scalar.text[0], scalar.text[-1]:
        if unicodedata.category(edge) in ("Zs", "Cf"):
            raise Fault(
                scalar.line,
                f"invisible character U+{ord(edge):04X} in {quote(scalar.text)}: "
                "delete it or use a plain space",
            )
