"""`run`, `ab`, `watch` and `list_cases`, around recorded measurements."""

import logging
from pathlib import Path
from types import SimpleNamespace

import pytest

import icount
from harness import RECORDED, cli, result, run_of, saved

SUITE = RECORDED / "suite.yaml"
WHOLE, PART = run_of(result("add", 1)), run_of(result("add", 2), complete=False)


@pytest.fixture
def cases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return icount.load_cases(SUITE)


@pytest.fixture
def measuring(monkeypatch):
    """Stands in for the measuring: `gives` a result or raises it, and keeps what was `asked`."""
    state = SimpleNamespace(gives=WHOLE, asked=[], meanwhile=lambda: None)

    def measure(cases, *builds, **keywords):
        state.asked.append({"builds": builds, **keywords})
        state.meanwhile()
        if isinstance(state.gives, BaseException):
            raise state.gives
        return state.gives

    monkeypatch.setattr("icount.measure.running.run", measure)
    monkeypatch.setattr("icount.measure.running.run_ab", measure)
    return state


def test_a_run_goes_on_from_its_journal_and_then_deletes_it(cases, measuring, caplog):
    caplog.set_level(logging.INFO, "icount")
    PART.save("run.json.journal")
    assert icount.run(cases, output="run.json", resume=True) == WHOLE
    (asked,) = measuring.asked
    assert (asked["resume"], asked["journal"]) == (PART, Path("run.json.journal"))
    assert caplog.messages == ["Resuming from run.json.journal."]
    assert list(Path().iterdir()) == [Path("run.json")]


def test_a_journal_and_an_earlier_run_can_be_named(cases, measuring):
    icount.run(cases, journal="mine", resume=PART)
    assert (measuring.asked[0]["journal"], measuring.asked[0]["resume"]) == ("mine", PART)
    with pytest.raises(icount.InputError, match="leave out journal"):
        icount.run(cases, journal="mine", output="run.json")


def test_a_build_that_breaks_leaves_what_was_measured(cases, measuring):
    WHOLE.save("run.json")
    measuring.gives = icount.MeasurementError("it broke")
    measuring.gives.runs = (PART,)
    with pytest.raises(icount.MeasurementError, match="it broke"):
        icount.run(cases, output="run.json")
    assert (icount.load_run("run.json"), icount.load_run("run.partial.json")) == (WHOLE, PART)


def test_a_run_that_cannot_be_saved_is_rescued_and_shown(cases, measuring, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    measuring.meanwhile = Path("out/run.json").mkdir
    with pytest.raises(icount.InputError, match="The results are in") as raised:
        icount.run(cases, output="out/run.json")
    (rescued,) = tmp_path.glob("icount-rescued-*/run.json")
    assert raised.value.result == icount.load_run(rescued) == WHOLE
    Path("out/run.json").rmdir()
    outcome = cli("run", SUITE, "-o", "out/run.json")
    assert (outcome.code, outcome.out) == (2, icount.render(WHOLE))


def test_an_ab_is_measured_saved_and_judged(cases, measuring):
    measuring.gives = [icount.load_run(RECORDED / f"{side}.json") for side in "ab"]
    variables = {"env": {"X": "0", "Y": "0"}, "b_env": {"X": "1"}}
    found = icount.ab(cases, b="new", python="any", accept="scale", output="ab", **variables)
    (asked,) = measuring.asked
    assert asked["builds"] == ("any", "new")
    assert (asked["a_env"], asked["b_env"]) == ({"X": "0", "Y": "0"}, {"X": "1", "Y": "0"})
    assert found == icount.compare_runs("ab/a.json", "ab/b.json", accept="scale")
    assert found["scale[n=4]"].accepted


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"build": "make"}, "--build needs --git"),
        ({"git": ("main", "HEAD"), "a": "python"}, "both commits on one build"),
        ({"gate": "instructions", "options": icount.Options(measure="time")}, "needs more than"),
        ({"fail_on": "slow"}, "is no verdict"),
    ],
)
def test_an_ab_refuses_a_mistake_before_measuring(cases, measuring, keywords, message):
    with pytest.raises(icount.InputError, match=message):
        icount.ab(cases, **keywords)
    assert measuring.asked == []


def test_the_listed_shards_are_the_suite(cases, caplog):
    parts = [icount.list_cases(cases, shard=f"{n}/2", costs="absent.json") for n in (1, 2)]
    assert sorted(case.id for part in parts for case in part) == sorted(case.id for case in cases)
    assert all(parts)
    assert "there is no absent.json" in caplog.text


@pytest.fixture
def edits(monkeypatch):
    """Stands in for the edit loop: `add` is counted, fails, and is then counted higher."""
    closed = []

    def passes():
        other = result("other", 5)
        yield SimpleNamespace(run=run_of(result("add", 100), other), measured={"add", "other"})
        yield icount.InputError("a typo")
        yield SimpleNamespace(run=run_of(result("add", status="failed"), other), measured={"add"})
        yield "lib.py changed"
        yield SimpleNamespace(run=run_of(result("add", 110), other), measured={"add"})
        raise KeyboardInterrupt

    loop = SimpleNamespace(passes=passes, close=lambda: closed.append(True))
    monkeypatch.setattr("icount.workflows.measuring.Watch", lambda *_: loop)
    return closed


def test_a_watch_tells_what_moved_since_the_last_count(cases, edits):
    events = icount.watch(SUITE, output="run.json")
    first, fault, failed, last = (next(events) for _ in range(4))
    events.close()
    assert (first.moves, str(fault), failed.moves) == ((), "a typo", ())
    assert last.moves == (("add", "instructions", 100, 110),)
    assert [case.id for case in last.measured.cases] == ["add"]
    assert (icount.load_run("run.json"), edits) == (last.run, [True])


def test_the_command_prints_each_pass_until_ctrl_c(cases, edits):
    outcome = cli("run", SUITE, "--watch")
    assert (outcome.code, edits) == (130, [True])
    assert outcome.out.endswith("1 ok.\nadd: +10.00% from 100\n")
    assert outcome.err.count("Watching for edits") == 4
    assert "error: a typo\n" in outcome.err
    assert "lib.py changed\n" in outcome.err


def test_the_doctor_returns_what_it_found():
    checks = icount.doctor(python="no-such-python", valgrind="/absent")
    assert [check.name for check in checks if check.status == "failed"] == ["build", "Valgrind"]
    assert "cannot start no-such-python" in icount.render(checks)


def test_no_run_replaces_a_baseline(cases, measuring):
    icount.update_baseline("perf.baseline", saved(Path("run.json"), result("add", 1)))
    with pytest.raises(icount.InputError, match="is a baseline"):
        icount.run(cases, output="perf.baseline")
    assert measuring.asked == []
