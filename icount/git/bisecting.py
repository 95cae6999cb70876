"""`bisect`: finds the commit that moved a count."""

import contextlib
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from icount.compare.policy import Policy
from icount.errors import InputError
from icount.git.bisection import Bisection
from icount.git.repository import Commit
from icount.git.search import search
from icount.git.staging import Stage, repository_of
from icount.measure.build import locate
from icount.measure.options import Options, Progress
from icount.measure.session import Session
from icount.results.run import Run
from icount.running import Python
from icount.suite import Case


class SearchInterrupted(KeyboardInterrupt):
    """Ctrl-C after both ends were measured. `bisection` holds the ranges that were left."""

    def __init__(self, bisection: Bisection) -> None:
        super().__init__()
        self.bisection = bisection


def bisect(
    cases: Sequence[Case],
    good: str,
    bad: str = "HEAD",
    *,
    build: str | None = None,
    repo: str | os.PathLike[str] | None = None,
    python: Python = None,
    env: Mapping[str, str] | None = None,
    threshold: str | Iterable[str] = (),
    options: Options | None = None,
    progress: Progress | None = None,
) -> Bisection:
    """Find the commits after `good`, up to `bad`, that moved a count by more than `threshold`.

    Nothing is timed. The other arguments are those of `run_ab_git`. An end that cannot be built
    raises; a commit between them is skipped.
    """
    options = replace(options or Options(), measure="counts")
    if options.shard or options.scheduler:
        raise InputError("a bisection runs on one machine: leave out `shard` and `scheduler`")
    report = progress or (lambda step: None)
    thresholds = [threshold] if isinstance(threshold, str) else list(threshold)
    Policy.parse(thresholds)
    found = repository_of(cases, repo)
    line = found.line(found.commit(good), found.commit(bad))
    stage = Stage(found, locate(python, env), build, options, report)
    with contextlib.closing(stage), Session(options, report) as warm:

        def count(commit: Commit, ids: Collection[str]) -> Run:
            with stage.side(commit, [case for case in cases if case.id in ids]) as side:
                if side.build is stage.shared:
                    warm.count([side])
                else:
                    with Session(options, report) as alone:
                        alone.count([side])
                return side.run(True)

        bisection = search(found, line, {case.id for case in cases}, count, thresholds)
    if not bisection.complete:
        raise SearchInterrupted(bisection)
    return bisection
