"""The cells of a Parquet file, whose encodings can pack a billion rows into a few kilobytes."""

import io
from typing import Any

from icount.errors import InputError
from icount.profile.unpacking import MAX_UNPACKED_BYTES

MAGIC = b"PAR1"
MAX_CELLS = 4_000_000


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
