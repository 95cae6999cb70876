from typing import Annotated

import typer

import icount
from icount.cli import console
from icount.cli.options import CallSelection, SuiteReport


def command(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE", help="Results, operator logs and folders of them, or a TVM module."
        ),
    ],
    output: Annotated[
        str,
        typer.Option("-o", "--output", metavar="OUT", help="RUN.json, SUITE.yaml or a folder."),
    ],
    calls: CallSelection,
    report: SuiteReport,
    model: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Only the calls of these models.")
    ] = None,
    keep_first: Annotated[
        bool, typer.Option("--keep-first", help="Of rows with one name, take the first and warn.")
    ] = False,
    dim: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=SIZE", help="The value of a TVM module's symbolic size."),
    ] = None,
) -> None:
    """Turn operator logs or a TVM module into a suite, or other tools' results into runs."""
    report.check_output(output)
    saved = icount.import_files(
        *files,
        output=output,
        model=model or (),
        dim=dim or (),
        keep_first=keep_first,
        suite_only=report != SuiteReport(),
        **calls.keywords(),
    )
    if isinstance(saved[0].content, icount.Run):
        console.warn(dict.fromkeys(text for file in saved for text in file.content.warnings))
        console.say("\n".join(file.summary for file in saved))
    else:
        report.show(saved[0])
