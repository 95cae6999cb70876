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
ENDLESS = How(not_run="it never ends; tests/measure/recovery/test_watch.py runs it")
CHEAP = How(cheap=True)
OTHER_FIGURES = How(same_output=False)

# A start of Valgrind costs 20 s, and a timing 2 s for each process.
_ONE_TIMING = "--measure time --max-pairs 1"
TIMED_ONCE = How(plus=_ONE_TIMING, same_output=False)
TWO_BUILDS = How(not_run="it needs the counts of two builds of torch", same_output=False)
ONE_PAIR = TIMED_ONCE._replace(undecided=True)

PLAN: dict[str, dict[str, How]] = {
    "README.md": {
        "make demo": How(plus="--assume-old=install"),
        "make test": How(not_run="it is what runs this test"),
        "icount doctor": How(plus="--quick"),
        "--watch": ENDLESS,
        "icount run": How(plus="--max-pairs 1"),
        "--across": OTHER_FIGURES,
        "icount ab": ONE_PAIR,
        "icount check": AS_TYPED,
        "icount capture": AS_TYPED,
        "compare build/demo": How(exit=1, same_output=False),
    },
    "api.md": {"run_ab": TWO_BUILDS, "import Compare": AS_TYPED},
    "baselines.md": {"icount run": TIMED_ONCE, "icount check": ONE_PAIR},
    "comparing.md": {"icount compare": How(exit=1)},
    "counting.md": {
        "--watch": ENDLESS,
        "icount run": How(plus="--tag matmul"),
    },
    "definitions.md": {"python -c": CHEAP},
    "explain.md": {"build/demo": OTHER_FIGURES},
    "git.md": {
        "--build": ONE_PAIR,
        "icount ab": How(exit=1, plus="--measure counts"),
        "icount bisect": AS_TYPED,
        "run_ab_git": How(not_run="it repeats the commands above, at a minute more"),
    },
    "history.md": {
        "icount run": TIMED_ONCE,
        "calibrate_changes": How(plus="--series 200"),
        "sqlite3": CHEAP,
    },
    "recovery.md": {"icount run": TIMED_ONCE},
    "scale.md": {
        "10.0.0.1": How(not_run="tests/measure/test_cluster.py starts such a cluster on loopback"),
        "icount run": TIMED_ONCE,
    },
    "statistics.md": {"calibrate.py": How(plus="--suites 200")},
    "suites.md": {"icount run": How(plus=f"-k add {_ONE_TIMING}")},
    "timing.md": {
        "icount run": TIMED_ONCE,
        "-o upgrade": TWO_BUILDS,
        "icount ab core": How(plus=f"-k add {_ONE_TIMING}", undecided=True),
        "icount ab suite.yaml": ONE_PAIR,
        "icount compare": How(undecided=True),
        "calibrate_machine": How(not_run="it needs an idle machine for half an hour"),
        "icount explain": TWO_BUILDS,
    },
    "tvm.md": {
        "run build/tvm": How(plus="-k 'main*'"),
        "icount explain": OTHER_FIGURES,
        "run examples/tvm": TIMED_ONCE,
    },
    "variants.md": {
        "icount run frameworks": How(plus=f"-k frameworks_softmax {_ONE_TIMING}"),
        "icount run": TIMED_ONCE,
        "icount compare": OTHER_FIGURES,
    },
    "workloads.md": {
        "icount capture": AS_TYPED,
        "icount ab": How(plus="-k 'aten.t[f32=8x10,*'", same_output=False),
    },
}
