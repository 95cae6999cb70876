"""Whatever the file, a reader gives the right numbers or an InputError."""

import contextlib
import copy
import csv
import io
import json
from decimal import Decimal

from hypothesis import assume, given, settings
from hypothesis import strategies as st

import icount
from icount.formats.opbench_csv import with_times
from icount.formats.recognition import parse

FUZZ = settings(max_examples=120, deadline=None, derandomize=True, database=None)
TABLES = [
    b'Case Name,tag,Execution Time\n"a(1,2)",short,2.5\nb,long,1234.125\n',
    b"Case Name\tbaseline\tr1\tr2\tr3\na\t8\t5.5\t5\t4.5\n",
    b"a,compile_time_instruction_count,2000,0.015\n\nb,instruction_count,900,0.2\n",
]
GOOGLE_ROW = {"name": "a", "real_time": 2.5, "time_unit": "us", "iterations": 9, "threads": 1}
DOCUMENTS = [
    {"context": {"date": "2025-01-01T00:00:00+01:00"}, "benchmarks": [GOOGLE_ROW]},
    {
        "machine_info": {"python_version": "3.11", "cpu": {"brand": "x"}},
        "commit_info": {"id": "abc1234", "dirty": False},
        "benchmarks": [{"name": "a", "fullname": "f::a", "stats": {"median": 1e-6}}],
        "datetime": "2025-01-01T00:00:00",
    },
    {
        "version": "1.0",
        "metadata": {"unit": "second", "loops": 4, "python_version": "3.11"},
        "benchmarks": [{"metadata": {"name": "a"}, "runs": [{"values": [1e-6], "metadata": {}}]}],
    },
    [{"test_name": "a", "run": "Forward", "latency": 2.5, "latency unit": "us"}],
    [
        {
            "benchmark": {"mode": "training"},
            "model": {"name": "a"},
            "metric": {"name": "latency", "unit": "us", "benchmark_values": [2.5]},
        }
    ],
]
ODD_VALUES = [None, True, 0, -1, 1e308, 5e-324, 10**400, float("nan"), "", "\ud800", [], {}, [0]]
PIECES = [b"", b",", b";", b"\t", b'"', b"\n", b"\r", b".", b"-", b"e9", b"0", b"%", b"\xff", b"\0"]


def use(data):
    """A file that is accepted must also be fit to store and to compare."""
    with contextlib.suppress(icount.InputError):
        run = parse(data, "f")
        assert parse(run.to_json().encode(), "f") == run
        comparison = icount.compare_runs(run, run, threshold="1%")
        assert {case.verdict for case in comparison.cases} <= {"unchanged", "failed"}
        return run


def paths(value):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in items:
        yield (key,)
        if isinstance(item, dict | list):
            yield from ((key, *path) for path in paths(item))


def test_any_value_anywhere_in_a_document():
    for document in DOCUMENTS:
        assert use(json.dumps(document).encode())
        for *parents, last in paths(document):
            for value in ODD_VALUES:
                changed = holder = copy.deepcopy(document)
                for key in parents:
                    holder = holder[key]
                holder[last] = value
                use(json.dumps(changed).encode())


@FUZZ
@given(
    st.sampled_from(TABLES + [json.dumps(document).encode() for document in DOCUMENTS]),
    st.lists(
        st.tuples(st.integers(0, 300), st.integers(0, 3), st.sampled_from(PIECES) | st.binary()),
        max_size=4,
    ),
)
def test_any_damage_to_a_file(data, edits):
    for position, length, piece in edits:
        position %= len(data) + 1
        data = data[:position] + piece + data[position + length :]
    use(data)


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
    found = times_or_doubt(data)
    assert found in (wanted, None)
    if found:
        first = {next(iter(rows)): 7125.0}
        assert times_or_doubt(with_times(data, "f", first)) in (wanted | first, None)


def times_or_doubt(data):
    """None where the reader says that a number is ambiguous."""
    try:
        run = parse(data, "f")
    except icount.InputError as error:
        if "two ways" not in str(error):
            raise
        return None
    return None if run.warnings else {case.id: case.figure("time") for case in run.cases}
