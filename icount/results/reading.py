"""Opens a stored run. Nothing in the file is executed."""

import contextlib
import gc
import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from icount.errors import InputError
from icount.results.run import FORMAT, Run, unmeasurable

MAX_DEPTH = 200
"""Where pydantic's parser stops. What lies deeper could not be written again either."""

_TOO_DEEP = re.compile(r"recursion limit exceeded at line (\d+)")
_LAST_WORD = re.compile(r"[-+.\w\\]*\s*")  # what is left of `true`, `1e-9` or `\u00b5` at a cut


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """A large run is many objects and no cycles: searching it for some more than doubles a load."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def parse_json(text: str, source: str) -> Any:
    # pydantic's parser takes half the time, and the standard one tells more about a fault.
    try:
        return from_json(text)
    except (ValueError, TypeError) as error:
        fault = str(error)
        if deep := _TOO_DEEP.match(fault):
            raise InputError(
                f"{source}:{deep[1]}: JSON is nested too deeply: the limit is {MAX_DEPTH} levels"
            ) from None
    document = _parse_leniently(text, source)
    if is_run(document):  # half a surrogate pair, say, with which it could not be stored again
        raise InputError(f"{source}: not valid JSON: {fault}")
    return document


def _parse_leniently(text: str, source: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        last_word = error.msg != "Extra data" and _LAST_WORD.fullmatch(text, error.pos)
        if last_word or error.msg.startswith("Unterminated"):
            cause = f"the file is cut off after {len(text):,} characters"
        else:
            cause = f"not valid JSON: {error.msg} (column {error.colno})"
        raise InputError(f"{source}:{error.lineno}: {cause}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{source}: not valid JSON: nested too deeply, or a huge number") from None


def too_new(source: str, version: int, known: int) -> InputError:
    return InputError(
        f"{source} has format {version}, and this icount reads up to {known}: upgrade icount"
    )


def is_run(document: Any) -> bool:
    return isinstance(document, dict) and {"format", "cases", "environment"} <= document.keys()


def as_run(document: dict[str, Any], source: str) -> Run:
    version = document["format"]
    if isinstance(version, int) and version > FORMAT:
        raise too_new(source, version, FORMAT)
    try:
        run = Run.model_validate(document)
    except ValidationError as error:
        fault = error.errors(include_url=False)[0]
        cause = fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{source}: {_place(document, fault['loc'])}{cause}") from None
    for case in run.cases:
        if why := unmeasurable(case):
            raise InputError(f"{source}: case '{case.id}': {why}")
    return run


def _place(document: dict[str, Any], location: tuple[int | str, ...]) -> str:
    if len(location) > 2 and location[0] == "cases":
        name = document["cases"][location[1]].get("id")
        return f"case '{name}': {'.'.join(map(str, location[2:]))}: "
    return f"{'.'.join(map(str, location))}: " if location else ""
