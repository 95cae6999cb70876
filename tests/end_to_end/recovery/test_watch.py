"""`icount run --watch`."""

import signal

import pytest

import icount
from harness import cli
from live import Live, running, until
from shared_count import figures

SUITE = """
setup: x = torch.ones(4, 4); y = torch.ones(4, 4)
benchmarks:
  add: {stmt: x + y}
  add_and_dim: {stmt: %s}
"""
USES_A_LIBRARY = "{path: [.], imports: [lib], benchmarks: {work: {stmt: lib.work()}}}"


def after(live, file, text):
    """What it says about an edit."""
    start = len(live.said)
    file.write_text(text)
    live.until(lambda: "Watching" in live.said[start:])
    return live.said[start:]


@pytest.mark.slow
def test_an_edit_is_counted_as_a_cold_run_would_count_it(counted, folder, monkeypatch):
    monkeypatch.delenv("ICOUNT_FRESH")
    monkeypatch.setenv("ICOUNT_CACHE", str(folder / "cache"))
    suite, library, output = folder / "suite.yaml", folder / "lib.py", folder / "run.json"
    suite.write_text(SUITE % "x - y")
    (folder / "other.yaml").write_text(USES_A_LIBRARY)
    library.write_text("")
    with Live(folder, "run", "suite.yaml", "other.yaml", "--watch", "-o", output) as live:
        live.until(lambda: "Watching" in live.said)
        assert "AttributeError" in live.said
        assert "lib.py changed" in after(live, library, "def work(): return sum(range(100))")
        first = icount.load_run(output)

        assert "suite.yaml:5" in after(live, suite, SUITE % "x +")
        said = after(live, suite, SUITE % "x + y; x.dim()")
        assert "add_and_dim" in said
        assert "work" not in said
        second = icount.load_run(output)
        assert figures(second, "add", "add_and_dim") == figures(counted, "add", "add_and_dim")
        assert second["add"] == first["add"]

        assert "SyntaxError" in after(live, library, "def work(")
        said = after(live, library, "def work(): return sum(range(1000))")
        assert "lib.py changed" in said
        assert "add_and_dim" not in said
        third = icount.load_run(output)
        assert third["work"].instructions.per_call > 5 * first["work"].instructions.per_call
        assert figures(third, "add") == figures(counted, "add")
        (folder / "size").write_text("10")
        after(live, library, "def work(n=int(open(__file__[:-6] + 'size').read())): sum(range(n))")
        assert "size changed" in after(live, folder / "size", "1000")
        assert icount.load_run(output)["work"].instructions.per_call == pytest.approx(
            third["work"].instructions.per_call, 0.01
        )
        assert live.said.count("loading torch under Valgrind") == 1

        started = live.offspring()
        live.process.send_signal(signal.SIGINT)
        assert live.wait() == 130
    until(lambda: not running(started) and not any(live.scratch.iterdir()), patience=30)


@pytest.mark.slow
def test_a_change_of_the_build_starts_it_again(folder):
    (folder / "suite.yaml").write_text("""
benchmarks:
  a: {setup: import sitecustomize as build, stmt: assert build.FIXED}
""")
    build = folder / "sitecustomize.py"  # like torch, it is loaded before any `imports`
    build.write_text("FIXED = False")
    options = ["--measure", "time", "--max-pairs", "1", "--env", "PYTHONPATH=.", "-o", "run.json"]
    with Live(folder, "run", "suite.yaml", "--watch", *options) as live:
        live.until(lambda: "Watching" in live.said)
        assert icount.load_run(folder / "run.json")["a"].status == "failed"
        assert "starting Python" in after(live, build, "FIXED = True")
        assert icount.load_run(folder / "run.json")["a"].status == "ok"


@pytest.mark.parametrize("flags", [["--resume"], ["--shard", "1/2"], ["--scheduler", "x"]])
def test_what_does_not_go_with_it_is_refused(flags):
    outcome = cli("run", "core", "-k", "add", "--watch", *flags)
    assert (outcome.code, flags[0] in outcome.err) == (2, True)
