"""How long a ResNet-18 and a transformer layer take to count and to explain, on each Valgrind.

python benchmarks/models.py /usr/bin/valgrind .tools/bin/valgrind
"""

import sys
import time
from pathlib import Path

import icount


def measure(case: icount.Case, valgrind: str) -> None:
    start = time.perf_counter()
    run = icount.run(
        [case], options=icount.Options(measure="counts", valgrind=valgrind, fresh=True)
    )
    counted = time.perf_counter()
    found = icount.explain(run, case.id)
    print(
        f"Valgrind {run.environment.valgrind}, {case.id}: {found.total:,.0f} instructions, "
        f"counted from cold in {counted - start:.0f} s, "
        f"explained in {time.perf_counter() - counted:.2f} s, "
        f"stored in {len(run.to_json()) / 1000:.0f} KB, "
        f"{found.rows[0].self / found.total:.0%} in {found.rows[0].name}",
        flush=True,
    )


if __name__ == "__main__":
    for valgrind in sys.argv[1:] or ["valgrind"]:
        for case in icount.load_cases(Path(__file__).with_suffix(".yaml")):
            measure(case, valgrind)
