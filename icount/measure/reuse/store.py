"""The folder in which counts are kept. Whatever goes wrong there only costs a measurement.

Every file is named by the digest of its content, and appears whole. So commands need no lock, and
damage shows.
"""

import contextlib
import os
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from icount.files import TooLarge, inflated
from icount.measure import code, host

MAX_BYTES = 512 << 20
_MOST_FOR_A_KEY = 8
_LARGEST = 64 << 20  # of one file, unpacked
_SHARED = "shared"


class Store:
    """Files go by a key, or without one are shared among the entries that name them."""

    def __init__(self) -> None:
        self._root = Path(host.cache_root(), "counts")
        self._grown = False
        self.usable = False
        with contextlib.suppress(OSError):
            self._root.mkdir(0o700, parents=True, exist_ok=True)
            if self._root.stat().st_uid == os.getuid():
                self._root.chmod(0o700)
                self.usable = True

    def get(self, name: str, key: str = _SHARED) -> bytes | None:
        file = self._root / key / name
        with contextlib.suppress(OSError, ValueError, zlib.error, TooLarge):
            if name.isalnum() and file.is_file():
                with file.open("rb") as stream:
                    content = inflated(stream.read(_LARGEST), _LARGEST)
                return content if code.short(content) == name else None
        return None

    def names(self, key: str) -> list[str]:
        """The one that was used last comes first."""
        return [file.name for _, _, file in sorted(_files(self._root / key), reverse=True)]

    def touch(self, name: str, key: str = _SHARED) -> None:
        with contextlib.suppress(OSError):
            os.utime(self._root / key / name)

    def put(self, content: bytes, key: str = _SHARED) -> str:
        """Returns its name."""
        name, folder = code.short(content), self._root / key
        if self.get(name, key) is not None:
            self.touch(name, key)
            return name
        with contextlib.suppress(OSError):
            folder.mkdir(0o700, exist_ok=True)
            self._grown = True
            with tempfile.NamedTemporaryFile(dir=folder, prefix=".", delete=False) as draft:
                draft.write(zlib.compress(content, 1))
            os.replace(draft.name, folder / name)
            for old in self.names(key)[_MOST_FOR_A_KEY:] if key != _SHARED else ():
                (folder / old).unlink()
        return name

    def prune(self) -> None:
        """What was used least recently goes first."""
        if not self._grown:
            return
        self._grown, room = False, MAX_BYTES
        files = (each for folder in self._root.glob("*") for each in _files(folder))
        for _, size, file in sorted(files, reverse=True):
            if (room := room - size) < 0:
                with contextlib.suppress(OSError):
                    file.unlink()
                    file.parent.rmdir()


def _files(folder: Path) -> Iterator[tuple[int, int, Path]]:
    """Each with the time of its last use, and the room that it takes."""
    with contextlib.suppress(OSError):
        for file in folder.iterdir():
            with contextlib.suppress(OSError):
                found = file.lstat()
                yield found.st_mtime_ns, max(found.st_size, 512 * found.st_blocks), file
