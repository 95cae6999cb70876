"""`run_ab_git`: an A/B of two commits."""

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence

from icount.compare.policy import Gate, Policy
from icount.errors import InputError
from icount.measure.build import locate
from icount.measure.options import Options, Progress
from icount.measure.running import File, Python, interleave
from icount.results.run import Run
from icount.suite.case import Case
from icount.workflows.commits.repository import Commit, Repository
from icount.workflows.commits.staging import Stage, repository_of

_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hpp", ".pyx", ".rs")


def run_ab_git(
    cases: Sequence[Case],
    base: str,
    head: str,
    *,
    build: str | None = None,
    repo: str | os.PathLike[str] | None = None,
    python: Python = None,
    env: Mapping[str, str] | None = None,
    threshold: str | Iterable[str] = (),
    gate: Gate | None = None,
    options: Options | None = None,
    progress: Progress | None = None,
    journals: Sequence[File] = (),
    resume: Sequence[Run] = (),
) -> tuple[Run, Run]:
    """As `run_ab`, for two commits of the repository that holds the working folder.

    `build` is a shell command, run at the top of each commit's worktree. Raises InputError if a
    side would run code that is not its commit's, and MeasurementError if a build fails.
    """
    options, policy = options or Options(), Policy.parse(threshold, gate)
    if options.scheduler:
        raise InputError("--git checks its commits out on this machine: leave out --scheduler")
    found = repository_of(cases, repo)
    commits = {"A": found.commit(base), "B": found.commit(head)}
    stage = Stage(found, locate(python, env), build, options, progress or (lambda step: None))
    with contextlib.ExitStack() as stack:
        with contextlib.closing(stage):
            sides = [stack.enter_context(stage.side(c, cases, n)) for n, c in commits.items()]
        warnings = _left_out(found, commits["B"], cases)
        warnings += [] if build else _unbuilt(found, *commits.values())
        earlier = [side.take_over(run) for side, run in zip(sides, resume, strict=False)]
        warned = [sides[0], sides[1].with_warnings(warnings)]
        return interleave(warned, policy, options, progress, journals, earlier)


def _unbuilt(repository: Repository, base: Commit, head: Commit) -> list[str]:
    """An installed extension module can bear any name, so it may pass for another package's."""
    sources = [file for file in repository.differing(base, head) if file.suffix in _COMPILED]
    if not sources:
        return []
    return [
        f"{sources[0].name} differs between the commits, and there is no --build: unless a case "
        "compiles it, that change was not measured"
    ]


def _left_out(repository: Repository, head: Commit, cases: Sequence[Case]) -> list[str]:
    if not repository.has("HEAD") or repository.commit("HEAD") != head:
        return []
    changed = sorted(set(repository.changed()) - {case.file for case in cases})
    owned = {case.host.own for case in cases if case.host}  # both sides ran these as they are now
    changed = [file for file in changed if owned.isdisjoint(file.parents)]
    if not changed:
        return []
    names = changed[0].name + (f" and {len(changed) - 1:,} more" if changed[1:] else "")
    return [
        f"uncommitted changes to {names} were not measured: commit them, or give "
        '"$(git stash create)" as the second commit'
    ]
