import re
import string

import pytest

import icount
from harness import result, run_of
from icount.measure.side import CaseState
from icount.results.notes import NOTES, blinding_notes, is_decisive, make_note
from icount.results.run import Note

UNCOUNTED = {"child_process", "busy_thread", "clock", "spinning", "flush_to_zero", "long_period"}
EMPTY = {"spent_input", "memoised", "never_started", "runs_out", "rare_branch"}


@pytest.mark.parametrize(
    ("code", "details", "text"),
    [
        ("device", {}, "it runs on a GPU, whose work cannot be counted. Judge it by time"),
        (
            "unsettled",
            {"percent": 0.5, "limit": "--budget"},
            "its time did not settle to within 0.5%: raise --budget, or use a quieter machine",
        ),
        ("tvm_as_written", {"text": "{n} is 4"}, "{n} is 4"),
    ],
)
def test_a_note_reads_as_its_text_and_then_the_way_out(code, details, text):
    assert make_note(code, **details) == Note(code=code, text=text)


@pytest.mark.parametrize("kind", NOTES.values(), ids=NOTES)
def test_every_template_can_be_filled(kind):
    fields = string.Formatter().parse(kind.text + kind.way_out)
    note = make_note(kind.code, **{name: 1 for _, name, _, _ in fields if name})
    assert "{" not in note.text
    assert kind.way_out or kind.code == "tvm_as_written"


@pytest.mark.parametrize("code", [c for c, kind in NOTES.items() if "before_each" in kind.way_out])
def test_a_case_that_has_a_before_each_is_not_told_to_write_one(tmp_path, code):
    (tmp_path / "s.yaml").write_text("benchmarks: {a: {stmt: x}, b: {stmt: x, before_each: y}}")
    note = make_note(code, input="`x`", drift="`x` grows", name="x")
    without, beside = (
        CaseState(case).with_notes(note).notes[0] for case in icount.load_cases(tmp_path / "s.yaml")
    )
    assert without == note
    assert beside.text == note.text.replace(
        NOTES[code].way_out, NOTES[code].way_out_beside_before_each
    )
    assert not re.search("(in|with) `before_each`", beside.text)


@pytest.mark.parametrize(
    ("metric", "blinding"),
    [
        ("instructions", UNCOUNTED | EMPTY),
        ("cycles", UNCOUNTED | EMPTY),
        ("first_call", UNCOUNTED | {"never_started"}),
        ("waits", EMPTY),
        ("time", {"drift", "below_resolution"} | EMPTY),
    ],
)
def test_which_notes_bear_on_a_verdict(metric, blinding):
    codes = [*NOTES, "of_a_later_icount"]
    noted = result("a", 1, 1, notes=[Note(code=code, text="...") for code in codes])
    assert {note.code for note in blinding_notes(noted, metric)} == blinding
    alone = {"once", *["renewed"] * (metric in ("time", "cycles")), "background_thread"}
    assert {code for code in codes if is_decisive(code, metric)} == blinding | alone


@pytest.mark.parametrize(
    ("code", "noted", "verdict"),
    [
        ("once", (False, True), "inconclusive"),
        ("once", (True, False), "inconclusive"),
        ("once", (True, True), "regressed"),
        ("renewed", (False, True), "regressed"),
    ],
)
def test_a_first_call_is_not_judged_against_repeated_ones(code, noted, verdict):
    old, new = (
        run_of(result("a", count, notes=[make_note(code)] * has))
        for count, has in zip((10_000, 30_000), noted, strict=True)
    )
    assert icount.compare_runs(old, new)["a"].verdict == verdict
