"""One command at a time for each journal: a second would replace it, and then the results.

The lock is the kernel's, so it ends with its process. It is held on a file of its own, because the
journal is replaced as the run begins. A file that a killed command left is taken over.
"""

import contextlib
import functools
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import ParamSpec, TypeVar, cast

from icount.errors import InputError
from icount.measure import running
from icount.workflows.commits import ab

_P = ParamSpec("_P")
_T = TypeVar("_T")
_log = logging.getLogger(__name__)


@contextlib.contextmanager
def locked(journal: str | os.PathLike[str], refusal: str) -> Iterator[None]:
    """Raises InputError with `refusal` if another command, or another call, holds it."""
    file = Path(f"{os.path.realpath(journal)}.lock")
    with contextlib.ExitStack() as held:
        for folder in reversed(file.parents):
            if not os.path.exists(folder):
                held.callback(_remove, folder.rmdir)  # which fails once it holds results
        try:
            held.callback(os.close, _acquire(file))
            held.callback(_remove, file.unlink)  # before the lock ends, or it may be another's
        except BlockingIOError:
            raise InputError(refusal) from None
        except ImportError:
            pass  # Windows, where measuring is refused for a better reason
        except OSError as error:  # some network file systems have no locks
            _log.warning(f"cannot lock {file}: {error.strerror}. Give no other command this output")
        yield


def _acquire(file: Path) -> int:
    import fcntl  # not on Windows, where stored results are still read

    while True:
        file.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as attempt:
            descriptor = _open(file)
            attempt.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise
            except OSError:
                _remove(file.unlink)
                raise
            # Its last holder may have removed the file between the opening and the locking.
            with contextlib.suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(descriptor), file.stat()):
                    attempt.pop_all()
                    return descriptor


def _open(file: Path) -> int:
    try:
        return os.open(file, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    except PermissionError:
        if not file.is_file():
            raise
        return os.open(file, os.O_RDONLY | os.O_NOFOLLOW)  # another user's; only NFS needs more


def _remove(remove: Callable[[], None]) -> None:
    with contextlib.suppress(OSError):
        remove()


@contextlib.contextmanager
def named_journals(journals: Iterable[str | os.PathLike[str]]) -> Iterator[None]:
    """Holds those that a caller manages, in place of `output`."""
    with contextlib.ExitStack() as held:
        for path in journals:
            refusal = f"another run is writing {path}: wait for it to end, or name another journal"
            held.enter_context(locked(path, refusal))
        yield


def _holding_journals(measure: Callable[_P, _T]) -> Callable[_P, _T]:
    @functools.wraps(measure)
    def holding(*args: _P.args, **keywords: _P.kwargs) -> _T:
        with named_journals(cast("Iterable[str]", keywords.get("journals", ()))):
            return measure(*args, **keywords)

    return holding


# The public forms. `ab` calls the others, since it holds its journals until the runs are saved.
run_ab = _holding_journals(running.run_ab)
run_ab_git = _holding_journals(ab.run_ab_git)
