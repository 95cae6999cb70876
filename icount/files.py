"""Bytes and text to and from files: within limits, and never left half-written."""

import contextlib
import gzip
import io
import json
import logging
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from icount.errors import InputError

GZIP = b"\x1f\x8b"
MAX_FILE_BYTES = 2 << 30  # a run of the largest suite, 100,000 counted cases, takes 1.2 GB
MAX_UNPACKED_BYTES = 256 << 20
"""Also of a pipe, whose size is just as unknown beforehand."""
# Spreadsheets on Windows save in the first. The second fits any bytes, so nothing is guessed.
_CODE_PAGES = ("cp1252", "latin-1")

# It warns of replaced characters in an empty file.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


class TooLarge(Exception):
    """The data unpacks to more than was allowed."""


def unpacked(data: bytes, source: str) -> bytes:
    """The content of a gzip file. Any other comes back as it is."""
    if not data.startswith(GZIP):
        return data
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            content = file.read(MAX_UNPACKED_BYTES + 1)
    except EOFError:
        raise InputError(f"{source}: the gzip file is cut off after {len(data):,} bytes") from None
    except (OSError, zlib.error) as error:
        raise InputError(f"{source}: the gzip file is damaged: {error}") from None
    if len(content) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{source} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB: "
            "unpack it first, if you trust it"
        )
    return content


def inflated(data: bytes, most: int) -> bytes:
    """A zlib stream. Raises zlib.error where it is damaged, and TooLarge past `most` bytes."""
    unpacker = zlib.decompressobj()
    content = unpacker.decompress(data, most + 1)
    if len(content) > most:
        raise TooLarge
    if not unpacker.eof:
        raise zlib.error("cut off")
    return content


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """A file, or all that a pipe or a device gives. Both have a limit."""
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > MAX_FILE_BYTES:
                raise InputError(
                    f"{path} is over the limit of {MAX_FILE_BYTES >> 30} GiB: split it into several"
                )
            most = max(size, MAX_UNPACKED_BYTES)
            data = file.read(size + 1)
            if len(data) > size:  # a pipe or a device, which tells no size
                data += file.read(most - size)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > most:
        raise InputError(
            f"{path} is over the limit of {MAX_UNPACKED_BYTES >> 20} MiB for a pipe or a device: "
            "name a file"
        )
    return data


class Decoded(NamedTuple):
    text: str
    """Without a byte-order mark. That of a damaged file is only good for telling its kind."""
    encoding: str
    unicode: str
    """The form of Unicode that the first bytes announce."""

    def damage(self, data: bytes, *, code_page: bool = False) -> tuple[int, str] | None:
        """The line and the cause, unless `data` is Unicode or, with `code_page`, Windows-1252."""
        windows = code_page and (self.unicode, self.encoding) == ("utf-8", "cp1252")
        try:
            if self.encoding in _CODE_PAGES and not windows:
                data.decode(self.unicode)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(error.encoding)
            line = before.count("\n") + before.count("\r") - before.count("\r\n") + 1
            if error.reason in ("unexpected end of data", "truncated data"):
                return line, "the file is cut off: copy it again, or save the file as UTF-8"
            byte, form = error.object[error.start], error.encoding.upper()
            return line, f"byte 0x{byte:02X} is not {form} text: save the file as UTF-8"
        return None


def decode(data: bytes) -> Decoded:
    """Never fails: ask for its `damage` before reading the text."""
    from bs4 import UnicodeDammit  # slow to import, and --help reads no file

    unicode = json.detect_encoding(data)
    found = UnicodeDammit(data, user_encodings=[unicode, *_CODE_PAGES])
    text = (found.unicode_markup or "").lstrip("\ufeff")
    return Decoded(text, found.original_encoding or unicode, unicode)


@contextlib.contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """For a file too large to `decode` whole. Damaged characters are replaced."""
    try:
        with open(path, "rb") as file:
            content: io.BufferedReader[Any] = file
            if file.peek().startswith(GZIP):  # at once, so that a bomb is refused before parsing
                data = unpacked(file.read(MAX_UNPACKED_BYTES + 1), str(path))
                content = io.BufferedReader(io.BytesIO(data))
            yield io.TextIOWrapper(content, json.detect_encoding(content.peek()), "replace")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse now what would be refused after minutes of measuring."""
    target = Path(path).resolve()
    if target.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if _is_stream(path):
        return
    folder = next(parent for parent in target.parents if parent.exists())
    if not folder.is_dir():
        raise InputError(f"cannot write {path}: {folder} is not a folder")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"cannot write {path}: no permission to write in {folder}")


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    data = content.encode() if isinstance(content, str) else content
    try:
        if _is_stream(path):
            Path(path).write_bytes(data)
        else:
            _replace(Path(path).resolve(), data)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _is_stream(path: str | os.PathLike[str]) -> bool:
    """/dev/stdout or a pipe, which a rename would destroy."""
    special = os.path.exists(path) and not os.path.isfile(path)
    return special or os.fspath(path) == "/dev/stdout"


def _replace(target: Path, data: bytes) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".icount-{secrets.token_hex(6)}.tmp")
    try:
        with open(draft, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
