"""The options with which `compare` and `report` look within one run."""

from dataclasses import dataclass
from typing import Annotated

import typer

import icount
from icount.cli.options import Judging
from icount.compare.model import Axis
from icount.errors import InputError


@dataclass(frozen=True)
class Across:
    across: Annotated[
        Axis | None, typer.Option(help="Give the variants, or modes, of one run as ratios.")
    ] = None
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="What --across divides by. Default: the first variant, or eager."
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.reference is not None and not self.across:
            raise InputError("--reference names a variant or mode: add --across variant or mode")

    def compare(self, run: str, judging: Judging) -> icount.Comparison:
        assert self.across
        if judging.gate not in (None, "time"):
            raise InputError("--across judges only time, as counts do not rank: leave out --gate")
        return icount.compare_across(
            run,
            self.across,
            self.reference,
            threshold=judging.threshold or (),
            fail_on=judging.fail_on or (),
            accept=judging.accept or (),
        )
