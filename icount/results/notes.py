"""Every note that a measurement can carry: what it says, the way out, and what it does to verdicts.

To add a note, add a row to NOTES and call `make_note` where it is found.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from icount.metrics import CYCLES, FIRST_CALL, METRICS, TIME
from icount.results.run import Note, Result


@dataclass(frozen=True, kw_only=True)
class NoteKind:
    code: str
    text: str
    """A template for `str.format`, as is `way_out`."""
    way_out: str = ""
    way_out_beside_before_each: str = ""
    """In its place, for a case that has a `before_each` already."""
    blinds: Literal["counted", "sampled", "repeated", "all", None] = None
    """The metrics that cannot be trusted, under it, to show that nothing got worse.

    `counted`: those from Valgrind. `repeated`: all but the first call.
    """
    rise_stands_on: Literal["old", "new", "any", None] = None
    """Where it is on this side alone, it can only hide a rise, so a regression still counts.

    `any`: also where it is on both.
    """
    blinds_alone: Collection[str] = ()
    """The metrics that cannot be compared where only one side has the note."""
    doubts_improvement: str | None = None
    """Why an improvement is inconclusive, where only the new side has the note."""
    blinds_across: bool = False
    """Its repeated calls cannot be judged against those of another case, only against its own."""
    fails_if_new: bool = False
    """A case that the old side measured has failed if the new side has the note."""
    timing: Literal["any process", "all processes", None] = None
    """What of a timing it describes. Such a note is shown only where a time gates.

    One on all processes is worked out again when a run ends, and cancels out of a ratio.
    """

    def blinds_metric(self, metric: str) -> bool:
        row = METRICS[metric]
        return {
            "counted": row.exact and not row.native,
            "sampled": not row.exact,
            "repeated": row is not FIRST_CALL,
            "all": True,
            None: False,
        }[self.blinds]


_KINDS = (
    NoteKind(
        code="child_process",
        text="a child process does some of the work, and its instructions are not counted",
        way_out="Judge this case by time",
        blinds="counted",
        rise_stands_on="new",
    ),
    NoteKind(
        code="busy_thread",
        text="a thread never came to rest, so the count includes as much of its work as chance "
        "had it do",
        way_out="Stop the thread, or judge this case by time",
        blinds="counted",
    ),
    NoteKind(
        code="clock",
        text="the clock decides how much it does, so its count is not exact",
        way_out="Give it a fixed amount of work, or judge this case by time",
        blinds="counted",
    ),
    NoteKind(
        code="spinning",
        text="its threads spin, so its count varies by chance",
        way_out="Run it on one thread, or judge this case by time",
        blinds="counted",
    ),
    NoteKind(
        code="flush_to_zero",
        text="it takes another path without flush-to-zero, which Valgrind ignores",
        way_out="Judge this case by time",
        blinds="counted",
    ),
    NoteKind(
        code="long_period",
        text="its work repeats every {calls:,} calls, which take too long to count",
        way_out="Make the period shorter or the calls smaller, or judge this case by time",
        blinds="counted",
    ),
    NoteKind(
        code="rare_branch",
        text="it takes another branch every {calls:,} calls, and is too slow to be run that far",
        way_out="Make the period shorter or the calls smaller",
        blinds="repeated",
        rise_stands_on="any",
    ),
    NoteKind(
        code="spent_input",
        text="its early calls use up {input}, so the repeated ones do less than it seems",
        way_out="Restore the input in `before_each`, or measure the first call with `cold: true`",
        way_out_beside_before_each="Its `before_each` does not restore that: extend it, or measure "
        "the first call with `cold: true`",
        blinds="repeated",
    ),
    NoteKind(
        code="runs_out",
        text="its input runs out before its memory, waits and I/O can be measured",
        way_out="Give it more input, or restore that in `before_each`",
        way_out_beside_before_each="Give it more input",
        blinds="repeated",
        rise_stands_on="any",
    ),
    NoteKind(
        code="memoised",
        text="its first call does the work, and the repeated ones only fetch the result",
        way_out="Clear the cache in `before_each`, or measure the first call with `cold: true`",
        way_out_beside_before_each="Its `before_each` does not clear that cache: extend it, or "
        "measure the first call with `cold: true`",
        blinds="repeated",
        rise_stands_on="old",
    ),
    NoteKind(
        code="never_started",
        text="the statement gives {what}, so its work is never done",
        way_out="Consume it, as in `list(...)`, or await it",
        blinds="all",
    ),
    NoteKind(
        code="background_thread",
        text="a thread of its own outlives the statement. Work that it puts off can be missed",
        way_out="wait for it in `stmt`",
        doubts_improvement="the new side leaves a thread running, to which the work may have moved",
    ),
    NoteKind(
        code="unsteady",
        text="its calls differ in cost with no period, so the count is their mean, with its spread",
        way_out="Give each call the same input with `before_each`",
        way_out_beside_before_each="Look for what differs after its `before_each`, such as a seed",
    ),
    NoteKind(
        code="main_thread_only",
        text="--engine torch counts only the main thread",
        way_out="Leave out --engine to count them all",
    ),
    NoteKind(
        code="device",
        text="it runs on a GPU, whose work cannot be counted",
        way_out="Judge it by time",
    ),
    NoteKind(
        code="undeclared_cuda",
        text="it reached for CUDA without `requires: cuda`: {error}",
        way_out="Add that line, or keep the case on the CPU",
        fails_if_new=True,
    ),
    NoteKind(
        code="too_slow",
        text="it passes in {seconds} s, but cannot be repeated within the timeout of {limit} s",
        way_out="Raise --timeout, or give it less work",
        fails_if_new=True,
    ),
    NoteKind(
        code="renewed",
        text="its calls change what `setup` made, so that runs before each",
        way_out="Set `number = 1` to have it so in every run",
        blinds_alone=(TIME.name, CYCLES.name),  # a set-up leaves the processor's caches cold
    ),
    NoteKind(
        code="once",
        text="it cannot be repeated, so only its first call is measured",
        way_out="Make its input in the `setup` of `benchmark.pedantic`",
        blinds_alone=METRICS,
    ),
    NoteKind(
        code="drift",
        text="the statement drifts as it repeats: {drift}",
        way_out="Restore its input in `before_each`",
        way_out_beside_before_each="Its `before_each` does not undo that: extend it",
        blinds="sampled",
    ),
    NoteKind(
        code="below_resolution",
        text="its time lies below the resolution of the clock and loop",
        way_out="trust its count, or give the statement more work",
        blinds="sampled",
        rise_stands_on="old",
        timing="any process",
    ),
    NoteKind(
        code="oversubscribed",
        text="its {threads} threads were timed on {cores} cores",
        way_out="use a larger machine",
        timing="any process",
    ),
    NoteKind(
        code="unsettled",
        text="its time did not settle to within {percent:g}%",
        way_out="raise {limit}, or use a quieter machine",
        timing="all processes",
    ),
    NoteKind(
        code="two_modes",
        text="its processes fall into a faster and a slower group",
        way_out="Look in `setup` for what differs between processes, such as a seed or an address",
        timing="all processes",
    ),
    NoteKind(
        code="not_compiled",
        text="torch.compile found no graph in the statement, so it ran as plain Python",
        way_out="Give it tensor operations, or measure it in mode eager",
    ),
    NoteKind(
        code="unchecked_output",
        text="its output was not checked against that of {reference}, which did not run",
        way_out="Select both, and see that both can run here",
    ),
    NoteKind(
        code="changed_input",
        text="it changes `{name}`, which the others only read, so its later calls get other data "
        "than theirs",
        way_out="Restore the input in `before_each`",
        way_out_beside_before_each="Its `before_each` does not undo that: extend it",
        blinds_across=True,
    ),
    # The worker words these two from what it finds in a TVM module, and the first's way out.
    NoteKind(code="tvm_as_written", text="{text}"),
    NoteKind(
        code="tvm_assumed",
        text="{text}",
        way_out="Where that is wrong, edit the case's `setup` or `weight` in the suite",
    ),
)
NOTES = {kind.code: kind for kind in _KINDS}

_UNKNOWN = NoteKind(code="", text="")
_OR_COLD = ", or measure the first call with `cold: true`"
_AS_BEFORE_EACH = {
    "pytest": "the `setup` of `benchmark.pedantic`",
    "asv": "a `setup` under `number = 1`",
}


def make_note(code: str, **details: object) -> Note:
    """A way out that starts with a capital is a sentence of its own. Any other follows a colon."""
    kind = NOTES[code]
    joint = ". " if kind.way_out[:1].isupper() else ": "
    template = joint.join(filter(None, (kind.text, kind.way_out)))
    return Note(code=code, text=template.format(**details))


def fitted(note: Note, *, has_before_each: bool, tool: str | None) -> Note:
    """With a way out that its case has not taken yet, in the words of that case's tool."""
    kind = note_kind(note.code)
    if not (kind.way_out_beside_before_each and note.text.endswith(kind.way_out)):
        return note
    way_out = kind.way_out_beside_before_each if has_before_each else kind.way_out
    if tool:
        theirs = "`setup`" if has_before_each else _AS_BEFORE_EACH[tool]
        way_out = way_out.removesuffix(_OR_COLD).replace("`before_each`", theirs)
    return Note(code=note.code, text=note.text.removesuffix(kind.way_out) + way_out)


def note_kind(code: str) -> NoteKind:
    """A file may hold a code that this icount does not know. Such a note is only shown."""
    return NOTES.get(code, _UNKNOWN)


def blinding_notes(result: Result, metric: str) -> list[Note]:
    """Those that keep this metric of the result from being judged."""
    return [note for note in result.notes if note_kind(note.code).blinds_metric(metric)]


def why_not_judged(
    metric: str, old: Sequence[Note], new: Sequence[Note], *, rose: bool
) -> str | None:
    """The first note of two sides that keeps the metric from being judged."""
    opposite = {"new": old, "old": new, "any": ()}
    for note in (*new, *old):
        kind = note_kind(note.code)
        side = kind.rise_stands_on
        stands = rose and side and all(other.code != note.code for other in opposite[side])
        if kind.blinds_metric(metric) and not stands:
            return note.text
    return why_measured_otherwise(metric, old, new)


def why_measured_otherwise(metric: str, old: Sequence[Note], new: Sequence[Note]) -> str | None:
    """The note by which only one of two sides was called in another way."""
    for side, notes, others in (("new", new, old), ("old", old, new)):
        for note in notes:
            alone = all(other.code != note.code for other in others)
            if alone and metric in note_kind(note.code).blinds_alone:
                return f"on the {side} side alone, {note.text}"
    return None


def why_not_improved(old: Sequence[Note], new: Sequence[Note]) -> str | None:
    """Why a fall between two sides with these notes may be no gain."""
    added = {note.code for note in new} - {note.code for note in old}
    return next(filter(None, (note_kind(code).doubts_improvement for code in sorted(added))), None)


def is_decisive(code: str, metric: str) -> bool:
    """Whether the note can change a verdict. The others come and go with the machine's load."""
    kind = note_kind(code)
    doubts = metric in kind.blinds_alone or kind.doubts_improvement is not None
    return doubts or kind.blinds_metric(metric)
