"""What many tests share: the real command line, and runs that need no measuring."""

import contextlib
import io
import json
import sys
from pathlib import Path
from typing import NamedTuple

from icount.cli import main
from icount.results.run import Count, Result, Run, Timing

ROOT = Path(__file__).parent.parent
RECORDED = ROOT / "tests" / "data" / "ab"
"""a.json and b.json: `icount ab` on the suite in that folder, with its two libraries."""
ICOUNT = [sys.executable, "-m", "icount"]


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


def cli(*arguments):
    """Run `icount ARGUMENTS` in this process."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as ending:
            code = ending.code or 0
    return Outcome(code, out.getvalue(), err.getvalue())


def result(id, count=None, ns=None, **fields):
    return Result(
        id=id,
        instructions=None if count is None else Count(per_call=float(count)),
        time=None if ns is None else Timing(median_ns=float(ns)),
        **fields,
    )


def run_of(*results, **fields):
    return Run(cases=list(results), **fields)


def saved(path, *results, **fields):
    run_of(*results, **fields).save(path)
    return path
