"""A baseline: the text file that a gate compares with. The same figures give the same bytes."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import ValidationError

from icount.errors import InputError
from icount.profile import codec
from icount.results.baseline_syntax import (
    Line,
    read_lines,
    read_tree,
    spell_number,
    spell_text,
    tree_lines,
)
from icount.results.environment import Environment
from icount.results.reading import too_new
from icount.results.run import Count, Note, Result, Run, Timing, unmeasurable
from icount.suite.faults import quote

FORMAT = 1

COMMON_FACTS = ("arch", "libc", "python.compiler", "python.version")
COUNTING_FACTS = (
    "counting.allocator",
    "counting.dispatch",
    "counting.engine",
    "counting.pricing",
    "valgrind",
)
TIMING_FACTS = ("cpu", "timing_dispatch")

_TITLE = re.compile(r"^[\ufeff \t]*icount +baseline +([0-9]{1,9})[ \t]*$", re.MULTILINE)
TITLE_WITHIN = 4096  # room for comments or a conflict marker above it
_OF_A_COUNT = ("raw", "calls", "spread", "operators")
_CASE_KEYS = ("definition", "instructions", *_OF_A_COUNT, "time_ns", "note")


class _Block(NamedTuple):
    head: Line
    body: list[Line]


def is_baseline(text: str) -> bool:
    """Also where it is damaged further on, so that `parse_baseline` can say how."""
    return bool(_TITLE.search(text[:TITLE_WITHIN].replace("\r", "\n")))


def parse_baseline(text: str, source: str) -> Run:
    environment = None
    first_at: dict[str, int] = {}
    cases = []
    for block in _blocks(_between_title_and_end(text, source)):
        key, rest = block.head.split()
        if key == "case":
            name = block.head.read_text(rest, "the case's id")
            if name in first_at:
                raise block.head.fault(
                    f"the case {quote(name)} is already at line {first_at[name]}: delete one"
                )
            first_at[name] = block.head.number
            cases.append(_read_case(name, block))
        elif block.head.text == "environment" and environment is None:
            environment = _read_environment(block)
        else:
            raise block.head.fault(f"expected 'case ID', not {quote(block.head.text)}")
    return Run(environment=environment or Environment(), cases=cases)


def environment_of(facts: Mapping[str, str]) -> Environment:
    """The inverse of `Environment.flattened`, for the facts that a baseline holds."""
    fields: dict[str, Any] = {}
    for key, value in facts.items():
        group, dot, name = key.rpartition(".")
        (fields.setdefault(group, {}) if dot else fields)[name] = value
    return Environment.model_validate(fields)


def _between_title_and_end(text: str, source: str) -> list[Line]:
    lines = list(read_lines(text, source))
    title = _TITLE.fullmatch(lines[0].text) if lines else None
    if not title:
        place = f"{source}:{lines[0].number}" if lines else source
        raise InputError(f"{place}: a baseline starts with the line 'icount baseline {FORMAT}'")
    if int(title[1]) != FORMAT:
        raise too_new(source, int(title[1]), FORMAT)
    end = next((index for index, line in enumerate(lines) if line.text == "end"), None)
    if end is None:
        raise lines[-1].fault("the file is cut off: its last line should be 'end'")
    if end < len(lines) - 1:
        raise lines[end + 1].fault("nothing may follow the line 'end'")
    return lines[1:end]


def _blocks(lines: Iterable[Line]) -> Iterator[_Block]:
    """Each line with those that are indented under it."""
    block = None
    for line in lines:
        if block and line.indent > block.head.indent:
            block.body.append(line)
            continue
        if block:
            yield block
        block = _Block(line, [])
    if block:
        yield block


def _entries(parent: _Block, known: tuple[str, ...]) -> Iterator[tuple[str, _Block]]:
    seen = set()
    for block in _blocks(parent.body):
        key, _ = block.head.split()
        if key not in known:
            raise block.head.fault(f"unknown key {quote(key)}: use {', '.join(known)}")
        if key in seen and key != "note":
            raise block.head.fault(f"'{key}' is given twice")
        if block.body and key != "operators":
            raise block.body[0].fault(f"this line is indented further than '{key}' above it")
        seen.add(key)
        yield key, block


def _read_environment(block: _Block) -> Environment:
    entries = _entries(block, (*COMMON_FACTS, *COUNTING_FACTS, *TIMING_FACTS))
    try:
        return environment_of({key: _text(entry.head) for key, entry in entries})
    except ValidationError as error:
        missing = ".".join(map(str, error.errors()[0]["loc"]))
        raise block.head.fault(f"the environment lacks '{missing}'") from None


def _read_case(name: str, block: _Block) -> Result:
    listed = list(_entries(block, _CASE_KEYS))
    entries = dict(listed)
    if not name or not entries.keys() & {"instructions", "time_ns"}:
        raise block.head.fault("a case needs an id, and 'instructions' or 'time_ns' under it")
    time = _figure(entries, "time_ns")
    if time == 0:
        raise entries["time_ns"].head.fault("'time_ns' must be above zero")
    case = Result(
        id=name,
        definition=_text(entries["definition"].head) if "definition" in entries else None,
        instructions=_read_count(entries),
        time=Timing(median_ns=time) if time else None,
        notes=[_read_note(entry.head) for key, entry in listed if key == "note"],
    )
    if cause := unmeasurable(case):
        raise block.head.fault(f"case {quote(name)}: {cause}")
    return case


def _read_count(entries: dict[str, _Block]) -> Count | None:
    per_call, calls = _figure(entries, "instructions"), _figure(entries, "calls")
    if per_call is None:
        for key in (key for key in _OF_A_COUNT if key in entries):
            raise entries[key].head.fault(f"'{key}' needs 'instructions' beside it")
        return None
    if calls is not None and (calls % 1 or not 1 <= calls < 2**53):
        raise entries["calls"].head.fault("'calls' must be a whole number above zero")
    tree = entries.get("operators")
    if tree and tree.head.text != "operators":
        raise tree.head.fault("'operators' stands alone on its line")
    return Count(
        per_call=per_call,
        raw_per_call=_figure(entries, "raw"),
        calls=int(calls) if calls else None,
        spread=_figure(entries, "spread") or 0.0,
        profile=read_tree(tree.body, int(calls or 1)) if tree else None,
    )


def _read_note(line: Line) -> Note:
    words = line.text.split(None, 2)
    if len(words) < 3:
        raise line.fault("a note needs a code and a text")
    return Note(code=words[1], text=line.read_text(words[2], "the text of the note"))


def _text(line: Line) -> str:
    key, words = line.split()
    return line.read_text(words, f"the value of '{key}'")


def _figure(entries: dict[str, _Block], key: str) -> float | None:
    if key not in entries:
        return None
    line = entries[key].head
    return line.read_number(line.split()[1], f"'{key}'")


def format_baseline(run: Run) -> str:
    """Git merges two edits that have an untouched line between them.

    Each case therefore starts with a line that holds only its id, and ends with a blank one.
    """
    cases = sorted((case for case in run.cases if case.status == "ok"), key=lambda case: case.id)
    facts = stored_facts(run.environment, cases)
    lines = [f"icount baseline {FORMAT}", "", "environment"]
    lines += [f"  {key} {spell_text(value)}" for key, value in facts.items()]
    for case in cases:
        lines += ["", f"case {spell_text(case.id)}", *(f"  {line}" for line in case_lines(case))]
    return "\n".join([*lines, "", "end", ""])


def stored_facts(environment: Environment, cases: Sequence[Result]) -> dict[str, str]:
    """Only what bears on these figures: counts hold on any CPU, and torch is meant to change."""
    keys = [
        *COMMON_FACTS,
        *(COUNTING_FACTS if any(case.instructions for case in cases) else ()),
        *(TIMING_FACTS if any(case.time for case in cases) else ()),
    ]
    known = environment.flattened()
    return {key: known[key] for key in sorted(keys) if key in known}


def case_lines(case: Result) -> Iterator[str]:
    count = case.instructions
    if case.definition:
        yield f"definition {spell_text(case.definition)}"
    figures = {
        "instructions": case.figure("instructions"),
        "raw": count.raw_per_call if count else None,
        "calls": count.calls if count else None,
        "spread": count.spread if count and count.spread else None,
        "time_ns": case.figure("time"),
    }
    for key, figure in figures.items():
        if figure is not None:
            yield f"{key} {spell_number(figure)}"
    for note in sorted(case.notes, key=lambda note: note.code):
        yield f"note {note.code} {spell_text(note.text)}"
    if count and count.profile:
        yield "operators"
        profile = codec.decode(count.profile, case.id, functions=False)
        yield from (f"  {line}" for line in tree_lines(profile))
