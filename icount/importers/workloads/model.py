"""A workload: the calls that became cases, and an account of every call that did not."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from icount.files import write_atomically
from icount.importers.workloads.calls import Call
from icount.importers.workloads.writing import ReplayCase, case_id, suite_text

_FORMAT = 1


class Fate(NamedTuple):
    """What became of one distinct call."""

    place: str
    """Where it was first logged."""
    call: Call
    times: Mapping[str, int]
    """By model."""
    case: Call | None
    """None where it was dropped."""
    reasons: tuple[str, ...]
    """Why it was dropped, or each way in which it was altered."""


class Share(NamedTuple):
    calls: int
    kept: int


@dataclass(frozen=True)
class Workload:
    """What `import_workload` and `capture` return."""

    fates: tuple[Fate, ...] = field(repr=False)
    entries: tuple[ReplayCase, ...] = field(repr=False)
    imports: tuple[str, ...] = ()
    path: tuple[Path, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def shares(self) -> dict[str, Share]:
        """For each model, its calls and how many of them the suite stands for."""
        calls, kept = Counter[str](), Counter[str]()
        for fate in self.fates:
            calls.update(fate.times)
            kept.update(fate.times if fate.case else {})
        return {model: Share(calls[model], kept[model]) for model in sorted(calls)}

    def to_yaml(self, folder: str | os.PathLike[str] = ".") -> str:
        """The suite, for a file in `folder`."""
        path = [os.path.relpath(entry, os.path.realpath(folder)) for entry in self.path]
        return suite_text(self.entries, self.imports, path)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, self.to_yaml(Path(path).resolve().parent))

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return {
            "format": _FORMAT,
            "distinct_calls": len(self.fates),
            "cases": len(self.entries),
            "warnings": list(self.warnings),
            "models": [
                {"name": model, "calls": calls, "kept": kept, "share": kept / calls}
                for model, (calls, kept) in self.shares.items()
            ],
            "altered": [_call_document(fate) for fate in self.fates if fate.case and fate.reasons],
            "dropped": [_call_document(fate) for fate in self.fates if not fate.case],
        }


def _call_document(fate: Fate) -> dict[str, Any]:
    return {
        "place": fate.place,
        "call": fate.call.text,
        "calls": sum(fate.times.values()),
        "id": fate.case and case_id(fate.case),
        "reasons": list(fate.reasons),
    }
