"""Which Python files hold benchmarks, and for which tool. They are read here, and never run."""

import ast
import contextlib
import os
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from icount.suite.faults import MAX_FILE_BYTES

Tool = Literal["pytest", "asv"]

ASV_NAME = re.compile(r"(Time|Timeraw|Mem|PeakMem|Track)[A-Z_].|(time|timeraw|(peak)?mem|track)_.")

_ASV_CONFIGS = ("asv.conf.json", "asv.conf.jsonc")
_BENCHMARK_DIR = re.compile(r'^(?:(?!//).)*?"benchmark_dir"\s*:\s*"([^"\n]*)"', re.MULTILINE)
_ASV_ARGUMENTS = re.compile(r"\b(params|setup_cache|parameterize)\b")
_A_TEST = re.compile(r"^[ \t]*(async +)?def +test", re.MULTILINE)
_MARKS = ("mark.benchmark", "mark.codspeed_benchmark")
_FOLDER_OF_BENCHMARKS = re.compile(
    r"(.*[_-])?(bench(es|marks?|marking)?|tests?|perf(ormance)?|asv)([_-].*)?", re.IGNORECASE
)


class Target(NamedTuple):
    """A file or folder that the user named, as one tool is to collect it."""

    tool: Tool
    path: Path
    files: tuple[Path, ...]
    """Those in it that look like that tool's benchmarks."""
    root: Path | None = None
    """asv's `benchmark_dir`."""
    node: str = ""
    """What follows the path in a pytest id, as in `::test_add`."""


def of_a_file(file: Path) -> Target:
    file = file.resolve()
    configured = _configured_root(file.parent)
    inside = configured and file.is_relative_to(configured) and not _is_for_pytest(file)
    if inside or _is_for_asv(file):
        return Target("asv", file, (file,), configured if inside else _package_root(file.parent))
    return Target("pytest", file, (file,))


def of_a_folder(folder: Path, files: Sequence[Path], yaml: Sequence[Path]) -> list[Target]:
    """Beside other definitions, a file with a `time_*` function may be one of their helpers."""
    folder, files = folder.resolve(), [file.resolve() for file in files]
    for_pytest = tuple(file for file in files if _is_for_pytest(file))
    has_tests = bool(for_pytest) or any(_A_TEST.search(text_of(file)) for file in files)
    mixed = has_tests or bool(yaml)
    roots: dict[Path, list[Path]] = {}
    configured = {parent: _configured_root(parent) for parent in {file.parent for file in files}}
    for file in files:
        if file in for_pytest or file.name == "conftest.py":
            continue
        if (root := configured[file.parent]) and file.is_relative_to(root):
            if all((part / "__init__.py").exists() for part in _between(root, file)):
                roots.setdefault(root, []).append(file)
        elif _is_for_asv(file) and not (mixed and _is_a_helper(file, [*files, *yaml])):
            roots.setdefault(_package_root(file.parent), []).append(file)
    for root, found in roots.items():  # a class may only inherit its benchmarks
        if (root / "__init__.py").exists() and not mixed and root not in configured.values():
            found[:] = [f for f in files if f.is_relative_to(root) and f.name != "__main__.py"]
    targets = [Target("asv", folder, tuple(found), root) for root, found in roots.items()]
    if for_pytest or (has_tests and not yaml and not targets):
        targets.insert(0, Target("pytest", folder, for_pytest))
    return targets


def project_of(path: Path) -> Path:
    """The top of the project that holds a file or folder."""
    for folder in (path, *path.parents):
        if any((folder / name).exists() for name in ("pyproject.toml", "setup.py", ".git")):
            return folder
    return path if path.is_dir() else path.parent


def own_code(file: Path, project: Path) -> Path:
    """What belongs to the benchmarks of this file, and not to the library that they measure."""
    folders = reversed([*_between(project, file)])
    return next((each for each in folders if _FOLDER_OF_BENCHMARKS.fullmatch(each.name)), file)


def text_of(file: Path) -> str:
    """Empty where it cannot be read, which the tool then reports in its own words."""
    with contextlib.suppress(OSError):
        if file.is_file() and file.stat().st_size <= MAX_FILE_BYTES:
            return file.read_bytes().decode("utf-8-sig", "replace")
    return ""


def parsed(file: Path) -> ast.Module | None:
    """None also where the build's Python is newer than this one."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text_of(file))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _between(top: Path, file: Path) -> list[Path]:
    """The folders below `top` that hold the file, innermost first."""
    return [folder for folder in file.parents if top in folder.parents]


def _is_for_pytest(file: Path) -> bool:
    text = text_of(file)
    if "benchmark" not in text or not _A_TEST.search(text):
        return False
    if (tree := parsed(file)) is None:
        return True
    names = ("benchmark", "codspeed_benchmark")
    return any(
        (isinstance(node, ast.arg) and node.arg in names)
        or (isinstance(node, ast.Attribute) and ast.unparse(node).endswith(_MARKS))
        for node in ast.walk(tree)
    )


def _is_for_asv(file: Path) -> bool:
    text = text_of(file)
    if not any(map(ASV_NAME.match, re.findall(r"\bdef +(\w+)", text))) or _A_TEST.search(text):
        return False
    if (tree := parsed(file)) is None or _ASV_ARGUMENTS.search(text):
        return True
    # Without parameters a benchmark takes no arguments, unlike a helper such as `time_it(f)`.
    bodies = [(tree.body, 0), *((n.body, 1) for n in tree.body if isinstance(n, ast.ClassDef))]
    return any(
        ASV_NAME.match(node.name) and len(node.args.args) - len(node.args.defaults) <= implicit
        for body, implicit in bodies
        for node in body
        if isinstance(node, ast.FunctionDef)
    )


def _is_a_helper(file: Path, others: Sequence[Path]) -> bool:
    """Whether another file may import it, or it uses such a function itself."""
    name = re.escape(file.parent.name if file.stem == "__init__" else file.stem)
    imported = re.compile(rf"\b(imports?|from)\b.*\b{name}\b|^\s*- *{name}\b", re.MULTILINE)
    called = re.findall(r"(?<!def )(?<![\w.])(\w+)\(", text_of(file))
    return any(ASV_NAME.match(each) for each in called if each.islower()) or any(
        imported.search(text_of(other)) for other in others if other != file
    )


def _configured_root(start: Path) -> Path | None:
    """The `benchmark_dir` of the nearest asv.conf.json, which is JSON with comments."""
    for folder in (start, *start.parents):
        for config in filter(os.path.isfile, (folder / name for name in _ASV_CONFIGS)):
            named = _BENCHMARK_DIR.search(text_of(config))
            return Path(os.path.realpath(folder / (named[1] if named else "benchmarks")))
    return None


def _package_root(folder: Path) -> Path:
    """The outermost package that is named like benchmarks, or else the outermost."""
    packages = [folder]
    while (packages[-1] / "__init__.py").exists() and packages[-1] != packages[-1].parent:
        if not (packages[-1].parent / "__init__.py").exists():
            break
        packages.append(packages[-1].parent)
    named = [each for each in packages if _FOLDER_OF_BENCHMARKS.fullmatch(each.name)]
    return (named or packages)[-1]
