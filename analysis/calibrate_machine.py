"""`icount ab` on the real machine, beside `blocked_autorange` with a Mann-Whitney test.

    python analysis/calibrate_machine.py [--identical 10] [--slower 1]
                                         [--two-copies] [--separate-layouts]

A suite of 20 small cases is judged with identical sides, and then with a side that does 21 calls
for every 20. In every other suite a load on all cores starts half-way. Run nothing else meanwhile.
With --two-copies, B loads torch by another path. With --separate-layouts the sides share no
addresses, as with two different Pythons.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from scipy.stats import mannwhitneyu

import icount
from icount.measure.timing import roots

SETUP = "import os; x = torch.ones(4, 4); y = torch.ones(4, 4); calls = range(int(os.environ['N']))"
STATEMENTS = [
    f"for _ in calls: {call}"
    for call in (
        *("x + y", "x * 2", "x - y", "x / y", "x.sum()", "x.mean(0)", "x @ y", "x[0]", "x[:, 1:]"),
        *("x.clone()", "x.view(-1)", "x.t()", "x.relu()", "x.exp()", "x.softmax(0)", "x.double()"),
        *("torch.cat([x, y])", "torch.zeros(4)", "x.max()", "x > y"),
    )
]
USUAL_RECIPE = f"""
import json
from torch.utils.benchmark import Timer
print(json.dumps([Timer(s, {SETUP!r}).blocked_autorange().times for s in {STATEMENTS!r}]))
"""
CALLS = 20
_ALPHA = 0.05
_BUDGET_SECONDS = 120


@contextlib.contextmanager
def load_after(seconds: float | None) -> Iterator[None]:
    """A process that sweeps memory on every core, from that many seconds on."""
    sweep = [sys.executable, "-c", "data = bytes(1 << 24)\nwhile True: bytearray(data)"]
    running: list[subprocess.Popen[bytes]] = []
    timer = threading.Timer(
        seconds or 0,
        lambda: running.extend(subprocess.Popen(sweep) for _ in os.sched_getaffinity(0)),
    )
    if seconds is not None:
        timer.start()
    try:
        yield
    finally:
        if seconds is not None:
            timer.cancel()
            timer.join()
        for process in running:
            process.kill()
            process.wait()


def by_icount(
    cases: list[icount.Case], b_env: dict[str, str], load: float | None
) -> icount.Comparison:
    with load_after(load):
        runs = icount.run_ab(
            cases,
            a_env={"N": str(CALLS)},
            b_env=b_env,
            options=icount.Options(measure="time", budget=_BUDGET_SECONDS),
        )
    return icount.compare_runs(*runs)


def by_the_usual_recipe(calls: int, loaded: bool) -> Counter[str]:
    def blocks(n: int, load: float | None) -> list[list[float]]:
        with load_after(load):
            command = [sys.executable, "-c", USUAL_RECIPE]
            return list(
                json.loads(subprocess.check_output(command, env={**os.environ, "N": str(n)}))
            )

    verdicts: Counter[str] = Counter()
    for old, new in zip(blocks(CALLS, None), blocks(calls, 0 if loaded else None), strict=True):
        test = mannwhitneyu(new, old)
        slower = test.statistic > len(old) * len(new) / 2
        verdicts[
            "no difference" if test.pvalue >= _ALPHA else "regressed" if slower else "improved"
        ] += 1
    return verdicts


def trial(name: str, cases: list[icount.Case], calls: int, suites: int, path: str) -> None:
    ours: Counter[str] = Counter()
    theirs: Counter[str] = Counter()
    seconds = 0.0
    for index in range(suites):
        loaded, start = index % 2 == 1, time.monotonic()
        comparison = by_icount(
            cases, {"N": str(calls), "PYTHONPATH": path}, seconds / 2 if loaded else None
        )
        seconds = time.monotonic() - start
        verdicts = Counter(str(case.verdict) for case in comparison.cases)
        pairs = sum(case.time.pairs or 0 for case in comparison.cases if case.time) / len(cases)
        state = "loaded" if loaded else "quiet "
        print(f"  {state} {seconds:4.0f} s, {pairs:.0f} pairs a case: {dict(verdicts)}", flush=True)
        ours += verdicts
        theirs += by_the_usual_recipe(calls, loaded)
    print(f"{name}: icount {dict(ours)}; the usual recipe {dict(theirs)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--identical", type=int, default=10, metavar="SUITES")
    parser.add_argument("--slower", type=int, default=1, metavar="SUITES")
    parser.add_argument("--two-copies", action="store_true")
    parser.add_argument("--separate-layouts", action="store_true")
    arguments = parser.parse_args()
    if arguments.separate_layouts:
        roots.can_share = lambda sides: False
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "suite.yaml")
        benchmarks = {f"case{n}": {"stmt": stmt} for n, stmt in enumerate(STATEMENTS)}
        suite.write_text(json.dumps({"setup": SETUP, "benchmarks": benchmarks}))
        cases = icount.load_cases(suite)
        path = f"{folder}/packages"
        if arguments.two_copies:
            os.symlink(sysconfig.get_path("purelib"), path)
        trial("5% slower", cases, CALLS + 1, arguments.slower, path)
        trial("identical", cases, CALLS, arguments.identical, path)


if __name__ == "__main__":
    main()
