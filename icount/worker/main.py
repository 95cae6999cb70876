"""The worker's entry point. Its standard input is a socket to the supervisor."""

import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))
# Before any import lists this folder: a stray entry, such as __pycache__, would move counts.
if __name__ == "__main__" and sys.path and os.path.realpath(sys.path[0]) == os.path.realpath(_HERE):
    del sys.path[0]

import functools  # noqa: E402
import importlib.machinery  # noqa: E402
import importlib.util  # noqa: E402
import types  # noqa: E402
from typing import Any  # noqa: E402

PACKAGE = "_icount_worker"  # a name that no module of the user's can have
_OFTEN_MOCKED = ("os", "posixpath", "genericpath", "json", "socket", "signal", "resource", "gc")
_copies: dict[str, types.SimpleNamespace] = {}


def _unmockable(value: Any) -> Any:
    """For one of those modules, or a function of theirs, a copy that no patch of it reaches."""
    if isinstance(value, types.ModuleType) and (name := value.__name__) in _OFTEN_MOCKED:
        if name not in _copies:
            copy = _copies[name] = types.SimpleNamespace()
            vars(copy).update({key: _unmockable(each) for key, each in vars(value).items()})
        return _copies[name]
    if isinstance(value, types.FunctionType) and value.__globals__.get("__name__") in _OFTEN_MOCKED:
        scope = vars(_unmockable(sys.modules[value.__globals__["__name__"]]))
        twin = types.FunctionType(value.__code__, scope, None, None, value.__closure__)
        twin.__defaults__, twin.__kwdefaults__ = value.__defaults__, value.__kwdefaults__
        return twin
    return value


_exists = _unmockable(os.path.exists)
_open = functools.partial(open)  # pyfakefs replaces the function itself in every module


class _Source(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: types.ModuleType) -> None:
        """The worker goes on inside a case's set-up or test, which may mock what it needs."""
        super().exec_module(module)
        scope = vars(module)
        scope.update({name: _unmockable(value) for name, value in scope.items()}, open=_open)

    def get_code(self, fullname: str) -> types.CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _Finder:
    """Always compiles the worker's modules: whether a .pyc exists must not move a count."""

    def find_spec(self, name: str, target: object = None) -> importlib.machinery.ModuleSpec | None:
        place = _HERE + name.removeprefix(PACKAGE).replace(".", "/")
        if _exists(file := f"{place}/__init__.py"):
            sys.path_importer_cache[place] = self
        elif not _exists(file := f"{place}.py"):
            return None
        return importlib.util.spec_from_file_location(name, file, loader=_Source(name, file))


if __name__ == "__main__":
    package = sys.modules[PACKAGE] = types.ModuleType(PACKAGE)
    package.__path__ = [_HERE]
    sys.path_importer_cache[_HERE] = _Finder()
    if seed := os.environ.get("ICOUNT_LAYOUT"):
        importlib.import_module(f"{PACKAGE}.layout").shuffle(seed)
    importlib.import_module(f"{PACKAGE}.requests").main()
