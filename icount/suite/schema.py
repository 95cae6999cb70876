"""The parts of the JSON Schema that tells editors about a definition file."""

from collections.abc import Sequence
from typing import Any

from pydantic import (
    BaseModel,
)
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import WithDefaultSchema

from icount.suite.cpp import KEYS
from icount.suite.fields import TOLERANCES
from icount.thresholds import METRICS

Shape = dict[str, Any]
TEXT: Shape = {"type": "string"}
POSITIVE: Shape = {"type": "number", "exclusiveMinimum": 0}
_THRESHOLD: Shape = {"type": "string", "pattern": r"[0-9.] *(%|[xX]|instr)"}


def one_or_many(item: Shape) -> Shape:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _keys(names: Sequence[str], value: Shape) -> Shape:
    properties = dict.fromkeys(names, value)
    return {"type": "object", "properties": properties, "additionalProperties": False}


TEXTS = one_or_many(TEXT)
CPP = _keys(KEYS, TEXT) | {"required": ["stmt"]}
_NON_NEGATIVE: Shape = {"type": ["number", "string"], "minimum": 0}  # to YAML 1.1, 1e-3 is text
THRESHOLDS: Shape = {"anyOf": [_THRESHOLD, _keys(METRICS, _THRESHOLD)]}
TOLERANCE: Shape = {"anyOf": [{"type": "boolean"}, _NON_NEGATIVE, _keys(TOLERANCES, _NON_NEGATIVE)]}


class ShortForms:
    """Tells editors that a variant may be only a statement, and `variants` only a list of names."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        variant = {"anyOf": [handler(schema)["additionalProperties"], {"type": ["string", "null"]}]}
        return {
            "description": "Implementations of the same work, by name, which are timed together.",
            "anyOf": [
                {"type": "object", "additionalProperties": variant},
                {"type": "array", "items": TEXT},
            ],
        }


class _EditorSchema(GenerateJsonSchema):
    """Leaves out the defaults, which are internal values, and the titles, which repeat the keys."""

    def default_schema(self, schema: WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def for_editors(model: type[BaseModel]) -> Shape:
    schema = model.model_json_schema(schema_generator=_EditorSchema)
    return {"$schema": _EditorSchema.schema_dialect, **schema}
