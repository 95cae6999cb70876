"""The table, the JSON document and the plot."""

import json
from xml.etree import ElementTree

import pytest

from harness import RECORDED, cli, result


def test_the_json_keys_are_kept(db):
    db.counts([1000, 1100])
    document = db.document()
    case = document["cases"][0]
    assert document["format"] == 1
    assert " ".join(document) == "format warnings commits cases"
    assert " ".join(document["commits"][0]) == "commit date subject"
    assert " ".join(case) == "id status former_ids failed_at verdict reason instructions time"
    assert " ".join(case["instructions"]) == (
        "method threshold baseline previous latest change drift total verdict flags notes "
        "change_points breaks values"
    )
    point = case["instructions"]["change_points"][0]
    assert " ".join(point) == "commit after until old new change verdict notes"
    assert case["time"] is None


def test_real_runs_get_the_verdicts_on_counts_that_compare_gives(db):
    for side in "ab":
        cli("history", "add", db.path, RECORDED / f"{side}.json", "--commit", side)
    compared = cli("compare", RECORDED / "a.json", RECORDED / "b.json", "--format", "json").json()
    expected, found = (
        {case["id"]: (case["instructions"] or {}).get("verdict") for case in document["cases"]}
        for document in (compared, db.document())
    )
    assert "regressed" in expected.values()
    assert {id: found[id] for id in expected} == expected


def test_outside_results_make_a_history(db, tmp_path):
    for label, ns in (("v1", 100.0), ("v2", 150.0)):
        row = {"name": "add", "iterations": 9, "real_time": ns, "cpu_time": ns, "time_unit": "ns"}
        file = tmp_path / f"{label}.json"
        file.write_text(json.dumps({"context": {}, "benchmarks": [row]}))
        assert cli("history", "add", db.path, file, "--commit", label).code == 0
    assert db.trend("--baseline", tmp_path / "v1.json")["total"] == 0.5


def test_a_long_table_folds_its_steady_cases_and_small_steps(db):
    steady = [result(f"steady{n}", 1000) for n in range(40)]
    for step in range(36):
        db.add(result("moving", 1000 if step == 0 else 2000 + 10 * step), *steady)
    folded, full = db.show().out, db.show("--all").out
    assert "40 cases with steady instructions are not shown" in folded
    assert "5 older or smaller change points are not shown" in folded
    assert "c0..c1 " in folded, "the one step beyond the threshold must stay"
    assert "steady39" in full
    assert "not shown" not in full


def test_a_pattern_that_selects_nothing_is_an_error(db):
    db.counts([1000])
    outcome = db.show("-k", "add", "-k", "mul")
    assert outcome.code == 2
    assert "-k 'mul' selects no case" in outcome.err


@pytest.mark.slow
def test_a_plot_names_the_changes_gaps_and_breaks(db, tmp_path):
    name = "cost[$<b>$]"
    db.add(result(name, 1000, 50, definition="a"), result("counted", 0))
    db.add(result(name, status="failed"))
    db.add(result(name, 1100, 50, definition="a"))
    db.add(result(name, 3000, 9000, definition="b"))
    assert db.show("--plot", tmp_path / "trends.svg").code == 0
    texts = set(map(str.strip, ElementTree.parse(tmp_path / "trends.svg").getroot().itertext()))
    assert {name, "+10.00%", "failed", "not comparable"} <= texts
    assert db.show("-k", "counted", "--plot", tmp_path / "trends.png").code == 0
    assert (tmp_path / "trends.png").read_bytes().startswith(b"\x89PNG")
    assert "must end in .png or .svg" in db.show("--plot", tmp_path / "trends.gif").err
