"""A journal that is cut off anywhere still gives every case before the cut."""

import contextlib

import pytest

import icount
from harness import RECORDED, cli, result, run_of, saved
from icount.results.journal import Journal


@pytest.fixture
def whole():
    return icount.load_run(RECORDED / "a.json")


def first_processes(case, number):
    time = case.time.model_copy(update={"processes": case.time.processes[:number]})
    return case.model_copy(update={"time": time})


def test_a_case_grows_line_by_line_without_being_written_twice(whole, tmp_path):
    case = next(case for case in whole.cases if case.time and case.instructions)
    path = tmp_path / "journal"
    with contextlib.closing(Journal(path, whole.model_copy(update={"cases": []}))) as journal:
        for number in range(1, len(case.time.processes) + 1):
            journal.add(whole.model_copy(update={"cases": [first_processes(case, number)]}))
    assert icount.load_run(path) == whole.model_copy(update={"cases": [case]})
    assert path.read_text().count(case.instructions.profile) == 1


def test_every_cut_keeps_the_lines_before_it(tmp_path):
    path = tmp_path / "journal"
    with contextlib.closing(Journal(path, run_of(complete=False))) as journal:
        start = path.stat().st_size
        for name in "abc":
            journal.add(run_of(result(name, 10), complete=False))
    data = path.read_bytes()
    for cut in range(start, len(data) + 1, 7):
        path.write_bytes(data[:cut])
        ids = [case.id for case in icount.load_run(path).cases]
        assert ids == list("abc"[: data[start:cut].count(b"\n")])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"journal": 1}\n{"cas', ":2: the journal is cut off"),
        ('{"journal": 2}\n{}\n', "upgrade icount"),
        ('{"journal": 1}\n{"cases": 3}\n', ":2: not a line of a journal"),
        ('{"journal": 1}\n{"cases": [}\n', ":2: the journal is damaged"),
    ],
)
def test_a_faulty_journal_is_refused_with_its_line(tmp_path, text, said):
    (tmp_path / "journal").write_text(text)
    with pytest.raises(icount.InputError, match=said):
        icount.load_run(tmp_path / "journal")


def test_resume_needs_an_output():
    outcome = cli("run", "core", "-k", "add", "--resume")
    assert (outcome.code, "--resume needs the -o" in outcome.err) == (2, True)


def test_a_run_that_does_not_record_its_code_is_not_resumed(tmp_path):
    path = saved(tmp_path / "run.json", result("add", 1))
    outcome = cli("run", "core", "-k", "add", "-o", path, "--resume")
    assert (outcome.code, "does not record its code" in outcome.err) == (2, True)
