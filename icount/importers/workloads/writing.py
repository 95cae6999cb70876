"""Writes calls as a definition file that needs nothing but torch."""

import functools
import hashlib
import itertools
import json
import keyword
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from icount.errors import InputError
from icount.importers.workloads.calls import Call, Tensor, arguments, leaves, spelled
from icount.measure.build import WORKER
from icount.results.reading import File, Kind
from icount.suite.faults import MAX_CASES, MAX_FILE_BYTES

TITLE = "# Operator calls, written by icount. The weight of a case is its number of calls."
GENERATED_SUITE = Kind(lambda file: file.head.startswith(TITLE.encode()), File.text)

_SHAPES_IN_ID, _DIMENSIONS_IN_ID = 3, 8
_PLAIN = re.compile(r"[A-Za-z_][\w./-]*", re.ASCII)
_NULLS = ("null", "none")
# What these leave in their first argument does not depend on what it held.
_OVERWRITING = ("copy", "fill", "zero", "bernoulli", "uniform", "normal", "random", "exponential")


class ReplayCase(NamedTuple):
    call: Call
    weight: int
    models: tuple[str, ...]
    reasons: tuple[str, ...]


def case_id(call: Call) -> str:
    """`aten.add.Tensor[f32=8x4,4,call=HASH]`. Stored baselines depend on it: it must not change."""
    labels, last = [], None
    for tensor in call.tensors[:_SHAPES_IN_ID]:
        shape = "x".join(map(str, tensor.shape[:_DIMENSIONS_IN_ID])) or "0d"
        labels.append(shape if tensor.dtype == last else f"{tensor.dtype.short}={shape}")
        last = tensor.dtype
    labels.append(f"call={hashlib.sha256(call.text.encode()).hexdigest()[:8]}")
    return f"{call.op.removesuffix('.default')}[{','.join(labels)}]"


def suite_text(cases: Sequence[ReplayCase], imports: Sequence[str], path: Sequence[str]) -> str:
    lines = [TITLE]
    lines += [f"{key}: {_list(v)}" for key, v in (("imports", imports), ("path", path)) if v]
    lines += ["setup: |", *(f"  {line}".rstrip() for line in _helpers()), "", "benchmarks:"]
    for case in cases:
        lines += _benchmark(case)
    text = "\n".join(lines) + "\n"
    if len(text.encode()) > MAX_FILE_BYTES or len(cases) > MAX_CASES:
        raise InputError(
            f"{len(cases):,} cases in {len(text) / 2**20:.1f} MiB are over the limits of a "
            f"definition file, {MAX_CASES:,} cases and {MAX_FILE_BYTES >> 20} MiB: "
            "choose fewer with --model, --op or --top"
        )
    return text


@functools.cache
def _helpers() -> list[str]:
    source = (WORKER / "replay.py").read_text(encoding="utf-8")
    return source.partition("import torch\n\n")[2].replace("\n\n\n", "\n\n").splitlines()


def case_code(call: Call) -> dict[str, str]:
    """Its `setup`, `before_each` and `stmt`, of which the first two may be empty."""
    names = _names()
    inputs: dict[str, str] = {}
    changed: list[str] = []
    written = _mutated_arguments(call)

    def spell(value: Any) -> str:
        if not any(isinstance(leaf, Tensor) for leaf in leaves(value)):
            return spelled(value)
        name = next(names)
        inputs[name] = spelled(value, _maker)
        if any(value is other for other in written):
            changed.append(f"*{name}" if isinstance(value, list) else name)
        return name

    stmt = f"{_function(call.op)}({arguments(call.args, call.kwargs, spell)})"
    setup = [f"{name} = {made}" for name, made in inputs.items()]
    setup += [f"saved = Saved({', '.join(changed)})"] * bool(changed)
    restore = "saved.restore()" * bool(changed)
    return {"setup": "; ".join(setup), "before_each": restore, "stmt": stmt}


def _benchmark(case: ReplayCase) -> Iterator[str]:
    yield f"  {case_id(case.call)}:"
    if case.reasons:
        yield f"    # {'; '.join(case.reasons)}"
    for key, source in case_code(case.call).items():
        yield from _code(key, source)
    yield f"    weight: {case.weight}"
    yield f"    tags: {_list(_tags(case.models))}"


def _mutated_arguments(call: Call) -> list[Any]:
    in_place = call.name.startswith("__i") if call.name.endswith("__") else call.name.endswith("_")
    positions = (0,) * in_place if call.written is None else call.written
    if call.stem in _OVERWRITING:
        return []
    return [call.args[at] for at in positions if at < len(call.args)]


def _names() -> Iterator[str]:
    yield from "abcdefghijklmnopqrstuvwxyz"
    yield from (f"t{number}" for number in itertools.count(27))


def _maker(tensor: Tensor) -> str:
    values = "".join(f", {name}={value}" for name, value in tensor.values.items())
    return f"{str(tensor)[:-1]}{values * (not tensor.sparsity)})"


def _function(op: str) -> str:
    code = "torch.ops"
    for part in op.split("."):
        code = f'getattr({code}, "{part}")' if keyword.iskeyword(part) else f"{code}.{part}"
    return code


def _code(key: str, source: str) -> Iterator[str]:
    if ": " in source or " #" in source:
        yield from (f"    {key}: |", f"      {source}")
    elif source:
        yield f"    {key}: {source}"


def _tags(models: Sequence[str]) -> list[str]:
    """`TIMM/resnet18` is also tagged `resnet18`."""
    names = (name for model in models for name in (model.rpartition("/")[2], model) if name)
    return list(dict.fromkeys(re.sub(r"[\s,]+", "_", name) for name in names))


def _list(texts: Sequence[str]) -> str:
    plain = (t if _PLAIN.fullmatch(t) and t.lower() not in _NULLS else _quoted(t) for t in texts)
    return f"[{', '.join(plain)}]"


def _quoted(text: str) -> str:
    visible = "".join(char if char.isprintable() else "_" for char in text)
    return json.dumps(visible, ensure_ascii=False)
