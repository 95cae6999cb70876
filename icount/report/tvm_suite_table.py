"""The cases of a TVM module, for the terminal."""

from icount.report.columns import Cell, Page
from icount.tvm.importing import TvmSuite

_MOST_CASES = 20


def tvm_suite_table(suite: TvmSuite, *, color: bool = False, full: bool = False) -> str:
    page = Page(color)
    ranked = sorted(suite.entries, key=lambda entry: (entry.tag == "kernel", -entry.weight))
    shown = [e for rank, e in enumerate(ranked) if full or rank < _MOST_CASES or e.notes]
    rows = [
        [Cell(entry.id + page.marks(entry.notes)), Cell(entry.tag), Cell(f"{entry.weight:,}")]
        for entry in shown
    ]
    page.table(["case", "tag", ">weight"], rows)
    if len(shown) < len(ranked):
        page.line(f"and {len(ranked) - len(shown):,} more: --all lists them", "dim")
    page.footnotes()
    return str(page)
