"""Reads the arguments of a logged call, `((T([8], f16), 2), {})`, without running them."""

import ast
import math
import re
import warnings
from typing import Any

from icount.importers.workloads.calls import (
    BY_SHORT_NAME,
    BY_TORCH_NAME,
    Call,
    Constant,
    Device,
    Dtype,
    Sparsity,
    Tensor,
)
from icount.results.formats.records import quoted

_WORD = r"[A-Za-z_]\w{0,199}"
OPERATOR = re.compile(rf"(?:torch\.ops\.)?({_WORD})(?:\.|::)({_WORD})(?:\.({_WORD}))?", re.ASCII)

MAX_TEXT = 1 << 20
MAX_DEPTH = 4
MAX_DIMENSIONS = 64
_INT64 = 1 << 63
_NUMBERS = {"inf": math.inf, "nan": math.nan}
_SPARSE_LAYOUTS = ("sparse_coo", "sparse_csr", "sparse_csc")
_CONSTANTS = (
    *("strided", *_SPARSE_LAYOUTS, "sparse_bsr", "sparse_bsc"),
    *("contiguous_format", "preserve_format", "channels_last", "channels_last_3d"),
)
_DEVICE = re.compile(r"(?:torch\.device\(['\"])?(cpu|cuda|meta|mps|xpu)(?::\d+)?(?:['\"]\))?")
_EXAMPLE = "((T([8, 4], f32), 2), {})"


class Malformed(Exception):
    """The cause alone. The reader adds the place."""


def operator_name(text: str) -> str:
    found = OPERATOR.fullmatch(text)
    if not found:
        raise Malformed(f"{quoted(text)} does not name an operator, as aten.add.Tensor does")
    return f"{found[1]}.{found[2]}.{found[3] or 'default'}"


def parse_call(op: str, text: str) -> Call:
    match _tree(text):
        case ast.Tuple([ast.Tuple(args) | ast.List(args), ast.Dict(keys, values)]):
            kwargs = {_keyword(key): _value(value) for key, value in zip(keys, values, strict=True)}
            if isinstance(kwargs.get("dtype"), str):
                kwargs["dtype"] = _dtype(kwargs["dtype"])
            return Call(op, tuple(map(_value, args)), kwargs)
    raise Malformed(f"expected a tuple of arguments and a dict of keywords, like {_EXAMPLE}")


def _tree(text: str) -> ast.expr:
    if not text:
        raise Malformed("the arguments are missing")
    if len(text) > MAX_TEXT:
        raise Malformed(f"the arguments are over the limit of {MAX_TEXT:,} characters")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError) as error:
        cut = text.count("(") > text.count(")")
        cause = "they are cut off" if cut else getattr(error, "msg", error)
        raise Malformed(f"cannot read the arguments {quoted(text)}: {cause}") from None
    except (RecursionError, MemoryError):
        raise Malformed("the arguments are nested too deeply") from None


def _keyword(node: ast.expr | None) -> str:
    match node:
        case ast.Constant(str(name)) if re.fullmatch(_WORD, name, re.ASCII):
            return name
    raise Malformed("a keyword must be a name in quotes, like 'dim'")


def _value(node: ast.expr, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise Malformed("the arguments are nested too deeply")
    match node:
        case ast.Constant(str(text)):
            return Device(found[1]) if (found := _DEVICE.fullmatch(text)) else text
        case ast.Constant(int(number)) if number >= 2 * _INT64:
            raise Malformed("an integer does not fit in 64 bits")
        case ast.Constant(int() | float() | complex() | None):
            return node.value
        case ast.List(items) | ast.Tuple(items):
            return [_value(item, depth + 1) for item in items]
        case ast.Name(name) if name in BY_SHORT_NAME or name in _NUMBERS:
            return BY_SHORT_NAME.get(name) or _NUMBERS[name]
        case ast.Attribute(ast.Name("torch" | "th"), name) if name in BY_TORCH_NAME:
            return BY_TORCH_NAME[name]
        case ast.Attribute(ast.Name("torch" | "th"), name) if name in _CONSTANTS:
            return Constant(name)
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() | complex()) | ast.Name("inf")):
            return -_value(node.operand)
        case ast.BinOp(left, ast.Add() | ast.Sub(), ast.Constant(complex() as imaginary)):
            if isinstance(real := _value(left, depth + 1), int | float):
                return real + imaginary if isinstance(node.op, ast.Add) else real - imaginary
        case ast.Call(ast.Attribute(ast.Name("torch"), "device"), [ast.Constant(str(text))]):
            if found := _DEVICE.fullmatch(text):
                return Device(found[1])
        case ast.Call(ast.Name("T" | "ST" as kind)):
            return _tensor(kind, node, depth)
    try:
        source = quoted(ast.unparse(node))
    except (RecursionError, ValueError):
        source = "an expression"
    raise Malformed(f"{source} is not a tensor, number, string, list, dtype or layout")


def _tensor(kind: str, node: ast.Call, depth: int) -> Tensor:
    args = [_value(arg, depth + 1) for arg in node.args]
    kwargs = {str(word.arg): _value(word.value, depth + 1) for word in node.keywords}
    try:
        return _dense(*args, **kwargs) if kind == "T" else _sparse(*args, **kwargs)
    except TypeError:
        form = "stride=(1, 8)" if kind == "T" else "torch.sparse_coo, True, 5"
        raise Malformed(f"a tensor is written like {kind}([8, 4], f32, {form})") from None


def _dense(size: object, dtype: object, stride: object = None) -> Tensor:
    shape = _sizes(size, "sizes")
    steps = None if stride is None else _sizes(stride, "strides")
    if steps is not None and len(steps) != len(shape):
        raise Malformed(f"a tensor has {len(shape)} sizes and {len(steps)} strides")
    return Tensor(shape, _dtype(dtype), steps)


def _sparse(
    size: object,
    dtype: object,
    layout: object,
    is_coalesced: object,
    nnz: object = None,
    dense_dim: object = 0,
) -> Tensor:
    shape = _sizes(size, "sizes")
    if not isinstance(layout, Constant) or layout.name not in _SPARSE_LAYOUTS:
        raise Malformed(f"a sparse tensor's layout must be one of {', '.join(_SPARSE_LAYOUTS)}")
    stored, dense = _sizes([nnz or 0, dense_dim], "nnz and dense_dim")
    if dense >= len(shape) or math.prod(shape) >= _INT64:
        raise Malformed(f"no sparse tensor can have the sizes {list(shape)}")
    sparsity = Sparsity(layout, bool(is_coalesced), None if nnz is None else stored, dense)
    return Tensor(shape, _dtype(dtype), sparsity=sparsity)


def _sizes(value: object, what: str) -> tuple[int, ...]:
    if not isinstance(value, list) or not all(type(n) is int and 0 <= n < _INT64 for n in value):
        raise Malformed(f"a tensor's {what} must be whole numbers, none of them negative")
    if len(value) > MAX_DIMENSIONS:
        raise Malformed(f"a tensor has more than {MAX_DIMENSIONS} dimensions")
    return tuple(value)


def _dtype(value: object) -> Dtype:
    dtype = BY_SHORT_NAME.get(value) if isinstance(value, str) else value
    if not isinstance(dtype, Dtype):
        raise Malformed(f"{quoted(str(value))} is not a dtype, such as f32")
    return dtype
