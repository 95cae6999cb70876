"""Writes a baseline. The same figures always give the same bytes."""

from collections.abc import Iterator, Sequence

from icount.profile import codec
from icount.results.baseline import COMMON_FACTS, COUNTING_FACTS, FORMAT, TIMING_FACTS
from icount.results.baseline_lines import spell_number, spell_text
from icount.results.baseline_operators import tree_lines
from icount.results.environment import Environment
from icount.results.run import Result, Run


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
