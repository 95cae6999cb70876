"""What `import` and `capture` share: the choice of calls, and the writing of their suite."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import icount
from icount.cli import console
from icount.errors import InputError
from icount.formats.importing import check_not_input, is_folder, is_occupied
from icount.plurals import plural
from icount.results.files import check_writable, read_bytes, write_atomically
from icount.workloads.writing import TITLE

_IN_A_FOLDER = "operators.yaml"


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


def target(output: str, inputs: Sequence[str], telling: Telling) -> Path:
    """The file that -o stands for. Only a generated suite is ever replaced."""
    path = Path(output, _IN_A_FOLDER) if is_folder(output) else Path(output)
    if path.suffix == ".json":
        raise InputError(
            f"operator calls become a suite, not a run: use -o {path.with_suffix('.yaml')}"
        )
    if output == "/dev/stdout" and telling.format == "json":
        raise InputError("-o /dev/stdout would mix the suite with the JSON: name a file")
    check_writable(path)
    check_not_input(path, inputs)
    if is_occupied(path) and not read_bytes(path).startswith(TITLE.encode()):
        raise InputError(f"{path} exists and icount did not write it, so it is left: change -o")
    return path


def write(workload: icount.Workload, output: str, path: Path, telling: Telling) -> None:
    text, occupied = workload.to_yaml(path.resolve().parent), is_occupied(path)
    if occupied and is_folder(output) and read_bytes(path) != text.encode():
        raise InputError(f"{path} exists and holds another suite: delete it, or name it with -o")
    write_atomically(path, text)
    if telling.format == "json":
        console.show(workload, "json")
    else:
        console.warn(workload.warnings)
        color = console.colored(sys.stderr)
        console.aside(icount.render(workload, color=color, full=telling.full))
    kept = sum(fate.case is not None for fate in workload.fates)
    console.say(
        f"{'Replaced' if occupied else 'Wrote'} {path}: {plural(len(workload.entries), 'case')}, "
        f"for {kept:,} of {plural(len(workload.fates), 'distinct call')}."
    )
