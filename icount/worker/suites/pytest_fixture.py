"""The `benchmark` fixture, as the tests of pytest-benchmark and pytest-codspeed use it."""

import contextlib
import functools
import pkgutil
import statistics
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import clocks
from .front import Arguments, Call, needs_arguments

_ROUNDS = 5


class FixtureAlreadyUsed(RuntimeError):
    pass


class _Stats(dict[str, Any]):
    """Both `stats["mean"]` and `stats.stats.mean` are in use."""

    def __getattr__(self, name: str) -> Any:
        if name != "stats" and name not in self:
            raise AttributeError(name)
        return self.get(name, self)


class BenchmarkFixture:
    enabled, disabled, skipped, has_error = True, False, False, False

    def __init__(self, node: Any, measure: Callable[[Call], Any], for_codspeed: bool) -> None:
        marker, row = node.get_closest_marker("benchmark"), getattr(node, "callspec", None)
        self.name, self.fullname, self._file = node.name, node.nodeid, str(node.path)
        self.param: str | None = row.id if row else None
        self.params: dict[str, Any] | None = row.params if row else None
        self.group = marker.kwargs.get("group") if marker else None
        self.extra_info: dict[str, Any] = {}
        self.cleanup = contextlib.ExitStack()
        self._measure, self._for_codspeed = measure, for_codspeed
        self._call: Call | None = None

    def __call__(self, target: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        call = Call(target, lambda: (args, kwargs), fallback="once" if self._for_codspeed else None)
        local = isinstance(target, types.FunctionType) and "<locals>" in target.__qualname__
        wraps = local and not (args or kwargs) and target.__code__.co_filename == self._file
        return self._use(call._replace(wraps=wraps))

    def pedantic(
        self,
        target: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        setup: Callable[..., Any] | None = None,
        teardown: Callable[..., Any] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        if setup and iterations > 1:
            raise ValueError("`setup` runs before each call, so `iterations` must be 1")
        given: Arguments = (args, kwargs or {})
        used: list[Arguments] = []

        def finish() -> None:
            if used and teardown:
                teardown(*used[0][0], **used[0][1])
            used.clear()

        def arguments() -> Arguments:
            finish()
            made = setup and (setup(*args, **given[1]) if passes_arguments else setup())
            if made and any(given):
                raise TypeError("`setup` returns the arguments, so leave out `args` and `kwargs`")
            used.append(made or given)
            return used[0]

        # CodSpeed passes them to `setup`, and pytest-benchmark does not.
        passes_arguments = bool(setup and any(given) and needs_arguments(setup))
        renews = bool(setup or teardown)
        once = not renews and (rounds, warmup_rounds, iterations) == (1, 0, 1)
        call = Call(target, arguments, renews, cold=once, fallback=None if renews else "once")
        try:
            return self._use(call)
        finally:
            finish()

    def weave(self, target: Any, **_: object) -> None:
        """Measure the call that the test goes on to make of `target`, a function or its name."""
        name = target if isinstance(target, str) else f"{target.__module__}.{target.__qualname__}"
        function = pkgutil.resolve_name(name)

        def woven(*args: Any, **kwargs: Any) -> Any:
            self.cleanup.close()
            return self(function, *args, **kwargs)

        from unittest import mock  # it imports asyncio, which is slow under Valgrind

        self.cleanup.enter_context(mock.patch(name, woven))

    patch = weave

    @functools.cached_property
    def stats(self) -> _Stats:
        """For a test that looks at its own times. A few further calls give them."""
        assert self._call, "there are no `stats` before the benchmark has run"
        data = []
        for _ in range(_ROUNDS):
            args, kwargs = self._call.arguments()
            start = clocks.perf_counter()
            self._call.function(*args, **kwargs)
            data.append(clocks.perf_counter() - start)
        low, median, high = statistics.quantiles(data)
        found = _Stats(data=data, min=min(data), max=max(data), total=sum(data), rounds=_ROUNDS)
        found.update(q1=low, median=median, q3=high, iqr=high - low, iterations=1)
        found.update(mean=statistics.fmean(data), stddev=statistics.stdev(data))
        found.update(ops=1 / found["mean"], extra_info=self.extra_info, name=self.name)
        return found

    def _use(self, call: Call) -> Any:
        if self._call:
            raise FixtureAlreadyUsed("a test can use the `benchmark` fixture only once")
        self._call = call
        return self._measure(call)
