"""Periods that a counter announces, long before the calls reach them."""

import sys

import pytest

from icount.worker.probe import counters

SETUP = """
import itertools, types
calls, step, data = itertools.count(1), 0, list(range(500))
class Trainer:
    every, step = 800, 0
    def train(self):
        self.step += 2
        if self.step % self.every == 0:
            data.clear()
trainer = Trainer()
def wrapping(period, calls=0):
    def tick():
        nonlocal calls
        calls = (calls + 1) % period
        if not calls:
            data.clear()
    return tick
tick = wrapping(997)
"""


@pytest.mark.parametrize(
    ("statement", "periods"),
    [
        ("if next(calls) % 1000 == 0: data.clear()", [1000]),
        ("step += 1\nif step % 300 == 299: data.clear()", [300]),
        ("trainer.train()", [400]),
        ("tick()", [997]),
        ("step += 1\nif trainer.every % 8: data.clear()", []),
        ("data[next(calls) % 500]", []),
        ("for i in range(9):\n  if i % 500 == 0: pass", []),
    ],
)
def test_only_a_branch_on_the_remainder_of_a_counter_has_a_period(statement, periods):
    namespace, code = {}, compile(statement, "<stmt>", "exec")
    exec(SETUP, namespace)

    def traced_call(trace):
        usual = sys.gettrace()
        sys.settrace(trace)
        try:
            exec(code, namespace)
        finally:
            sys.settrace(usual)

    assert counters.periods(traced_call) == periods
