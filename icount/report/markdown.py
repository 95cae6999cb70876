"""A comparison as a pull-request comment, in which no name or message is read as markup."""

import bisect
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from icount.compare.model import CaseComparison, Change, Comparison
from icount.errors import plural
from icount.report import findings, wording
from icount.report.wording import clipped, lines_of

# GitHub refuses a comment above 65,536 characters. The rest is room for a CI job's own lines.
_MOST_BYTES = 60_000
_MOST_ROWS = _MOST_BYTES // 20  # no row is shorter
# These keep all of a comment but its rows under GitHub's limit, even at four bytes a character.
_LONGEST_NAME, _LONGEST_NOTE, _LONGEST_TRACEBACK = 120, 400, 1000
_MOST_WARNINGS, _MOST_TRACEBACKS, _MOST_SKIPPED, _MOST_NOTES = 5, 5, 5, 5

_ORDER = ("regressed", "failed", "improved", "added", "removed", "inconclusive", "unchanged")
_FOLDED = ("inconclusive", "unchanged")

# Outside a code span GitHub would notify a user, link an issue or an address, or draw an emoji.
_CODE = re.compile(r"`([^`]+)`|(\S*(?:@\w|#\d|://|www\.|:\w+:(?!:))\S*)")
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$]")


def comparison_markdown(comparison: Comparison) -> str:
    cases = sorted(comparison.cases, key=_rank)
    top = head(comparison, [findings.overall(comparison), *findings.ungated(comparison)])
    tail = [*_tracebacks(cases), *_skipped(comparison.skipped)]

    def comment(rows: int) -> str:
        blocks = [*top, *_sections(cases[:rows], tail), *_left_out(cases[rows:])]
        return "\n\n".join(blocks) + "\n"

    def size(rows: int) -> int:
        return len(comment(rows).encode())

    most = min(len(cases), _MOST_ROWS)
    if size(most) > _MOST_BYTES:
        most = bisect.bisect_right(range(1, most), _MOST_BYTES, key=size)
    return comment(most)


def _rank(case: CaseComparison) -> tuple[bool, int]:
    """The variants of a benchmark stay together."""
    return not case.fails, 0 if case.reference else _ORDER.index(case.verdict)


def _is_folded(case: CaseComparison) -> bool:
    return case.verdict in _FOLDED and not (case.fails or case.reference)


def head(comparison: Comparison, remarks: Sequence[str]) -> list[str]:
    lines = [f"{findings.tally(comparison)}.", *remarks]
    warnings = [f"> **Warning:** {prose(text)}" for text in comparison.warnings[:_MOST_WARNINGS]]
    if more := len(comparison.warnings[_MOST_WARNINGS:]):
        warnings.append(f"> Left out: {plural(more, 'more warning')}.")
    summary = " ".join(map(prose, filter(None, lines)))
    return [f"### icount · {prose(comparison.outcome)}", summary, *warnings]


def _sections(cases: Sequence[CaseComparison], tail: list[str]) -> Iterator[str]:
    yield from _table([case for case in cases if not _is_folded(case)])
    yield from tail
    for verdict in _FOLDED:
        if folded := [case for case in cases if case.verdict == verdict and _is_folded(case)]:
            yield details(f"{len(folded):,} {verdict}", _table(folded))


def _table(cases: Sequence[CaseComparison]) -> Iterator[str]:
    """With its footnotes."""
    notes: dict[str, int] = {}
    rows = [_row(case, notes) for case in cases]
    if not rows:
        return
    change = "ratio" if cases[0].reference else "change"
    metrics = findings.headlines(cases[0].reference)
    figures = [heading for metric in metrics for heading in (metric, change)]
    headings = ["case", "against", "verdict", *figures, "other metrics", "causes"]
    rules = [":--", ":--", ":--", *["--:"] * len(figures), ":--", ":--"]
    yield table(headings, rules, rows)
    if notes:
        yield "<br>\n".join(f"<sup>{number}</sup> {prose(note)}" for note, number in notes.items())


def _row(case: CaseComparison, notes: dict[str, int]) -> list[str]:
    remarks = findings.remarks(case)[:_MOST_NOTES]
    marks = ", ".join(str(notes.setdefault(note, len(notes) + 1)) for note in remarks)
    verdict = f"**{findings.verdict(case)}**" if case.fails else findings.verdict(case)
    against = name(case.reference) if case.reference else ""
    cells = [name(case.id), against, f"{verdict} <sup>{marks}</sup>" if marks else verdict]
    for metric in findings.headlines(case.reference):
        cells += _metric(case, metric)
    causes = (
        name(cause.name) + wording.causes([cause]).removeprefix(cause.name) for cause in case.causes
    )
    further = (
        f"{cell(metric)} {_bold_if_decisive(findings.movement(metric, change, '→'), change)}"
        for metric, change in findings.further(case).items()
    )
    return [*cells, "<br>".join(further), "<br>".join(causes)]


def _metric(case: CaseComparison, metric: str) -> list[str]:
    change = case.changes.get(metric)
    if change is None:
        sides = () if case.verdict == "failed" else (case.new, case.old)
        values = [side.figure(metric) for side in sides if side]
        return [next((wording.figure(metric, v) for v in values if v is not None), ""), ""]
    size = _bold_if_decisive(findings.size(change, metric), change)
    return [
        findings.old_to_new(metric, change, "→"),
        f"{size} {findings.bounds(change, metric)}".strip(),
    ]


def _bold_if_decisive(text: str, change: Change) -> str:
    decides = change.gates and change.verdict in ("regressed", "improved")
    return f"**{text}**" if text and decides else text


def _tracebacks(cases: Sequence[CaseComparison]) -> Iterator[str]:
    failed = [case for case in cases if case.verdict == "failed"]
    for case in failed[:_MOST_TRACEBACKS]:
        yield f"{name(case.id, in_table=False)} failed:\n\n{traceback(case.reason)}"
    if more := len(failed[_MOST_TRACEBACKS:]):
        yield f"Left out: the errors of {plural(more, 'more failed case')}."


def _skipped(skipped: dict[str, str]) -> Iterator[str]:
    lines = [
        f"- {name(id, in_table=False)}: {prose(reason)}"
        for id, reason in list(skipped.items())[:_MOST_SKIPPED]
    ]
    if len(skipped) > len(lines):
        lines.append(f"- and {len(skipped) - len(lines):,} more")
    if lines:
        yield details(f"{len(skipped):,} skipped", ["\n".join(lines)])


def _left_out(cases: Sequence[CaseComparison]) -> Iterator[str]:
    if cases:
        tally = Counter(findings.term(case.verdict, case.reference) for case in cases)
        listed = ", ".join(f"{count:,} {verdict}" for verdict, count in tally.items())
        yield f"Left out to fit a comment: {listed}. `icount report` shows every case."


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
