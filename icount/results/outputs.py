"""What `-o` stands for, and what it must never replace."""

import os
from collections.abc import Iterable
from pathlib import Path

from icount.errors import InputError
from icount.files import check_writable
from icount.results.opening import BASELINE
from icount.results.reading import File, Kind, recognise

_IRREPLACEABLE = (
    Kind(
        lambda f: f.head.startswith(b"SQLite format 3\0"), lambda _: "history or another database"
    ),
    Kind(BASELINE.recognises, lambda _: "baseline"),
)


def is_folder(output: str) -> bool:
    if os.path.exists(output):
        return os.path.isdir(output)
    return output.endswith(os.sep) or not Path(output).suffix


def is_occupied(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0 and str(path) != "/dev/stdout"


def check_replaceable(path: Path, inputs: Iterable[str] = ()) -> None:
    """A baseline or a history has commands of its own, and cannot simply be made again."""
    check_writable(path)
    if path.is_file() and any(os.path.exists(file) and path.samefile(file) for file in inputs):
        raise InputError(f"-o {path} would replace a file that is being read: change -o")
    if not (is_occupied(path) and os.access(path, os.R_OK)):
        return
    file = File(path)
    if not file.packed and (kind := recognise(file, _IRREPLACEABLE)):
        raise InputError(f"{path} is a {kind.read(file)}, so it is left as it is: change -o")
