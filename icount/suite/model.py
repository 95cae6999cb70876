"""The keys of a definition file: how each is read, and how editors are told about it."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    PlainValidator,
    WithJsonSchema,
    field_validator,
    model_validator,
)
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import WithDefaultSchema

from icount.suite import fields
from icount.suite.case import Backward, Mode, Tolerance
from icount.suite.cpp import KEYS, Cpp, read_cpp
from icount.suite.faults import Fault, quote
from icount.suite.limits import MAX_THREADS
from icount.suite.nodes import Items, Node, Scalar, Table, expected
from icount.suite.params import Params, read_params
from icount.suite.snippets import Code, read_code
from icount.thresholds import Thresholds

_Schema = dict[str, Any]
_PYTHON_ONLY = ("setup", "before_each", "context", "modes", "backward")
_TEXT: _Schema = {"type": "string"}
_POSITIVE: _Schema = {"type": "number", "exclusiveMinimum": 0}
_THRESHOLD: _Schema = {"type": "string", "pattern": r"[0-9.] *(%|[xX]|instr)"}


def _one_or_many(item: _Schema) -> _Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


_TEXTS = _one_or_many(_TEXT)
_CPP: _Schema = {
    "type": "object",
    "properties": dict.fromkeys(KEYS, _TEXT),
    "required": ["stmt"],
    "additionalProperties": False,
}
_NON_NEGATIVE: _Schema = {"type": ["number", "string"], "minimum": 0}  # to YAML 1.1, 1e-3 is text
_TOLERANCE: _Schema = {
    "anyOf": [
        {"type": "boolean"},
        _NON_NEGATIVE,
        {
            "type": "object",
            "properties": dict.fromkeys(("rtol", "atol"), _NON_NEGATIVE),
            "additionalProperties": False,
        },
    ]
}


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


class _Key:
    """An annotation that gives a field its reader, and its entry in the JSON Schema."""

    def __init__(self, read: Callable[[Any], Any], schema: _Schema, description: str) -> None:
        self._reader = PlainValidator(read)
        self._schema = WithJsonSchema({"description": description, **schema})

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return self._reader.__get_pydantic_core_schema__(Any, handler)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        return self._schema.__get_pydantic_json_schema__(schema, handler)


def _code(key: str, description: str) -> _Key:
    return _Key(partial(read_code, key), _TEXT, description)


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, node: Node) -> dict[str, Node]:
        node = cls._keys(node)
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
    def _keys(cls, node: Node) -> Node:
        """Writes a section's short form out."""
        return node


class _Implementation(_Section):
    """The keys that a benchmark and a variant both have."""

    stmt: Annotated[Code | None, _code("stmt", "The Python that is measured.")] = None
    setup: Annotated[Code | None, _code("setup", "Unmeasured Python, run once first.")] = None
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
    def _keys(cls, node: Node) -> Node:
        return (
            Table({"stmt": node}, {"stmt": node.line}, node.line)
            if isinstance(node, Scalar)
            else node
        )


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
            "torch's intra-op threads; 1 unless given.",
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
            {
                "anyOf": [
                    _THRESHOLD,
                    {
                        "type": "object",
                        "properties": {"instructions": _THRESHOLD, "time": _THRESHOLD},
                        "additionalProperties": False,
                    },
                ]
            },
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
        str | None,
        _Key(fields.read_name, _TEXT, "The parameter whose values are the variants."),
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
            if name in ("stmt", "setup", "same_output"):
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
    benchmarks: dict[str, Benchmark]

    @field_validator("benchmarks", mode="before")
    @classmethod
    def _by_name(cls, node: Node) -> dict[str, Node]:
        if not isinstance(node, Table):
            raise expected("benchmarks by name, like `add: {stmt: x + y}`", node)
        if not node.values:
            raise Fault(node.line, "there are none: add one like `add: {stmt: x + y}`")
        return node.values


class _EditorSchema(GenerateJsonSchema):
    """Leaves out the defaults, which are internal values, and the titles, which repeat the keys."""

    def default_schema(self, schema: WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def definition_schema() -> dict[str, Any]:
    """The JSON Schema of a definition file, for editors. The loader checks more than it can."""
    schema = Definitions.model_json_schema(schema_generator=_EditorSchema)
    return {"$schema": _EditorSchema.schema_dialect, **schema}
