"""The order of a measurement: rehearse, count, time. Timing never overlaps with anything."""

import contextlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from icount.measure import rehearsal
from icount.measure.fork_engine import ForkEngine
from icount.measure.options import Options, Progress, Step
from icount.measure.side import Side
from icount.measure.timing import StoppingRule, time_cases
from icount.measure.torch_engine import TorchEngine
from icount.measure.valgrind import find_valgrind

Engine = ForkEngine | TorchEngine


def measure(
    sides: Sequence[Side], options: Options, enough: StoppingRule, budget: float, progress: Progress
) -> None:
    """Fill in the sides. Whatever interrupts this, they keep what was finished."""
    valgrind = find_valgrind(options.valgrind) if options.counts else None
    with contextlib.ExitStack() as counting:
        progress(Step("loading torch"))
        engines: dict[Side, Engine] = {}
        with contextlib.ExitStack() as native:
            servers = {
                side: native.enter_context(rehearsal.native_server(side.build, options.counts))
                for side in sides
            }
            # The slow import under Valgrind goes on behind the rehearsal.
            if valgrind:
                kind = ForkEngine if options.engine == "fork" else TorchEngine
                for side in sides:
                    engines[side] = kind(side, valgrind, options)
                    counting.callback(engines[side].close)
                    side.facts["valgrind"] = valgrind.version
            for side, server in servers.items():
                rehearsal.describe(side, server, options)
            for side, server in servers.items():
                rehearsal.rehearse(side, server, options, progress)
        _count(engines, options.jobs, progress)
    if options.times:
        time_cases(sides, enough, budget, options, progress)


def _count(engines: dict[Side, Engine], jobs: int, progress: Progress) -> None:
    work = [(engine, entry) for side, engine in engines.items() for entry in side.working()]
    for side, engine in engines.items():
        if side.working():
            progress(Step("loading torch under Valgrind"))
            side.facts["counting"] = engine.start()
    pool = ThreadPoolExecutor(jobs)
    try:
        futures = {pool.submit(engine.count, entry): entry for engine, entry in work}
        for done, future in enumerate(as_completed(futures), 1):
            entry = futures[future]
            # Only here, so that a case which an interrupt kills is not taken for a failure.
            with entry.guard():
                entry.count = future.result()
            progress(Step("counting", done, len(work), entry.case.id))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
