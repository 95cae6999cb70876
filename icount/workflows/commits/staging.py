"""From a commit to a side that is shown, before any measuring, to run that commit's code."""

import contextlib
import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from icount.errors import InputError
from icount.measure import code
from icount.measure.build import Build
from icount.measure.code import WORKTREE_NAME, LoadedCode
from icount.measure.counting.valgrind import find_valgrind
from icount.measure.host import command_without_secrets, web_page
from icount.measure.native import await_root
from icount.measure.options import Options, Progress, Step
from icount.measure.processes.server import Server
from icount.measure.processes.worker import WorkerFailed
from icount.measure.rehearsal import lacked_torch
from icount.measure.resuming import refusal
from icount.measure.running import checked
from icount.measure.side import Side
from icount.measure.source import as_tried, for_worker, uses_torch, with_only
from icount.results.environment import Environment, Git, Origin
from icount.results.fingerprint import Difference
from icount.results.run import Run
from icount.suite.case import Case, Snippet
from icount.workflows.commits import copies
from icount.workflows.commits.copies import Copy, Stray, digest
from icount.workflows.commits.repository import Commit, Repository, worktree

_MISSING = re.compile(r"^ModuleNotFoundError: No module named '(\w+)'", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class CommitSide(Side):
    commit: Commit
    url: str | None
    """The repository's web page."""
    worktree: Path
    command: str | None
    """The one that built it."""
    packages: Mapping[str, Origin]
    """Those that the cases load from the commit's copy."""

    def take_over(self, earlier: Run) -> Run:
        """An earlier run of this commit, with its worktree's paths turned into this one's."""
        git = earlier.environment.git
        if not git or git.dirty or git.commit != self.commit.id:
            then = git.commit[:12] if git else "unknown"
            raise refusal(self.name, [Difference(f"it was {then}, and is {self.commit}", True)])
        text = WORKTREE_NAME.sub(self.worktree.name, earlier.environment.model_dump_json())
        return earlier.model_copy(update={"environment": Environment.model_validate_json(text)})

    def environment(self) -> Environment:
        """Also records the packages that only `setup` or `stmt` imports."""
        known = super().environment()
        imports = known.imports | {
            name: known.imports.get(name, own).model_copy(update={"digest": own.digest})
            for name, own in self.packages.items()
        }
        built = hashlib.sha256(repr((self.commit.id, self.command)).encode()).hexdigest()[:16]
        how = {"built": built, "command": self.command and command_without_secrets(self.command)}
        loaded = known.loaded and known.loaded.model_copy(update=how)
        git = Git(commit=self.commit.id, url=self.url)
        return known.model_copy(update={"git": git, "imports": imports, "loaded": loaded})


class _Probed(NamedTuple):
    loaded: LoadedCode
    """Empty if the case's process did not live to tell."""
    failure: str | None


class _Probe:
    """Finds out where the code that a case runs comes from, by running it once."""

    def __init__(self, build: Build, options: Options) -> None:
        self.build, self._timeout = build, options.timeout
        # It may import from the user's checkout, which must not gain a __pycache__.
        environ = build.environment() | {"PYTHONDONTWRITEBYTECODE": "1"}
        self.server = Server(build.worker(), environ, ["describe"])

    def run(self, case: Case) -> _Probed:
        if case.mode == "cpp":  # all its Python is in `imports`
            case = with_only(case)
        case = self.server.placed(case)
        if uses_torch(case) and not self.server.has_torch():
            return _Probed(LoadedCode({}), "ModuleNotFoundError: No module named 'torch'")
        await_root(self.build, self.server, uses_torch(case))
        failure, needs = None, {}
        try:
            with self.server.child(case).allow(case.timeout or self._timeout) as child:
                try:
                    program = child.ask("compiling.compile_case", case=for_worker(case))["program"]
                    request = {"program": program, "cold": True, "counted": False}
                    child.ask("describe.watch_scripts")
                    needs = child.ask("rehearsal.rehearse", **request).get("needs", {})
                except WorkerFailed as error:
                    failure = str(error)
                found = _Probed(code.loaded(child.allow(self._timeout)), failure)
        except WorkerFailed as error:
            found = _Probed(LoadedCode({}), failure or str(error))
        if "torch" in needs or (found.failure and lacked_torch(case, self.server, found.failure)):
            return self.run(replace(case, library="torch"))
        return self.run(as_tried(case, needs)) if "script" in needs else found


class Stage:
    """Checks out, builds and proves one commit after another."""

    def __init__(
        self,
        repository: Repository,
        build: Build,
        command: str | None,
        options: Options,
        progress: Progress,
    ) -> None:
        if options.counts:
            find_valgrind(options.valgrind)  # now, not after a long build
        self._repository, self._build, self._command = repository, build, command
        self._options, self._progress = options, progress
        self._probe: _Probe | None = None
        self._separate = False
        self.shared, self._roots = copies.without_checkout(build, repository.root)
        """The build of all sides that can share one torch, and the folders that go on a side's
        path, relative to its copy.
        """

    def close(self) -> None:
        if self._probe:
            self._probe.server.close()
            self._probe = None

    @contextlib.contextmanager
    def side(self, commit: Commit, cases: Sequence[Case], name: str = "") -> Iterator[CommitSide]:
        self._progress(Step("checking out", detail=str(commit)))
        with worktree(self._repository, commit) as folder:
            copy = Copy(self._repository, commit, folder)
            copy.borrow(cases)
            if self._command:
                self._progress(Step("building", detail=str(commit)))
                copies.run_command(self._command, self._build, commit, copy)
            copy.take_benchmarks(cases)
            self._progress(Step("checking imports", detail=str(commit)))
            yield self._proven(commit, copy, cases, name or commit.short)

    def _proven(self, commit: Commit, copy: Copy, cases: Sequence[Case], name: str) -> CommitSide:
        """Put folders of the copy on the path until no code of the repository is from elsewhere."""
        roots = [copy.folder / root for root in self._roots]
        roots += filter(None, [copy.root_of("torch")])
        separate = (
            self._separate
            or any((root / "torch/__init__.py").exists() for root in roots)
            or copies.moves_libraries(self._build, copy)
        )
        while True:
            build = copies.for_copy(self._build, copy, roots) if separate else self.shared
            placed = [_case_in_copy(case, copy, roots) for case in cases]
            found = self._probed(build, placed)
            strays = [copy.strays(each.loaded) for each in found]
            wanted = [stray.root for group in strays for stray in group]
            missing = (_MISSING.search(each.failure or "") for each in found)
            wanted += [copy.root_of(module[1]) for module in missing if module]
            if new := [root for root in dict.fromkeys(wanted) if root and root not in roots]:
                roots += new
            elif not separate and any(s.root and "." not in s.name for g in strays for s in g):
                separate = True  # perhaps torch itself imports it, before any `path` applies
            else:
                break
        tracked = self._repository.files() if any(strays) else set()
        for index, group in enumerate(strays):
            if group:
                placed[index] = _barred(placed[index], group, commit, copy, tracked)
        for case, each in zip(placed, found, strict=True):
            if script := copy.other_script(each.loaded):
                raise InputError(
                    f"{case.id} would not run the code of {commit}: it runs {script} from your "
                    "working tree. Import it, or find it by way of your package's `__file__`"
                )
        own = {module: file for each in found for module, file in copy.own(each.loaded).items()}
        if not own and not any(strays) and not all(each.failure for each in found):
            raise InputError(
                f"no case runs any code of {commit}, so both sides would be the same. Name your "
                f"package under `imports`, and its folder in {self._repository.root} under `path`"
            )
        self._roots, self._separate = [root.relative_to(copy.folder) for root in roots], separate
        return CommitSide(
            **vars(Side.of(build, placed, name)),
            commit=commit,
            url=web_page(self._repository.root),
            worktree=copy.folder,
            command=self._command,
            packages=_packages(own),
        )

    def _probed(self, build: Build, cases: Sequence[Case]) -> list[_Probed]:
        if self._probe is None or self._probe.build is not build:
            self.close()
            self._probe = _Probe(build, self._options)
            await_root(build, self._probe.server, torch=False)
        return [self._probe.run(case) for case in cases]


def _packages(modules: Mapping[str, Path]) -> dict[str, Origin]:
    packages: dict[str, dict[str, Path]] = defaultdict(dict)
    for module in sorted(modules):
        packages[module.partition(".")[0]][module] = modules[module]
    packages.pop("torch", None)  # gigabytes, and recorded anyway
    return {
        top: Origin(file=str(next(iter(files.values()))), digest=digest(files))
        for top, files in packages.items()
    }


def _case_in_copy(case: Case, copy: Copy, roots: Sequence[Path]) -> Case:
    if host := case.host:
        places = ("file", "root", "config", "own", "project")
        moved: dict[str, Any] = {k: copy.counterpart(p) for k in places if (p := getattr(host, k))}
        case = replace(case, host=replace(host, **moved))
    return replace(case, path=tuple(dict.fromkeys([*map(copy.counterpart, case.path), *roots])))


def _barred(
    case: Case, strays: Sequence[Stray], commit: Commit, copy: Copy, tracked: set[str]
) -> Case:
    """A case that needs a module which came later fails, as it would have. Other strays raise."""
    for stray in strays:
        if not copy.lacks(stray.file, tracked):
            raise InputError(
                f"{case.id} would not run the code of {commit}: it loads {stray.name} from "
                f"{stray.file}. {_way_out(stray, tracked, copy)}"
            )
    error = ModuleNotFoundError(f"{commit.short} has no module {strays[0].name}")
    return with_only(replace(case, imports=()), Snippet(f"raise {error!r}", case.stmt.line))


def _way_out(stray: Stray, tracked: set[str], copy: Copy) -> str:
    if copy.is_untracked(stray.file, tracked):
        return (
            "Git does not track that file: commit it, or have --build make it in the worktree, "
            "and load it through `path` or relative to your package"
        )
    return (
        "Something outranks `path`: stop the case from changing sys.path, or uninstall the "
        "package from this Python"
    )


def repository_of(cases: Sequence[Case], given: str | os.PathLike[str] | None) -> Repository:
    """The given one, else that of the working folder, else that of the definitions."""
    folders = [Path.cwd(), checked(cases)[0].file.parent]
    return Repository.holding(folders if given is None else [Path(given)])
