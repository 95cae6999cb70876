"""However a spreadsheet saves a table, it gives its own numbers or says that it cannot tell."""

import csv
import io
import re
from decimal import Decimal

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import icount
from icount.results.formats.opbench import with_times
from icount.results.opening import read_run
from icount.results.reading import File

FUZZ = settings(max_examples=120, deadline=None, derandomize=True, database=None)


@FUZZ
@given(
    st.dictionaries(
        st.text('ab,;|"( µ', min_size=1).map(lambda name: f"x{name}x"),
        st.builds(Decimal.scaleb, st.integers(1, 10**9).map(Decimal), st.integers(-5, 0)),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from([(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u00a0")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_spreadsheet_gives_its_own_numbers(rows, delimiter, marks, encoding, quoting):
    # Whole numbers such as 1.000 are, to the byte, a plain file with three decimals.
    assume(marks[1] not in (".", ",") or any(value % 1 for value in rows.values()))
    text, spelling = io.StringIO(), str.maketrans({".": marks[0], ",": marks[1]})
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    writer.writerow(["Case Name", "Execution Time"])
    writer.writerows([name, f"{value:,f}".translate(spelling)] for name, value in rows.items())
    data, wanted = text.getvalue().encode(encoding), {n: float(v * 1000) for n, v in rows.items()}

    def in_doubt(data):
        lines = data.decode(encoding).splitlines()[1:]
        return is_ambiguous([row[1] for row in csv.reader(lines, delimiter=delimiter)], delimiter)

    if in_doubt(data):
        assert times_or_doubt(data) is None
        return
    assert times_or_doubt(data) == wanted
    first = {next(iter(rows)): 7125.0}
    updated = with_times(data, "f", first)
    # The cell that was replaced may have been the only one to show the mark between thousands.
    assert times_or_doubt(updated) == (None if in_doubt(updated) else wanted | first)


def is_ambiguous(cells, delimiter):
    """The manual's rule: 1,234 or 1.234 needs another cell, or else the delimiter, to settle it."""
    unclear = {m[1] for cell in cells if (m := re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}", cell))}
    clear = "".join(c for c in cells if not re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", c))
    settled = set(clear) & set(".,") or {"," if delimiter == ";" else "."}
    return not unclear <= settled


@pytest.mark.parametrize(
    ("rows", "wanted"),
    [
        ("a;1,234", {"a": 1234}),
        ("a;1,234\nb;2.5", None),
        ("a;1.234", None),
        ("a;1.234\nb;2.5", {"a": 1234, "b": 2500}),
        ("a;1.234\nb;2,5", None),
        ("a;1.234\nb;2.000,5", {"a": 1_234_000, "b": 2_000_500}),
    ],
)
def test_three_digits_after_a_mark_are_settled_by_the_other_cells(rows, wanted):
    assert times_or_doubt(f"Case Name;Execution Time\n{rows}\n".encode()) == wanted


def times_or_doubt(data):
    """None where the reader says that a number is ambiguous."""
    try:
        run = read_run(File("f", data))
    except icount.InputError as error:
        if "two ways" not in str(error):
            raise
        return None
    return None if run.warnings else {case.id: case.figure("time") for case in run.cases}


def test_excels_windows_code_page_gives_the_same_ids_and_is_written_back():
    text = "Case Name;Execution Time\r\nconv \u2013 3\u20ac;1\u2019234,5\r\nb;2,5\r\n"
    data = text.encode("cp1252")
    assert times_or_doubt(data) == {"conv \u2013 3\u20ac": 1_234_500, "b": 2500}
    assert with_times(data, "f", {"b": 7500.0}) == data.replace(b"2,5", b"7,5")
