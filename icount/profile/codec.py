"""A profile as one string inside a run: JSON, compressed with zlib, in Base64.

Symbols are stored as Callgrind wrote them, so that old runs gain from better naming.
"""

import base64
import zlib

from pydantic import BaseModel, Field, NonNegativeInt

from icount.errors import InputError
from icount.profile.profile import Profile

_FORMAT = 1
_MOST_BYTES = 256 << 20  # a ResNet takes under 2 MB

_Figure = NonNegativeInt


class _Stored(BaseModel, defer_build=True):
    format: int
    repeats: int = Field(ge=1)
    symbols: list[str]
    libraries: list[str]
    functions: list[tuple[_Figure, _Figure, _Figure]]
    edges: list[tuple[_Figure, _Figure, _Figure, _Figure]]
    stacks: list[tuple[tuple[str, ...], _Figure, _Figure]]


def encode(profile: Profile) -> str:
    symbols = sorted(profile.functions)  # neighbours then share most of their text
    index = {symbol: number for number, symbol in enumerate(symbols)}
    stored = _Stored(
        format=_FORMAT,
        repeats=profile.repeats,
        symbols=symbols,
        libraries=[profile.libraries[symbol] for symbol in symbols],
        functions=[(a, b, c) for a, b, c in map(profile.functions.__getitem__, symbols)],
        edges=sorted((index[a], index[b], n, cost) for (a, b), (n, cost) in profile.edges.items()),
        stacks=sorted((stack, calls, own) for stack, (calls, own) in profile.stacks.items()),
    )
    return base64.b64encode(zlib.compress(stored.model_dump_json().encode())).decode()


def decode(text: str, case: str) -> Profile:
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(text), _MOST_BYTES)
        stored = _Stored.model_validate_json(data)
        if stored.format > _FORMAT:
            raise InputError(f"the profile of '{case}' has format {stored.format}: upgrade icount")
        symbols = stored.symbols
        return Profile(
            dict(zip(symbols, map(list, stored.functions), strict=True)),
            dict(zip(symbols, stored.libraries, strict=True)),
            {(symbols[a], symbols[b]): [calls, cost] for a, b, calls, cost in stored.edges},
            {stack: [calls, own] for stack, calls, own in stored.stacks},
            stored.repeats,
        )
    except (ValueError, IndexError, zlib.error):
        raise InputError(f"the stored profile of '{case}' is damaged: measure it again") from None
