"""Finds the profiles that a request to explain is about."""

import difflib
import os
from dataclasses import dataclass, replace
from pathlib import Path

from icount.errors import InputError, MeasurementError
from icount.formats import load_run
from icount.profile import codec, unpacking
from icount.profile.foreign import profile_of_file
from icount.profile.profile import Profile
from icount.results.baseline import is_baseline
from icount.results.files import read_bytes
from icount.results.run import Result, Run
from icount.suite import matches

Source = Run | str | os.PathLike[str]

HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class Part:
    """A case or a Callgrind file. A suite's profiles are decoded one at a time."""

    name: str
    weight: float
    origin: Result | Profile

    def profile(self, *, functions: bool = True) -> Profile:
        if isinstance(self.origin, Profile):
            return self.origin
        count = self.origin.instructions
        assert count is not None
        assert count.profile is not None
        profile = codec.decode(count.profile, self.name, functions=functions)
        return replace(profile, events=count.simulated or {})


def open_source(source: Source) -> Run | Profile:
    if isinstance(source, Run):
        return source
    start = roughly(read_head(source))
    stored = start.startswith("{") or is_baseline(start)
    return load_run(source) if stored else profile_of_file(Path(source))


def keeps_weights(source: Source) -> bool:
    return isinstance(source, Run) or not is_baseline(roughly(read_head(source)))


def roughly(head: bytes) -> str:
    """Enough of UTF-8 or UTF-16 to tell a format by."""
    return head.translate(None, b"\0\xef\xbb\xbf\xfe\xff").lstrip().decode(errors="replace")


def read_head(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(HEAD_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_whole(path: str) -> bytes:
    """A file that is no run and no Callgrind file, unpacked. Its text is held several times."""
    if os.path.isfile(path) and os.path.getsize(path) > unpacking.MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path} is no run and no Callgrind file, and any other is held to the limit of "
            f"{unpacking.MAX_UNPACKED_BYTES >> 20} MiB"
        )
    return unpacking.unpacked(read_bytes(path), path)


def has_profile(result: Result) -> bool:
    return result.instructions is not None and result.instructions.profile is not None


def parts(source: Run | Profile, case: str | None) -> list[Part]:
    """The one case with this id; else those that it matches as a pattern, each with its weight."""
    if isinstance(source, Profile):
        return [Part("", 1.0, source)]
    exact = [result for result in source.cases if result.id == case]
    chosen = exact or [r for r in source.cases if case is None or matches(r.id, case)]
    if not chosen:
        ids = [result.id for result in source.cases]
        near = difflib.get_close_matches(case or "", ids, 3, 0.4) or ids[:5]
        raise InputError(f"the run has no case '{case}'. It has {', '.join(near) or 'none'}")
    found = [Part(r.id, 1.0 if exact else r.weight, r) for r in chosen if has_profile(r)]
    if found:
        return found
    first = chosen[0]
    if all(result.status != "ok" for result in chosen):
        raise MeasurementError(f"'{first.id}' has no profile. It {_fate(first)}: {first.reason}")
    raise InputError(
        f"{f'{case!r}' if case else 'the run'} has no profile: only counts on the fork engine "
        "have one. Measure it with --measure counts"
    )


def _fate(result: Result) -> str:
    return "failed" if result.status == "failed" else "was skipped"
