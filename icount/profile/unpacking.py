"""Decompression that stops at a limit, since a few kilobytes can unpack to gigabytes."""

import gzip
import io
import zlib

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
