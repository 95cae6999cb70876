"""Finds and runs benchmarks by asv's conventions. asv itself need not be installed."""

import ast
import fcntl
import hashlib
import importlib
import importlib.machinery
import importlib.util
import inspect
import itertools
import os
import pickle
import re
import sys
import textwrap
import types
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from ..channel import Message
from . import front
from .front import Arguments, Call, Failure, Front, Script, Skip, described

_T = TypeVar("_T")

_KINDS = ("Time", "Timeraw", "Mem", "PeakMem", "Track")
_NAME = re.compile(rf"({'|'.join(_KINDS)})[A-Z_].|({'|'.join(_KINDS).lower()})_.")
_PRELOADED = {*sys.modules, "numpy", "torch"}


class SkipNotImplemented(NotImplementedError):
    """Skips a benchmark from within its own body."""


def _setting(**attributes: object) -> Callable[[_T], _T]:
    def decorate(target: _T) -> _T:
        for name, value in attributes.items():
            setattr(target, name, value)
        return target

    return decorate


_MARKS = {
    "SkipNotImplemented": SkipNotImplemented,
    "benchmark": _setting,
    "parameterize": lambda grid: _setting(params=[*map(list, grid.values())], param_names=[*grid]),
    "skip_benchmark": _setting(skip_benchmark=True),
    "skip_benchmark_if": lambda condition: _setting(skip_benchmark=bool(condition)),
    "skip_for_params": lambda rows: _setting(skip_params=rows),
    "skip_params_if": lambda rows, condition: _setting(skip_params=rows if condition else None),
    "timeout_at": lambda seconds: _setting(timeout=seconds),
}


class _Benchmark(NamedTuple):
    kind: str
    names: tuple[str, ...]
    """Those of its class, if it has one, and of itself."""
    scopes: tuple[Any, ...]
    """Where its attributes are looked for: the function, any instance, and the module."""
    values: tuple[Any, ...] = ()

    def attribute(self, name: str) -> Any:
        found = (getattr(scope, name, None) for scope in self.scopes)
        return next((value for value in found if value is not None), None)

    def hooks(self, name: str) -> list[Callable[..., Any]]:
        """Innermost first. `setUp` counts as `setup`."""
        found = (getattr(s, key) for s in self.scopes for key in dir(s) if key.lower() == name)
        return list(filter(callable, found))


def open_suite(request: Message, then: Callable[[Front], None]) -> None:
    front.stand_in("asv_runner")
    front.stand_in("asv_runner.benchmarks")
    front.stand_in("asv_runner.benchmarks.mark", **_MARKS)
    suite = _Suite(request["root"], request["targets"])
    if request["located"] and suite.problems and "failed" in suite.problems[0]:
        raise Failure(suite.problems[0]["failed"])
    then(suite)


class _Suite:
    def __init__(self, root: str, files: Sequence[str]) -> None:
        self._root, self._package = root, os.path.basename(root).replace(".", "_")
        self._benchmarks: dict[str, _Benchmark] = {}
        self.problems: list[Message] = []
        os.chdir(os.path.dirname(root))
        sys.meta_path.insert(0, self)
        for file in files:
            parts = os.path.relpath(file, root).removesuffix(".py").split("/")
            parts = parts[:-1] if parts[-1] == "__init__" else parts
            problem = {"id": ".".join(parts) or self._package, "file": file}
            try:
                module = importlib.import_module(".".join([self._package, *parts]))
                self._benchmarks.update(self._found_in(module, parts))
            except NotImplementedError as error:
                self.problems.append({**problem, "skipped": _reason(error)})
            except (Exception, SystemExit) as error:
                self.problems.append({**problem, "failed": described(error)})

    def find_spec(self, name: str, *_: object, **__: object) -> Any:
        """Imports the package without its parent on the path, where a checkout would shadow."""
        if name != self._package:
            return None
        if os.path.exists(file := f"{self._root}/__init__.py"):
            return importlib.util.spec_from_file_location(name, file)
        spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [self._root]
        sys.path.append(self._root)  # loose files import each other by their bare names
        return spec

    def _found_in(
        self, module: types.ModuleType, prefix: list[str]
    ) -> Iterator[tuple[str, _Benchmark]]:
        for key, value in list(vars(module).items()):
            if key.startswith("_"):
                continue
            if inspect.isfunction(value) and (kind := _kind(key, value)):
                name = ".".join([*prefix, value.__name__])
                yield from self._rows(name, _Benchmark(kind, (key,), (value, module)))
            elif inspect.isclass(value) and not inspect.isabstract(value):
                for method in dir(value):
                    member = getattr(value, method, None)
                    routine = inspect.isfunction(member) or inspect.ismethod(member)
                    if routine and (kind := _kind(method, member)):
                        scopes = (getattr(instance := value(), method), instance, module)
                        name = ".".join([*prefix, value.__name__, method])
                        yield from self._rows(name, _Benchmark(kind, (key, method), scopes))

    def _rows(self, name: str, benchmark: _Benchmark) -> Iterator[tuple[str, _Benchmark]]:
        name = getattr(benchmark.scopes[0], "benchmark_name", name)
        given = benchmark.attribute("params")
        axes = [] if given is None else list(given)
        if axes and not isinstance(axes[0], (list, tuple)):
            axes = [axes]
        for row in itertools.product(*(self._labelled(list(axis)) for axis in axes)):
            suffix = f"({', '.join(label for label, _ in row)})" if row else ""
            yield name + suffix, benchmark._replace(values=tuple(value for _, value in row))

    def _labelled(self, values: list[Any]) -> list[tuple[str, Any]]:
        """Values that read alike are numbered."""
        project = os.path.dirname(self._root)
        labels = [re.sub(r"\s*\n\s*", " ", front.portable(repr(v), project)) for v in values]
        numbers = {label: itertools.count() for label, n in Counter(labels).items() if n > 1}
        labels = [f"{each} ({next(numbers[each])})" if each in numbers else each for each in labels]
        return list(zip(labels, values, strict=True))

    def listing(self) -> Message:
        cases = []
        for name, each in self._benchmarks.items():
            file, version = each.scopes[-1].__file__, each.attribute("version")
            place = front.place_of(each.scopes[0])
            hooks = [*each.hooks("setup"), *each.hooks("teardown"), *each.hooks("setup_cache")]
            timeout = each.attribute("timeout")
            cases.append(
                {
                    "id": name,
                    "file": file,
                    "line": place[1] if place and place[0] == file else 1,
                    "function": each.names,
                    "helpers": [(p[0], h.__qualname__) for h in hooks if (p := front.place_of(h))],
                    "params": front.spelt(each.values, os.path.dirname(self._root)),
                    "tags": [each.kind],
                    # A module's `version` may be anything that it has imported.
                    "version": str(version) if isinstance(version, (str, int, float)) else None,
                    "timeout": timeout if isinstance(timeout, (int, float)) else None,
                }
            )
        return {"root": self._root, "config": None, "cases": cases, "problems": self.problems}

    def warm_up(self) -> None:
        for benchmark in itertools.islice(self._benchmarks.values(), 1):
            benchmark.hooks("setup")

    def run(self, entry: Message, measure: Callable[[Call], Any]) -> None:
        benchmark = self._benchmarks.get(entry["id"])
        if benchmark is None:
            reasons = (problem["skipped"] for problem in self.problems)
            raise Skip(next(reasons, "its file does not define it in this build"))
        if benchmark.attribute("skip_benchmark") is True:
            raise Skip("it is marked with skip_benchmark")
        if benchmark.values in (benchmark.attribute("skip_params") or ()):
            raise Skip("these parameters are marked to be skipped")
        if benchmark.kind == "track":
            raise Skip("it reports a number of its own, and icount measures the cost of a call")
        os.chdir(entry["folder"])
        try:
            _run(benchmark, entry, measure)
        except (Skip, Script):
            raise
        except SkipNotImplemented as error:
            raise Skip(_reason(error)) from None
        except Exception as error:
            raise Failure(described(error)) from None


def _kind(name: str, function: Any) -> str | None:
    found = _NAME.match(str(getattr(function, "benchmark_name", name)).rpartition(".")[2])
    return (found[1] or found[2]).lower() if found else None


def _reason(error: Exception) -> str:
    return f"it raises NotImplementedError: {error}".removesuffix(": ")


def _run(benchmark: _Benchmark, entry: Message, measure: Callable[[Call], Any]) -> None:
    function, setups = benchmark.scopes[0], benchmark.hooks("setup")[::-1]
    teardowns, calls = benchmark.hooks("teardown"), itertools.count()

    def each(hooks: list[Callable[..., Any]]) -> None:
        for hook in hooks:
            hook(*values)

    def arguments() -> Arguments:
        if next(calls):
            each([*teardowns, *setups])
        return values, {}

    try:
        cache = _cache(benchmark, entry)
        values = benchmark.values if cache is None else (cache, *benchmark.values)
        each(setups)
    except NotImplementedError as error:
        raise Skip(_reason(error)) from None
    try:
        if benchmark.kind == "timeraw":
            raise _script(function(*values), benchmark.attribute("env"))
        # asv sets up afresh for each call. Where that changes nothing, a loop is more precise.
        wanted = benchmark.kind != "time" or benchmark.attribute("number") or "renewed" in entry
        call = Call(function, arguments, bool(wanted and (setups or teardowns)), wraps=True)
        made = measure(call._replace(fallback="renewed") if setups and not wanted else call)
        if benchmark.kind == "mem" and "names" not in entry and made is function(*values):
            raise Skip("it returns an object that was made before, so its call holds no memory")
    finally:
        each(teardowns)


def _cache(benchmark: _Benchmark, entry: Message) -> Any:
    """What `setup_cache` gives. It runs once for all processes, which work in its folder."""
    if (make := benchmark.attribute("setup_cache")) is None:
        return None
    key = hashlib.sha256(repr(front.place_of(make)).encode()).hexdigest()[:16]
    # By the parent, since that stands for one build as it now is.
    entry["shared"] = entry.get("shared") or f"{entry['scratch']}/{os.getppid():07}-{key}"
    os.makedirs(entry["shared"], exist_ok=True)
    os.chdir(entry["shared"])
    with open("cache.pickle", "a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not os.fstat(file.fileno()).st_size:
            for hook in filter(_takes_nothing, benchmark.hooks("setup")[::-1]):
                hook()  # such as one that seeds a generator
            file.write(pickle.dumps(make()))
        file.seek(0)
        return pickle.load(file)


def _takes_nothing(hook: Callable[..., Any]) -> bool:
    return not (inspect.ismethod(hook) or front.needs_arguments(hook))


def _script(code: str | tuple[str, str], env: object) -> Skip | Script:
    stmt, setup = map(textwrap.dedent, code if isinstance(code, tuple) else (code, ""))
    if env:
        return Skip("it needs an interpreter that starts with its own `env`")
    for node in ast.walk(ast.parse(stmt)):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            names = [getattr(node, "module", None) or alias.name for alias in node.names]
            if loaded := sorted(_PRELOADED.intersection(names)):
                return Skip(f"it times the import of {loaded[0]}, which icount loads before a case")
    return Script(setup.strip() or "pass", stmt.strip() or "pass")
