"""Made-up cases with every metric, and runs of them."""

import random

from harness import run_of
from icount.results.notes import make_note
from icount.results.run import Count, Pairing, Process, Result, Timing

STEADY = {
    "instructions": 300_000,
    "cycles": 450_000,
    "first_call": 900_000,
    "peak_bytes": 37_000,
    "kept_bytes": 0,
    "waits": 0,
    "page_faults": 0,
    "sleep_ns": 0,
    "io_calls": 0,
    "io_bytes": 0,
}
_DETAILS = {"input": "`g`", "what": "a generator", "drift": "`log` grows"}


def call(id="a", note=None, ns=None, settled=None, **figures):
    """A figure is a number, the keys of a count, or None to leave the metric out."""
    counts = {
        name: Count(**given) if isinstance(given, dict) else Count(per_call=float(given))
        for name, given in (STEADY | figures).items()
        if given is not None
    }
    rng = random.Random(f"{id} {ns}")
    processes = ns and [Process(samples_ns=[ns * rng.gauss(1, 0.002)]) for _ in range(8)]
    time = ns and Timing(median_ns=float(ns), settled=settled, processes=processes)
    notes = [make_note(note, **_DETAILS)] if note else []
    return Result(id=id, time=time, notes=notes, **counts)


def released(id="a", instructions=STEADY["instructions"]):
    """As the first pricing version counted it."""
    return call(id, **dict.fromkeys(STEADY) | {"instructions": instructions})


def waiting(waits, blocked, spread=0):
    return {"per_call": waits, "blocked": blocked, "spread": spread}


def adjusted(instructions):
    return {"per_call": instructions, "adjusted": ["period"]}


def counted(*cases, pricing="2", **facts):
    counting = {"engine": "fork", "pricing": pricing, "dispatch": "AVX2"}
    return run_of(*cases, environment={"counting": counting, **facts})


def interleaved(old, new):
    return [
        run_of(case, pairing=Pairing(id="1", side=side, cases=1, max_pairs=40))
        for side, case in (("a", old), ("b", new))
    ]
