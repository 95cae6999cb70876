"""Runs the build's own pytest, with icount in the place of the plugins that measure."""

import contextlib
import functools
import inspect
import logging
import os
import re
import sys
import types
import warnings
from collections.abc import Callable, Generator
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from ..channel import Message
from .front import (
    Call,
    Failure,
    Front,
    Skip,
    described,
    distinct,
    place_of,
    portable,
    spelt,
    stand_in,
)
from .pytest_fixture import BenchmarkFixture, FixtureAlreadyUsed

_BENCHMARK = ("benchmark", "codspeed_benchmark")
"""The names of both the fixtures and the marks."""
_REPLACED = ("benchmark", "codspeed")
_LEFT_OUT = (
    *("pytest_icount", "speed", "pytest_benchmark.plugin", "pytest_codspeed.plugin"),
    # These trace or instrument the code.
    *("pytest_cov", "pytest_cov.plugin", "cov", "memray", "pytest-testmon", "pytest_profiling"),
    *("typeguard", "pytest_beartype"),
    # These choose where, when or how often a test runs.
    *("xdist", "xdist.plugin", "xdist.looponfail", "pytest_forked", "randomly", "random_order"),
    *("rerunfailures", "flaky", "repeat", "pytest-split", "run-parallel", "timeout"),
    # These start a thread, keep every warning, or write a report.
    *("faulthandler", "warnings", "unraisableexception", "threadexception", "pastebin"),
    *("sugar", "html", "pytest_jsonreport"),
)
_OPTIONS = {
    **dict.fromkeys(("codspeed", "benchmark_enable", "benchmark_only", "no_cov"), True),
    **dict.fromkeys(("benchmark_disable", "benchmark_skip", "collectonly", "usepdb"), False),
    **dict.fromkeys(("trace", "lf", "stepwise", "doctestmodules", "strict_markers"), False),
    **dict.fromkeys(("strict", "setuponly", "setupplan", "showlocals"), False),
    **dict.fromkeys(("xmlpath", "log_file", "basetemp", "numprocesses", "maxfail"), None),
}
"""Whatever `addopts` say. A conftest.py may ask for those of a plugin that is left out."""
_SETTINGS = ("required_plugins=", "log_file=", "log_cli=false", "strict_markers=false")
_NO_TAGS = {*_BENCHMARK, "parametrize", "skip", "skipif", "xfail", "usefixtures", "filterwarnings"}
_ABOUT_BENCHMARKS = re.compile("bench|codspeed|perf", re.IGNORECASE)
_WARM_UPS = 3  # until CPython has specialised what a test runs most, and Valgrind translated that

_Wrapper = Generator[None, Any, None]


def open_suite(request: Message, then: Callable[[Front], None]) -> None:
    """Collect the `targets`, and call `then` where pytest would run the tests."""
    classes = {"BenchmarkFixture": BenchmarkFixture, "FixtureAlreadyUsed": FixtureAlreadyUsed}
    for package in ("pytest_benchmark", "pytest_codspeed"):
        for name in (package, f"{package}.plugin", f"{package}.fixture"):
            stand_in(name, __version__="5.0.0", **classes)
    os.chdir(request["root"])
    arguments = [*request["arguments"], "--capture=no", "--tb=native", "-qq"]
    arguments += [f"-pno:{name}" for name in _LEFT_OUT]
    for setting in (*_SETTINGS, f"cache_dir={request['scratch']}/pytest"):
        arguments += ["-o", setting]
    if request["located"]:  # as in the collection of the whole suite
        arguments += [f"--rootdir={request['root']}", "-c", request["config"] or os.devnull]
        arguments += [f"--confcutdir={os.path.dirname(request['config'] or '') or request['root']}"]
    session = _Session(request, then)
    status = pytest.main([*arguments, *request["targets"]], [session])
    if session.fault:
        raise Failure(session.fault)
    if not session.reached:
        raise Failure(f"pytest ended with the status {int(status)} before it had collected")


class _Session:
    """Both pytest's plugin, and the front end."""

    def __init__(self, request: Message, then: Callable[[Front], None]) -> None:
        self._request, self._then = request, then
        self.fault: str | None = None
        self.reached = False
        self._collected: list[Any] = []
        self._problems: list[Message] = []
        self._ignored: list[str] = []
        self._outcome: Failure | Skip | None = None
        self._measure: Callable[[Call], Any]
        self._for_codspeed = False
        self._measured = False
        """The test has gone on without its function's result, so what it asserts means nothing."""

    def pytest_addoption(self, pluginmanager: Any) -> None:
        for name in _REPLACED:  # a name that is taken is not loaded again
            pluginmanager.register(types.ModuleType(name), name)
        load, absent = pluginmanager.import_plugin, (*_LEFT_OUT, *_REPLACED)
        pluginmanager.import_plugin = lambda name, *rest, **more: (
            None if name in absent else load(name, *rest, **more)
        )
        # A project may use the hooks, settings and options of the plugins that are left out.
        pluginmanager.check_pending = lambda: None
        # Rewriting the assertions of installed plugins takes seconds under Valgrind.
        pluginmanager.get_plugin("pytestconfig")._mark_plugins_for_rewrite = lambda hook, *_: (
            setattr(pluginmanager, "rewrite_hook", hook)
        )

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(
        self, early_config: Any, parser: Any, args: list[str]
    ) -> _Wrapper:
        def getoption(name: str, *rest: Any, **more: Any) -> Any:
            key = name.lstrip("-").replace("-", "_")
            return _OPTIONS[key] if key in _OPTIONS else ask(name, *rest, **more)

        ask, early_config.getoption = early_config.getoption, getoption
        early_config._validate_config_options = lambda: None
        yield
        unknown = parser.parse_known_and_unknown_args(args)[1]
        args[:] = [word for word in args if word not in unknown]
        self._ignored = [word for word in self._request["arguments"] if word in unknown]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_parse(self) -> _Wrapper:
        self._note((yield).excinfo)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> _Wrapper:
        vars(config.option).update(_OPTIONS)
        # The value of an unknown option has passed for a path.
        config.args[:] = self._request["targets"]
        for name in ("markexpr", "keyword"):  # as in `-m "not benchmark"`, for everyday runs
            chosen = getattr(config.option, name)
            if _ABOUT_BENCHMARKS.search(chosen) and not self._was_given(chosen):
                setattr(config.option, name, "")
        self._note((yield).excinfo)

    def _was_given(self, text: str) -> bool:
        return any(word.endswith(text) for word in self._request["arguments"])

    def pytest_internalerror(self, excinfo: Any) -> None:
        self._note((None, excinfo.value))

    def _note(self, excinfo: Any) -> None:
        if excinfo and not self.fault:
            error = excinfo[1]
            self.fault = described(error.__cause__ or error)

    def pytest_configure(self, config: Any) -> None:
        self._config = config
        for name in (*_BENCHMARK, "filterwarnings", "timeout", "xdist_group", "no_cover", "flaky"):
            config.addinivalue_line("markers", name)

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        """No count is to depend on the files beside its own."""
        aside = not f"{self._request['targets'][0]}/".startswith(f"{collection_path}/")
        return (self._request["located"] and aside) or None

    def pytest_itemcollected(self, item: Any) -> None:
        self._collected.append(item)
        if self._request["located"]:  # to find that, pytest would read the whole file as data
            vars(item)["location"] = vars(item)["_location"] = (str(item.path), 0, item.name)

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped:
            self._problem(report, "skipped", _reason(report))

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        if call.when == "collect":
            error = call.excinfo.value
            self._problem(report, "failed", described(error.__cause__ or error), str(node.path))

    def _problem(self, report: Any, status: str, reason: str, file: str | None = None) -> None:
        file = file or str(self._config.rootpath / report.fspath)
        self._problems.append({"id": report.nodeid, "file": file, status: reason})

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        self._session, self._root = session, str(session.config.rootpath)
        items = [item for item in self._collected if _is_a_benchmark(item)]
        names = distinct(portable(item.nodeid, self._root) for item in items)
        self._items = dict(zip(names, items, strict=True))
        self.reached = True
        if self._request["located"] and self._problems and not items:
            self.fault = self._problems[0].get("failed")
        if not self.fault:
            try:
                self._then(self)
            except Failure as failure:
                self.fault = str(failure) or "it was cut short"
        return True

    def listing(self) -> Message:
        selected = set(self._session.items)
        chosen = {name: item for name, item in self._items.items() if item in selected}
        if not (chosen or self._request["arguments"]):  # `addopts` keep them out of everyday runs
            chosen = self._items
        return {
            "root": self._root,
            "config": self._config.inipath and str(self._config.inipath),
            "cases": [self._case(name, item) for name, item in chosen.items()],
            "problems": self._problems,
            "ignored": self._ignored,
        }

    def _case(self, name: str, item: Any) -> Message:
        marks = list(item.iter_markers())
        groups = [mark.kwargs.get("group") for mark in marks if mark.name in _BENCHMARK]
        owners = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
        fixtures = _fixtures(item)
        row = getattr(item, "callspec", None)
        return {
            "id": name,
            "file": str(item.path),
            "entry": {"codspeed": _mentions_codspeed(item.path)},
            "line": (item.location[1] or 0) + 1,
            "function": [*owners, getattr(item, "originalname", item.name)],
            "helpers": [
                (place[0], each.__qualname__) for each in fixtures if (place := place_of(each))
            ],
            "params": spelt(dict(sorted(row.params.items())) if row else {}, self._root),
            "tags": [
                *(mark.name for mark in marks if mark.name not in _NO_TAGS),
                *(str(group) for group in groups[:1] if group),
            ],
        }

    def run(self, entry: Message, measure: Callable[[Call], Any]) -> None:
        if (item := self._items.get(entry["id"])) is None:
            for problem in self._problems:
                raise (
                    Failure(problem["failed"]) if "failed" in problem else Skip(problem["skipped"])
                )
            raise Skip("pytest does not collect it in this build")

        def measure_quietly(call: Call) -> Any:
            # pytest keeps every record that is logged, which would pass for a leak.
            for handler in logging.root.handlers[:]:
                if type(handler).__module__.startswith("_pytest"):
                    logging.root.removeHandler(handler)
            self._measured = True
            return measure(call)

        os.chdir(self._root)
        self._for_codspeed = entry["codspeed"]
        os.environ["PYTEST_DEBUG_TEMPROOT"] = entry["folder"]  # where `tmp_path` goes
        self._measure, self._outcome = measure_quietly if "names" in entry else measure, None
        if not _uses_the_fixture(item):
            item.obj = _as_a_whole(item.obj, self._measure)
        self._config.hook.pytest_runtest_protocol(item=item, nextitem=None)
        if self._outcome:
            raise self._outcome

    def warm_up(self) -> None:
        def test(benchmark: BenchmarkFixture) -> None:
            benchmark(int)

        self._measure = lambda call: None
        manager, session = self._config.pluginmanager, self._session
        theirs = [p for p in manager.get_plugins() if p is not self and not _is_pytests_own(p)]
        report = manager.subset_hook_caller("pytest_runtest_makereport", theirs)
        for _ in range(_WARM_UPS):
            with contextlib.suppress(Exception), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                item = pytest.Function.from_parent(session, name="test", callobj=test)
                item.fixturenames[:] = _BENCHMARK  # none that is `autouse`
                for phase in ("setup", "call", "teardown"):
                    hook = manager.subset_hook_caller(f"pytest_runtest_{phase}", theirs)
                    step = functools.partial(hook, item=item, nextitem=None)
                    report(item=item, call=pytest.CallInfo.from_call(step, phase))

    def pytest_runtest_protocol(self, item: Any) -> bool:
        """As pytest's own, without logging reports that nobody reads: Valgrind makes that slow."""
        runtestprotocol(item, log=False)
        return True

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> _Wrapper:
        outcome = yield
        if self._measured:
            outcome.force_result(None)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> _Wrapper:
        report = (yield).get_result()
        if report.skipped:
            self._outcome = self._outcome or Skip(_reason(report))
        elif report.failed and not isinstance(self._outcome, Failure):
            error = call.excinfo and call.excinfo.value
            if isinstance(error, pytest.FixtureLookupError):
                error = LookupError(f"fixture '{error.argname}' not found")
            self._outcome = Failure(described(error) if error else report.longreprtext)

    @pytest.fixture
    def benchmark(self, request: Any) -> BenchmarkFixture:
        return self._fixture(request, self._for_codspeed)

    @pytest.fixture
    def codspeed_benchmark(self, request: Any) -> BenchmarkFixture:
        return self._fixture(request, for_codspeed=True)

    def _fixture(self, request: Any, for_codspeed: bool) -> BenchmarkFixture:
        """CodSpeed calls a function once or twice, and pytest-benchmark over and over."""
        fixture = BenchmarkFixture(request.node, self._measure, for_codspeed)
        request.addfinalizer(fixture.cleanup.close)
        return fixture

    @pytest.fixture
    def benchmark_weave(self, benchmark: BenchmarkFixture) -> Callable[..., None]:
        return benchmark.weave

    @pytest.fixture(scope="session")
    def worker_id(self) -> str:
        """What xdist gives where it is not distributing."""
        return "master"


def _fixtures(item: Any) -> list[Callable[..., Any]]:
    stacks = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {}).values()
    return [inspect.unwrap(fixture.func) for stack in stacks for fixture in stack]


def _uses_the_fixture(item: Any) -> bool:
    """As an argument, or by way of `request.getfixturevalue`."""
    names = [*item.fixturenames]
    for function in (inspect.unwrap(item.obj), *_fixtures(item)) if "request" in names else ():
        if (code := getattr(function, "__code__", None)) and "getfixturevalue" in code.co_names:
            names += code.co_consts
    return any(name in names for name in _BENCHMARK)


def _is_a_benchmark(item: Any) -> bool:
    marked = any(map(item.get_closest_marker, _BENCHMARK))
    return isinstance(item, pytest.Function) and (marked or _uses_the_fixture(item))


def _is_pytests_own(plugin: object) -> bool:
    name = plugin.__name__ if isinstance(plugin, types.ModuleType) else type(plugin).__module__
    return name.startswith("_pytest")


@functools.cache
def _mentions_codspeed(file: Any) -> bool:
    return b"codspeed" in file.read_bytes()


def _as_a_whole(test: Callable[..., Any], measure: Callable[[Call], Any]) -> Callable[..., Any]:
    """A test that measures `test`, for CodSpeed's mark."""

    def measuring(*args: Any, **kwargs: Any) -> Any:
        return measure(Call(test, lambda: (args, kwargs), fallback="once", wraps=True))

    async def awaiting(*args: Any, **kwargs: Any) -> None:
        if not ("asyncio" in sys.modules and sys.modules["asyncio"]._get_running_loop()):
            pytest.skip("icount awaits a whole test only on asyncio's event loop")
        if coroutine := measuring(*args, **kwargs):
            await coroutine

    return functools.wraps(test)(awaiting if inspect.iscoroutinefunction(test) else measuring)


def _reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail: {report.wasxfail}".removesuffix(": ")
    return str(report.longrepr[2]).removeprefix("Skipped: ")
