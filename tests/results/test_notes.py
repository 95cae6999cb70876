import string

import pytest

from harness import result
from icount.results.notes import NOTES, blinding_notes, is_decisive, make_note
from icount.results.run import Note

UNCOUNTED = {"child_process", "busy_thread", "clock", "spinning", "flush_to_zero", "long_period"}
EMPTY = {"spent_input", "memoised", "never_started"}


@pytest.mark.parametrize(
    ("code", "details", "text"),
    [
        ("device", {}, "it runs on a GPU, whose work cannot be counted. Judge it by time"),
        (
            "unsettled",
            {"percent": 0.5, "limit": "--budget"},
            "its time did not settle to within 0.5%: raise --budget, or use a quieter machine",
        ),
        ("tvm_assumed", {"text": "{n} is 4"}, "{n} is 4"),
    ],
)
def test_a_note_reads_as_its_text_and_then_the_way_out(code, details, text):
    assert make_note(code, **details) == Note(code=code, text=text)


@pytest.mark.parametrize("kind", NOTES.values(), ids=NOTES)
def test_every_template_can_be_filled(kind):
    fields = string.Formatter().parse(kind.text + kind.way_out)
    note = make_note(kind.code, **{name: 1 for _, name, _, _ in fields if name})
    assert "{" not in note.text
    assert kind.way_out or kind.text == "{text}"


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
    assert {code for code in codes if is_decisive(code, metric)} == {*blinding, "background_thread"}
