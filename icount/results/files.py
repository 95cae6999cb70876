"""Reads text as editors save it, within limits."""

import codecs
import contextlib
import os

from icount.errors import InputError
from icount.profile.unpacking import MAX_UNPACKED_BYTES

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
