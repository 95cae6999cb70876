"""Cases run side by side, unless one could disturb another."""

import json
import threading

import pytest

import icount
from icount.measure import jobs, native, rehearsal
from icount.measure.build import locate
from icount.measure.side import Side


def test_marked_tasks_come_last_and_alone():
    together, order = threading.Barrier(2), []

    def shared():
        together.wait(60)
        order.append("shared")

    def alone():
        order.append(threading.current_thread())

    tasks = [(alone, True), (shared, False), (alone, True), (shared, False)]
    assert len(list(jobs.done(tasks, icount.Options(jobs=2)))) == 4
    assert order == ["shared", "shared", order[2], order[2]]


def test_every_parent_is_asked_for_before_its_second_case():
    assert jobs.parents_first(["a1", "a2", "b1", "a3", "b2"], lambda name: name[0]) == [
        *("a1", "b1", "a2", "a3", "b2")
    ]


def test_memory_bounds_the_default_and_not_a_given_number(monkeypatch):
    monkeypatch.setattr(jobs, "cores", lambda: 6)
    monkeypatch.setattr(jobs.memory, "default_cap", lambda _: 5 << 30)
    assert (jobs.number(icount.Options()), jobs.number(icount.Options(jobs=9))) == (2, 9)


@pytest.mark.slow
def test_a_case_that_shares_a_file_or_a_port_runs_alone(tmp_path):
    set_ups = {
        "plain": "print(1, flush=True)",
        "file": "open('out', 'w').close()",
        "native": "import ctypes; c=ctypes.CDLL(None); c.write(c.creat(b'n', 384), bytes(99), 99)",
        "port": "import socket; s = socket.create_server(('127.0.0.1', 0))",
    }
    cases = {id: {"setup": code, "stmt": "pass"} for id, code in set_ups.items()}
    (tmp_path / "suite.yaml").write_text(json.dumps({"benchmarks": cases}))
    (tmp_path / "test_it.py").write_text("def test_it(benchmark): benchmark(int)")
    cases = icount.load_cases(tmp_path / "suite.yaml", tmp_path / "test_it.py")
    side, options = Side.of(locate(None, None), cases), icount.Options(measure="time")
    with native.native_server(side.build, counts=False) as server:
        *_, side = rehearsal.rehearse(side, server, options, lambda step: None)
    alone = {id for id, state in side.states.items() if state.rehearsal.alone}
    assert alone == {"file", "native", "port"}
