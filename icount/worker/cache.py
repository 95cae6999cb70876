"""Where compiled code is kept from one run to the next. Each build of torch has its own folder."""

import contextlib
import hashlib
import os
import re
import shutil
import time
from pathlib import Path

from .channel import Channel, Message

_KEPT_SECONDS = 14 * 24 * 3600
_NAME = re.compile("(torch|tvm)-[0-9a-f]{16}")


def home() -> Path:
    return Path(str(__import__("torch").__file__)).resolve().parent


def folder(root: str) -> Path:
    """A rebuilt torch gets a new one, so that no kernel outlives the headers that it came from."""
    digest = hashlib.sha256()
    for top in ("include", "lib"):
        for parent, _, names in sorted(os.walk(home() / top, followlinks=True)):
            for path in (f"{parent}/{name}" for name in sorted(names)):
                with contextlib.suppress(OSError):
                    state = os.stat(path)
                    digest.update(os.fsencode(f"{path} {state.st_size} {state.st_mtime_ns}"))
    ours = Path(root, f"torch-{digest.hexdigest()[:16]}")
    claim(ours)
    remove_unused(ours.parent)
    return ours


def claim(ours: Path) -> None:
    try:
        ours.mkdir(parents=True, exist_ok=True)
        os.utime(ours)
    except OSError as error:
        raise OSError(
            f"cannot keep compiled code in {ours.parent}: {error}. Set ICOUNT_CACHE"
        ) from None


def remove_unused(root: Path) -> None:
    for other in root.iterdir():
        with contextlib.suppress(OSError):
            if _NAME.fullmatch(other.name) and other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(other)


def announce(request: Message, channel: Channel) -> None:
    """For code that compiles in a case's set-up, which no request reaches."""
    os.environ.setdefault("ICOUNT_CACHE", request["cache"])
