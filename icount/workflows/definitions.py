"""`load_cases`: whatever the user named, in YAML or for pytest or asv, as cases."""

import logging
import os
from collections.abc import Mapping, Sequence

from icount.errors import InputError, Texts, several
from icount.measure.build import locate
from icount.measure.collecting import collect
from icount.results.run import last_line
from icount.suite import loader
from icount.suite.case import Case
from icount.suite.discovery import find_definitions
from icount.suite.faults import quote
from icount.suite.python_files import Target
from icount.suite.selection import select
from icount.suite.settings import load_settings

_log = logging.getLogger(__name__)

_Path = str | os.PathLike[str]
_Build = tuple[_Path | None, Mapping[str, str] | None]


def load_cases(
    *definitions: _Path,
    patterns: Texts = (),
    tags: Texts = (),
    python: _Path | None = None,
    env: Mapping[str, str] | None = None,
    other: _Build | None = None,
    pytest_args: Sequence[str] = (),
) -> list[Case]:
    """The cases of files, folders and built-in suites, in the order of their definition.

    A case is kept if it matches any of `patterns` and has any of `tags`. Raises InputError,
    with one `file:line: cause` a line, if any file has a fault or nothing is selected.

    Benchmarks for pytest or asv are imported in the build `python` with `env`. For an A/B, `other`
    is the `(python, env)` of the second build, which may have further cases.
    """
    settings = load_settings()
    files, targets = find_definitions(definitions)
    cases = loader.load_cases(*files) if files else []
    if targets:
        builds = [(python, env), *([other] if other and other != (python, env) else [])]
        cases += _collected(targets, builds, [*settings.pytest_args, *pytest_args])
    if not cases:
        given = f" with pytest's arguments `{' '.join(pytest_args)}`" if pytest_args else ""
        raise InputError(
            f"{targets[0].path}: no benchmarks were found{given}. icount takes tests that use the "
            "`benchmark` fixture or mark, and asv's `time_*` functions"
        )
    cases = settings.applied(cases)
    if targets or settings.cases:
        _check_names(cases)
    return select(cases, several(patterns), several(tags))


def _collected(
    targets: Sequence[Target], builds: Sequence[_Build], arguments: Sequence[str]
) -> list[Case]:
    """A file that loads in one build keeps its cases, which then fail in the other."""
    found: dict[tuple[str, object], Case] = {}
    faults = []
    for python, env in builds:
        build = locate(python, env)
        try:
            found |= {(case.id, case.file): case for case in collect(targets, build, arguments)}
        except InputError as fault:
            faults.append(fault)
    if len(faults) == len(builds):
        raise faults[0]
    loaded = {case.file for case in found.values() if not case.unusable}
    cases = [case for case in found.values() if not (case.unusable and case.file in loaded)]
    for case in cases:
        if case.unusable and case.unusable[0] == "failed":
            _log.warning(f"{case.file} cannot be collected: {last_line(case.unusable[1])}")
    return cases


def _check_names(cases: Sequence[Case]) -> None:
    owners: dict[str, Case] = {}
    for case in cases:
        for name in (case.id, *case.aliases):
            if (first := owners.setdefault(name, case)) is not case:
                raise InputError(
                    f"{case.file}:{case.stmt.line}: {quote(name, 200)} is already the id or an "
                    f"alias of {first.id} in {first.file}: rename one, or measure them apart"
                )
