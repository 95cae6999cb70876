"""YAML definitions in, validated and expanded cases out. Nothing in a definition is executed."""

from icount.suite.case import Case, Snippet
from icount.suite.loader import load_cases
from icount.suite.model import definition_schema
from icount.suite.selection import matches

__all__ = ["Case", "Snippet", "definition_schema", "load_cases", "matches"]
