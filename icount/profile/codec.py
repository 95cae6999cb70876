"""A profile as one string inside a run: `VERSION.STACKS.FUNCTIONS`.

Each part is JSON, compressed with zlib, in Base64. The stacks stand apart because `compare` needs
nothing else. Symbols are stored as Callgrind wrote them, so that old runs gain from better naming.
"""

import base64
import contextlib
import zlib
from collections.abc import Iterator
from typing import Annotated

from pydantic import BaseModel, Field

from icount.errors import InputError
from icount.files import TooLarge, inflated
from icount.profile.profile import Profile

MAX_BYTES = 64 << 20  # of each part, unpacked; a ResNet takes under 2 MB
MAX_DEPTH = 1_000  # Callgrind is asked to follow a tenth of that

FORMAT = 1

_Figure = Annotated[int, Field(ge=0, le=2**64)]
_Stack = Annotated[tuple[str, ...], Field(max_length=MAX_DEPTH)]


class _Stacks(BaseModel, defer_build=True):
    repeats: int = Field(ge=1, le=2**64)
    stacks: list[tuple[_Stack, _Figure, _Figure]]


class _Functions(BaseModel, defer_build=True):
    symbols: list[str]
    libraries: list[str]
    figures: list[tuple[_Figure, _Figure, _Figure]]
    edges: list[tuple[_Figure, _Figure, _Figure, _Figure]]


def encode(profile: Profile) -> str:
    symbols = sorted(profile.functions)  # neighbours then share most of their text
    index = {symbol: number for number, symbol in enumerate(symbols)}
    stacks = _Stacks(
        repeats=profile.repeats,
        stacks=sorted((stack, calls, own) for stack, (calls, own) in profile.stacks.items()),
    )
    functions = _Functions(
        symbols=symbols,
        libraries=[profile.libraries[symbol] for symbol in symbols],
        figures=[(a, b, c) for a, b, c in map(profile.functions.__getitem__, symbols)],
        edges=sorted((index[a], index[b], n, cost) for (a, b), (n, cost) in profile.edges.items()),
    )
    packed = (zlib.compress(part.model_dump_json().encode()) for part in (stacks, functions))
    return ".".join([str(FORMAT), *(base64.b64encode(part).decode() for part in packed)])


def decode(text: str, case: str, *, functions: bool = True) -> Profile:
    """Without `functions`, only the stacks are filled in, which is far quicker."""
    with _as_input_error(case):
        version, first, second = text.split(".")
        if version != str(FORMAT):
            raise InputError(f"the profile of '{case}' has format {version[:20]}: upgrade icount")
        head = _Stacks.model_validate_json(_unpack(first))
        stacks = {stack: [calls, own] for stack, calls, own in head.stacks}
        if not functions:
            return Profile({}, {}, {}, stacks, head.repeats)
        body = _Functions.model_validate_json(_unpack(second))
        symbols = body.symbols
        return Profile(
            dict(zip(symbols, map(list, body.figures), strict=True)),
            dict(zip(symbols, body.libraries, strict=True)),
            {(symbols[a], symbols[b]): [calls, cost] for a, b, calls, cost in body.edges},
            stacks,
            head.repeats,
        )


def _unpack(text: str) -> bytes:
    return inflated(base64.b64decode(text), MAX_BYTES)


@contextlib.contextmanager
def _as_input_error(case: str) -> Iterator[None]:
    try:
        yield
    except TooLarge:
        raise InputError(
            f"the stored profile of '{case}' unpacks to more than the limit of "
            f"{MAX_BYTES >> 20} MiB: measure a smaller statement"
        ) from None
    except (ValueError, IndexError, zlib.error):
        raise InputError(f"the stored profile of '{case}' is damaged: measure it again") from None
