"""What passes through a socket, or comes from the kernel's generator, is I/O like any other."""

import pytest

import icount

pytestmark = pytest.mark.slow

SUITE = """
imports: [os, socket, time]
setup: |
  size = int(os.environ["SIZE"])
  (one, other), data, into = socket.socketpair(), bytes(size), bytearray(size)
benchmarks:
  socket: {stmt: one.sendall(data); other.recv_into(into)}
  entropy: {stmt: os.getrandom(size // 10)}
  plain: {stmt: len(data)}
  waiting: {stmt: one.sendall(b"."); time.sleep(0.001); other.recv_into(into)}
"""


def test_more_bytes_through_the_same_calls_are_not_unchanged(tmp_path):
    (tmp_path / "suite.yaml").write_text(SUITE)
    cases, options = icount.load_cases(tmp_path / "suite.yaml"), icount.Options(measure="counts")
    old, new = (icount.run(cases, env={"SIZE": n}, options=options) for n in ("1000", "100000"))
    figures = [(case.figure("io_calls"), case.figure("io_bytes")) for case in new.cases]
    assert figures == [(2, 200_000), (1, 10_000), (0, 0), (0, 2)]
    compared = icount.compare_runs(old, new)
    verdicts = [compared[id].verdict for id in ("socket", "entropy", "plain")]
    assert verdicts == ["regressed", "regressed", "unchanged"]
