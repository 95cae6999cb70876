"""Which calls the user wants, and in what form."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from icount.errors import InputError
from icount.plurals import Texts, comma_separated
from icount.suite.faults import did_you_mean, first_few
from icount.workloads.dtypes import Dtype, floating_dtype

_MODULE = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")


@dataclass(frozen=True)
class Choice:
    ops: tuple[str, ...]
    top: int | None
    dtype: Dtype | None
    max_elements: int | None
    imports: tuple[str, ...]

    @classmethod
    def parse(
        cls,
        op: Texts,
        top: int | None,
        dtype: str | None,
        max_elements: int | None,
        imports: Texts,
    ) -> "Choice":
        for name, value in (("--top", top), ("--max-elements", max_elements)):
            if value is not None and value < 1:
                raise InputError(f"{name} must be above zero, not {value}")
        for module in (modules := comma_separated(imports)):
            if not _MODULE.fullmatch(module):
                raise InputError(f"--import '{module}' is not the name of a module")
        ops = tuple(pattern.replace("::", ".") for pattern in comma_separated(op))
        return cls(ops, top, floating_dtype(dtype) if dtype else None, max_elements, modules)


def chosen_ops(patterns: Sequence[str], names: Iterable[str]) -> set[str]:
    """`add`, `aten.add`, `add.Tensor` and `aten.add.Tensor` all choose the last."""
    spellings = {}
    for op in names:
        space, name, overload = op.split(".")
        spellings[op] = [name, f"{space}.{name}", f"{name}.{overload}", op]
    return _chosen("--op", patterns, spellings)


def chosen_models(patterns: Sequence[str], names: Iterable[str]) -> set[str]:
    return _chosen("--model", patterns, {name: [name.rpartition("/")[2], name] for name in names})


def _chosen(option: str, patterns: Sequence[str], spellings: dict[str, list[str]]) -> set[str]:
    """A pattern that chooses nothing is refused, since it is most likely a slip."""
    chosen: set[str] = set()
    for pattern in patterns:
        glob = pattern.casefold().replace("[", "[[]")
        found = {
            name
            for name, forms in spellings.items()
            if any(fnmatchcase(form.casefold(), glob) for form in forms)
        }
        if not found:
            known = sorted({forms[0] for forms in spellings.values()})
            near = did_you_mean(pattern, (form for forms in spellings.values() for form in forms))
            some = first_few(known, 10)
            raise InputError(f"{option} '{pattern}' matches nothing: {near or f'there are {some}'}")
        chosen |= found
    return chosen if patterns else set(spellings)
