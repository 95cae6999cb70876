"""Keeps each count with all that it depended on, and finds those whose inputs are unchanged.

An entry's key covers what is known before a case runs. Its *layers* hold the inputs of the root,
of the parent and of the case itself, so that cases share the first two.
"""

import contextlib
import json
import os
import re
import time
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from icount import git
from icount.errors import InputError
from icount.measure import code, host
from icount.measure.build import SEARCH_PATHS, WORKER, Build
from icount.measure.counting.valgrind import Valgrind, counting_environment, fixed_addresses
from icount.measure.options import Options
from icount.measure.reuse import inputs
from icount.measure.reuse.edits import Edit, Lines, renumbered
from icount.measure.reuse.evidence import Stage, Trail, normal
from icount.measure.reuse.inputs import Input, Untracked
from icount.measure.reuse.moves import Moves
from icount.measure.reuse.store import Store
from icount.measure.side import BuildFacts, CaseState, Counted
from icount.measure.source import compiler, for_worker, line_numbers, uses_torch
from icount.metrics import INSTRUCTIONS
from icount.profile import codec
from icount.results.environment import Counting, Environment, Origin
from icount.results.run import Count, Note
from icount.suite.case import Case

_LARGEST_TEXT = 4 << 20
_LAYERS_HELD = 64
_BY_CHANCE = ("busy_thread", "spinning", "clock", "child_process")
_CPU_FLAGS = re.compile(r"^(?:flags|Features)\s*:(.*)", re.MULTILINE)


class _Layer(BaseModel, defer_build=True):
    states: list[tuple[Input, str]]
    ran: dict[str, frozenset[int]]


class _Entry(BaseModel, defer_build=True):
    key: str
    folders: list[str]
    layers: list[str]
    by_function: bool
    """Else functions may have run unseen, and any edit of a source counts."""
    counts: dict[str, Count]
    notes: list[Note]
    lines: list[int]
    """Of its code in the definition's file."""
    seconds: float
    """What measuring it took, by which shards are balanced."""
    torch: bool
    places: dict[str, str]
    imports: dict[str, Origin]
    counting: Counting | None
    warnings: list[str]


@dataclass(frozen=True)
class _Checked:
    """A layer in which nothing has changed but the bodies of functions."""

    ran: Mapping[str, frozenset[int]]
    edits: Mapping[str, Sequence[Edit]]
    met: Mapping[Input, str]


class Found(NamedTuple):
    state: CaseState
    facts: BuildFacts
    """Without `loaded`."""
    places: Mapping[str, str]
    """Where its code now lies, each with the digest that it had."""
    imports: Mapping[str, Origin]
    """They hold only if those digests do."""
    torch: bool


def is_reusable(case: Case) -> bool:
    """Not if another process has a part in it: a compiler, a script with its variables, or the one
    that ran asv's `setup_cache` or gave the code of a `timeraw`.
    """
    made_elsewhere = case.variables or case.entry.get("shared") or (case.entry and not case.host)
    return not (case.mode == "cpp" or compiler(case) == "inductor" or made_elsewhere)


class Reuse:
    def __init__(self, options: Options, valgrind: Valgrind) -> None:
        self._store = Store()
        self._layers: weakref.WeakKeyDictionary[Trail, tuple[str, dict[Input, str]] | None]
        self._layers = weakref.WeakKeyDictionary()
        flags = _CPU_FLAGS.search(Path("/proc/cpuinfo").read_text())
        with fixed_addresses() as fixed:
            machine = (host.cpu(), flags and flags[1], len(os.sched_getaffinity(0)), fixed)
        how = (options.simulate, options.timeout, options.max_memory)
        year = time.localtime().tm_year  # dateutil goes by it, and so all that import pandas
        self._constant = (code.digest(str(WORKER.parent)), valgrind.version, machine, how, year)
        self.begin()

    def begin(self) -> None:
        """Look at the files afresh."""
        self._state, self._edit = cache(inputs.state), cache(self._edit_of)
        self._layer = lru_cache(_LAYERS_HELD)(self._read_layer)
        self._checked = lru_cache(_LAYERS_HELD)(self._check)
        self._is_pinned, self._builds = cache(self._pinned), dict[int, str]()
        self._can_tell = cache(inputs.can_tell_valgrind)
        self._used: set[str] = set()
        self.met: dict[Input, tuple[str, bool]] = {}
        """Each input of what was found or kept since: its state, and whether it is a root's."""

    def end(self) -> None:
        self._store.prune()

    def key_of(self, build: Build) -> str:
        """Equal for builds that can share counts."""
        if id(build) not in self._builds:
            environ = counting_environment(build)
            environ |= {name: str(len(build.searched(name))) for name in SEARCH_PATHS}
            python = code.file_digest(build.command[0])  # Valgrind opens it, and does not log that
            facts = (self._constant, build.command, python, environ, build.conditions)
            self._builds[id(build)] = json.dumps(facts, sort_keys=True)
        return self._builds[id(build)]

    def _text(self, build: Build, case: Case) -> bytes:
        given = {**for_worker(case), "entry": case.entry}
        places = [Path(folder) for folder in _folders(build, case)]
        facts: list[object] = [self.key_of(build), given, case.definition_hash, case.file.name]
        facts += [case.timeout, case.library, list(map(_in_repository, places))]
        if tool := case.host:
            within = (tool.file, tool.config, tool.own, tool.project)
            facts += [
                tool.tool,
                tool.arguments,
                [p and os.path.relpath(p, tool.root) for p in within],
            ]
        return json.dumps(facts, default=repr).encode()

    def find(self, build: Build, state: CaseState) -> Found | None:
        case = state.case
        if not (self._store.usable and is_reusable(case)) or case.unusable:
            return None
        text = self._text(build, case)
        key, folders = code.short(text), _folders(build, case)
        prefix = str(Path(build.command[0]).parent.parent)
        for name in self._store.names(key):
            with contextlib.suppress(ValueError, InputError):
                entry = _Entry.model_validate(json.loads(self._store.get(name, key) or ""))
                moves = Moves.between(entry.folders, folders, prefix)
                pinned = moves.are_named([text]) or any(
                    self._is_pinned(layer, moves) for layer in entry.layers
                )
                if entry.key == key and (edits := self._edits(entry, moves, pinned)) is not None:
                    self._store.touch(name, key)
                    return _found(entry, state, moves, edits)
        return None

    def _edits(self, entry: _Entry, moves: Moves, pinned: bool) -> dict[str, Edit] | None:
        """By file, those since it was counted. None if any of them can have moved the count."""
        layers = []
        for name in reversed(entry.layers):  # the smallest first
            if not (layer := self._checked(name, moves, pinned)):
                return None
            layers.append(layer)
        edits = {file: found for layer in layers for file, found in layer.edits.items()}
        for file, found in edits.items():
            ran = frozenset[int]().union(*(layer.ran.get(file, ()) for layer in layers))
            if not entry.by_function or 0 not in ran or any(ran & each.changed for each in found):
                return None
        for name, layer in zip(reversed(entry.layers), layers, strict=True):
            self._meet(name, layer.met, root=layer is layers[-1])
        return {file: found[0] for file, found in edits.items()}

    def _meet(self, layer: str, met: Mapping[Input, str], *, root: bool) -> None:
        if layer not in self._used:
            self._used.add(layer)
            self._store.touch(layer)
            self.met |= {
                each: (now, root) for each, now in met.items() if root or each not in self.met
            }

    def _read_layer(self, name: str) -> _Layer:
        return _Layer.model_validate(json.loads(self._store.get(name) or ""))

    def _pinned(self, name: str, moves: Moves) -> bool:
        """Whether it names a folder that has moved, as an editable install does."""

        def texts() -> Iterator[bytes]:
            for each, _ in self._layer(name).states:
                if each.kind in ("file", "source") and not each.path.endswith(".so"):
                    yield _text_of(moves.relocated(each.path))

        return moves.are_named(texts())

    def _check(self, name: str, moves: Moves, pinned: bool) -> _Checked | None:
        layer, met = self._layer(name), dict[Input, str]()
        edits: dict[str, list[Edit]] = {}
        for each, then in layer.states:
            for place in moves.places(each, pinned=pinned):
                there = each._replace(path=place)
                if met.setdefault(there, self._state(there)) != then:
                    if not (each.kind == "source" and (edit := self._edit(then, place))):
                        return None
                    edits.setdefault(each.path, []).append(edit)
        return _Checked(layer.ran, edits, met)

    def _edit_of(self, then: str, file: str) -> Edit | None:
        old, new = self._store.get(then), _text_of(file)
        if old is not None and code.short(new) == self._state(Input("source", file)):
            with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
                return Edit(old, new)
        return None

    def keep(
        self,
        build: Build,
        state: CaseState,
        counted: Counted,
        stages: Sequence[Stage],
        facts: BuildFacts,
    ) -> None:
        """`facts` are those of this case alone."""
        rehearsal = state.rehearsal
        assert rehearsal
        notes = state.worded([*rehearsal.notes, *counted.notes])
        if not self._store.usable or any(note.code in _BY_CHANCE for note in notes):
            return
        layers = [self._stored(stage, root=stage is stages[0]) for stage in stages]
        if None in layers:
            return
        key, known = code.short(self._text(build, state.case)), facts.environment
        folders = _folders(build, state.case)
        entry = _Entry(
            key=key,
            folders=folders,
            layers=list(filter(None, layers)),
            by_function=self._saw_every_function(counted, stages, folders),
            counts=dict(state.counts),
            notes=notes,
            lines=line_numbers(state.case),
            seconds=state.seconds,
            torch=uses_torch(rehearsal.case),
            places=dict(facts.code),
            imports=known.imports,
            counting=known.counting,
            warnings=list(facts.warnings),
        )
        self._store.put(json.dumps(entry.model_dump()).encode(), key)

    def _stored(self, stage: Stage, *, root: bool) -> str | None:
        """The name of its layer. A parent's stays as it was first seen, like the parent itself."""
        if stage.trail not in self._layers:
            self._layers[stage.trail] = None
            with contextlib.suppress(Untracked):
                states = inputs.observed(stage, root=root)
                for each in states:
                    if each.kind == "source" and 0 in stage.testimony.ran.get(each.path, ()):
                        self._store.put(_text_of(each.path))
                ran = {file: sorted(lines) for file, lines in stage.testimony.ran.items()}
                content = json.dumps({"states": list(states.items()), "ran": ran}).encode()
                self._layers[stage.trail] = self._store.put(content), states
        if not (stored := self._layers[stage.trail]):
            return None
        self._meet(*stored, root=root)
        return stored[0]

    def _saw_every_function(
        self, counted: Counted, stages: Sequence[Stage], folders: Sequence[str]
    ) -> bool:
        """Set-ups are seen only natively, where a library may steer them another way."""
        hidden = counted.threaded or any(stage.testimony.hidden for stage in stages[1:])
        project = {git.top_of(Path(folder)) or folder for folder in folders}
        read = (file for stage in stages[1:] for file in stage.trail.read if ".so" in file)
        own = (file for file in read if "-packages/" not in file and code.under(file, *project))
        steered = any(map(self._can_tell, own))
        return not (hidden or steered) and counted.calls <= stages[-1].testimony.calls


def _found(entry: _Entry, state: CaseState, moves: Moves, edits: Mapping[str, Edit]) -> Found:
    counts, lines = dict(entry.counts), line_numbers(state.case)
    if (edits or lines != entry.lines) and (text := counts[INSTRUCTIONS.name].profile):
        profile = codec.decode(text, state.case.id)
        if profile.python:
            in_case = Lines(dict(zip(entry.lines, lines, strict=True)))
            profile = replace(profile, python=renumbered(profile.python, edits, in_case))
            update = {"profile": codec.encode(profile)}
            counts[INSTRUCTIONS.name] = counts[INSTRUCTIONS.name].model_copy(update=update)
    places = {moves.relocated(p): "" if moves.moved else then for p, then in entry.places.items()}
    return Found(
        replace(state, counts=counts, reused=True, seconds=entry.seconds).with_notes(*entry.notes),
        BuildFacts(Environment(counting=entry.counting), tuple(entry.warnings)),
        places,
        entry.imports,
        entry.torch,
    )


def _folders(build: Build, case: Case) -> list[str]:
    """All that icount hands to the case. Those for modules come first."""
    searched = [folder for name in SEARCH_PATHS for folder in build.searched(name)]
    hosts = (case.host.file.parent, case.host.root, case.host.project) if case.host else ()
    folders: Iterable[str | Path] = (*case.path, *searched, *hosts, case.file.parent)
    return [normal(os.path.abspath(folder)) for folder in folders]


def _in_repository(folder: Path) -> str | None:
    """A profile names files from the top of their repository."""
    top = git.top_of(folder)
    return str(folder.relative_to(top)) if top else None


def _text_of(file: str) -> bytes:
    """Empty for what is no small file."""
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(file) and os.path.getsize(file) <= _LARGEST_TEXT:
            return Path(file).read_bytes()
    return b""
