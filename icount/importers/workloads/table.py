"""The table of calls (operator name, used in model, args) as CSV, Parquet or pasted text."""

import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

from icount.errors import InputError
from icount.files import MAX_UNPACKED_BYTES
from icount.importers.workloads.logs import LINE_END, Fault, Row, model_of
from icount.importers.workloads.parsing import OPERATOR
from icount.results.formats.records import quoted
from icount.results.formats.sheet import Heading, Sheet, has_row

MAGIC = b"PAR1"
MAX_CELLS = 4_000_000

_OP = re.compile(r"operatorname|operator|opname|op").fullmatch
_MODEL = re.compile(r"usedinmodel|modelname|model").fullmatch
_ARGS = re.compile(r"args|arguments").fullmatch
_COUNT = re.compile(r"cnt|count|calls").fullmatch
_COLUMNS = (_OP, _MODEL, _COUNT, _ARGS)
# A viewer's cells arrive between bars, tabs or line ends. Only the arguments hold spaces.
_PASTED_CELL = re.compile(r"\([^|\t]*|[^|\s]+")
_PASTE_WITHIN = 8192


def read_columns(data: bytes, source: str) -> tuple[list[str], list[list[str]]]:
    """The names of the columns, and each one's cells as text."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError(
            f"{source} is a Parquet file, which needs pyarrow: "
            "pip install 'icount-bench[parquet]', or save the table as CSV"
        ) from None
    try:
        metadata = pyarrow.parquet.read_metadata(io.BytesIO(data))
        _check_size(metadata, source)
        # As dictionaries, a long text that many rows share is held once until it is counted.
        paths = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data), read_dictionary=paths)
        table = file.read(use_threads=False)
        return table.column_names, _texts(table.columns, source)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{source}: the Parquet file is damaged: {error}") from None


def _check_size(metadata: Any, source: str) -> None:
    chunks = [
        metadata.row_group(group).column(column)
        for group in range(metadata.num_row_groups)
        for column in range(metadata.num_columns)
    ]
    if sum(chunk.num_values for chunk in chunks) > MAX_CELLS:
        raise InputError(f"{source} is over the limit of {MAX_CELLS:,} cells: split the table")
    if sum(chunk.total_uncompressed_size for chunk in chunks) > MAX_UNPACKED_BYTES:
        raise _too_large(source)


def _texts(columns: list[Any], source: str) -> list[list[str]]:
    found: list[list[str]] = [[] for _ in columns]
    characters = 0
    for texts, column in zip(found, columns, strict=True):
        for cell in column:
            text = "" if (value := cell.as_py()) is None else str(value)
            characters += len(text)
            if characters > MAX_UNPACKED_BYTES:
                raise _too_large(source)
            texts.append(text.strip())
    return found


def _too_large(source: str) -> InputError:
    return InputError(
        f"{source} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB: "
        "split the table"
    )


def is_sheet(text: str) -> bool:
    return any(has_row(text, starts) for starts in (_is_header, _is_call, _lacks_args))


def read_sheet(text: str, source: str) -> Iterator[Row]:
    if has_row(text, _is_header):
        sheet = Sheet.of(text, source, _is_header)
        columns, rows = [sheet.column(words) for words in _COLUMNS], sheet.body()
    elif has_row(text, _is_call):
        sheet = Sheet.of(text, source, _is_call)
        columns, rows = [0, 1, None, 2], list(sheet.rows(1))
        sheet.check_widths(rows, 3)
    else:
        sheet = Sheet.of(text, source, _lacks_args)
        raise InputError(f"{sheet.place(sheet.first)}: this table of calls has no column 'args'")
    return (
        _row(sheet.place(row), source, [None if at is None else row.cell(at) for at in columns])
        for row in rows
    )


def read_parquet(data: bytes, source: str) -> Iterator[Row]:
    names, cells = read_columns(data, source)
    if not _is_header(names):
        raise InputError(
            f"{source} needs the columns 'operator name' and 'args', and has {quoted(str(names))}"
        )
    words = [Heading.parse(name).word for name in names]
    columns = [next((i for i, word in enumerate(words) if fits(word)), None) for fits in _COLUMNS]
    for number, texts in enumerate(zip(*cells, strict=True), 1):
        yield _row(
            f"{source}: row {number}", source, [at if at is None else texts[at] for at in columns]
        )


def is_pasted(text: str) -> bool:
    start = [cell for _, cell in _cells(text[:_PASTE_WITHIN], "")]
    return any(_is_call(start[i : i + 3]) for i in range(len(start)))


def read_pasted(text: str, source: str) -> Iterator[Row | Fault]:
    """The page's own text above the first row and below the last is passed over."""
    cells = _cells(text, source)
    marked = [i for i, (_, cell) in enumerate(cells) if _is_op(cell) or cell.startswith("((")]
    return _pasted_rows(cells[marked[0] : marked[-1] + 1])


def _cells(text: str, source: str) -> list[tuple[str, str]]:
    return [
        (f"{source}:{number}", cell.strip())
        for number, line in enumerate(LINE_END.split(text), 1)
        for cell in _PASTED_CELL.findall(line)
    ]


def _pasted_rows(cells: Sequence[tuple[str, str]]) -> Iterator[Row | Fault]:
    starts = [0, *(i for i, (_, cell) in enumerate(cells) if i and _is_op(cell))]
    for start, end in zip(starts, [*starts[1:], len(cells)], strict=True):
        places, texts = zip(*cells[start:end], strict=True)
        if len(texts) < 3 or texts[1].startswith("("):
            yield Fault(places[0], "this row lacks its operator, its model or its arguments")
            continue
        yield Row(places[2], texts[0], texts[1], None, texts[2])
        if len(texts) > 3:
            yield Fault(places[3], f"expected an operator's name, not {quoted(texts[3])}")


def _row(place: str, source: str, cells: Sequence[str | None]) -> Row:
    op, model, count, args = cells
    return Row(place, op or "", model or model_of(source), count, args or "")


def _is_header(cells: list[str]) -> bool:
    words = [Heading.parse(cell).word for cell in cells]
    return any(map(_OP, words)) and any(map(_ARGS, words))


def _lacks_args(cells: list[str]) -> bool:
    return {"operatorname", "usedinmodel"} <= {Heading.parse(cell).word for cell in cells}


def _is_op(cell: str) -> bool:
    """With its overload, or in aten: a model's name or a page's address may hold one dot too."""
    found = OPERATOR.fullmatch(cell)
    return bool(found and (found[3] or found[1] == "aten"))


def _is_call(cells: list[str]) -> bool:
    return len(cells) == 3 and _is_op(cells[0]) and cells[2].startswith("((")
