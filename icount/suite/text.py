"""A file's text, whichever editor saved it."""

import codecs
import re
from pathlib import Path

from icount.suite.faults import Fault
from icount.suite.limits import MAX_FILE_BYTES

# UTF-32 first: its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "UTF-32-LE"),
    (codecs.BOM_UTF32_BE, "UTF-32-BE"),
    (codecs.BOM_UTF16_LE, "UTF-16-LE"),
    (codecs.BOM_UTF16_BE, "UTF-16-BE"),
)
# What YAML forbids, and the line breaks that it sees but editors and Python do not.
_FORBIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def read_text(file: Path) -> str:
    """The text with `\\n` line ends and no byte-order mark."""
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Fault(1, f"cannot be read: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise Fault(
            1, f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB: split it into several"
        )
    encoding = _encoding(data)
    try:
        text = _with_plain_line_ends(data.decode(encoding)).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        before = _with_plain_line_ends(data[: error.start].decode(encoding, "replace"))
        raise Fault(
            before.count("\n") + 1,
            f"byte 0x{data[error.start]:02X} is not {encoding} text: save the file as UTF-8",
        ) from None
    if found := _FORBIDDEN.search(text):
        raise Fault(
            text.count("\n", 0, found.start()) + 1,
            f"invisible character U+{ord(found[0]):04X}: delete it and save as plain text",
        )
    return text


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, YAML tells UTF-16 by the zero half of the first character.
    if data[:1] == b"\0":
        return "UTF-16-BE"
    return "UTF-16-LE" if data[1:2] == b"\0" else "UTF-8"


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
