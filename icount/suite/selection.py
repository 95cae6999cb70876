"""Choosing cases by id, pattern and tag."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from icount.errors import InputError
from icount.suite.case import Case
from icount.suite.faults import did_you_mean, quote

_OF_ASV = re.compile(r"((?:\w+\.)+(?i:time|mem|peakmem|track)\w+)(\(.*\))?")


def matches(case_id: str, pattern: str) -> bool:
    """Whether `pattern` selects the case: by its whole id, or by its benchmark's name.

    `*` stands for any text and `?` for one character. Brackets are literal.
    """
    glob = pattern.replace("[", "[[]")
    if fnmatchcase(case_id, glob) or fnmatchcase(case_id, glob + "[[]*=*]"):
        return True
    return any(fnmatchcase(name, glob) for name in _names(case_id))


def _names(case_id: str) -> list[str]:
    """Of an id from pytest or asv: its file, class or function, or any run of those in a row."""
    if ".py::" in case_id:
        name, joint = case_id.partition("[")[0], "::"
    elif found := _OF_ASV.fullmatch(case_id):
        name, joint = found[1], "."
    else:
        return []
    parts, params = name.split(joint), case_id[len(name) :]
    runs = [joint.join(parts[a:b]) for b in range(len(parts) + 1) for a in range(b)]
    return [*runs, *(run + params for run in runs[-len(parts) :])]


def select(cases: list[Case], patterns: Sequence[str], tags: Sequence[str]) -> list[Case]:
    """The cases that match any of the patterns and have any of the tags.

    Each pattern and tag must select something: a typo would otherwise shrink a CI gate unseen.
    """
    check_patterns(patterns, [case.id for case in cases], "`icount list` shows the ids")
    known = sorted({tag for case in cases for tag in case.tags})
    for tag in tags:
        if tag not in known:
            listing = f"the tags are {', '.join(known)}" if known else "these cases have no tags"
            raise InputError(
                f"no case has the tag {quote(tag)}: {did_you_mean(tag, known) or listing}"
            )
    chosen = [
        case
        for case in cases
        if (not patterns or any(matches(case.id, pattern) for pattern in patterns))
        and (not tags or any(tag in case.tags for tag in tags))
    ]
    if not chosen:
        raise InputError(
            f"no case both matches -k {' or '.join(patterns)} and has the tag "
            f"{' or '.join(tags)}: leave out one of the two"
        )
    return chosen


def check_patterns(patterns: Iterable[str], ids: Sequence[str], hint: str) -> None:
    """Refuses a `-k` that selects nothing, with a near miss or else the hint."""
    for pattern in patterns:
        if not any(matches(id, pattern) for id in ids):
            way_out = _near(pattern, ids) or hint
            raise InputError(f"-k {quote(pattern, 200)} selects no case: {way_out}")


def _near(pattern: str, ids: Sequence[str]) -> str | None:
    if pattern and any(matches(id, f"*{pattern}*") for id in ids):
        return f"it must match a whole id or name; did you mean {quote(f'*{pattern}*', 200)}?"
    return did_you_mean(pattern, (id if "[" in pattern else id.partition("[")[0] for id in ids))
