"""The worker's entry point. Its standard input is a socket to the supervisor."""

import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))
# Before any import lists this folder: a stray entry, such as __pycache__, would move counts.
if __name__ == "__main__" and sys.path and os.path.realpath(sys.path[0]) == os.path.realpath(_HERE):
    del sys.path[0]

import importlib.machinery  # noqa: E402
import importlib.util  # noqa: E402
import types  # noqa: E402

PACKAGE = "_icount_worker"  # a name that no module of the user's can have


class _Source(importlib.machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> types.CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _Finder:
    """Always compiles the worker's modules: whether a .pyc exists must not move a count."""

    def find_spec(self, name: str, target: object = None) -> importlib.machinery.ModuleSpec | None:
        place = _HERE + name.removeprefix(PACKAGE).replace(".", "/")
        if os.path.exists(file := f"{place}/__init__.py"):
            sys.path_importer_cache[place] = self
        elif not os.path.exists(file := f"{place}.py"):
            return None
        return importlib.util.spec_from_file_location(name, file, loader=_Source(name, file))


if __name__ == "__main__":
    package = sys.modules[PACKAGE] = types.ModuleType(PACKAGE)
    package.__path__ = [_HERE]
    sys.path_importer_cache[_HERE] = _Finder()
    if seed := os.environ.get("ICOUNT_LAYOUT"):
        importlib.import_module(f"{PACKAGE}.layout").shuffle(seed)
    importlib.import_module(f"{PACKAGE}.requests").main()
