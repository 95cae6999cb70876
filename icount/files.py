"""Bytes and text to and from files: within limits, and never left half-written."""

import codecs
import contextlib
import gzip
import io
import os
import secrets
import shutil
import zlib
from pathlib import Path

from icount.errors import InputError

GZIP = b"\x1f\x8b"
MAX_UNPACKED_BYTES = 256 << 20
"""Also of a pipe, whose size is just as unknown beforehand."""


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


MAX_FILE_BYTES = 2 << 30  # a run of the largest suite, 100,000 counted cases, takes 1.2 GB
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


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


def decode(data: bytes, source: str) -> str:
    """UTF-8, or UTF-16 with its byte-order mark, which is what PowerShell's `>` writes."""
    wide = data.startswith(UTF16_MARKS)
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        cut = error.reason in ("unexpected end of data", "truncated data")
        cause = "the file is cut off" if cut else f"not UTF-{16 if wide else 8} text"
        raise InputError(f"{source}:{line}: {cause}") from None


def decode_any(data: bytes) -> str:
    """Never fails: spreadsheets on Windows save in the local code page."""
    return data.decode(lossless_encoding(data)).lstrip("\ufeff")


def lossless_encoding(data: bytes) -> str:
    """One that gives the same bytes back, the byte-order mark too. Latin-1 fits any bytes."""
    marks = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    for encoding in [marks[data[:2]]] if data[:2] in marks else ["utf-8", "cp1252"]:
        with contextlib.suppress(UnicodeDecodeError):
            data.decode(encoding)
            return encoding
    return "latin-1"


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
