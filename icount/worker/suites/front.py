"""What a tool's front end gives: its benchmarks as data, and for each the call to measure."""

import importlib.machinery
import inspect
import re
import sys
import tempfile
import traceback
import types
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from ..channel import Message

Arguments = tuple[Sequence[Any], Mapping[str, Any]]

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_PLAIN = (bool, int, float, complex, str, bytes, type(None))
_MACHINERY = re.compile(r"/(_pytest|pluggy|pytest_asyncio|asyncio|importlib|icount/worker)/|^<froz")


class Call(NamedTuple):
    """What a benchmark hands over to be measured."""

    function: Callable[..., Any]
    arguments: Callable[[], Arguments]
    renews: bool = False
    """`arguments` must run before every call."""
    cold: bool = False
    """Its tool measures the first call."""
    fallback: Literal["renewed", "once", None] = None
    """How to measure it if it uses up its input: after a fresh set-up, or only the first call."""
    wraps: bool = False
    """The function only holds the benchmark's statements, so entering it is no part of them."""


class Skip(Exception):
    """The text is the reason."""


class Failure(Exception):
    """The text is the whole message."""


class Script(Exception):
    """The benchmark is source code for a fresh interpreter: a set-up and a statement."""


class Front(Protocol):
    def listing(self) -> Message:
        """`cases`, and the `problems` of files that could not be collected."""

    def run(self, entry: Message, measure: Callable[[Call], Any]) -> None:
        """Run one benchmark, from its set-up to its teardown."""

    def warm_up(self) -> None:
        """Take the paths of `run` without any of the user's code."""


def needs_arguments(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return True
    except ValueError:
        pass
    return False


def portable(text: str, root: str) -> str:
    """Without what differs from one process or machine to the next."""
    text = _ADDRESS.sub("", text)
    if root != "/":
        text = text.replace(f"{root}/", "").replace(root, ".")
    return re.sub(re.escape(tempfile.gettempdir()) + r"/[\w.]+", "TMP", text)


def distinct(names: Iterable[str]) -> list[str]:
    """A name that has come before gets a number."""
    seen: Counter[str] = Counter()
    found = []
    for name in names:
        seen[name] += 1
        found.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return found


def spelt(value: object, root: str, depth: int = 4) -> str | None:
    """The value of a parameter, if its text says all of it in any build."""
    if type(value) in _PLAIN:
        return portable(hex(value) if type(value) is int else ascii(value), root)
    if not (depth and isinstance(value, (list, tuple, dict))):
        return None
    items = value.items() if isinstance(value, dict) else value
    parts = [spelt(item, root, depth - 1) for item in items]
    return None if None in parts else f"{type(value).__name__}({','.join(map(str, parts))})"


def place_of(function: Any) -> tuple[str, int] | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code and (code.co_filename, code.co_firstlineno)


def described(error: BaseException) -> str:
    """The traceback without the tool's frames. It ends in the line that says most."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = traceback.format_list([f for f in frames if not _MACHINERY.search(f.filename)])
    said = "".join(traceback.format_exception_only(type(error), error)).rstrip()
    if "\n" in said and not isinstance(error, SyntaxError):
        said += "\n" + said.partition("\n")[0]
    return "".join(["Traceback (most recent call last):\n"] * bool(lines) + [*lines, said])


def stand_in(name: str, **contents: object) -> None:
    """Make `import name` work, and cost the same, whether or not it is installed.

    Where it is, its other submodules can still be imported.
    """
    parent, _, last = name.rpartition(".")
    real = importlib.machinery.PathFinder.find_spec(
        name, sys.modules[parent].__path__ if parent else None
    )
    module = sys.modules[name] = types.ModuleType(name)
    module.__spec__ = importlib.machinery.ModuleSpec(name, None, is_package=True)
    module.__path__ = list(real.submodule_search_locations or ()) if real else []
    vars(module).update(contents)
    if parent:
        setattr(sys.modules[parent], last, module)
