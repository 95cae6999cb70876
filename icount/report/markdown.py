"""GitHub's Markdown, in which no name or message is ever read as markup."""

import re
from collections.abc import Iterable, Sequence

from icount.report import wording
from icount.report.excerpts import clipped, lines_of

# These keep all of a comment but its rows under GitHub's limit, even at four bytes a character.
_LONGEST_NAME, _LONGEST_NOTE, _LONGEST_TRACEBACK = 120, 400, 1000
# Outside a code span GitHub would notify a user, link an issue or an address, or draw an emoji.
_CODE = re.compile(r"`([^`]+)`|(\S*(?:@\w|#\d|://|www\.|:\w+:(?!:))\S*)")
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$]")


def table(headings: list[str], rules: list[str], rows: Sequence[list[str]]) -> str:
    """A column without any text is left out."""
    used = [column for column in range(len(headings)) if any(row[column] for row in rows)]
    return "\n".join(f"| {' | '.join(row[i] for i in used)} |" for row in (headings, rules, *rows))


def details(summary: str, blocks: Iterable[str]) -> str:
    return "\n\n".join([f"<details><summary>{summary}</summary>", *blocks, "</details>"])


def name(text: str, *, in_table: bool = True) -> str:
    short = clipped(wording.printable(text), _LONGEST_NAME)
    return cell(short) if in_table else _code(short)


def cell(text: str) -> str:
    """As code, for a table, and never cut short."""
    return _code(wording.printable(text)).replace("|", r"\|")


def traceback(text: str) -> str:
    short = clipped(lines_of(text), _LONGEST_TRACEBACK)
    fence = _fence(short, 3)
    return f"{fence}text\n{short}\n{fence}"


def _code(text: str) -> str:
    fence = _fence(text, 1)
    pad = " " if text.strip() and text.strip("` ") != text else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def prose(text: str) -> str:
    """Nothing is markup but the `code` that icount's own messages hold."""
    text = clipped(wording.printable(text), _LONGEST_NOTE)
    parts: list[str] = []
    done = 0
    for found in _CODE.finditer(text):
        # Two spans with nothing between them would run their fences together.
        between = text[done : found.start()] or " " * bool(parts)
        parts += [_escaped(between), _code(found[1] or found[2])]
        done = found.end()
    return "".join([*parts, _escaped(text[done:])])


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
