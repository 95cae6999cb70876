"""Logs and tables in every form give the same calls, and a fault comes with its line."""

import gzip
import os
import sys

import pytest

import icount

ADD, RELU = "((T([8, 4], f16), T([4], f16)), {'alpha': 2})", "((T([8], f32),), {})"
LOG = f"Operator: aten.add.Tensor\ncnt: 1, {ADD}\nOperator: aten.relu.default\ncnt: 1, {RELU}\n"
ROWS = [("aten.add.Tensor", "net", ADD), ("aten.relu.default", "net", RELU)]
HEADER = ("operator name", "used in model", "args")
DEEP_SUM = "nested|is not a tensor"  # some Pythons can parse it


def table(form, rows=(HEADER, *ROWS)):
    return "".join(form.format(*row) + "\n" for row in rows)


def summary(cases):
    return [(case.id, case.weight, case.tags) for case in cases]


FORMS = {
    "windows": b"\xef\xbb\xbf" + LOG.replace("\n", "\r\n").encode(),
    "utf-16": LOG.encode("utf-16"),
    "gzip": gzip.compress(LOG.encode(), mtime=0),
    "fenced": f"```text\n# one step\n\n{LOG}```",
    "csv": table('{},{},"{}"'),
    "csv in another order": "Calls\n\n" + table('"{2}";{1};{0}'),
    "csv without a header": table('{},{},"{}"', ROWS),
    "tabs": table("{}\t{}\t{}"),
    "markdown": table("| {} | {} | {} |", [HEADER, ["---"] * 3, *ROWS]),
    "no-break spaces": table("{}\t{}\t{}").replace(", ", ",\xa0"),
    "spaces": table("{}   {}   {}"),
    "viewer": "operator name\nstringclasses 2\nvalues | args\n5.24k\n|\n|---|---|---|\n"
    + table("{}\n|\n{}\n|\n{}\n|", ROWS)
    + "Subsets and Splits\nsee example.org",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_cases(write, imported, form):
    expected = summary(imported(write(LOG)))
    assert summary(imported(write(FORMS[form], "other/net.txt"))) == expected
    assert len(expected) == 2


def parquet(**columns):
    import pyarrow
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table(columns), "calls")
    return "calls"


def test_parquet_is_read_and_its_faults_name_their_row(write, imported, refusal):
    columns = dict(zip(HEADER, map(list, zip(*ROWS, strict=True)), strict=True))
    assert summary(imported(parquet(**columns))) == summary(imported(write(LOG)))
    assert "calls: row 2: " in refusal(parquet(**columns | {"args": [ADD, None]}))
    assert "needs the columns" in refusal(parquet(name=["x"]))
    assert "damaged" in refusal(write(b"PAR1 and no more"))


def test_parquet_without_pyarrow_names_the_extra(write, refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "icount-bench[parquet]" in refusal(write(b"PAR1"))


@pytest.mark.parametrize("count", ["1200", "1200.0", "1.2E+03", "1,200", "1\xa0200"])
def test_a_table_may_have_counts(write, imported, count):
    (case,) = imported(write(f'op,args,count\naten.relu.default,"{RELU}","{count}"\n'))
    assert (case.weight, case.tags) == (1200, ("net",))


@pytest.mark.parametrize("count", ["", "1.200", "1.5", "-1"])
def test_a_count_that_is_missing_or_doubtful_is_refused(write, refusal, count):
    said = refusal(write(f'op,args,count\naten.relu.default,"{RELU}",{count}\n'))
    assert "net.txt:2: the call count" in said


def test_a_folder_is_searched_and_other_files_are_named(write):
    for name in ("logs/timm_train/a_training.txt", "logs/b.txt", "logs/.hidden/c.txt"):
        write(LOG, name)
    write("Read me.", "logs/README")
    workload = icount.import_workload("logs", "logs/b.txt")
    assert workload.shares == {"TIMM/a": (2, 2), "b": (2, 2)}
    assert "logs/README is passed over" in workload.warnings[0]


def test_what_is_no_workload_is_refused(write, refusal):
    results = write("Case Name,Execution Time\na,1\n", "runs/times.csv")
    assert "import them separately" in refusal(write(LOG), results)
    assert "holds no operator log" in refusal("runs")
    assert "only -o and --keep-first" in refusal(results, "--top", 3)
    assert "no column 'args'" in refusal(write(table("{},{}")))
    assert "holds no calls" in refusal(write("Operator: aten.relu.default\n"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cnt: 1, ((T([8], f16),", "cut off"),
        (f"cnt: 0, {RELU}", "call count '0'"),
        (f"cnt: many, {RELU}", "call count 'many'"),
        ("cnt: 1, (T([8], f16), {})", "expected a tuple"),
        ("cnt: 1, ((T([8], f17),), {})", "'f17' is not"),
        ("cnt: 1, ((T([-8], f16),), {})", "negative"),
        ("cnt: 1, ((T([8, 2], f16, stride=(1,)),), {})", "2 sizes and 1 strides"),
        ("cnt: 1, ((T([8]),), {})", "written like"),
        ("cnt: 1, ((1,), {'a b': 2})", "keyword"),
        ("cnt: 1, ((open('made', 'w'),), {})", "is not a tensor"),
        ("cnt: 1, ((torch.load,), {})", "is not a tensor"),
        (f"cnt: 1, (({'[' * 500}{']' * 500},), {{}})", "nested"),
        (f"cnt: 1, (({'1+' * 5000}1j,), {{}})", DEEP_SUM),
        ("Operator: aten.relu(); open('made', 'w')", "does not name an operator"),
        ("Traceback (most recent call last):", "expected `Operator"),
    ],
    ids=lambda text: text[:40],
)
def test_a_malformed_line_is_reported_with_its_number(write, refusal, line, cause):
    said = refusal(write(f"{LOG}\n{line}\n{LOG}"))
    assert said.startswith("error: net.txt:6: ")
    assert any(each in said for each in cause.split("|"))
    assert not os.path.exists("made")


def test_every_fault_is_told_at_once(write, refusal):
    said = refusal(write(f"cnt: 1, {RELU}\n{LOG}oops\n"))
    assert "net.txt:1: this call has no `Operator" in said
    assert "net.txt:6: " in said


def test_a_pasted_row_that_lacks_a_cell_is_refused(write, refusal):
    pasted = table("{}\n|\n{}\n|\n{}\n|", ROWS)
    assert "net.txt:13: this row lacks" in refusal(write(f"{pasted}aten.relu.default\n|\nnet"))
    assert "net.txt:15: expected an operator" in refusal(write(f"{pasted}|\n|\nnet\n{RELU}"))


def test_a_models_name_is_one_however_its_accents_are_stored(write):
    rows = [HEADER, (ROWS[0][0], "r\xe9seau", ADD), (ROWS[1][0], "re\u0301seau", RELU)]
    assert list(icount.import_workload(write(table("{}\t{}\t{}", rows))).shares) == ["r\xe9seau"]
