"""From what the user named (files, folders, built-in suites) to YAML text and Python targets."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from icount.errors import InputError
from icount.files import decode
from icount.suite.faults import MAX_FILE_BYTES, Fault, did_you_mean
from icount.suite.python_files import Target, of_a_file, of_a_folder, text_of

_SUFFIXES = (".yaml", ".yml")
_DEFINES_BENCHMARKS = re.compile(r"""(^|[{,] *)["']?benchmarks["']? *:""", re.MULTILINE)


def find_definitions(
    definitions: Iterable[str | os.PathLike[str]],
) -> tuple[list[Path], list[Target]]:
    """The YAML files, and what pytest or asv is to collect.

    Both are in the order given, each once. Files are spelled as the user would recognise them.
    """
    files: dict[str, Path] = {}
    targets: list[Target] = []
    for definition in [os.fspath(each) for each in definitions]:
        name, colons, node = definition.partition(".py::")
        path = _locate(f"{name}.py" if colons else definition)
        if path.is_dir():
            found, more = _in_folder(path)
        elif path.suffix == ".py":
            found, more = [], [of_a_file(path)._replace(node=f"::{node}" if colons else "")]
        else:
            found, more = [path], []
        targets += more
        for file in found:
            files.setdefault(os.path.realpath(file), file)
    if not (files or targets):
        raise InputError(
            f"no definitions given: name a YAML or Python file, a folder or a built-in suite "
            f"({', '.join(_built_in_suites())}), or set `definitions` in [tool.icount]"
        )
    return list(files.values()), list(dict.fromkeys(targets))


def find_files(definitions: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Every file that is seen to define cases."""
    files, targets = find_definitions(definitions)
    return [*files, *(file for target in targets for file in target.files)]


@lru_cache(maxsize=256)
def as_named(file: Path) -> str:
    """The name of its built-in suite, which holds on any machine, or else its path from here."""
    suites = _built_in_suites()
    path = str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
    return next((name for name, place in suites.items() if file.is_relative_to(place)), path)


def _locate(name: str) -> Path:
    if os.path.exists(name):
        return Path(name)
    suites = _built_in_suites()
    if name in suites:
        return suites[name]
    folder = os.path.dirname(name)
    try:
        beside = [os.path.join(folder, entry) for entry in os.listdir(folder or ".")]
    except (OSError, ValueError):
        beside = []
    candidates = [
        path for path in beside if path.endswith((*_SUFFIXES, ".py")) or os.path.isdir(path)
    ]
    hint = did_you_mean(name, [*candidates, *suites])
    raise InputError(
        f"{name or repr(name)}: no such file, folder or built-in suite: "
        + (hint or f"the built-in suites are {', '.join(suites)}")
    )


def _built_in_suites() -> dict[str, Path]:
    package = Path(__file__).resolve().parents[1]
    # An editable install holds a copy made at install time, so the checkout's folder comes first.
    checkout = package.parent / "definitions"
    in_checkout = checkout.is_dir() and (package.parent / "pyproject.toml").is_file()
    folder = checkout if in_checkout else package / "definitions"
    return {
        entry.stem: entry
        for entry in sorted(folder.glob("[!._]*"))
        if entry.is_dir() or entry.suffix in _SUFFIXES
    }


def _in_folder(folder: Path) -> tuple[list[Path], list[Target]]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}")

    files: list[Path] = []
    modules: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        if "site-packages" not in Path(parent).relative_to(folder).parts:
            modules += [Path(parent, n) for n in names if n.endswith(".py") and n[0] != "."]
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [
            Path(parent, name)
            for name in names
            if name.lower().endswith(_SUFFIXES) and not name.startswith(".")
        ]
    defining = (
        [file for file in files if _DEFINES_BENCHMARKS.search(text_of(file))] if modules else []
    )
    targets = of_a_folder(folder, sorted(modules), defining)
    if files and not any(target.files for target in targets):
        return sorted(files), []
    if not targets:
        raise InputError(
            f"{folder}: holds no *.yaml or *.yml file, and no benchmarks for pytest or asv: "
            "name a folder of definitions"
        )
    return sorted(defining), targets  # any other YAML is their data


# What YAML forbids, and the line breaks that it sees but editors and Python do not.
_FORBIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def read_text(file: Path) -> str:
    """The text with `\\n` line ends and no byte-order mark."""
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Fault(1, f"cannot be read: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise Fault(
            1, f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB: split it into several"
        )
    decoded = decode(data)
    if damage := decoded.damage(data):
        raise Fault(*damage)
    text = decoded.text.replace("\r\n", "\n").replace("\r", "\n")
    if found := _FORBIDDEN.search(text):
        raise Fault(
            text.count("\n", 0, found.start()) + 1,
            f"invisible character U+{ord(found[0]):04X}: delete it and save as plain text",
        )
    return text
