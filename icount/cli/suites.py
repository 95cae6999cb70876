"""What `import` and `capture` share: the choice of calls, and the writing of their suite."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import icount
from icount.cli import console
from icount.errors import InputError, plural
from icount.files import read_bytes, write_atomically
from icount.importers.tvm import writing as tvm_writing
from icount.importers.workloads import writing
from icount.results.outputs import check_replaceable, is_folder, is_occupied

_TITLES = (writing.TITLE.encode(), tvm_writing.TITLE.encode())


@dataclass(frozen=True)
class Choosing:
    op: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN", help="Only these operators: addmm, aten.add.Tensor, conv*."
        ),
    ] = None
    top: Annotated[
        int | None, typer.Option(metavar="N", help="Only the N cases with the most calls.")
    ] = None
    dtype: Annotated[
        str | None, typer.Option(metavar="TYPE", help="Cast floating-point tensors, as to f32.")
    ] = None
    max_elements: Annotated[
        int | None, typer.Option(metavar="N", help="Shrink the calls that have a larger tensor.")
    ] = None
    imports: Annotated[
        list[str] | None,
        typer.Option("--import", metavar="MODULE", help="A module that defines operators."),
    ] = None

    def keywords(self) -> dict[str, Any]:
        return {**vars(self), "op": self.op or (), "imports": self.imports or ()}


@dataclass(frozen=True)
class Telling:
    format: Annotated[
        Literal["table", "json"],
        typer.Option(help="How to report altered and dropped calls. JSON goes to stdout."),
    ] = "table"
    full: Annotated[
        bool, typer.Option("--all", help="List every altered or dropped call, and every model.")
    ] = False


def target(output: str, inputs: Sequence[str], telling: Telling, *, tvm: bool = False) -> Path:
    """The file that -o stands for. Only a generated suite is ever replaced."""
    name, what = ("kernels.yaml", "kernels") if tvm else ("operators.yaml", "operator calls")
    path = Path(output, name) if is_folder(output) else Path(output)
    if path.suffix == ".json":
        raise InputError(f"{what} become a suite, not a run: use -o {path.with_suffix('.yaml')}")
    if output == "/dev/stdout" and telling.format == "json":
        raise InputError("-o /dev/stdout would mix the suite with the JSON: name a file")
    check_replaceable(path, inputs)
    if is_occupied(path) and not read_bytes(path).startswith(_TITLES):
        raise InputError(f"{path} exists and icount did not write it, so it is left: change -o")
    return path


def write(
    suite: icount.Workload | icount.TvmSuite, output: str, path: Path, telling: Telling
) -> None:
    text, occupied = suite.to_yaml(path.resolve().parent), is_occupied(path)
    if occupied and is_folder(output) and read_bytes(path) != text.encode():
        raise InputError(f"{path} exists and holds another suite: delete it, or name it with -o")
    write_atomically(path, text)
    if telling.format == "json":
        console.show(suite, "json")
    else:
        console.warn(suite.warnings)
        console.aside(icount.render(suite, color=console.colored(sys.stderr), full=telling.full))
    verb = "Replaced" if occupied else "Wrote"
    console.say(f"{verb} {path}: {plural(len(suite.entries), 'case')}, {_origin(suite)}.")


def _origin(suite: icount.Workload | icount.TvmSuite) -> str:
    if isinstance(suite, icount.TvmSuite):
        return f"built from {suite.source} at every run"
    kept = sum(fate.case is not None for fate in suite.fates)
    return f"for {kept:,} of {plural(len(suite.fates), 'distinct call')}"
