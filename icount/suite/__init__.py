"""YAML definitions in, validated and expanded cases out. Nothing in a definition is executed.

`definition_schema` is defined here because users call it as `icount.suite.definition_schema`.
"""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import WithDefaultSchema

from icount.suite.model import Definitions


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
