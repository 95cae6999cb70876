"""The spelling of ids. Stored baselines depend on it, so it must not change."""

import json
import re
from collections.abc import Mapping
from typing import Any

DEFAULT_LABELS = {"mode": "eager", "backward": "False", "threads": "1"}
"""These join an id only where they differ."""

_BARE = re.compile(r"""[^\s,=\[\]{}"'\\]+""")
_OTHER_TYPE = re.compile(r"True|False|None|nan|-?(inf|[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?)")


def brackets(labels: Mapping[str, str]) -> str:
    """`[m=2,n=4]`, or nothing where there are no labels."""
    return f"[{_pairs(labels)}]" if labels else ""


def format_value(value: Any) -> str:
    """Python's spelling without spaces. Text is quoted only where it could be mistaken."""
    if isinstance(value, str):
        return _format_text(value)
    if isinstance(value, list):
        return f"[{','.join(map(format_value, value))}]"
    if isinstance(value, dict):
        return f"{{{_pairs({_format_text(k): format_value(v) for k, v in value.items()})}}}"
    return repr(value)


def _pairs(labels: Mapping[str, str]) -> str:
    return ",".join([f"{name}={labels[name]}" for name in sorted(labels)])


def _format_text(text: str) -> str:
    if not text.isprintable():
        return json.dumps(text)
    if _BARE.fullmatch(text) and not _OTHER_TYPE.fullmatch(text):
        return text
    return json.dumps(text, ensure_ascii=False)
