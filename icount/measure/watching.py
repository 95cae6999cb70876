"""The edit loop: keeps torch warm, and measures again whatever an edit has changed."""

import contextlib
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from icount.errors import IcountError, InputError, MeasurementError
from icount.measure import code
from icount.measure.build import locate
from icount.measure.options import Options, Progress
from icount.measure.reuse import inputs
from icount.measure.session import Session, record_timings
from icount.measure.side import CaseState, Side
from icount.measure.state import RunState
from icount.measure.timing import stopping
from icount.measure.timing.rounds import default_budget
from icount.results.run import Run
from icount.suite.case import Case
from icount.suite.discovery import find_files

# How often all files are looked at, since torch has too many folders to ask for their events.
_LOOK_MILLISECONDS = 1000
_STEP_MILLISECONDS = 20
_MOST_FOLDERS = 200
# A build writes one file after another, and an editor only the one.
_BUILD_RESTS_SECONDS, _EDIT_RESTS_SECONDS = 1.1, 0.05
_IN_A_TRACEBACK = re.compile(r'File "(/[^"\n]+\.py)"')

_FileStates = dict[Path, tuple[int, int, int]]


class Pass(NamedTuple):
    run: Run
    """Every case, as it now stands."""
    measured: frozenset[str]
    """The ids of those that this pass measured."""


class Watch:
    def __init__(
        self,
        definitions: Sequence[str],
        load: Callable[[], Sequence[Case]],
        python: str | None,
        env: Mapping[str, str],
        options: Options,
        progress: Progress,
    ) -> None:
        self._definitions, self._load = definitions, load
        self._options, self._progress = options, progress
        self._build = locate(python, env)
        self._session = Session(options, progress)
        self._side = Side.of(self._build, [])
        self._measured: dict[str, object] = {}
        """For each case that `_side` has a result of, what decided that result."""
        self._stamps: dict[str, code.Stamp] = {}
        """Of what the cases load. Only that is known of one that failed, or cannot be reused."""
        self._inputs: dict[inputs.Input, tuple[object, str]] = {}
        """Of the other cases, each with its stamp and its state."""
        self._shown: dict[str, object] = {}
        self._held: set[str] = set()
        """The paths among them that a root depends on."""

    def close(self) -> None:
        self._session.close()

    def passes(self) -> Iterator[Pass | IcountError | str]:
        """For ever: results, faults that an edit may mend, and which file has changed."""
        files = self._files()
        yield self._measure(self._load())
        while True:
            files, places = self._await_change(files)
            if places:
                yield f"{places[0]} changed: measuring again what depends on it"
                held = self._session.holds(places) or not self._held.isdisjoint(places)
                self._forget(torch_too=held)
            try:
                yield self._measure(self._load())
            except (InputError, MeasurementError) as error:
                if isinstance(error, MeasurementError):
                    self._forget(torch_too=True)
                yield error

    def _forget(self, *, torch_too: bool) -> None:
        self._side, self._measured, self._inputs = Side.of(self._build, []), {}, {}
        if torch_too:
            self._session.close()
            self._session = Session(self._options, self._progress)
        else:
            self._session.unload()

    def _measure(self, cases: Sequence[Case]) -> Pass:
        old, side, options = self._side, Side.of(self._build, cases), self._options
        edited = {case.family for case in cases if self._measured.get(case.id) != _inputs(case)}
        state = RunState([side.only_families(edited)])
        self._session.count(state)
        if options.times:
            budget = options.budget or default_budget(state.sides[0].cases, 1)
            enough = stopping.until_precise(side, options)
            record_timings(state, state.sides, enough, budget, options, self._progress)
        part = stopping.with_unsettled_noted(state.sides[0], options)
        kept = [replace(old.states[c.id], case=c) for c in cases if c.family not in edited]
        side = side.with_states([*kept, *part.states.values()])
        side = side.with_facts(old.facts).with_facts(part.facts)
        # A module that fails to load is in no list of what is loaded.
        reasons = (each.reason or "" for each in part.states.values())
        self._follow(side.facts.code, _IN_A_TRACEBACK.findall("\n".join(reasons)))
        for each, (then, root) in self._session.inputs().items():
            self._inputs.setdefault(each, (None, then))
            self._held.update([each.path] * root)
        self._side = side
        self._measured = {
            case.id: _inputs(case)
            for case in cases
            if "ModuleNotFoundError" not in (side.states[case.id].reason or "")
        }
        if len(self._measured) < len(cases):  # so that the next edit looks for the module again
            self._session.unload(only_failed=True)
        # The first pass shows all, and a later one what it measured or what an undo brought back.
        shown = (s for s in part.states.values() if s.processes or not self._shown_already(s))
        found = Pass(side.run(True), frozenset(s.case.id for s in shown))
        self._shown = {id: _figures(s) for id, s in side.states.items()}
        return found

    def _shown_already(self, state: CaseState) -> bool:
        return state.reused and self._shown.get(state.case.id) == _figures(state)

    def _follow(self, digests: Mapping[str, str], files: Iterable[str]) -> None:
        new = {place: code.stamp(place) for place in {*digests, *files} - self._stamps.keys()}
        overtaken = code.changed({place: digests[place] for place in new.keys() & digests})
        self._stamps |= new | dict.fromkeys(overtaken, ())

    def _files(self) -> _FileStates:
        try:
            states = ((file, os.stat(file)) for file in find_files(self._definitions))
            return {file: (s.st_size, s.st_mtime_ns, s.st_ino) for file, s in states}
        except (InputError, OSError):  # an editor may be replacing one
            return {}

    def _await_change(self, files: _FileStates) -> tuple[_FileStates, list[str]]:
        """The definitions' new state, and the places whose code has changed."""
        import watchfiles  # slow to import, and no other command needs it

        events = watchfiles.watch(
            *filter(os.path.isdir, [*{*(str(f.parent) for f in files), *self._own_folders()}]),
            step=_STEP_MILLISECONDS,
            watch_filter=None,
            recursive=False,
            rust_timeout=_LOOK_MILLISECONDS,
            yield_on_timeout=True,
        )
        with contextlib.closing(events):
            # The first look is for an edit that was made during the last pass.
            while not (places := self._changed_code()) and self._files() == files:
                next(events)
        return self._files(), places

    def _own_folders(self) -> list[str]:
        """Those of the user's modules."""
        sources = (each.path for each in self._inputs if each.kind == "source")
        own = {os.path.dirname(path) for path in sources if "/lib/python3" not in path}
        return sorted(own)[:_MOST_FOLDERS]

    def _changed_inputs(self) -> Iterator[str]:
        for each, (stamp, then) in self._inputs.items():
            if (now := _stamp(each.path)) != stamp:
                self._inputs[each] = now, (state := inputs.state(each))
                if state != then:
                    yield each.path

    def _changed_code(self) -> list[str]:
        """Returns once the files have come to rest."""
        found: list[str] = []
        while True:
            now = {place: code.stamp(place) for place in self._stamps}
            changed = [place for place in now if now[place] != self._stamps[place]]
            if not (paths := [*self._changed_inputs(), *changed]):
                return found
            files = {file[0] for p in changed for file in {*now[p]} ^ {*self._stamps[p]}}
            self._stamps, found = now, [*found, *paths]
            edited = len(files) < 2 and not any(".so" in os.path.basename(file) for file in files)
            time.sleep(_EDIT_RESTS_SECONDS if edited else _BUILD_RESTS_SECONDS)


def _stamp(path: str) -> object:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return ()
    return found.st_ino, found.st_size, found.st_ctime_ns


def _figures(state: CaseState) -> object:
    return state.status, {name: count.per_call for name, count in state.counts.items()}


def _inputs(case: Case) -> object:
    """All that decides a result. Tags, thresholds and line numbers do not."""
    return (
        *(case.definition_hash, case.file.parent, case.path, case.imports, case.requires),
        *(case.timeout, case.same_output, case.family),
    )
