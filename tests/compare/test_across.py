"""`compare --across` on runs whose times are made up, and the rule that ends their timing."""

import csv
import io
import json
import random
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

import icount
from harness import RECORDED, ROOT, cli, result, saved
from icount.measure.side import Side
from icount.measure.timing import stopping
from icount.results.run import Count, Member, Process, Result, Schedule, Timing
from icount.suite.case import Case, Snippet

ACROSS = ("--across", "variant", "--reference", "torch")


def processes(ns, turns, noise=0.002):
    """The machine's speed differs between turns far more than the variants do."""
    return [
        Process(
            samples_ns=[ns * (1 + turn % 3) * random.Random(ns + turn).gauss(1, noise)],
            turn=str(turn),
        )
        for turn in turns
    ]


def variant(name, ns=None, count=None, turns=range(12), family="f", mode="eager", **fields):
    time = ns and Timing(
        median_ns=float(ns),
        processes=processes(ns, turns),
        schedule=Schedule(cases=3, max_pairs=40),
    )
    return Result(
        id=f"{family}[{'' if mode == 'eager' else f'mode={mode},'}variant={name}]",
        time=time,
        instructions=count and Count(per_call=float(count)),
        definition=name,
        member=Member(family=family, variant=name, mode=mode),
        **fields,
    )


@pytest.fixture
def run(tmp_path):
    return saved(
        tmp_path / "run.json",
        variant("numpy", 3000, count=500),
        variant("torch", 1000, count=1000),
        variant("ort", 500, count=4000),
        variant("twin", 1001),
        variant("tvm", status="skipped", reason="requires tvm, which is not installed"),
        result("loner", ns=5),
    )


def compared(tmp_path, *results, options=ACROSS, **fields):
    return cli(
        "compare", saved(tmp_path / "r.json", *results, **fields), *options, "--format", "json"
    )


def test_time_ranks_and_counts_do_not(run):
    found = cli("compare", run, *ACROSS, "--format", "json")
    assert found.code == 0
    ort, twin, numpy = found.json()["cases"]
    assert [c["verdict"] for c in (ort, twin, numpy)] == ["improved", "unchanged", "regressed"]
    time = numpy["time"]
    assert time["ratio_low"] < time["ratio"] == pytest.approx(3, rel=0.01)
    assert (time["change"], time["high"]) == pytest.approx(
        (time["ratio"] - 1, time["ratio_high"] - 1)
    )
    assert (numpy["old_id"], numpy["reference"]) == ("f[variant=torch]", "torch")
    count = ort["instructions"]
    assert (count["ratio"], count["gates"], count["method"]) == (4, False, "not judged")
    assert list(found.json()["skipped"]) == ["f[variant=tvm]"]


def test_the_json_fits_the_checked_in_schema(run):
    document = cli("compare", run, *ACROSS, "--format", "json").json()
    assert document["across"]["means"]
    schema = json.loads((ROOT / "docs/schemas/comparison.schema.json").read_text())
    jsonschema.Draft202012Validator(schema).validate(document)


def test_every_format_has_the_ratios(run):
    table, markdown, sheet, junit = (
        cli("compare", run, *ACROSS, "--format", format).out
        for format in ("table", "markdown", "csv", "junit")
    )
    for text in (table, markdown):
        assert text.index("3.00x") < text.index("0.500x", text.index("numpy"))  # time, then counts
        assert all(part in text for part in ("3.00x", "4.00x", "slower", "faster", "as fast"))
        assert "regressed" not in text
    row = next(csv.DictReader(io.StringIO(sheet)))
    assert (row["reference"], float(row["time_ratio"])) == ("torch", pytest.approx(0.5, rel=0.01))
    totals = ElementTree.fromstring(junit).find("testsuite").attrib
    assert (totals["tests"], totals["failures"], totals["skipped"]) == ("4", "0", "1")


@pytest.mark.slow
def test_the_report_has_the_ratios(run, tmp_path):
    assert cli("report", run, *ACROSS, "-o", tmp_path / "page.html").code == 0
    page = (tmp_path / "page.html").read_text()
    assert all(part in page for part in ("3.00x", ">slower<", "ratio to the reference"))
    assert ("reference blocks" in page, "old blocks" in page) == (True, False)


@pytest.mark.slow
def test_the_report_breaks_a_variant_down_beside_its_reference(tmp_path):
    recorded = icount.load_run(RECORDED / "a.json")
    results = (
        variant(name, count=1).model_copy(update={"instructions": recorded[id].instructions})
        for name, id in (("torch", "add"), ("other", "train"))
    )
    run = saved(tmp_path / "run.json", *results)
    assert cli("report", run, *ACROSS, "-o", tmp_path / "page.html").code == 0
    page = (tmp_path / "page.html").read_text()
    assert all(part in page for part in ("reference above, case below", "aten::addmm"))


@pytest.mark.parametrize(("spread", "shown"), [(0, "3.00x  inc"), (35, "3.00x?  [0x, 6.50x]")])
def test_a_count_that_varies_has_an_interval(tmp_path, spread, shown):
    count = Count(per_call=30.0, spread=float(spread))
    spinning = variant("numpy", count=1).model_copy(update={"instructions": count})
    run = saved(tmp_path / "run.json", variant("torch", count=10), spinning)
    assert shown in cli("compare", run, *ACROSS).out


def test_the_first_variant_is_the_default_reference(run):
    cases = cli("compare", run, "--across", "variant", "--format", "json").json()["cases"]
    assert {case["reference"] for case in cases} == {"numpy"}


def test_a_slower_variant_fails_only_on_request(run):
    assert cli("compare", run, *ACROSS, "--fail-on", "regressed").code == 1
    assert cli("compare", run, *ACROSS, "--fail-on", "regressed", "--accept", "*numpy*").code == 0
    assert cli("compare", run, *ACROSS, "--fail-on", "regressed", "--threshold", "4x").code == 0


def test_processes_pair_by_their_turn_and_never_by_position(tmp_path):
    shifted = variant("late", 2000, turns=range(30, 0, -1))
    apart = variant("apart", 2000, turns=range(100, 112))
    found = compared(
        tmp_path, variant("torch", 1000), shifted, apart, options=(*ACROSS, "--threshold", "5%")
    )
    cases = {case["id"]: case for case in found.json()["cases"]}
    assert cases[shifted.id]["time"]["ratio"] == pytest.approx(2, rel=0.01)
    assert cases[shifted.id]["time"]["pairs"] <= 11
    assert (cases[apart.id]["verdict"], cases[apart.id]["time"]["low"]) == ("inconclusive", None)
    assert "not interleaved" in cases[apart.id]["reason"]


def test_counts_alone_give_ratios_and_no_verdict(tmp_path):
    found = compared(tmp_path, variant("torch", count=10), variant("numpy", count=30))
    (case,) = found.json()["cases"]
    assert (found.code, case["verdict"], case["instructions"]["ratio"]) == (0, "inconclusive", 3)


def test_a_failed_variant_is_no_number_and_no_answer(tmp_path):
    wrong = variant("wrong", status="failed", reason="its output differs")
    found = compared(tmp_path, variant("torch", 1000), wrong, variant("numpy", 2000))
    assert found.code == 3
    assert [(c["verdict"], bool(c["time"])) for c in found.json()["cases"]] == [
        ("regressed", True),
        ("failed", False),
    ]


def test_without_its_reference_a_variant_has_no_ratio(tmp_path):
    found = compared(tmp_path, variant("torch", status="skipped", reason="no"), variant("a", 5))
    (case,) = found.json()["cases"]
    assert (found.code, case["time"], case["reason"]) == (3, None, "its reference was skipped: no")


def test_modes_and_variants_cross(tmp_path):
    results = (
        variant("torch", 1000),
        variant("torch", 500, mode="compile"),
        variant("a", 2000),
        variant("a", 1500, mode="compile"),
        variant("a", 4000, mode="script"),
    )

    def ratios(*options):
        cases = compared(tmp_path, *results, options=options).json()["cases"]
        return {case["id"]: round(case["time"]["ratio"], 1) for case in cases}

    assert ratios(*ACROSS) == {results[2].id: 2, results[3].id: 3, results[4].id: 4}
    assert ratios("--across", "mode") == {
        results[1].id: 0.5,
        results[3].id: pytest.approx(0.75, abs=0.06),
        results[4].id: 2,
    }


def test_each_variant_has_a_weighted_mean_of_its_own(tmp_path):
    found = compared(
        tmp_path,
        *(variant("torch", 1000), variant("a", 16000, weight=1.0)),
        *(variant("torch", 1000, family="g"), variant("a", 1001, family="g", weight=3.0)),
        *(variant("a", 1000, family="h"), variant("b", 1000, family="h")),
    )
    mean = found.json()["across"]["means"]["a"]
    assert (mean["cases"], mean["ratio"]) == (2, pytest.approx(2, rel=0.01))
    assert "2 cases left out, with no variant 'torch'" in found.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare", "RUN"], "NEW is missing"),
        (["compare", "RUN", "RUN", *ACROSS], "give one run"),
        (["compare", "RUN", "RUN", "--reference", "torch"], "add --across"),
        (["compare", "RUN", *ACROSS[:3], "jax"], "one of numpy, torch, ort, twin, tvm"),
        (["compare", "RUN", *ACROSS, "--gate", "counts"], "leave out --gate"),
        (["compare", "RUN", *ACROSS, "--group-by", "op"], "leave out --group-by"),
        (["compare", "RUN", "--across", "mode"], "no case of this run has other modes"),
        (["report", "RUN", *ACROSS, "--against", "RUN"], "leave out --against"),
    ],
)
def test_bad_usage(run, arguments, message):
    found = cli(*(run if argument == "RUN" else argument for argument in arguments))
    assert found.code == 2
    assert message in found.err


@pytest.mark.parametrize(("third", "noise", "rounds"), [(4000, 0.002, 9), (2040, 0.02, 40)])
def test_a_family_is_timed_until_any_of_it_could_be_the_reference(third, noise, rounds):
    case = Case("a", Path(), Snippet("x", 1), "", leader="a")
    side = Side.of(None, [replace(case, id=name) for name in "abc"])
    enough = stopping.until_precise(side, icount.Options(precision=10))
    states = side.working()
    for turn in range(40):
        timed = [
            replace(state, processes=(*state.processes, *processes(ns, [turn], noise)))
            for state, ns in zip(states, (1000, 2000, third), strict=True)
        ]
        done, states, _ = enough(timed)
        if done:
            break
    assert len(states[0].processes) == rounds
    assert states[0].result().time.schedule == Schedule(cases=2, max_pairs=40)
