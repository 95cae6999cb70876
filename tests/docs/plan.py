"""How each command of the manual is tested.

An `icount` command or a Python example that only reads results needs no line here, if it exits 0
and prints what the page shows. Any other needs one, under its page and some of its own words.
"""

from typing import NamedTuple


class How(NamedTuple):
    exit: int = 0
    plus: str = ""
    """Options that keep a real measurement short."""
    undecided: bool = False
    """When shortened, the page has too few timings for a verdict, and must say so."""
    cheap: bool = False
    """It is another program's command, which the quick tests can afford."""
    same_output: bool = True
    """False where the page shows figures that were measured elsewhere."""
    not_run: str = ""
    """Why it cannot run for real. An `icount` command is still parsed, or replayed."""


AS_TYPED = How()
ENDLESS = How(not_run="it never ends; test_watch.py runs it")
CHEAP = How(cheap=True)
OTHER_FIGURES = How(same_output=False)

# A start of Valgrind costs 20 s, and a timing 2 s for each process.
_ONE_TIMING = "--measure time --max-pairs 1"
TIMED_ONCE = How(plus=_ONE_TIMING, same_output=False)
ONE_PAIR = TIMED_ONCE._replace(undecided=True)

PLAN: dict[str, dict[str, How]] = {
    "README.md": {
        "pip install": How(not_run="tests/cli/test_installed.py installs the package"),
        "conda install": How(not_run="it changes the machine"),
        "icount run": AS_TYPED,
        "make demo": How(plus="--assume-old=install ICOUNT_VALGRIND=valgrind"),
        "make test": How(not_run="it is what runs this test"),
    },
    "how-to/asv.md": {"icount run": How(not_run="tests/worker/suites runs such a project")},
    "how-to/ci.md": {"icount run": TIMED_ONCE, "icount check": ONE_PAIR},
    "how-to/commits.md": {
        "--build": ONE_PAIR,
        "icount ab": How(exit=1, plus="--measure counts"),
        "icount bisect": AS_TYPED,
    },
    "how-to/compare.md": {
        "compare old.json": How(exit=1),
        "compare a.json": How(exit=1),
        "icount ab bench.yaml": ONE_PAIR,
        "icount ab suite.yaml": ONE_PAIR,
        "compare results": How(undecided=True),
        "--watch": ENDLESS,
    },
    "how-to/history.md": {"sqlite3": CHEAP},
    "how-to/large-suites.md": {
        "10.0.0.1": How(not_run="test_cluster.py starts such a cluster on loopback"),
        "icount run": TIMED_ONCE,
    },
    "how-to/pytest.md": {"benchmarks": How(not_run="tests/worker/suites runs such a project")},
    "how-to/scripts.md": {"icount.run": AS_TYPED},
    "how-to/troubleshooting.md": {"icount doctor": How(plus="--quick"), "icount run": TIMED_ONCE},
    "how-to/tvm.md": {"icount run": How(plus="-k 'main*'"), "explain kernels": OTHER_FIGURES},
    "how-to/variants.md": {"icount run": TIMED_ONCE, "icount compare": OTHER_FIGURES},
    "how-to/workloads.md": {
        "icount capture": AS_TYPED,
        "icount ab": How(plus="-k 'aten.t[f32=8x10,*'"),
    },
    "method/statistics.md": {
        "calibrate.py": How(plus="--suites 200"),
        "calibrate_changes": How(plus="--series 200"),
    },
    "reference/api.md": {
        "icount.check": How(not_run="it repeats the tutorial's check"),
        "import Compare": AS_TYPED,
    },
}
