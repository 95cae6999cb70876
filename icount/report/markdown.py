"""A comparison as a pull-request comment, in which no name or message is read as markup."""

import bisect
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from icount.compare.model import CaseComparison, Change, Comparison
from icount.errors import plural
from icount.report import findings, next_steps, wording
from icount.report.wording import Place, clipped, lines_of
from icount.results.environment import Git
from icount.results.run import Run, last_line
from icount.workflows.baselines.check import Advice, CheckResult

# GitHub refuses a comment above 65,536 characters. The rest is room for a CI job's own lines.
_MOST_BYTES = 60_000
_MOST_ROWS = _MOST_BYTES // 20  # no row is shorter
# These keep all of a comment but its rows under GitHub's limit, even at four bytes a character.
_LONGEST_NAME, _LONGEST_NOTE, _LONGEST_TRACEBACK = 120, 400, 1000
_MOST_WARNINGS, _MOST_TRACEBACKS, _MOST_SKIPPED, _MOST_NOTES = 5, 5, 5, 5
_MOST_EXPLAINED, _MOST_STEPS, _LONGEST_STATEMENT = 10, 4, 300
_MOST_COMMAND_BYTES = 1500
_SHORT_COMMIT = 10

_ORDER = ("regressed", "failed", "improved", "added", "removed", "inconclusive", "unchanged")
_FOLDED = ("inconclusive", "unchanged")

# Outside a code span GitHub would notify a user, link an issue or an address, or draw an emoji.
_CODE = re.compile(r"`([^`]+)`|(\S*(?:@\w|#\d|://|www\.|:\w+:(?!:))\S*)")
_URL = re.compile(r"https?://[\w.:~/-]{1,200}", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$]")


def comparison_markdown(comparison: Comparison, steps: Sequence[Advice] | None = None) -> str:
    """`steps` replace the usual ways to reproduce and to accept what it found."""
    cases, git = sorted(comparison.cases, key=_rank), comparison.new.environment.git
    top = head(comparison, [findings.overall(comparison), *findings.ungated(comparison)])
    tail = [*_tracebacks(cases), *advice(comparison, steps), *_skipped(comparison.skipped)]

    def comment(rows: int) -> str:
        blocks = [*top, *_sections(cases[:rows], tail, git), *_left_out(cases[rows:])]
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
    setting = " ".join(filter(None, [_sides(comparison), _thresholds(comparison)]))
    return [
        f"### icount · {prose(comparison.outcome)}",
        *filter(None, [summary, setting]),
        *warnings,
    ]


def _sides(comparison: Comparison) -> str:
    """Each by its commit, and by its torch where they differ in that."""
    runs = comparison.old, comparison.new
    torches = [run.environment.torch and run.environment.torch.version for run in runs]
    old, new = ([_commit(run)] for run in runs)
    if torches[0] and torches[1] and torches[0] != torches[1]:
        old.append(f"torch {name(torches[0], in_table=False)}")
        new.append(f"torch {name(torches[1], in_table=False)}")
    if isinstance(comparison, CheckResult):
        old.insert(0, f"the baseline {name(comparison.baseline, in_table=False)}")
    sides = {"Commit": new} if comparison.across else {"Old": old, "New": new}
    return " ".join(
        f"{side}: {', '.join(filter(None, facts))}." for side, facts in sides.items() if any(facts)
    )


def _commit(run: Run) -> str:
    if not (git := run.environment.git):
        return ""
    text = name(git.commit[:_SHORT_COMMIT], in_table=False)
    return _linked(text, git, "commit") + " with uncommitted changes" * git.dirty


def _linked(text: str, git: Git, page: str, rest: str = "") -> str:
    """Without a remote the link is relative, which holds in a pull request's comment."""
    if not _COMMIT.fullmatch(git.commit):
        return text
    site = git.url if git.url and _URL.fullmatch(git.url) else ".."
    return f"[{text}]({site}{'/-' * ('://gitlab.' in site)}/{page}/{git.commit}{rest})"


def _thresholds(comparison: Comparison) -> str:
    """Of the metrics that are shown and gate. A case's own is given with its reason."""
    used: dict[str, Counter[str]] = {}
    for case in comparison.cases:
        for metric, change in findings.shown(case).items():
            if change.gates and change.threshold:
                used.setdefault(metric, Counter())[change.threshold] += 1
    listed = ", ".join(
        f"{metric} {found.most_common(1)[0][0]}" + " (some cases have their own)" * (len(found) > 1)
        for metric, found in used.items()
    )
    return listed and f"Threshold{'s' * (len(used) > 1)}: {prose(listed)}."


def advice(comparison: Comparison, steps: Sequence[Advice] | None = None) -> Iterator[str]:
    """A command is given whole or not at all."""
    steps = next_steps.of(comparison) if steps is None else steps
    for purpose, command in steps[:_MOST_STEPS]:
        if len(command.encode()) > _MOST_COMMAND_BYTES:
            yield f"{prose(purpose)} the command is too long for a comment."
        else:
            yield from filter(None, [prose(purpose), command and _block(command, "sh")])


def _sections(cases: Sequence[CaseComparison], tail: list[str], git: Git | None) -> Iterator[str]:
    yield from _table([case for case in cases if not _is_folded(case)], git)
    for case in [case for case in cases if next_steps.is_at_issue(case)][:_MOST_EXPLAINED]:
        yield from _explained(case, git)
    yield from tail
    for verdict in _FOLDED:
        if folded := [case for case in cases if case.verdict == verdict and _is_folded(case)]:
            yield details(f"{len(folded):,} {verdict}", _table(folded, git))


def _explained(case: CaseComparison, git: Git | None) -> Iterator[str]:
    """Its statement and its lines, where they are known."""
    statement = case.new and case.new.statement
    places = wording.places(case.causes)
    if not (statement or any(place.heading for place in places)):
        return
    yield f"#### {name(case.id, in_table=False)}: {prose(last_line(case.reason))}"
    if statement:
        text = clipped(statement.text, _LONGEST_STATEMENT)
        if "\n" in text:
            yield from ("The statement is:", _block(text, "python"))
        else:
            yield f"The statement is {_code(wording.printable(text))}."
    for index, place in enumerate(places if any(p.heading for p in places) else ()):
        costs = ", ".join(place.costs(lambda text: name(text, in_table=False)))
        said = "; ".join(filter(None, [_heading(place, git), costs]))
        yield f"{'And' if index else 'From'} {said}"
        if place.source and not index:
            yield _block(place.source, "python")


def _heading(place: Place, git: Git | None) -> str:
    function = place.function and name(place.function, in_table=False)
    where = " in ".join(filter(None, [_position(place, git, in_table=False), function]))
    return ": ".join(filter(None, [where, prose(place.what)]))


def _position(place: Place, git: Git | None, *, in_table: bool = True) -> str:
    """No link where the commit may hold other lines than those that were measured."""
    cause, text = place.first, place.position and name(place.position, in_table=in_table)
    if not (cause.in_repository and cause.file and git) or git.dirty:
        return text
    path = quote(cause.file, errors="surrogateescape")
    return _linked(text, git, "blob", f"/{path}" + f"#L{cause.line}" * bool(cause.line))


def _causes(case: CaseComparison, git: Git | None) -> str:
    """The line to look at first, or else the operators."""
    for place in wording.places(case.causes)[:1]:
        where = _position(place, git) or (place.function and name(place.function))
        what = re.sub(r"(?<!\\)\|", r"\\|", prose(place.what))
        return "<br>".join(filter(None, [where, what]) if where else place.costs(name))
    return ""


def _table(cases: Sequence[CaseComparison], git: Git | None) -> Iterator[str]:
    """With its footnotes."""
    notes: dict[str, int] = {}
    rows = [[*_row(case, notes), _causes(case, git)] for case in cases]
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
    further = (
        f"{cell(metric)} {_bold_if_decisive(findings.movement(metric, change, '→'), change)}"
        for metric, change in findings.further(case).items()
    )
    return [*cells, "<br>".join(further)]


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
    return _block(clipped(lines_of(text), _LONGEST_TRACEBACK), "text")


def _block(text: str, language: str) -> str:
    fence = _fence(text, 3)
    return f"{fence}{language}\n{lines_of(text)}\n{fence}"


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
