"""How much of a set of operator logs becomes cases that run, and how fast.

    python benchmarks/operator_logs.py FOLDER

FOLDER is benchmarks/dynamo/microbenchmarks/operator_inp_logs in PyTorch's repository, or the like.
"""

import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import torch

import icount
from icount.importers.workloads.calls import Call
from icount.importers.workloads.writing import case_id

SHRUNK_TO = 20_000


def imported(folder: str, suite: Path) -> icount.Workload:
    start = time.perf_counter()
    workload = icount.import_workload(folder)
    workload.save(suite)
    seconds = time.perf_counter() - start
    calls, kept = len(workload.fates), sum(bool(fate.case) for fate in workload.fates)
    print(f"{len(workload.shares)} models imported in {seconds:.1f} s (target 30 s)")
    print(f"{kept:,} of {calls:,} distinct calls became cases: {kept / calls:.2%} (target 99%)")
    return workload


def run_each_operator(workload: icount.Workload, suite: Path) -> None:
    """Through `icount.run`, on the operator's smallest call that has no empty tensor, if any."""
    start = time.perf_counter()
    cases = {case.id: case for case in icount.load_cases(suite)}
    size, seconds = suite.stat().st_size / 2**20, time.perf_counter() - start
    print(f"the suite has {size:.1f} MiB, and loads in {seconds:.1f} s")
    calls: dict[str, list[Call]] = defaultdict(list)
    for fate in workload.fates:
        calls[fate.call.op] += [fate.case] if fate.case else []
    chosen = {op: case_id(min(found, key=_cost)) for op, found in calls.items() if found}
    options = icount.Options(measure="time", max_pairs=1, timeout=600)
    run = icount.run([cases[id] for id in dict.fromkeys(chosen.values())], options=options)
    ran = {op for op, id in chosen.items() if run[id].status == "ok"}
    print(f"{len(ran)} of {len(calls)} operators ran at a logged size (target: all but CUDA's)")
    dropped = {fate.call.op: fate.reasons[0] for fate in workload.fates if not fate.case}
    for op in sorted(calls.keys() - ran):
        print(f"    {op}: {run[chosen[op]].reason if op in chosen else dropped[op]}")
    print(f"{sum(result.noted('drift') for result in run.cases)} of them drifted")


def run_every_call_shrunk(folder: str, suite: Path) -> None:
    workload = icount.import_workload(folder, max_elements=SHRUNK_TO)
    workload.save(suite)
    cases, failed = icount.load_cases(suite), 0
    for case in cases:
        scope = {"torch": torch}
        try:
            for snippet in (*case.setup, case.before_each, case.stmt):
                exec(snippet.source if snippet else "", scope)
        except Exception as error:
            failed += 1
            print(f"    {case.id}: {error}")
    kept = sum(bool(fate.case) for fate in workload.fates)
    print(
        f"with --max-elements {SHRUNK_TO}, {kept:,} calls became {len(cases):,} cases, "
        f"of which {len(cases) - failed:,} ran"
    )


def _cost(call: Call) -> tuple[bool, int]:
    sizes = [tensor.elements for tensor in call.tensors]
    return not all(sizes), sum(sizes)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "suite.yaml")
        run_each_operator(imported(sys.argv[1], file), file)
        run_every_call_shrunk(sys.argv[1], file)
