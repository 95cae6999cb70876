"""A profile as one string inside a run: `1.STACKS.FUNCTIONS`, or `2.STACKS.FUNCTIONS.PYTHON`.

Each part is JSON, compressed with zlib, in Base64. The functions stand apart because `compare`
never needs them. Symbols are stored as Callgrind wrote them, so old runs gain from better naming.
"""

import base64
import contextlib
import zlib
from collections.abc import Iterator
from typing import Annotated

from pydantic import BaseModel, Field, model_validator

from icount.errors import InputError
from icount.files import TooLarge, inflated
from icount.profile.outline import Outline
from icount.profile.profile import Profile
from icount.profile.python import Frame, Function, Line, PythonProfile

MAX_BYTES = 64 << 20  # of each part, unpacked; a ResNet takes under 2 MB
MAX_DEPTH = 1_000  # Callgrind is asked to follow a tenth of that

FORMAT = 2
_PARTS = {"1": 2, "2": 3}

_Figure = Annotated[int, Field(ge=0, le=2**64)]
_Stack = Annotated[tuple[str, ...], Field(max_length=MAX_DEPTH)]


class _Stacks(BaseModel, defer_build=True):
    repeats: int = Field(ge=1, le=2**64)
    stacks: list[tuple[_Stack, _Figure, _Figure]]
    outline: Outline = Field(default=(), exclude_if=lambda outline: not outline)


class _Functions(BaseModel, defer_build=True):
    symbols: list[str]
    libraries: list[str]
    figures: list[tuple[_Figure, _Figure, _Figure]]
    edges: list[tuple[_Figure, _Figure, _Figure, _Figure]]


_Amount = Annotated[float, Field(ge=0, le=2**64)]
_Index = Annotated[int, Field(ge=0)]
_Frame = tuple[_Index, _Index | None, int, _Amount, _Amount, list[tuple[int, _Amount, _Amount]]]


class _Python(BaseModel, defer_build=True):
    functions: tuple[Function, ...]
    trees: dict[str, list[_Frame]]
    stacks: list[
        tuple[Annotated[tuple[_Index | str, ...], Field(max_length=MAX_DEPTH)], _Amount, _Amount]
    ]
    exact: bool

    @model_validator(mode="after")
    def _indices_hold(self) -> "_Python":
        used = {each for stack, _, _ in self.stacks for each in stack if isinstance(each, int)}
        for tree in self.trees.values():
            depths: list[int] = []
            for function, caller, *_ in tree:
                used.add(function)
                depths.append(1 if caller is None else depths[caller] + 1)
            if max(depths, default=0) > MAX_DEPTH:
                raise ValueError
        if max(used, default=-1) >= len(self.functions):
            raise ValueError
        return self

    @classmethod
    def of(cls, python: PythonProfile) -> "_Python":
        def row(frame: Frame) -> _Frame:
            lines = [(n, round(hits, 4), round(own, 4)) for n, (hits, own) in frame.lines.items()]
            calls = round(frame.calls, 4), round(frame.recursions, 4)
            return frame.function, frame.caller, frame.site, *calls, lines

        return cls(
            functions=python.functions,
            trees={metric: list(map(row, tree)) for metric, tree in python.trees.items()},
            stacks=[(stack, calls, own) for stack, (calls, own) in python.stacks.items()],
            exact=python.exact,
        )

    def profile(self) -> PythonProfile:
        def frame(row: _Frame) -> Frame:
            return Frame(*row[:5], {number: Line(hits, own) for number, hits, own in row[5]})

        trees = {metric: list(map(frame, tree)) for metric, tree in self.trees.items()}
        stacks = {stack: (calls, own) for stack, calls, own in self.stacks}
        return PythonProfile(self.functions, dict(trees), stacks, self.exact)


def encode(profile: Profile) -> str:
    symbols = sorted(profile.functions)  # neighbours then share most of their text
    index = {symbol: number for number, symbol in enumerate(symbols)}
    stacks = _Stacks(
        repeats=profile.repeats,
        stacks=sorted((stack, calls, own) for stack, (calls, own) in profile.stacks.items()),
        outline=profile.outline,
    )
    functions = _Functions(
        symbols=symbols,
        libraries=[profile.libraries[symbol] for symbol in symbols],
        figures=[(a, b, c) for a, b, c in map(profile.functions.__getitem__, symbols)],
        edges=sorted((index[a], index[b], n, cost) for (a, b), (n, cost) in profile.edges.items()),
    )
    parts = [stacks, functions, *([_Python.of(profile.python)] if profile.python else [])]
    packed = (zlib.compress(part.model_dump_json().encode()) for part in parts)
    return ".".join(
        [
            str(FORMAT if profile.python else 1),
            *(base64.b64encode(part).decode() for part in packed),
        ]
    )


def decode(text: str, case: str, *, functions: bool = True) -> Profile:
    """Without `functions`, only the stacks and the Python are filled in, which is far quicker."""
    with _as_input_error(case):
        version, first, second, *rest = text.split(".")
        if version not in _PARTS:
            raise InputError(f"the profile of '{case}' has format {version[:20]}: upgrade icount")
        if 2 + len(rest) != _PARTS[version]:
            raise ValueError
        python = _Python.model_validate_json(_unpack(rest[0])).profile() if rest else None
        head = _Stacks.model_validate_json(_unpack(first))
        stacks = {stack: [calls, own] for stack, calls, own in head.stacks}
        if not functions:
            return Profile({}, {}, {}, stacks, head.repeats, python=python, outline=head.outline)
        body = _Functions.model_validate_json(_unpack(second))
        symbols = body.symbols
        return Profile(
            dict(zip(symbols, map(list, body.figures), strict=True)),
            dict(zip(symbols, body.libraries, strict=True)),
            {(symbols[a], symbols[b]): [calls, cost] for a, b, calls, cost in body.edges},
            stacks,
            head.repeats,
            python=python,
            outline=head.outline,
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
