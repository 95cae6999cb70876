"""A baseline: the text file that a gate compares with. The same figures give the same bytes.

A metric takes one line of a case, such as `peak_bytes 4096 spread 64`. The profiled one has its
details on lines of their own, its operators, and an outline of its Python.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, get_args

from pydantic import ValidationError

from icount.errors import InputError
from icount.metrics import METRICS, Metric
from icount.profile import codec
from icount.profile.outline import outline_of
from icount.profile.profile import Profile
from icount.results.baseline_syntax import (
    Line,
    outline_lines,
    read_lines,
    read_outline,
    read_tree,
    spell_number,
    spell_text,
    tree_lines,
)
from icount.results.comparability import portable
from icount.results.environment import Environment
from icount.results.reading import too_new
from icount.results.run import Adjustment, Count, Note, Result, Run, Timing, unmeasurable
from icount.suite.faults import quote

FORMAT = 2

_COMMON_FACTS = ("arch", "libc", "python.compiler", "python.version")
_TITLE = re.compile(r"^[\ufeff \t]*icount +baseline +([0-9]{1,9})[ \t]*$", re.MULTILINE)
TITLE_WITHIN = 4096  # room for comments or a conflict marker above it
_REPEATABLE = ("note", "env")
_FIGURES = ("raw", "calls", "spread", "blocked")
_DETAILS = (*_FIGURES, "adjusted")
_LISTS = ("operators", "python")
_OF_THE_PROFILED = (*_DETAILS, *_LISTS)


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
    version, lines = _between_title_and_end(text, source)
    for block in _blocks(lines):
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
            environment = _read_environment(block, version)
        else:
            raise block.head.fault(f"expected 'case ID', not {quote(block.head.text)}")
    return Run(environment=environment or Environment(), cases=cases)


def environment_of(facts: Mapping[str, str], env: Mapping[str, str] | None) -> Environment:
    """The inverse of `Environment.flattened`, for the facts that a baseline holds."""
    fields: dict[str, Any] = {} if env is None else {"env": env}
    for key, value in facts.items():
        group, dot, name = key.rpartition(".")
        (fields.setdefault(group, {}) if dot else fields)[name] = value
    return Environment.model_validate(fields)


def _between_title_and_end(text: str, source: str) -> tuple[int, list[Line]]:
    """With the format that the title names."""
    lines = list(read_lines(text, source))
    title = _TITLE.fullmatch(lines[0].text) if lines else None
    if not title:
        place = f"{source}:{lines[0].number}" if lines else source
        raise InputError(f"{place}: a baseline starts with the line 'icount baseline {FORMAT}'")
    if not 1 <= int(title[1]) <= FORMAT:
        raise too_new(source, int(title[1]), FORMAT)
    end = next((index for index, line in enumerate(lines) if line.text == "end"), None)
    if end is None:
        raise lines[-1].fault("the file is cut off: its last line should be 'end'")
    if end < len(lines) - 1:
        raise lines[end + 1].fault("nothing may follow the line 'end'")
    return int(title[1]), lines[1:end]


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


def _keyed(parent: _Block, known: Sequence[str]) -> Iterator[tuple[str, _Block]]:
    seen = set()
    for block in _blocks(parent.body):
        key, _ = block.head.split()
        if key not in known:
            raise block.head.fault(f"unknown key {quote(key)}: use {', '.join(known)}")
        if key in seen and key not in _REPEATABLE:
            raise block.head.fault(f"'{key}' is given twice")
        if block.body and key not in _LISTS:
            raise block.body[0].fault(f"this line is indented further than '{key}' above it")
        seen.add(key)
        yield key, block


def _facts(metrics: Iterable[Metric]) -> list[str]:
    own = (fact for metric in metrics for fact in (*metric.must_match, *metric.moved_by))
    return sorted({*_COMMON_FACTS, *own})


def _key(metric: Metric) -> str:
    return metric.name if metric.exact else f"{metric.name}_{metric.unit}"


def _read_environment(block: _Block, version: int) -> Environment:
    """Format 1 does not say which variables were given."""
    facts, env = {}, {}
    for key, (line, _) in _keyed(block, [*_facts(METRICS.values()), "env"]):
        name, equals, value = _text(line).partition("=")
        if key != "env":
            facts[key] = _text(line)
        elif not (name and equals) or name in env:
            raise line.fault("'env' takes NAME=VALUE, once for each name")
        else:
            env[name] = value
    try:
        return environment_of(facts, env if env or version > 1 else None)
    except ValidationError as error:
        missing = ".".join(map(str, error.errors()[0]["loc"]))
        raise block.head.fault(f"the environment lacks '{missing}'") from None


def _read_case(name: str, block: _Block) -> Result:
    metrics = {_key(metric): metric for metric in METRICS.values()}
    listed = list(_keyed(block, ["definition", *metrics, *_OF_THE_PROFILED, "note"]))
    keyed = dict(listed)
    if not name or not keyed.keys() & metrics:
        keys = " or ".join(f"'{key}'" for key in metrics)
        raise block.head.fault(f"a case needs an id, and {keys} under it")
    fields: dict[str, Any] = {}
    for key, metric in metrics.items():
        if metric.profiled:
            fields[metric.name] = _read_profiled(key, keyed)
        elif key in keyed:
            line = keyed[key].head
            fields[metric.name] = _read_counted(line) if metric.exact else _read_timing(line)
    case = Result(
        id=name,
        definition=_text(keyed["definition"].head) if "definition" in keyed else None,
        notes=[_read_note(note.head) for key, note in listed if key == "note"],
        **fields,
    )
    if cause := unmeasurable(case):
        raise block.head.fault(f"case {quote(name)}: {cause}")
    return case


def _read_timing(line: Line) -> Timing:
    if not (figure := _figure(line)):
        raise line.fault(f"'{line.split()[0]}' must be above zero")
    return Timing(median_ns=figure)


def _read_profiled(key: str, keyed: Mapping[str, _Block]) -> Count | None:
    if key not in keyed:
        for detail in (detail for detail in _OF_THE_PROFILED if detail in keyed):
            raise keyed[detail].head.fault(f"'{detail}' needs '{key}' beside it")
        return None
    count = _read_count(keyed[key].head, {d: keyed[d].head for d in _DETAILS if d in keyed})
    for name in _LISTS:
        if name in keyed and keyed[name].head.text != name:
            raise keyed[name].head.fault(f"'{name}' stands alone on its line")
    if "operators" not in keyed:
        if "python" in keyed:
            raise keyed["python"].head.fault("'python' needs 'operators' beside it")
        return count
    repeats = count.calls or 1
    stacks = read_tree(keyed["operators"].body, repeats)
    outline = read_outline(keyed["python"].body) if "python" in keyed else ()
    profile = Profile({}, {}, {}, stacks, repeats, outline=outline)
    return count.model_copy(update={"profile": codec.encode(profile)})


def _read_counted(line: Line) -> Count:
    """A count with its details on the same line."""
    words = line.text.split()
    head, *rest = (line._replace(text=" ".join(words[i : i + 2])) for i in range(0, len(words), 2))
    return _read_count(head, {key: each.head for key, each in _keyed(_Block(line, rest), _DETAILS)})


def _read_count(line: Line, details: Mapping[str, Line]) -> Count:
    figures = {key: _figure(detail) for key, detail in details.items() if key in _FIGURES}
    calls = figures.get("calls")
    if calls is not None and (calls % 1 or not 1 <= calls < 2**53):
        raise details["calls"].fault("'calls' must be a whole number above zero")
    return Count(
        per_call=_figure(line),
        raw_per_call=figures.get("raw"),
        calls=int(calls) if calls else None,
        spread=figures.get("spread", 0.0),
        blocked=figures.get("blocked"),
        adjusted=_read_adjustments(details["adjusted"]) if "adjusted" in details else None,
    )


def _read_adjustments(line: Line) -> list[Any]:
    words, known = line.split()[1].split(","), get_args(Adjustment)
    if not set(words) <= set(known):
        raise line.fault(f"'adjusted' takes any of {','.join(known)}, with commas between")
    return words


def _read_note(line: Line) -> Note:
    words = line.text.split(None, 2)
    if len(words) < 3:
        raise line.fault("a note needs a code and a text")
    return Note(code=words[1], text=line.read_text(words[2], "the text of the note"))


def _text(line: Line) -> str:
    key, words = line.split()
    return line.read_text(words, f"the value of '{key}'")


def _figure(line: Line) -> float:
    key, word = line.split()
    return line.read_number(word, f"'{key}'")


def format_baseline(run: Run) -> str:
    """Git merges two edits that have an untouched line between them.

    Each case therefore starts with a line that holds only its id, and ends with a blank one.
    """
    cases = sorted((case for case in run.cases if case.status == "ok"), key=lambda case: case.id)
    facts = stored_facts(run.environment, cases)
    lines = [f"icount baseline {FORMAT}", "", "environment"]
    lines += [f"  {key} {spell_text(value)}" for key, value in facts.items()]
    variables = portable(run.environment.env).items()
    lines += [f"  env {spell_text(f'{name}={value}')}" for name, value in variables]
    for case in cases:
        lines += ["", f"case {spell_text(case.id)}", *(f"  {line}" for line in case_lines(case))]
    return "\n".join([*lines, "", "end", ""])


def stored_facts(environment: Environment, cases: Sequence[Result]) -> dict[str, str]:
    """Only what bears on these figures: counts hold on any CPU, and torch is meant to change."""
    # Those of every exact metric go together, since the facts of `counting` are needed whole.
    kinds = {METRICS[name].exact for case in cases for name in case.measurements}
    keys = _facts(metric for metric in METRICS.values() if metric.exact in kinds)
    known = environment.flattened()
    return {key: known[key] for key in keys if key in known}


def case_lines(case: Result) -> Iterator[str]:
    if case.definition:
        yield f"definition {spell_text(case.definition)}"
    for name, found in case.measurements.items():
        metric = METRICS[name]
        figures: dict[str, float | None] = {_key(metric): found.figure}
        if isinstance(found, Count):
            details = (found.raw_per_call, found.calls, found.spread or None, found.blocked)
            figures.update(zip(_FIGURES, details, strict=True))
        parts = [f"{key} {spell_number(n)}" for key, n in figures.items() if n is not None]
        if isinstance(found, Count) and found.adjusted:
            parts.append(f"adjusted {','.join(sorted(found.adjusted))}")
        yield from parts if metric.profiled else [" ".join(parts)]
    for note in sorted(case.notes, key=lambda note: note.code):
        yield f"note {note.code} {spell_text(note.text)}"
    for name, count in case.counts.items():
        if METRICS[name].profiled and count.profile:
            yield "operators"
            profile = codec.decode(count.profile, case.id, functions=False)
            yield from (f"  {line}" for line in tree_lines(profile))
            if outline := outline_of(profile.python) if profile.python else profile.outline:
                yield "python"
                yield from (f"  {line}" for line in outline_lines(outline))
