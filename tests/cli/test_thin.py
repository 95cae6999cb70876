"""The command line can do nothing that a caller of the public API cannot."""

import ast
from pathlib import Path

import pytest

import icount.cli

MODULES = sorted(Path(icount.cli.__file__).parent.glob("*.py"))
WORDING = {"Page", "plural", "printable", "update_summary"}
"""These only lay out or word what is printed."""


def names_from_icount(module):
    for node in ast.walk(ast.parse(module.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name.startswith("icount."))
        elif isinstance(node, ast.ImportFrom):
            if node.module.startswith("icount") and not node.module.startswith("icount.cli"):
                yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "icount":
            yield node.attr


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.name)
def test_a_command_uses_only_public_names(module):
    assert set(names_from_icount(module)) - {*icount.__all__, *WORDING} == set()


def test_a_private_name_is_seen_however_it_is_reached(tmp_path):
    module = tmp_path / "command.py"
    module.write_text("import icount.git\nfrom icount.files import read\nicount.measure.shards")
    assert set(names_from_icount(module)) == {"icount.git", "read", "measure"}
