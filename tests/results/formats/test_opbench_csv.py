import pytest

import icount
from harness import cli
from icount.results.formats.opbench import with_times
from icount.results.opening import OPBENCH_CSV
from icount.results.reading import File

HEADER = "Benchmarking Framework,Benchmarking Module Name,Case Name,tag,run_backward,Execution Time"
CLEAN = f"""{HEADER}
PyTorch,mul,mul_M4,short,FALSE,3.125
PyTorch,flip,"flip_dims(8,8)_contigFalse",long,FALSE,1234.5
PyTorch,mul,mul_M4_BACKWARD,short,TRUE,40
"""
TIMES = {"mul_M4": 3125, "flip_dims(8,8)_contigFalse": 1234500, "mul_M4_BACKWARD": 40000}
GERMAN = "Case Name;Execution Time\nmul_M4;3,125\nflip_dims(8,8)_contigFalse;{}\nmul_M4_BACKWARD;40"
SAVED = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "code page": f"Zeiten in µs\n{CLEAN}".encode("cp1252"),
    "titles and blanks": '[Nightly] 5" report,,\nsep=,\n\n' + CLEAN.replace("\n", "\n,,,\n \n"),
    "letter case": CLEAN.replace(HEADER, HEADER.upper().replace("CASE NAME", "case_name ")),
    "memory": CLEAN.replace("\n", ",0.0\n").replace("Time,0.0", "Time,Peak Memory (KB)"),
    "padded": CLEAN.replace("\n", ",,\n").replace("PyTorch,mul,", "PyTorch, mul, "),
    "joined": CLEAN.replace("1234.5\n", f"1234.5\n{HEADER}\n"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "decimal commas": GERMAN.format("1234,5"),
    "thousands points": GERMAN.format("1.234,5"),
    "thousands spaces": GERMAN.format("1\u00a0234,5"),
    "tabs": GERMAN.format("1,2345E+03").replace(";", "\t"),
    "markdown": "| Case Name | Execution Time (ms) |\n|---|--:|\n"
    + "".join(f"| {name} | {ns / 1e6} |\n" for name, ns in TIMES.items()),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_spreadsheets_copy_reads_as_the_clean_file(times, content):
    assert times(content) == TIMES


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("0", "is zero"),
        ("-2.5", "is negative"),
        ("", "is missing"),
        ("NaN", "not a number"),
        ("#DIV/0!", "not a number"),
        ("1_000", "not a number"),
        ("1e999", "no measurement"),
        ("12,5", "7 cells"),
        ('"1,234"', "two ways"),
    ],
)
def test_a_faulty_time_is_refused_with_its_row(refusal, cell, cause):
    message = refusal(CLEAN.replace(",40\n", f",{cell}\n"))
    assert message.startswith("results:4: ")
    assert cause in message


def test_two_decimal_marks_in_one_file_are_refused(refusal):
    assert "results:3: " in refusal("Case Name;Execution Time\na;1,5\nb;2.25\n")
    assert "write 2459 or 2,459" in refusal("Case Name;Execution Time\na;1,5\nb;2.459\n")


def test_a_point_that_semicolons_make_doubtful_is_warned_of(write):
    run = icount.load_run(write("Case Name;Execution Time\na;2.459\n"))
    assert run["a"].figure("time") == 2459
    assert "decimal mark" in run.warnings[0]


def test_a_duplicate_names_both_rows_and_the_way_out(write, refusal):
    message = refusal(CLEAN + "PyTorch,mul,mul_M4,long,FALSE,9\n")
    assert message.startswith("results:5: 'mul_M4' is a duplicate of results:2")
    assert "--keep-first" in message
    imported = cli("import", "results", "--keep-first", "-o", "run.json")
    assert "results:5" in imported.err
    assert icount.load_run("run.json")["mul_M4"].figure("time") == 3125


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN[:-12], "results:4: the file is cut off"),
        (HEADER, "results holds no results"),
        (CLEAN.replace("Execution Time", "Seconds"), "results:1: the column 'Execution Time' is"),
        (CLEAN.replace("tag", "execution time"), "results:1: the columns"),
        (CLEAN.replace("mul_M4,", ","), "results:2: the name of the case is missing"),
        (CLEAN.replace("Time", "Time (ticks)"), "results:1: the unit 'ticks'"),
        ('Case Name,Execution Time\n"a,1\nb",2\n', "results:2: a name runs past its line"),
    ],
)
def test_a_damaged_table_says_where(refusal, content, message):
    assert refusal(content).startswith(message)


def test_a_factor_holds_both_ways(write):
    old, new = (
        write(CLEAN, "old"),
        write(CLEAN.replace("3.125", "2.3").replace(",40", ",32"), "new"),
    )
    faster = cli("compare", old, new, "--threshold", "1.3x", "--format", "json")
    slower = cli("compare", new, old, "--threshold", "1.3x", "--format", "json")
    assert (faster.code, faster.json()["tally"]["improved"]) == (0, 1)
    assert (slower.code, slower.json()["tally"]["regressed"]) == (1, 1)


@pytest.mark.parametrize("name", ["flip_dims(8,8)_contigFALSE", "flip_dims(8 8)_contigFalse"])
def test_a_respelt_name_still_matches_and_is_reported(write, name):
    respelt = CLEAN.replace("flip_dims(8,8)_contigFalse", name)
    case = icount.compare_runs(write(CLEAN, "old"), write(respelt, "new"), threshold="1%")[name]
    assert case.verdict == "unchanged"
    assert "ignoring letter case and spacing" in case.notes[0]


def test_other_shapes_never_match(write):
    old, new = (write(CLEAN.replace("8,8", shape), shape) for shape in ("1,28", "12,8"))
    assert icount.compare_runs(old, new, threshold="1%").tally["added"] == 1


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_an_update_changes_only_its_own_cell(times, content):
    data = content if isinstance(content, bytes) else content.encode()
    assert OPBENCH_CSV.recognises(File("f", data))
    assert with_times(data, "f", TIMES) == data
    updated = with_times(data, "f", {"mul_M4": 7625.0})
    assert times(updated) == {**TIMES, "mul_M4": 7625}
    pairs = zip(data.splitlines(keepends=True), updated.splitlines(keepends=True), strict=True)
    assert sum(before != after for before, after in pairs) == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("1.5,a,1.5\r\n", "1.5,a,2.25\r\n"),
        ('"x\ny,""z""", a , "1.5" \n', '"x\ny,""z""", a , "2.25" \n'),
        ('x,a,2\nx,b,"1,5"', 'x,a,"2,25"\nx,b,"1,5"'),
    ],
)
def test_an_update_keeps_quotes_padding_and_the_decimal_mark(before, after):
    header = "tag,Case Name,Execution Time\n"
    assert with_times((header + before).encode(), "f", {"a": 2250}) == (header + after).encode()


def test_an_update_refuses_what_it_cannot_store():
    with pytest.raises(icount.InputError, match="no row for 'sub'"):
        with_times(CLEAN.encode(), "f", {"sub": 1.0})
    with pytest.raises(icount.InputError, match="f:2: the new time is zero"):
        with_times(CLEAN.encode(), "f", {"mul_M4": 0.0})
    with pytest.raises(icount.InputError, match="not an operator-benchmark CSV"):
        with_times(b"\xff\x00{}", "f", {})


UNITS = "Case Name,Execution Time,Unit\na,1.5,ms\nb,2,µs\nc,3,Seconds\nd,4,nsec\n"


@pytest.mark.parametrize("heading", ["Unit", "units", "time_unit", "Latency Unit"])
def test_each_row_may_have_its_own_unit(times, heading):
    assert times(UNITS.replace("Unit", heading)) == {"a": 1.5e6, "b": 2e3, "c": 3e9, "d": 4}


def test_a_new_time_is_written_in_its_rows_unit():
    updated = with_times(UNITS.encode(), "f", {"a": 2.5e6, "b": 7e3})
    assert updated.decode() == UNITS.replace("1.5", "2.5").replace("b,2", "b,7")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (UNITS.replace("µs", ""), "results:3: the unit is missing"),
        (UNITS.replace("µs", "MB"), "results:3: the unit 'MB' is none of"),
        (UNITS.replace("Time", "Time (ms)"), "results:3: the unit is 'µs', but the column"),
        ("Times in ms\nCase Name,Execution Time\na,1\n", "results:1: the title speaks of 'ms'"),
        ("Unit:,seconds\nCase Name,Execution Time\na,1\n", "results:1: the title speaks of"),
    ],
)
def test_a_doubtful_unit_is_refused(refusal, content, message):
    assert refusal(content).startswith(message)


@pytest.mark.parametrize("title", ["Times in us", "Operator(s) in use", "Run in MS's cloud"])
def test_another_title_leaves_microseconds(times, title):
    assert times(f"{title}\nCase Name,Execution Time\na,1\n") == {"a": 1000}


@pytest.mark.parametrize(
    "row",
    [
        *("Total,4.0", "TOTAL,77", "Grand Total:,4", "Average,9", "total,4", "Sum,4.00"),
        *("mean,2.0", "**Total**,4", "add Total,4", "geomean,1.936", "max,2.5", "Total (us),4"),
    ],
)
def test_a_row_of_totals_is_no_case(refusal, row):
    for rows, line in ((f"a,1.5\nb,2.5\n{row}", 4), (f"{row}\na,1.5\nb,2.5", 2)):
        said = refusal(f"Case Name,Execution Time\n{rows}\n")
        assert said.startswith(f"results:{line}: '{row.split(',')[0]}' is a row of totals")


def test_a_subtotal_is_no_case(refusal):
    said = refusal("Case Name,Execution Time\na,1.5\nb,2.5\nadd total,4\nc,9\n")
    assert said.startswith("results:4: 'add total' is a row of totals")


@pytest.mark.parametrize("name", ["sum", "total", "Mean", "max"])
def test_a_case_may_have_the_name_of_a_total(times, name):
    assert times(f"Case Name,Execution Time\na,1.5\nb,2.5\n{name},3\n")[name] == 3000
