"""Readers for the keys that are neither code nor parameters."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from icount.errors import InputError
from icount.metrics import METRICS, Thresholds
from icount.suite.case import Backward, Mode, Tolerance
from icount.suite.faults import MAX_ALIASES, MAX_THREADS, Fault, did_you_mean, quote
from icount.suite.nodes import (
    Items,
    Node,
    Scalar,
    Table,
    check_keys,
    expected,
    one_or_many,
    read_value,
)

_MODULE = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_REQUIREMENT = rf"{_MODULE}(?:\s*(?:>=|<=|==|!=|>|<)\s*[0-9]+(?:\.[0-9]+)*)?"
_DURATION = re.compile(r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)\s*(ms|s|m|min|h)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600}
TOLERANCES = ("rtol", "atol")
MODES: dict[str, Mode] = {"eager": "eager", "script": "script", "compile": "compile"}
_PASSES: dict[str, Backward] = {"false": False, "true": True, "both": "both"}

Choice = TypeVar("Choice")


def read_imports(node: Node) -> tuple[str, ...]:
    return _distinct(_texts(node, _MODULE, "module names like [mylib, mylib.ops]"))


def read_path(node: Node) -> tuple[Scalar, ...]:
    return _texts(node, r".+", "folders like [., ../src]")


def read_tags(node: Node) -> tuple[str, ...]:
    return _distinct(_texts(node, r"[^\s,]+", "tags without spaces or commas, like [short, nn]"))


def read_name(node: Node) -> str:
    if not isinstance(node, Scalar):
        raise expected("the name of one parameter", node)
    return node.text


def read_names(node: Items) -> list[str]:
    what = "distinct names like [plain, fused], or statements by name like {torch: x @ y}"
    names = [name.text for name in _texts(node, r".+", what)]
    if not names or len(set(names)) < len(names):
        raise expected(what, node)
    return names


def read_requires(node: Node) -> tuple[str, ...]:
    what = "`cuda`, a module name, or a module name and one comparison like torch>=2.5"
    texts = _distinct(_texts(node, _REQUIREMENT, what))
    return tuple(text.replace(" ", "") for text in texts)


def read_aliases(node: Node) -> tuple[Scalar, ...]:
    aliases = _texts(node, r".+", 'former names or quoted ids, like [plus, "plus_{n}"]')
    if len(aliases) > MAX_ALIASES:
        raise Fault(node.line, f"over the limit of {MAX_ALIASES}: drop the oldest")
    return aliases


def read_threads(node: Node) -> tuple[int, ...]:
    counts: list[int] = []
    for item in one_or_many(node) or [node]:
        count = _number(item)
        if type(count) is not int or not 1 <= count <= MAX_THREADS:
            raise expected(f"whole numbers from 1 to {MAX_THREADS}, like 2 or [1, 2]", item)
        counts.append(count)
    return tuple(counts)


def read_modes(node: Node) -> tuple[Mode, ...]:
    return _choices(node, MODES, "eager, script or compile (for C++, add the key `cpp`)")


def read_backward(node: Node) -> tuple[Backward, ...]:
    return _choices(node, _PASSES, "false (forward), true (backward alone) or both")


def read_flag(node: Node) -> bool:
    if not isinstance(node, Scalar) or node.text.lower() not in ("true", "false"):
        raise expected("true or false", node)
    return node.text.lower() == "true"


def read_tolerance(node: Node) -> Tolerance | None:
    if isinstance(node, Scalar) and node.text.lower() in ("true", "false"):
        return Tolerance() if read_flag(node) else None
    if not isinstance(node, Table):
        both = _non_negative(node, "true, false, a tolerance like 1e-3, or {rtol: 1e-3, atol: 0}")
        return Tolerance(both, both)
    check_keys(node, TOLERANCES)
    what = "a number from zero up, like 1e-3"
    return Tolerance(**{key: _non_negative(value, what) for key, value in node.values.items()})


def read_weight(node: Node) -> float:
    return _positive(node, "a number above zero, like 2.5")


def read_timeout(node: Node) -> float:
    found = _DURATION.fullmatch(node.text) if isinstance(node, Scalar) else None
    if found and 0 < float(found[1]) < math.inf:
        return float(found[1]) * _SECONDS[found[2]]
    return _positive(node, "a time above zero, like 30, 30s or 2m")


def read_threshold(node: Node) -> Thresholds:
    if not isinstance(node, Table):
        return _threshold(node, "")
    thresholds = Thresholds()
    for metric, value in node.values.items():
        if metric not in METRICS:
            known = f"the metrics are {', '.join(METRICS)}"
            hint = "; ".join(filter(None, [known, did_you_mean(metric, METRICS)]))
            raise Fault(node.key_lines[metric], f"unknown metric {quote(metric)}: {hint}")
        thresholds = thresholds.over(_threshold(value, f"{metric}="))
    return thresholds


def _threshold(node: Node, prefix: str) -> Thresholds:
    if not isinstance(node, Scalar) or not node.text.isprintable() or (prefix and "," in node.text):
        raise expected("one threshold like 1%, 1.3x or 20instr", node)
    try:
        return Thresholds.parse(prefix + node.text)
    except InputError as error:
        raise Fault(node.line, str(error).removeprefix("threshold ")) from None


def _number(node: Node) -> Any:
    """Quotes are ignored: for these keys, "2" can only mean 2."""
    return read_value(replace(node, style="") if isinstance(node, Scalar) else node)


def _positive(node: Node, what: str) -> float:
    value = _number(node)
    if type(value) not in (int, float) or not 0 < value < 1e300:
        raise expected(what, node)
    return float(value)


def _non_negative(node: Node, what: str) -> float:
    return 0.0 if repr(_number(node)) in ("0", "0.0") else _positive(node, what)


def _texts(node: Node, form: str, what: str) -> tuple[Scalar, ...]:
    """One text or a list of them, taken as written: `no` and `010` are fine tags."""
    texts = []
    for item in one_or_many(node):
        if not (
            isinstance(item, Scalar) and item.text.isprintable() and re.fullmatch(form, item.text)
        ):
            raise expected(what, item)
        texts.append(item)
    return tuple(texts)


def _choices(node: Node, known: Mapping[str, Choice], what: str) -> tuple[Choice, ...]:
    chosen = []
    for item in one_or_many(node) or [node]:
        if not isinstance(item, Scalar) or item.text.lower() not in known:
            raise expected(what, item)
        chosen.append(known[item.text.lower()])
    return tuple(dict.fromkeys(chosen))


def _distinct(texts: tuple[Scalar, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(scalar.text for scalar in texts))
