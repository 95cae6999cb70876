"""The repository's shape: its layout, and that it declares what it imports."""

import ast
import functools
import importlib.metadata
import os
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness import ROOT

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PACKAGE, TESTS = ROOT / "icount", ROOT / "tests"
OWN = {"icount", "icount_stats", "_icount_worker"}
# Each is a requirement of the module beside it, which chooses the version that fits.
COMES_WITH = {
    "markupsafe": "jinja2",
    "pydantic_core": "pydantic",
    "tomli": "pytest",
    "tvm_ffi": "tvm",
}


@functools.cache
def providers():
    """Python 3.10's `packages_distributions` knows only those that setuptools built."""
    found = {}
    for each in importlib.metadata.distributions():
        tops = {file.parts[0].partition(".")[0] for file in each.files or ()}
        for module in tops.union((each.read_text("top_level.txt") or "").split()):
            found.setdefault(module, []).append(each.metadata["Name"])
    return found


def folders(top):
    """Each folder with its files, without caches."""
    for folder, inner, files in os.walk(top):
        inner[:] = [name for name in inner if not name.startswith((".", "__pycache__"))]
        yield Path(folder), files


def names(requirements):
    return {canonicalize_name(Requirement(text).name) for text in requirements}


def for_users():
    extras = PROJECT["optional-dependencies"].values()
    return names(PROJECT["dependencies"]).union(*map(names, extras))


def for_developers():
    lines = (ROOT / "requirements-dev.txt").read_text().splitlines()
    return names(line for line in lines if line and not line.startswith("#"))


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def undeclared(files, declared, local=()):
    """The third-party modules that no declared distribution provides, each with an importer."""
    found = {module: str(file) for file in files for module in imports(file)}
    assert found
    return {
        module: file
        for module, file in found.items()
        if module not in {*sys.stdlib_module_names, "tomllib", *OWN, *local}
        and declared.isdisjoint(names(providers().get(COMES_WITH.get(module, module), [])))
    }


def test_an_undeclared_import_is_found(tmp_path):
    file = tmp_path / "module.py"
    file.write_text("import os, yaml\nfrom . import near\ndef f(): from psutil import Process")
    assert undeclared([file], {"pyyaml"}) == {"psutil": str(file)}


def test_the_package_declares_all_that_it_imports():
    files = [*PACKAGE.rglob("*.py"), *(ROOT / "analysis" / "icount_stats").rglob("*.py")]
    assert undeclared(files, for_users()) == {}


def test_the_development_requirements_hold_all_that_tests_and_scripts_import():
    tops = ("tests", "benchmarks", "scripts", "analysis", "action")
    files = [file for top in tops for file in (ROOT / top).rglob("*.py")]
    local = {name for file in files for name in (file.stem, file.parent.name)}
    # Whoever runs scripts/fuzz.py installs its fuzzer.
    assert undeclared(files, for_developers(), local).keys() == {"atheris"}


def test_the_development_requirements_pin_all_that_the_package_needs():
    assert for_users() - for_developers() == set()


def test_there_are_at_most_ten_packages_and_four_loose_modules():
    packages = {file.relative_to(PACKAGE).parts[0] for file in PACKAGE.glob("*/**/*.py")}
    loose = {file.stem for file in PACKAGE.glob("*.py")} - {"__init__", "__main__"}
    assert 0 < len(packages) <= 10, packages
    assert len(loose) <= 4, loose


@pytest.mark.parametrize("top", [PACKAGE, TESTS], ids=lambda top: top.name)
def test_no_folder_has_more_than_25_files(top):
    sizes = {folder: len(files) for folder, files in folders(top)}
    assert len(sizes) > 10
    assert {folder: size for folder, size in sizes.items() if size > 25} == {}


def test_the_tests_mirror_the_packages():
    tested = {file.parent.relative_to(TESTS) for file in TESTS.glob("*/**/test_*.py")}
    others = {folder.parts[0] for folder in tested if not (PACKAGE / folder).is_dir()}
    assert others == {"analysis", "docs", "end_to_end"}
