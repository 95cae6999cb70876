"""A journal that is cut off anywhere still gives every case before the cut."""

import contextlib
import os
import random
from itertools import chain, zip_longest

import pytest

import icount
from harness import RECORDED, cli, result, run_of, saved
from icount.results.journal import Journal
from icount.results.run import Count, Process, Result, Timing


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


def growing(rng, id):
    """The states of one case: counted, then timed by ever more processes, and at times failed."""
    count, processes = Count(per_call=rng.uniform(1, 1e6)), []
    yield Result(id=id, instructions=count)
    for _ in range(rng.randint(1, 2)):
        processes = [*processes, Process(samples_ns=[rng.uniform(1, 1e6)])]
        yield Result(id=id, instructions=count, time=Timing(median_ns=1.0, processes=processes))
    if rng.random() < 0.5:
        yield Result(id=id, status="failed", reason="Traceback\nValueError: \u2028")


def test_a_journal_cut_at_any_byte_opens_as_its_last_whole_line_left_it(tmp_path):
    rng, path = random.Random(1), tmp_path / "journal"
    steps = zip_longest(growing(rng, "add"), growing(rng, "größe[n=4]"))
    with contextlib.closing(Journal(path, run_of(complete=False))) as journal:
        latest, states = {}, {path.stat().st_size: []}
        for case in filter(None, chain.from_iterable(steps)):
            journal.add(run_of(case, complete=False))
            latest[case.id] = case
            states[path.stat().st_size] = list(latest.values())
    for cut in range(max(states), -1, -1):
        os.truncate(path, cut)
        expected = next((states[end] for end in reversed(states) if end <= cut), None)
        if expected is not None:
            assert icount.load_run(path) == run_of(*expected, complete=False)
            continue
        # With less than its first key, nothing shows that the file is a journal.
        said = "cut off before its first run" if cut >= len('{"journal":') else "journal"
        with pytest.raises(icount.InputError, match=said):
            icount.load_run(path)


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
