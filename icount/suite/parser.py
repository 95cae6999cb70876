"""YAML text to nodes, with a way out of each mistake that people make in YAML."""

import re
import sys
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from icount.suite.faults import CHARACTERS_A_VALUE, MAX_DEPTH, MAX_VALUES, Fault, quote
from icount.suite.nodes import Items, Node, Scalar, Table, describe, expected, one_or_many

CURLY_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb"
_SNIPPET_KEY = re.compile(r"\b(stmt|setup|teardown|before_each|context):(?!\s*[|>])")
_NO_SPACE_AFTER_COLON = re.compile(r"\s*\w+:\S")
_CUT = re.compile(r"[ \t]+#|,")
_ANCHOR_ALONE = re.compile(r"&\S+\s*(#.*)?")
_LOADER = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader


def as_block(key: str) -> str:
    return f"write `{key}: |` and put the code on the next lines, indented"


def not_code(key: str, node: Node) -> Fault:
    return Fault(node.line, f"YAML reads this as {describe(node)}, not as code: {as_block(key)}")


def joined_code(key: str, node: Node) -> Fault:
    return Fault(node.line, f"YAML joins these lines, which changes the code: {as_block(key)}")


def _too_deep(line: int) -> Fault:
    return Fault(line, f"nesting is over the limit of {MAX_DEPTH} levels: flatten the value")


def _syntax_fault(error: yaml.MarkedYAMLError, lines: list[str]) -> Fault:
    row = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    context = error.context or ""
    if "nesting depth" in (error.problem or ""):  # PyYAML's scanner may reach its own limit first
        return _too_deep(row + 1)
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


def _check_typography(scalar: Scalar) -> None:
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


def parse_yaml(text: str, faults: list[Fault]) -> Node:
    """The document's tree. Faults that leave it readable go to `faults`; others are raised."""
    lines = text.split("\n")
    try:
        return _Composer(yaml.parse(text, _LOADER), lines, faults).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_fault(error, lines) from None
    except Fault:
        raise
    except (OverflowError, ValueError):  # PyYAML without libyaml hands any escape to chr()
        for number, line in enumerate(lines, 1):
            for digits in re.findall(r"\\U([0-9a-fA-F]{8})", line):
                if int(digits, 16) > sys.maxunicode:
                    raise Fault(number, f"\\U{digits} is not a Unicode character") from None
        raise


@dataclass(frozen=True)
class _Anchored:
    node: Node
    values: int
    height: int


@dataclass
class _Composer:
    events: Iterator[Any]
    lines: list[str]
    faults: list[Fault]
    anchors: dict[str, _Anchored] = field(default_factory=dict)
    values: int = 0
    deepest: int = 0

    def document(self) -> Node:
        roots = []
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                root = self._node(next(self.events), 0)
                if isinstance(root, Scalar) and root.is_null:
                    continue
                roots.append(root)
                if len(roots) > 1:
                    raise Fault(
                        root.line,
                        "a second YAML document: remove the `---` above, or use a second file",
                    )
        if not roots:
            raise Fault(1, "the file is empty: start with `benchmarks: {NAME: {stmt: CODE}}`")
        return roots[0]

    def _node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line, depth)
        if event.tag is not None:
            raise Fault(line, f"YAML tags are not read: remove {quote(event.tag)} or add quotes")
        values_before, deepest_before = self.values, self.deepest
        self.deepest = 0
        self._charge(1 + len(getattr(event, "value", "")) // CHARACTERS_A_VALUE, depth, line)
        node: Node
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Items(list(self._children(depth)), line)
        else:
            node = self._table(line, depth)
        if event.anchor:
            size, height = self.values - values_before, self.deepest - depth
            self.anchors[event.anchor] = _Anchored(node, size, height)
        self.deepest = max(self.deepest, deepest_before)
        return node

    def _children(self, depth: int) -> Iterator[Node]:
        for event in self.events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield self._node(event, depth + 1)

    def _alias(self, name: str, line: int, depth: int) -> Node:
        if name not in self.anchors:
            raise Fault(
                line,
                f"no anchor &{name} ends before the alias *{name}: define it first, "
                "or quote the text if it is not an alias",
            )
        anchored = self.anchors[name]
        self._charge(anchored.values, depth + anchored.height, line)
        return anchored.node

    def _charge(self, values: int, depth: int, line: int) -> None:
        self.values += values
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise _too_deep(line)
        if self.values > MAX_VALUES:
            raise Fault(
                line,
                f"with its aliases written out, the file is over the limit of {MAX_VALUES:,} "
                "values: build large data in `setup`, or split the file",
            )

    def _table(self, line: int, depth: int) -> Table:
        table = Table({}, {}, line)
        seen: dict[str, int] = {}
        children = self._children(depth)
        for key in children:
            value = next(children)
            if not isinstance(key, Scalar):
                raise expected("a name before the colon (quote one that starts with [ or {)", key)
            if key.text in seen:
                message = f"duplicate key {quote(key.text)}, first on line {seen[key.text]}"
                self.faults.append(Fault(key.line, f"{message}: rename or remove one"))
                continue
            seen[key.text] = key.line
            if key.text == "<<" and not key.style:
                _merge(value, table)
            else:
                table.values[key.text] = value
                table.key_lines[key.text] = key.line
        return table

    def _scalar(self, event: Any) -> Scalar:
        style = event.style or ""
        row, column = event.start_mark.line, event.start_mark.column
        end = event.end_mark
        if not event.value:
            return Scalar("", row + 1, style)
        if event.anchor and _ANCHOR_ALONE.fullmatch(self.lines[row], column):
            row, column = row + 1, 0
        if style in ("|", ">"):
            row, column = row + 1, 0
        unfolded = None
        # Text that starts beside its key is wrapped on purpose, as YAML writers do it.
        if style in ("", ">") and end.line > row and not self.lines[row][:column].strip():
            written = textwrap.dedent("\n".join(self.lines[row : end.line + (end.column > 0)]))
            unfolded = written if "\n" in written.strip() else None
        cut_short = not style and bool(_CUT.match(self.lines[end.line], end.column))
        scalar = Scalar(event.value, row + 1, style, unfolded, cut_short)
        if not style and not scalar.text.isascii():
            _check_typography(scalar)
        return scalar


def _merge(sources: Node, table: Table) -> None:
    """A table's own keys outrank merged ones, and an earlier source outranks a later one."""
    for source in one_or_many(sources):
        if not isinstance(source, Table):
            raise expected("the alias of a mapping after `<<:`, like `<<: *base`", source)
        for key, value in source.values.items():
            table.values.setdefault(key, value)
            table.key_lines.setdefault(key, source.key_lines[key])
