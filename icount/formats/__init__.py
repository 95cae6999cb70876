"""Results in every format that icount reads, recognised by content."""

import os

from icount.errors import InputError
from icount.results.files import decode, read_bytes
from icount.results.reading import as_run, is_run, parse_json
from icount.results.run import Run


def load_run(path: str | os.PathLike[str]) -> Run:
    """Open a results file."""
    source = os.fspath(path)
    text = decode(read_bytes(path), source)
    document = parse_json(text, source) if text.lstrip().startswith("{") else None
    if document is None or not is_run(document):
        raise InputError(f"{source} is not a run: `icount run -o` and `icount ab -o` write those")
    return as_run(document, source)
