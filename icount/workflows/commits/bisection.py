"""What a bisection found."""

from dataclasses import dataclass
from typing import Any, Literal

from icount.compare.causes import Cause
from icount.workflows.commits.repository import Commit

Kind = Literal["commit", "range", "drift"]

_FORMAT = 1


@dataclass(frozen=True)
class Move:
    """How one case's count differs between two commits that were measured."""

    id: str
    metric: str
    """The exact metric that is followed: the first that moved between the two ends."""
    old: float
    new: float
    change: float | None
    """new/old - 1"""
    verdict: str
    causes: tuple[Cause, ...] = ()


@dataclass(frozen=True)
class Finding:
    kind: Kind
    """`commit`: this one did it. `range`: those before the last could not be measured.
    `drift`: together they pass the threshold, and no single one was seen to.
    """
    commits: tuple[Commit, ...]
    """The oldest first."""
    cases: tuple[Move, ...]


@dataclass(frozen=True)
class Bisection:
    good: Commit
    bad: Commit
    cases: tuple[Move, ...]
    """From `good` to `bad`, whether they moved or not."""
    findings: tuple[Finding, ...]
    """In the order of their commits."""
    measured: dict[Commit, dict[str, float]]
    """At each commit, the oldest first: each case's count in the metric of its moves."""
    skipped: dict[Commit, str]
    warnings: tuple[str, ...] = ()
    complete: bool = True

    @property
    def exit_code(self) -> int:
        return 0 if self.complete and any(f.kind == "commit" for f in self.findings) else 3

    @property
    def outcome(self) -> str:
        """The exit code in words."""
        named = [f.commits[0].short for f in self.findings if f.kind == "commit"]
        if not self.complete:
            return "No answer: the search was interrupted."
        if named:
            rest = " The rest is not down to one commit." * (len(named) < len(self.findings))
            return f"Found: {', '.join(named)}.{rest}"
        if any(finding.kind == "range" for finding in self.findings):
            return "No single commit: some that it could be cannot be measured."
        if self.findings:
            return "No single commit: the count drifted. A lower --threshold names smaller steps."
        if not self.cases:
            return "No answer: no case was counted at both ends."
        return "No answer: no count differs between the ends by more than its threshold."

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return {
            "format": _FORMAT,
            "exit_code": self.exit_code,
            "outcome": self.outcome,
            "good": _commit(self.good),
            "bad": _commit(self.bad),
            "cases": list(map(_move, self.cases)),
            "findings": [
                {
                    "kind": finding.kind,
                    "commits": list(map(_commit, finding.commits)),
                    "cases": list(map(_move, finding.cases)),
                }
                for finding in self.findings
            ],
            "measured": [_commit(c) | {"counts": counts} for c, counts in self.measured.items()],
            "skipped": [_commit(c) | {"reason": reason} for c, reason in self.skipped.items()],
            "warnings": list(self.warnings),
        }


def _commit(commit: Commit) -> dict[str, Any]:
    return {"id": commit.id, "subject": commit.subject}


def _move(move: Move) -> dict[str, Any]:
    return vars(move) | {"causes": [vars(cause) for cause in move.causes]}
