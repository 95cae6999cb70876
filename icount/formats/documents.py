"""Checks the parts of a JSON document that a reader relies on."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from icount.errors import InputError

# The constraint makes pydantic refuse half a surrogate pair, which could not be written again.
Text = Annotated[str, StringConstraints(min_length=0)]


class Shape(BaseModel):
    """Strict, so that neither `true` nor `"1,5"` passes for a number. Other keys are ignored."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False, frozen=True, defer_build=True)


_S = TypeVar("_S", bound=Shape)


def checked(shape: type[_S], value: Any, place: str) -> _S:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        fault = error.errors(include_url=False)[0]
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in fault["loc"])
        cause = {"missing": "is missing", "model_type": "should be an object"}.get(fault["type"])
        cause = cause or fault["msg"].removeprefix("Input ")
        raise InputError(f"{place}: {path.lstrip('.') or 'this'} {cause}") from None


def has_keys(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


def lists_objects_with(value: Any, *keys: str) -> bool:
    return isinstance(value, list) and any(has_keys(item, *keys) for item in value)


def fact(value: Any, *path: str) -> str | None:
    """A text that describes the machine. Such facts are optional, so a faulty one is unknown."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) and value and value.isprintable() else None
