"""How a baseline spells its lines, text, numbers, trees of operators and Python functions."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from icount.errors import InputError
from icount.metrics import INSTRUCTIONS, METRICS
from icount.profile import codec
from icount.profile.frames import PYTHON, Stack
from icount.profile.outline import Listed, Outline
from icount.profile.profile import Profile
from icount.suite.faults import quote

_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_CONFLICT = re.compile(r"(<{7,}|={7,}|>{7,}|\|{7,})( |$)")
# Two conversions leave \r\r\n. The look-behind tries a long run of \r only once.
_LINE_END = re.compile(r"(?<!\r)\r*\n|\r")
_CODE = re.compile(r"([\w-]{4})(?::((?:[\w-]{2})+))?", re.ASCII)
_MOST_LISTED = 1_000
_LARGEST = 2**63  # Callgrind's own counters go no further


class Line(NamedTuple):
    source: str
    number: int
    indent: int
    text: str

    def split(self) -> tuple[str, str]:
        """The first word, and the rest."""
        key, *rest = self.text.split(None, 1)
        return key, rest[0] if rest else ""

    def fault(self, cause: str) -> InputError:
        return InputError(f"{self.source}:{self.number}: {cause}")

    def read_number(self, word: str, what: str) -> float:
        if not _NUMBER.fullmatch(word) or math.isinf(value := float(word)):
            raise self.fault(f"{what} must be a plain number such as 1234.5, not {quote(word)}")
        return value

    def read_text(self, words: str, what: str) -> str:
        if not words:
            raise self.fault(f"{what} is missing")
        if not words.startswith('"'):
            return words
        try:
            text: str = json.loads(words)
            text.encode()
        except ValueError:
            raise self.fault(f"{what} starts with a quote, but is no JSON string") from None
        return text


def read_lines(text: str, source: str) -> Iterator[Line]:
    """Without blank lines and comments."""
    for number, raw in enumerate(_LINE_END.split(text.lstrip("\ufeff")), 1):
        words = raw.strip()
        if not words or words.startswith("#"):
            continue
        line = Line(source, number, len(raw[: raw.index(words[0])].expandtabs()), words)
        if _CONFLICT.match(raw):
            raise line.fault(
                "an unresolved merge conflict. Keep either side, then run `icount check`: it "
                "prints the command that brings the baseline up to date"
            )
        yield line


def spell_text(text: str) -> str:
    """As it is, unless an editor or the reader could alter it: then as a JSON string."""
    plain = text and text.isprintable() and text == text.strip() and text[0] not in '"#'
    return text if plain else json.dumps(text)


def spell_number(value: float) -> str:
    """Every digit, so that a count which has not moved stays equal to the instruction."""
    return repr(abs(float(value))).removesuffix(".0")


def rounded(value: float) -> float:
    """Without digits that are noise."""
    return float(round(value)) if value >= 100 else float(f"{round(value, 6):.3g}")


def tree_lines(profile: Profile) -> Iterator[str]:
    digits = len(str(profile.repeats))  # enough to give the whole totals back
    stacks = {stack: figures for stack, figures in profile.stacks.items() if any(figures)}
    parents = {stack[:depth] for stack in stacks for depth in range(1, len(stack))}
    for stack in sorted(parents.union(stacks)):
        calls, own = (
            spell_number(round(figure / profile.repeats, digits))
            for figure in stacks.get(stack, (0, 0))
        )
        name = spell_text(stack[-1]) if stack else PYTHON
        yield f"{'  ' * (len(stack) - 1)}{name} {calls}x {own}"


def read_tree(lines: Iterable[Line], repeats: int) -> dict[Stack, list[int]]:
    stacks: dict[Stack, list[int]] = {}
    above: list[tuple[int, Stack]] = []
    for line in lines:
        name, figures = _read_operator(line, repeats)
        while above and above[-1][0] >= line.indent:
            above.pop()
        parent = above[-1][1] if above else ()
        stack = () if name == PYTHON and not above else (*parent, name)
        if len(stack) > codec.MAX_DEPTH:
            raise line.fault(f"operators are nested over the limit of {codec.MAX_DEPTH:,} levels")
        if stack in stacks:
            raise line.fault(f"the operator {quote(name)} appears twice under one caller")
        stacks[stack] = figures
        above.append((line.indent, stack))
    return {stack: figures for stack, figures in stacks.items() if any(figures)}


def _read_operator(line: Line, repeats: int) -> tuple[str, list[int]]:
    words = line.text.rsplit(None, 2)
    if len(words) < 3 or not words[1].endswith("x"):
        raise line.fault(f"expected an operator as in 'aten::add 1x 950', not {quote(line.text)}")
    totals = [
        line.read_number(words[1][:-1], "an operator's calls") * repeats,
        line.read_number(words[2], "an operator's cost") * repeats,
    ]
    if max(totals) > _LARGEST:
        raise line.fault("an operator's figures are too large to have been counted")
    return line.read_text(words[0], "the operator's name"), [round(total) for total in totals]


def outline_lines(outline: Outline) -> Iterator[str]:
    for listed in outline:
        costs = {name: spell_number(rounded(cost)) for name, cost in listed.costs.items()}
        calls, inclusive = (spell_number(rounded(n)) for n in (listed.calls, listed.inclusive))
        words = [
            spell_text(listed.label),
            f"{calls}x",
            costs.pop(INSTRUCTIONS.name),
            "of",
            inclusive,
        ]
        words += [f"{name} {cost}" for name, cost in costs.items()]
        words += [f"code {listed.digest}:{listed.marks}".rstrip(":")] if listed.digest else []
        yield " ".join(words)


def read_outline(lines: Sequence[Line]) -> Outline:
    if len(lines) > _MOST_LISTED:
        raise lines[_MOST_LISTED].fault(f"a case is over the limit of {_MOST_LISTED:,} functions")
    return tuple(map(_read_listed, lines))


def _read_listed(line: Line) -> Listed:
    """From the right, since a name may hold anything."""
    keys = {"code", *(name for name, m in METRICS.items() if m.exact and not m.profiled)}
    text, details = line.text, dict[str, str]()
    while len(words := text.rsplit(None, 2)) == 3 and words[1] in keys - details.keys():
        text, details[words[1]] = words[0], words[2]
    words = text.rsplit(None, 4)
    if len(words) < 5 or not words[1].endswith("x") or words[3] != "of":
        raise line.fault(
            f"expected a function as in 'step (train.py) 1x 950 of 4100', not {quote(line.text)}"
        )
    code = _CODE.fullmatch(details.get("code", ""))
    if details.pop("code", None) and not code:
        raise line.fault("a function's 'code' is damaged: delete that word and the next")

    def figure(word: str, what: str) -> float:
        if (value := line.read_number(word, f"a function's {what}")) > _LARGEST:
            raise line.fault("a function's figures are too large to have been counted")
        return value

    details[INSTRUCTIONS.name] = words[2]
    return Listed(
        line.read_text(words[0], "the function's name"),
        figure(words[1][:-1], "calls"),
        figure(words[4], "cost"),
        {name: figure(details[name], name) for name in METRICS if name in details},
        *(code.groups("") if code else ()),
    )
