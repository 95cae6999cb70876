"""A file as bytes, text, JSON or a stored run. Nothing in it is executed."""

import contextlib
import gc
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NoReturn, TypeVar

from pydantic import ValidationError
from pydantic_core import from_json

from icount import files
from icount.errors import InputError
from icount.files import GZIP, Decoded, decode, read_bytes, unpacked
from icount.results.run import FORMAT, Run, unmeasurable

MAX_DEPTH = 200
"""Where pydantic's parser stops. What lies deeper could not be written again either."""

_TOO_DEEP = re.compile(r"recursion limit exceeded at line (\d+)")
_LAST_WORD = re.compile(r"[-+.\w\\]*\s*")  # what is left of `true`, `1e-9` or `\u00b5` at a cut
_JSON = re.compile(r"\s*(\{|\[\s*([{\]]|\Z))")  # a table's title may start with a bracket too
_STORED = re.compile(r'\s*\{\s*"(?:format|cases|environment|journal)"\s*:')
_HEAD_BYTES = 1 << 16

_Content = TypeVar("_Content", covariant=True)


@dataclass(frozen=True)
class JsonLines:
    """The document of a file that has one on each line."""

    by_line: dict[int, Any]


class File:
    """Read no further than is asked, and only once, since it may be large or a pipe."""

    def __init__(self, path: str | os.PathLike[str], stored: bytes | None = None) -> None:
        self.source = os.fspath(path)
        self._stored = stored

    @property
    def stored(self) -> bytes:
        """The bytes as they lie on the disk."""
        if self._stored is None:
            self._stored = read_bytes(self.source)
        return self._stored

    @cached_property
    def _stored_head(self) -> bytes:
        if self._stored is None and os.path.isfile(self.source):
            with contextlib.suppress(OSError), open(self.source, "rb") as file:
                return file.read(_HEAD_BYTES)
        return self.stored[:_HEAD_BYTES]

    @property
    def packed(self) -> bool:
        return self._stored_head.startswith(GZIP)

    @cached_property
    def data(self) -> bytes:
        return unpacked(self.stored, self.source)

    @property
    def head(self) -> bytes:
        return self.data[:_HEAD_BYTES] if self.packed else self._stored_head

    @cached_property
    def start(self) -> str:
        """The text of `head`."""
        return decode(self.head).text

    @cached_property
    def decoded(self) -> Decoded:
        return decode(self.data)

    def text(self, *, code_page: bool = False) -> str:
        """Refuses a damaged file. With `code_page`, one in Windows-1252 is whole."""
        if damage := self.decoded.damage(self.data, code_page=code_page):
            raise InputError(f"{self.source}:{damage[0]}: {damage[1]}")
        return self.decoded.text

    @property
    def is_json(self) -> bool:
        return bool(_JSON.match(self.start if self.start.strip() else self.decoded.text))

    @cached_property
    def document(self) -> Any:
        """None unless it starts as JSON does."""
        if not self.is_json:
            return None
        try:
            return parse_json(self.text(), self.source)
        except InputError:
            if _STORED.match(self.start) or not (lines := _json_lines(self.text(), self.source)):
                raise
        return lines


@dataclass(frozen=True)
class Kind(Generic[_Content]):
    """A row in a table of kinds of file. A kind that is only refused has a reader that raises."""

    recognises: Callable[[File], object]
    read: Callable[[File], _Content]


def recognise(file: File, kinds: Iterable[Kind[_Content]]) -> Kind[_Content] | None:
    """The first row that fits."""
    return next((kind for kind in kinds if kind.recognises(file)), None)


def recognise_unpacked(file: File, kinds: Iterable[Kind[_Content]]) -> Kind[_Content] | None:
    """For a file that is about to be written over: icount never writes a gzip file."""
    return None if file.packed else recognise(file, kinds)


def _is_oversized(file: File) -> bool:
    large = os.path.isfile(file.source) and os.path.getsize(file.source) > files.MAX_UNPACKED_BYTES
    return large and not _STORED.match(file.start)


def _refuse_oversized(file: File) -> NoReturn:
    raise InputError(
        f"{file.source} is no run and no Callgrind file, and any other is held to the limit of "
        f"{files.MAX_UNPACKED_BYTES >> 20} MiB"
    )


OVERSIZED = Kind(_is_oversized, _refuse_oversized)
"""Goes above the rows of logs and dumps, whose text is held several times over."""


def json_kind(
    recognises: Callable[[Any], object], read: Callable[[Any, str], _Content]
) -> Kind[_Content]:
    return Kind(lambda f: recognises(f.document), lambda f: read(f.document, f.source))


def text_kind(
    recognises: Callable[[str], object], read: Callable[[str, str], _Content]
) -> Kind[_Content]:
    """A table or a log. It may have passed through a spreadsheet, so it may be in a code page."""
    return Kind(
        lambda f: not f.is_json and recognises(f.decoded.text),
        lambda f: read(f.text(code_page=True), f.source),
    )


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """A large run is many objects and no cycles: searching it for some more than doubles a load."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def parse_json(text: str, source: str) -> Any:
    # pydantic's parser takes half the time, and the standard one tells more about a fault.
    try:
        return from_json(text)
    except (ValueError, TypeError) as error:
        fault = str(error)
        if deep := _TOO_DEEP.match(fault):
            raise InputError(
                f"{source}:{deep[1]}: JSON is nested too deeply: the limit is {MAX_DEPTH} levels"
            ) from None
    document = _parse_leniently(text, source)
    if is_run(document):  # half a surrogate pair, say, with which it could not be stored again
        raise InputError(f"{source}: not valid JSON: {fault}")
    return document


def _json_lines(text: str, source: str) -> JsonLines | None:
    """None unless the first line is a whole document, and the next starts another."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if len(lines) < 2 or not lines[1][1].lstrip().startswith(("{", "[")):
        return None
    found = {}
    for number, line in lines:
        try:
            found[number] = parse_json(line, source)
        except InputError:
            if not found:
                return None
            parse_json("\n" * (number - 1) + line, source)  # so that the fault names its line
            raise
    return JsonLines(found)


def _parse_leniently(text: str, source: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        last_word = error.msg != "Extra data" and _LAST_WORD.fullmatch(text, error.pos)
        if last_word or error.msg.startswith("Unterminated"):
            cause = f"the file is cut off after {len(text):,} characters"
        else:
            cause = f"not valid JSON: {error.msg} (column {error.colno})"
        raise InputError(f"{source}:{error.lineno}: {cause}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{source}: not valid JSON: nested too deeply, or a huge number") from None


def too_new(source: str, version: int, known: int) -> InputError:
    return InputError(
        f"{source} has format {version}, and this icount reads up to {known}: upgrade icount"
    )


def is_run(document: Any) -> bool:
    return isinstance(document, dict) and {"format", "cases", "environment"} <= document.keys()


def as_run(document: dict[str, Any], source: str) -> Run:
    version = document["format"]
    if isinstance(version, int) and version > FORMAT:
        raise too_new(source, version, FORMAT)
    try:
        run = Run.model_validate(document)
    except ValidationError as error:
        fault = error.errors(include_url=False)[0]
        cause = fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{source}: {_place(document, fault['loc'])}{cause}") from None
    for case in run.cases:
        if why := unmeasurable(case):
            raise InputError(f"{source}: case '{case.id}': {why}")
    return run


def _place(document: dict[str, Any], location: tuple[int | str, ...]) -> str:
    if len(location) > 2 and location[0] == "cases":
        name = document["cases"][location[1]].get("id")
        return f"case '{name}': {'.'.join(map(str, location[2:]))}: "
    return f"{'.'.join(map(str, location))}: " if location else ""
