import csv
import io

import pytest

from harness import RECORDED, cli, result, run_of
from icount import compare_runs, render


def rows(text):
    return {row["id"]: row for row in csv.DictReader(io.StringIO(text), strict=True)}


def test_the_figures_are_those_of_the_json():
    arguments = ("compare", RECORDED / "a.json", RECORDED / "b.json", "--format")
    document, found = cli(*arguments, "json").json(), rows(cli(*arguments, "csv").out)
    assert list(found) == [*(case["id"] for case in document["cases"]), "absent"]
    total = next(case for case in document["cases"] if case["id"] == "total")
    for metric in ("instructions", "time"):
        for key in ("old", "new", "change", "low", "high"):
            assert float(found["total"][f"{metric}_{key}"]) == total[metric][key]
    assert found["total"]["instructions_change"].startswith("-0.")
    assert found["train"]["causes"].startswith("aten::clone +")
    assert found["absent"]["verdict"] == "skipped"


def test_what_was_not_measured_is_empty():
    new = run_of(result("a", status="failed", reason="Traceback\nValueError: no"))
    row = rows(render(compare_runs(run_of(result("a", 5)), new), "csv"))["a"]
    assert {column: value for column, value in row.items() if value} == {
        "id": "a",
        "verdict": "failed",
        "fails": "true",
        "instructions_old": "5.0",
        "reason": "ValueError: no",
    }


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "\n=1"])
def test_no_text_starts_a_formula(text):
    new = run_of(result(text, status="failed", reason=text))
    (row,) = rows(render(compare_runs(run_of(), new), "csv")).values()
    assert row["id"][0] in "'\\"
    assert row["reason"][0] == "'"


def test_other_names_come_back_as_they_were(awkward, awkward_names):
    expected = {f"'{name}" if name[0] in "=@" else name for name in awkward_names}
    assert set(rows(render(awkward, "csv"))) == {*expected, "broken"}
