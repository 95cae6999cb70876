"""`icount explain` on a recorded A/B, whose builds are gone."""

import pytest

import icount
from harness import RECORDED, cli, result, saved

OLD, NEW = RECORDED / "a.json", RECORDED / "b.json"
VIEWS = ["op", "component", "function"]


def count(path, name):
    return icount.load_run(path)[name].instructions.per_call


@pytest.mark.parametrize("by", VIEWS)
def test_rows_add_up_to_the_total_and_deltas_to_the_change(by):
    found = cli("explain", NEW, "train", "--against", OLD, "--by", by, "--format", "json").json()
    deltas = [row["delta"] for row in found["rows"]]
    assert (found["unit"], found["total"]) == ("instructions", count(NEW, "train"))
    assert sum(row["self"] for row in found["rows"]) == pytest.approx(found["total"])
    assert sum(deltas) == pytest.approx(count(NEW, "train") - count(OLD, "train"))
    assert deltas == sorted(deltas, key=abs, reverse=True)
    assert all(row["self"] <= row["inclusive"] <= found["total"] for row in found["rows"])


def test_the_whole_suite_is_weighted():
    cases = [case for case in icount.load_run(NEW).cases if case.status == "ok"]
    found = icount.explain(NEW)
    assert found.total == pytest.approx(sum(c.weight * c.instructions.per_call for c in cases))
    assert {case.weight for case in cases} == {1, 3}


def test_a_baseline_takes_its_weights_from_the_other_side_or_says_that_it_has_none(tmp_path):
    run = icount.load_run(NEW)
    counted = run.model_copy(update={"cases": [c for c in run.cases if c.status == "ok"]})
    icount.update_baseline(tmp_path / "baseline", [counted])
    found = icount.explain(tmp_path / "baseline", against=NEW)
    assert found.total == pytest.approx(icount.explain(NEW).total)
    assert "each case counts once" in icount.explain(tmp_path / "baseline").warnings[-1]


def test_a_small_operator_is_mostly_overhead():
    shares = {row.name: row.self for row in icount.explain(NEW, "add", by="component").rows}
    assert {"interpreter", "bindings", "dispatcher", "TensorIterator", "allocator"} <= shares.keys()
    assert 0 < shares["kernels and BLAS"] < 0.2 * count(NEW, "add")


def test_the_table_folds_rows_and_still_adds_up():
    lines = cli("explain", NEW, "train", "--by", "function").out.splitlines()
    *figures, total = (int(line.split()[0].replace(",", "")) for line in lines[3:])
    assert "more (--all lists them)" in lines[-2]
    assert sum(figures) == pytest.approx(total, abs=len(figures) / 2)


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ([NEW, "trian"], 2, "train"),
        ([OLD, "fresh"], 3, "AttributeError"),
        ([NEW, "fresh", "--against", OLD], 3, "no profile of fresh"),
        ([RECORDED / "suite.yaml"], 2, "suite.yaml:"),
        ([RECORDED / "absent"], 2, "No such file"),
        ([NEW, "--format", "callgrind"], 2, "holds one case"),
    ],
)
def test_what_cannot_be_explained_says_why(arguments, code, message):
    outcome = cli("explain", *arguments)
    assert (outcome.code, outcome.out) == (code, "")
    assert message in outcome.err


def test_a_run_of_times_alone_says_what_to_measure(tmp_path):
    outcome = cli("explain", saved(tmp_path / "run.json", result("a", ns=5)))
    assert outcome.code == 2
    assert "--measure counts" in outcome.err


def test_a_damaged_profile_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(
        NEW.read_text().replace('"profile":"1.eJ', '"profile":"1.xx')
    )
    assert "is damaged" in cli("explain", tmp_path / "run.json", "add").err


def test_a_callgrind_export_reads_back_with_the_same_functions(tmp_path):
    path = tmp_path / "callgrind.out"
    path.write_text(cli("explain", NEW, "add", "--format", "callgrind").out)
    calls = icount.load_run(NEW)["add"].instructions.calls
    ours, back = icount.explain(NEW, "add", by="function"), icount.explain(path, by="function")
    assert {r.name: r.self * calls for r in ours.rows if r.self} == {
        r.name: r.self for r in back.rows if r.self
    }
    estimated = icount.explain(path)
    assert not estimated.exact
    assert "aten::add" in [row.name for row in estimated.rows]


@pytest.mark.parametrize("by", ["op", "function"])
def test_stacks_for_flame_graphs_keep_the_total(by):
    folded = cli("explain", NEW, "train", "--format", "folded", "--by", by).out.splitlines()
    total = sum(int(line.rpartition(" ")[2]) for line in folded)
    assert total == pytest.approx(count(NEW, "train"), rel=0.002)
    document = cli("explain", NEW, "train", "--format", "speedscope", "--by", by).json()
    (profile,) = document["profiles"]
    assert sum(profile["weights"]) == pytest.approx(count(NEW, "train"))
    assert max(map(max, profile["samples"])) == len(document["shared"]["frames"]) - 1


@pytest.mark.slow
def test_torchs_own_tools_work_on_the_results():
    from torch.utils.benchmark import Compare

    old, new = (icount.to_function_counts(path, "train") for path in (OLD, NEW))
    assert (new - old).sum() == pytest.approx(count(NEW, "train") - count(OLD, "train"), rel=0.02)
    columns = [icount.to_measurements(icount.load_run(path), path.stem) for path in (OLD, NEW)]
    assert "scale[n=64]" in str(Compare([*columns[0], *columns[1]]))
    median = icount.load_run(NEW)["train"].time.median_ns
    assert columns[1][0].median == pytest.approx(median / 1e9)
