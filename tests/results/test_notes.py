import string

import pytest

from harness import result
from icount.results.notes import NOTES, blinding_notes, is_decisive, make_note
from icount.results.run import Note


@pytest.mark.parametrize(
    ("code", "details", "text"),
    [
        ("device", {}, "it runs on a GPU, whose work cannot be counted. Judge it by time"),
        ("two_modes", {}, "its processes fall into a faster and a slower group"),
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


@pytest.mark.parametrize(
    ("metric", "blinding"),
    [("instructions", {"child_process", "busy_thread"}), ("time", {"drift", "below_resolution"})],
)
def test_which_notes_bear_on_a_verdict(metric, blinding):
    codes = [*NOTES, "of_a_later_icount"]
    noted = result("a", 1, 1, notes=[Note(code=code, text="...") for code in codes])
    assert {note.code for note in blinding_notes(noted, metric)} == blinding
    assert {code for code in codes if is_decisive(code, metric)} == {*blinding, "background_thread"}
