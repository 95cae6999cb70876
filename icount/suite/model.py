"""The keys of a definition file, each with its reader, its shape and its description."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, PlainValidator, field_validator, model_validator

from icount.metrics import METRICS, Thresholds
from icount.suite import fields
from icount.suite.case import Backward, Mode, Tolerance
from icount.suite.cpp import KEYS, Cpp, read_cpp
from icount.suite.faults import MAX_THREADS, Fault, quote
from icount.suite.nodes import Items, Node, Scalar, Table, expected
from icount.suite.params import Params, read_params
from icount.suite.snippets import Code, read_code

Shape = dict[str, Any]
"""A piece of JSON Schema."""

_TEXT: Shape = {"type": "string"}
_POSITIVE: Shape = {"type": "number", "exclusiveMinimum": 0}
_NON_NEGATIVE: Shape = {"type": ["number", "string"], "minimum": 0}  # to YAML 1.1, 1e-3 is text
_PYTHON_ONLY = ("setup", "teardown", "before_each", "context", "modes", "backward")


def _one_or_many(item: Shape) -> Shape:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _mapping(names: Iterable[str], value: Shape) -> Shape:
    properties = dict.fromkeys(names, value)
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _thresholds() -> Shape:
    one = {"type": "string", "pattern": r"[0-9.] *(%|[xX]|instr)"}
    return {"anyOf": [one, _mapping(METRICS, one)]}


_TEXTS = _one_or_many(_TEXT)
_CPP = _mapping(KEYS, _TEXT) | {"required": ["stmt"]}
_TOLERANCE = {
    "anyOf": [{"type": "boolean"}, _NON_NEGATIVE, _mapping(fields.TOLERANCES, _NON_NEGATIVE)]
}


@dataclass(frozen=True, eq=False)
class _Key:
    """An annotation that gives a field its reader, and its entry in the JSON Schema."""

    read: Callable[[Any], Any]
    shape: Shape | Callable[[], Shape]
    description: str

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return PlainValidator(self.read).__get_pydantic_core_schema__(Any, handler)

    def __get_pydantic_json_schema__(self, core: Any, handler: Any) -> Shape:
        shape = self.shape() if callable(self.shape) else self.shape
        return {"description": self.description, **shape}


class _ShortForms:
    """Tells editors that a variant may be only a statement, and `variants` only a list of names."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        variant = {"anyOf": [handler(schema)["additionalProperties"], {"type": ["string", "null"]}]}
        return {
            "description": "Implementations of the same work, by name, which are timed together.",
            "anyOf": [
                {"type": "object", "additionalProperties": variant},
                {"type": "array", "items": _TEXT},
            ],
        }


def _code(key: str, description: str) -> _Key:
    return _Key(partial(read_code, key), _TEXT, description)


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, node: Node) -> dict[str, Node]:
        node = cls._long_form(node)
        if not isinstance(node, Table):
            main = "stmt" if "stmt" in cls.model_fields else "benchmarks"
            raise expected(f"keys such as `{main}:`", node)
        # A key without a value, as when its lines are commented out, counts as left out.
        return {
            key: value
            for key, value in node.values.items()
            if not (isinstance(value, Scalar) and value.is_null and key in cls.model_fields)
        }

    @classmethod
    def _long_form(cls, node: Node) -> Node:
        """Writes a section's short form out."""
        return node


class _Implementation(_Section):
    """The keys that a benchmark and a variant both have."""

    stmt: Annotated[Code | None, _code("stmt", "The Python that is measured.")] = None
    setup: Annotated[Code | None, _code("setup", "Unmeasured Python, run once first.")] = None
    teardown: Annotated[
        Code | None, _code("teardown", "Unmeasured Python, run once last, even after an error.")
    ] = None
    before_each: Annotated[
        Code | None, _code("before_each", "Unmeasured Python, run before every call.")
    ] = None
    context: Annotated[
        Code | None, _code("context", "A context manager, like torch.inference_mode().")
    ] = None
    modes: Annotated[
        tuple[Mode, ...],
        _Key(
            fields.read_modes,
            _one_or_many({"enum": list(fields.MODES)}),
            "How the statement is run; eager unless given.",
        ),
    ] = ("eager",)
    tags: Annotated[tuple[str, ...], _Key(fields.read_tags, _TEXTS, "Labels for --tag.")] = ()
    timeout: Annotated[
        float | None,
        _Key(
            fields.read_timeout,
            {"anyOf": [_POSITIVE, _TEXT]},
            "The longest that one measurement may take: 30, 30s or 2m.",
        ),
    ] = None
    requires: Annotated[
        tuple[str, ...],
        _Key(fields.read_requires, _TEXTS, "Skip unless the build has: cuda, scipy, torch>=2.5."),
    ] = ()
    aliases: Annotated[
        tuple[Scalar, ...],
        _Key(fields.read_aliases, _TEXTS, "Former names or ids; {n} stands for the value of n."),
    ] = ()


class Variant(_Implementation):
    """One implementation of a benchmark. Its `setup` runs after the benchmark's."""

    imports: Annotated[
        tuple[str, ...],
        _Key(fields.read_imports, _TEXTS, "Modules for this variant, which is skipped without."),
    ] = ()

    @classmethod
    def _long_form(cls, node: Node) -> Node:
        if isinstance(node, Scalar):
            return Table({"stmt": node}, {"stmt": node.line}, node.line)
        return node


class Benchmark(_Implementation):
    """A statement to measure: one case for each row of parameters and each way to run it."""

    model_config = ConfigDict(
        json_schema_extra={"anyOf": [{"required": [key]} for key in ("stmt", "cpp", "variants")]}
    )

    params: Annotated[
        Params,
        _Key(
            read_params,
            _one_or_many({"type": "object"}),
            "Variables: lists of values to cross, or a list of rows.",
        ),
    ] = Params()
    threads: Annotated[
        tuple[int, ...],
        _Key(
            fields.read_threads,
            _one_or_many({"type": "integer", "minimum": 1, "maximum": MAX_THREADS}),
            "Threads for torch and BLAS; 1 unless given.",
        ),
    ] = (1,)
    backward: Annotated[
        tuple[Backward, ...],
        _Key(
            fields.read_backward,
            _one_or_many({"enum": [False, True, "both"]}),
            "false is the forward pass, true the backward pass alone, both the two.",
        ),
    ] = (False,)
    cpp: Annotated[
        Cpp | None, _Key(read_cpp, _CPP, "The same in C++ against libtorch, as one more case.")
    ] = None
    threshold: Annotated[
        Thresholds,
        _Key(
            fields.read_threshold,
            _thresholds,
            "The largest change that does not matter: 1%, 1.3x or 20instr.",
        ),
    ] = Thresholds()
    cold: Annotated[
        bool, _Key(fields.read_flag, {"type": "boolean"}, "Measure the first call.")
    ] = False
    weight: Annotated[
        float, _Key(fields.read_weight, _POSITIVE, "Each case's share in a suite's summary.")
    ] = 1.0
    variants: Annotated[dict[str, Variant], _ShortForms()] = {}
    variants_from: Annotated[
        str | None, _Key(fields.read_name, _TEXT, "The parameter whose values are the variants.")
    ] = None
    same_output: Annotated[
        Tolerance | None,
        _Key(fields.read_tolerance, _TOLERANCE, "Fail a variant whose output is not the first's."),
    ] = None

    @property
    def has_variants(self) -> bool:
        return bool(self.variants or self.variants_from)

    @field_validator("variants", mode="before")
    @classmethod
    def _by_name(cls, node: Node) -> dict[str, Node]:
        if isinstance(node, Items):
            return dict.fromkeys(fields.read_names(node), Table({}, {}, node.line))
        if not isinstance(node, Table) or not node.values:
            raise expected("statements by name, like {torch: x @ y, numpy: a @ b}", node)
        for name, line in node.key_lines.items():
            if name in ("stmt", "setup", "teardown", "same_output"):
                raise Fault(
                    line, f"`{name}` is a key, so it names no variant: check its indentation"
                )
        return node.values

    @model_validator(mode="after")
    def _has_one_kind_of_variants(self) -> "Benchmark":
        if self.variants and self.variants_from:
            raise ValueError("`variants` and `variants_from` exclude each other: keep one")
        if (name := self.variants_from) is not None and name not in self.params.names:
            raise ValueError(f"`variants_from` must name one of its `params`, not {quote(name)}")
        return self

    @model_validator(mode="after")
    def _has_a_statement(self) -> "Benchmark":
        if self.stmt:
            return self
        for name, variant in self.variants.items():
            if not variant.stmt:
                raise ValueError(
                    f"the variant {quote(name)} has no statement: add `stmt: CODE` to it, "
                    "or to the benchmark"
                )
        if self.variants:
            return self
        if not self.cpp:
            raise ValueError("there is no statement: add `stmt: CODE`")
        if unused := [key for key in _PYTHON_ONLY if key in self.model_fields_set]:
            raise ValueError(
                f"`{unused[0]}` applies only to a Python `stmt`: add one, or do this in `cpp`"
            )
        return self


class Definitions(_Section):
    """A file of icount benchmarks."""

    imports: Annotated[
        tuple[str, ...],
        _Key(fields.read_imports, _TEXTS, "Modules loaded once, and in scope like torch."),
    ] = ()
    path: Annotated[
        tuple[Scalar, ...],
        _Key(fields.read_path, _TEXTS, "Folders added to sys.path, relative to this file."),
    ] = ()
    setup: Annotated[
        Code | None, _code("setup", "Unmeasured Python, run before each benchmark's own setup.")
    ] = None
    teardown: Annotated[
        Code | None, _code("teardown", "Unmeasured Python, run after each benchmark's own.")
    ] = None
    benchmarks: dict[str, Benchmark]

    @field_validator("benchmarks", mode="before")
    @classmethod
    def _by_name(cls, node: Node) -> dict[str, Node]:
        if not isinstance(node, Table):
            raise expected("benchmarks by name, like `add: {stmt: x + y}`", node)
        if not node.values:
            raise Fault(node.line, "there are none: add one like `add: {stmt: x + y}`")
        return node.values
