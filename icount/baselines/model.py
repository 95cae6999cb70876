"""What an update of a baseline did, or would do."""

from dataclasses import dataclass

from icount.results.run import Result


@dataclass(frozen=True)
class UpdatedRow:
    id: str
    change: str
    """Its verdict, or `edited` or `renamed`."""
    old: Result | None
    runs: tuple[Result | None, ...]
    """None for a run that did not measure it."""
    new: Result | None
    """None where the row was dropped."""


@dataclass(frozen=True)
class Update:
    rows: tuple[UpdatedRow, ...]
    """The rows that changed, by id. With none, the file was not touched."""
    left: dict[str, int]
    """How many other cases there are of each verdict."""
    warnings: tuple[str, ...]
    exit_code: int
    """3 where a chosen case had failed, or the runs held nothing for this file."""
