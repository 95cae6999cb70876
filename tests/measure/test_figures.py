"""Reading the dumps that Callgrind writes while it simulates."""

from icount.measure.counting.figures import read_window
from icount.profile.frames import Namer

# A kernel of seven instructions, with a masked load and store of four lanes each, called 100
# times. Valgrind 3.19 and 3.27 write its own cost as 1500.
MASKED = """\
creator: callgrind-3.19.0
part: 1
positions: line
events: Ir Dr Dw I1mr D1mr
summary: {summary} 600 500 2 40

fn=(1) kernel
0 1500 200
fn=(2) main
0 412 0 100 2
cfn=(1)
calls=100 0
0 700 600 400 0 40

totals: 1912 200 100 2
"""


def window(tmp_path, summary=1112, dumps=1):
    (tmp_path / "dump").write_text(MASKED.format(summary=summary))
    return read_window([tmp_path / "dump"] * dumps, 100 * dumps, Namer({}, {}), {})


def test_masked_lanes_are_no_instructions_and_their_misses_count(tmp_path):
    found = window(tmp_path)
    assert (found.profile.total, found.profile.functions["kernel"][1]) == (1112, 700)
    assert found.cycles == 1112 + 10 * 40


def test_a_summary_that_holds_more_than_the_window_is_passed_over(tmp_path):
    assert window(tmp_path, summary=99999).cycles == 1112


def test_the_dumps_of_a_period_add_up(tmp_path):
    found = window(tmp_path, dumps=3)
    assert (found.profile.total, found.cycles, found.calls) == (3 * 1112, 3 * 1512, 300)
