"""The commands that reproduce a comparison and accept it, from what its runs recorded."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from icount.compare.model import CaseComparison, Comparison
from icount.results.environment import Environment
from icount.results.run import Run
from icount.workflows.baselines.check import Advice, CheckResult

_MOST_IDS, _MOST_ID_BYTES = 10, 600
_MASK = "***"


def of(comparison: Comparison) -> list[Advice]:
    return [*reproducing(comparison), *accepting(comparison)]


def is_at_issue(case: CaseComparison) -> bool:
    """It fails the comparison by its figures, or would have."""
    return (case.fails or case.accepted) and case.verdict != "failed"


def reproducing(comparison: Comparison) -> list[Advice]:
    """Nothing where all passed, or where the results do not say what was run."""
    cases = [case for case in comparison.cases if case.fails or case.accepted]
    statements = [case.new.statement for case in cases if case.new and case.new.statement]
    if comparison.across or not statements or not all(s.definitions for s in statements):
        return []
    words = [*dict.fromkeys(statement.definitions for statement in statements)]
    words += _each("-k", [case.id for case in cases if case.new])
    if isinstance(comparison, CheckResult):
        words = ["check", *words, "--baseline", comparison.baseline]
        words += _variables("--env", comparison.new.environment.env)
    else:
        words = ["ab", *words, *_sides(comparison.old.environment, comparison.new.environment)]
        words += _measure(comparison.new)
    return [Advice("To reproduce this:", shlex.join(["icount", *words, *comparison.judging]))]


def accepting(comparison: Comparison) -> list[Advice]:
    if isinstance(comparison, CheckResult):
        return list(comparison.advice)
    ids = [case.id for case in comparison.cases if case.fails and is_at_issue(case)]
    if not ids:
        return []
    purpose = "If this is intended, accept it by adding to icount's options:"
    return [Advice(purpose, shlex.join(_each("--accept", ids) or ["--accept", "*"]))]


def _each(option: str, ids: Sequence[str]) -> list[str]:
    """Nothing where they are too many to paste, or cannot be typed."""
    typed = "".join(ids)
    if len(ids) > _MOST_IDS or not typed.isprintable() or len(typed.encode()) > _MOST_ID_BYTES:
        return []
    return [word for id in ids for word in (option, id)]


def _sides(old: Environment, new: Environment) -> Iterator[str]:
    """The commits, unless the sides differ in something that a commit does not hold."""
    pythons = [side.python and side.python.executable for side in (old, new)]
    torches = [side.torch and side.torch.version for side in (old, new)]
    staged = new.loaded if new.loaded and new.loaded.built else None
    alike = old.env == new.env and pythons[0] == pythons[1] and torches[0] == torches[1]
    commits = [side.git.commit for side in (old, new) if side.git and not side.git.dirty]
    if len(commits) == 2 and (staged or (alike and commits[0] != commits[1])):
        yield from ("--git", *commits)
        yield from ("--build", staged.command) if staged and staged.command else ()
        # Any other value is a path in a worktree that is gone.
        yield from _variables("--env", dict(old.env.items() & new.env.items()))
        return
    if pythons[0] and pythons[1] and pythons[0] != pythons[1]:
        yield from ("--a", pythons[0], "--b", pythons[1])
    elif old.env == new.env:
        yield from ("--a", "OLD_PYTHON", "--b", "NEW_PYTHON")
    shared = {name: value for name, value in new.env.items() if old.env.get(name) == value}
    yield from _variables("--env", shared)
    for option, side in (("--a-env", old), ("--b-env", new)):
        yield from _variables(option, {n: v for n, v in side.env.items() if n not in shared})


def _variables(option: str, variables: Mapping[str, str]) -> Iterator[str]:
    """A secret goes by its bare name, which passes the reader's own on."""
    for name, value in sorted(variables.items()):
        yield from (option, name if _MASK in value else f"{name}={value}")


def _measure(run: Run) -> list[str]:
    counted, timed = any(c.counts for c in run.cases), any(c.timings for c in run.cases)
    return [] if counted == timed else ["--measure", "counts" if counted else "time"]
