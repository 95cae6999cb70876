"""What TensorRT's names tell: repeated patterns, fused nodes and precisions."""

import re
from collections.abc import Iterable

_COPY = re.compile(r"^Reformatting CopyNode|(?:in|out)put reformatter \d")
_GENERATED = re.compile(r"_myl\d+(?:_\d+)?|_0x[0-9a-f]{8,}|(?<=__mye)\d+|(?<=\^)\d+")
_COUNTERS = re.compile(r"(?:_\d+)+(?![^\W_])")
_INDEX = re.compile(r"(?:(?<=[-./ \[])|(?<=[lL]ayer)|(?<=[bB]lock)|(?<=[sS]tage))\d+(?![^\W_])")
_JOINT = re.compile(r" \+ | \|\| ")
_WEIGHTS = (".weight", ".bias", ".running_mean", ".running_var")

_PRECISION = re.compile(r"\b(?:Half|Float|Bool|BFloat16|(?:FP|BF|U?Int)\d\d?)", re.IGNORECASE)
_SPELLINGS = {"HALF": "FP16", "FLOAT": "FP32", "BFLOAT16": "BF16"}
_INDEX_TYPES = ("INT32", "INT64", "BOOL")


def is_copy(name: str) -> bool:
    """A layer that TensorRT put in to change a tensor's layout or type."""
    return bool(_COPY.search(name))


def stable(name: str) -> str:
    """Without the serial numbers and hashes that the compiler makes anew for each build."""
    return _GENERATED.sub("", name) or name


def pattern(name: str) -> str:
    """`/layers_3/fc1/MatMul_2_myl0_31` is `/layers_*/fc1/MatMul`. `fc1` and `fc2` stay apart."""

    def fold(counter: re.Match[str]) -> str:
        last = counter.string[counter.end() : counter.end() + 1] in " ,)]"
        return "" if last else "_*"

    return _INDEX.sub("*", _COUNTERS.sub(fold, stable(name))) or name


def parts(name: str) -> tuple[str, ...]:
    """`a + PWN(b, c)` fuses a, b and c. The compiler's own kernels name no node."""
    if name.startswith(("__my", "{ForeignNode")):
        return ()
    pointwise = "PWN(" in name
    text = stable(name).replace("PWN(", "").replace(", ", " + ") if pointwise else stable(name)
    found = (part.rstrip(")") if pointwise else part for part in _JOINT.split(text))
    return tuple(part for part in found if not part.endswith(_WEIGHTS))


def operator(node: str) -> str:
    """`/blocks.0/Conv_1` and `Conv_17` are both `Conv`."""
    if node.endswith("]") and "(Unnamed Layer" in node:
        return node.rpartition("[")[2][:-1]
    return pattern(node.rpartition("/")[2] or node)


def precision(formats: Iterable[str]) -> str | None:
    """The type of the first tensor that is no index or mask, as 8.x or 10.x describes it."""
    found = [match[0].upper() for text in formats if (match := _PRECISION.search(text))]
    chosen = next((name for name in found if name not in _INDEX_TYPES), found[0] if found else None)
    return chosen and _SPELLINGS.get(chosen, chosen)
