"""`--shard` and `icount merge`."""

import pytest

import icount
from harness import RECORDED, cli, result, run_of, saved
from icount.measure import running
from icount.measure.side import CaseState
from icount.results.environment import Environment, Loaded, Torch
from icount.results.run import Shard


def suite_of(folder, names):
    lines = [f"  {name}: {{stmt: pass}}" for name in names]
    (folder / "suite.yaml").write_text("\n".join(["benchmarks:", *lines]))
    return folder / "suite.yaml"


def shards(suite, count, *more):
    listed = (
        cli("list", suite, "--shard", f"{index + 1}/{count}", "--format", "json", *more)
        for index in range(count)
    )
    return [{case["id"] for case in outcome.json()["cases"]} for outcome in listed]


NAMES = [f"case{n}" for n in range(41)]


def test_shards_hold_each_case_once_whatever_their_order(tmp_path):
    parts = shards(suite_of(tmp_path, NAMES), 4)
    assert sorted(id for part in parts for id in part) == sorted(NAMES)
    assert sorted(map(len, parts)) == [10, 10, 10, 11]
    assert shards(suite_of(tmp_path, NAMES[::-1]), 4) == parts


def test_a_new_case_moves_few_others(tmp_path):
    before = shards(suite_of(tmp_path, NAMES), 4)
    after = shards(suite_of(tmp_path, ["new", *NAMES]), 4)
    assert sum(len(old - new) for old, new in zip(before, after, strict=True)) <= 3


def test_an_earlier_run_balances_them(tmp_path):
    seconds = {"huge": 10, "a": 4, "b": 3, "c": 3}
    costs = saved(tmp_path / "old.json", *(result(n, 1, seconds=s) for n, s in seconds.items()))
    assert shards(suite_of(tmp_path, seconds), 2, "--costs", costs) == [{"huge"}, {"a", "b", "c"}]


def test_costs_that_do_not_exist_yet_are_a_warning(tmp_path):
    suite = suite_of(tmp_path, NAMES)
    assert shards(suite, 2, "--costs", tmp_path / "none") == shards(suite, 2)
    assert "there is no" in cli("list", suite, "--shard", "1/2", "--costs", tmp_path / "none").err


def test_the_variants_of_a_case_stay_together(tmp_path):
    (tmp_path / "suite.yaml").write_text("""
benchmarks:
  f:
    params: {n: [1, 2]}
    variants: {x: {stmt: id(n)}, y: {stmt: hash(n)}}
""")
    parts = shards(tmp_path / "suite.yaml", 2)
    assert sorted(sorted(id[:5] for id in part) for part in parts) == [["f[n=1"] * 2, ["f[n=2"] * 2]


@pytest.mark.parametrize("text", ["0/2", "3/2", "1", "1/0", "a/b", "1/99999"])
def test_a_malformed_shard_is_refused(text, tmp_path):
    outcome = cli("list", suite_of(tmp_path, ["a"]), "--shard", text)
    assert (outcome.code, "like 2/4" in outcome.err) == (2, True)


def part(folder, index, *ids, **facts):
    shard = Shard(index=index, count=3, suite=["a", "b", "c"])
    environment = Environment(**{"torch": Torch(version="2.13.0"), "libc": "2.36"} | facts)
    results = (result(id, 100) for id in ids)
    return saved(folder / f"{index}.json", *results, shard=shard, environment=environment)


def test_parts_join_in_the_order_of_the_suite(tmp_path):
    parts = [part(tmp_path, 1, "c"), part(tmp_path, 2, "a", "b"), part(tmp_path, 3)]
    assert cli("merge", *parts, "-o", tmp_path / "all.json").code == 0
    run = icount.load_run(tmp_path / "all.json")
    assert ([case.id for case in run.cases], run.complete, run.shard) == (list("abc"), True, None)


def test_missing_cases_are_named_and_pass_no_comparison(tmp_path):
    outcome = cli("merge", part(tmp_path, 1, "a"), part(tmp_path, 3, "c"), "-o", tmp_path / "all")
    assert outcome.code == 3
    assert "missing: 1 case: b. No run was given for --shard 2/3" in outcome.err
    old = run_of(*(result(id, 100) for id in "abc"))
    assert icount.compare_runs(old, tmp_path / "all").exit_code == 3


@pytest.mark.parametrize(
    ("ids", "facts", "said"),
    [
        ("abc", {}, "doubled: 1 case: a (in "),
        ("bc", {"torch": Torch(version="2.14.0")}, "torch.version is 2.13.0 and 2.14.0"),
        ("bc", {"loaded": Loaded(code={"/b/torch": "2"})}, "the code of torch differs"),
        ("bc", {"env": {"A": "1"}}, "env.A is unset and 1"),
    ],
)
def test_parts_that_are_not_of_one_run_need_force(tmp_path, ids, facts, said):
    first = part(tmp_path, 1, "a", loaded=Loaded(code={"/a/torch": "1"}))
    command = ["merge", first, part(tmp_path, 2, *ids, **facts), "-o", tmp_path / "all.json"]
    refused = cli(*command)
    assert (refused.code, said in refused.err) == (2, True)
    assert not (tmp_path / "all.json").exists()
    assert cli(*command, "--force").code == 0
    assert any(said in text for text in icount.load_run(tmp_path / "all.json").warnings)


def code(top, digest, *names):
    return Loaded(
        code={f"{top}/{name}": digest for name in names}, folders=[f"{top}/a", f"{top}/b"]
    )


@pytest.mark.parametrize(
    ("one", "other", "found"),
    [
        (code("/x", "1", "a/utils.py"), code("/y/z", "1", "a/utils.py"), None),
        (code("/x", "1", "a/utils.py"), code("/y/z", "2", "b/utils.py"), None),
        (code("/x", "1", "a/utils.py"), code("/y/z", "2", "a/utils.py"), "refused"),
        (code("/x", "1", "libops.so"), code("/x", "2", "libops.so"), "refused"),
        (code("/usr", "1", "lib/libtorch.so"), code("/usr", "2", "lib/libtorch.so"), "refused"),
        (code("/usr", "1", "lib64/libc.so.6"), code("/usr", "2", "lib64/libc.so.6"), "warned"),
        (code("/x", "1", "bin/python3.11"), code("/y", "2", "bin/python3.11"), "warned"),
        (Loaded(built="1"), Loaded(built="2"), "refused"),
    ],
)
def test_code_is_told_by_its_content_wherever_it_lies(tmp_path, one, other, found):
    parts = [part(tmp_path, 1, "a", loaded=one), part(tmp_path, 2, "b", "c", loaded=other)]
    outcome = cli("merge", *parts, "-o", tmp_path / "all.json")
    assert (outcome.code, "differs" in outcome.err) == (2 * (found == "refused"), bool(found))


def test_a_shard_with_only_new_cases_passes_unless_the_whole_suite_is_new(tmp_path, monkeypatch):
    def measure(state, *_):
        state.record(
            ("", CaseState.of(case, result(case.id, 100))) for case in state.sides[0].cases
        )

    def codes(known):
        check = ["check", suite, "--baseline", saved(tmp_path / "old.json", result(known, 100))]
        return [cli(*check, "--shard", shard).code for shard in ("1/2", "2/2")]

    monkeypatch.setattr(running, "measure", measure)
    suite = suite_of(tmp_path, "ab")
    assert (codes("a"), codes("unrelated")) == ([0, 0], [3, 3])


def test_another_libc_is_a_warning(tmp_path):
    run = icount.merge_runs([part(tmp_path, 1, "a"), part(tmp_path, 2, "b", "c", libc="2.39")])
    assert run.warnings[0].endswith("libc is 2.36 and 2.39")


def test_the_merged_sides_of_an_ab_are_judged_as_the_whole_was():
    sides = [icount.load_run(RECORDED / f"{side}.json") for side in "ab"]

    def halves(run):
        for start in (0, 1):
            pairing = run.pairing.model_copy(update={"id": str(start)})
            yield run.model_copy(update={"cases": run.cases[start::2], "pairing": pairing})

    def times(old, new):
        return {case.id: case.time for case in icount.compare_runs(old, new).cases}

    assert times(*(icount.merge_runs(halves(side)) for side in sides)) == times(*sides)
    with pytest.raises(icount.InputError, match="merge each side of an A/B on its own"):
        icount.merge_runs(sides, force=True)


@pytest.mark.slow
def test_measured_shards_merge_though_one_is_empty(tmp_path):
    suite, parts = suite_of(tmp_path, "ab"), [tmp_path / f"{n}.json" for n in range(3)]
    for index, path in enumerate(parts, 1):
        options = ["--measure", "time", "--max-pairs", "1", "--shard", f"{index}/3"]
        assert cli("run", suite, *options, "-o", path).code == 0
    run = icount.merge_runs(parts)
    assert [(case.id, case.status) for case in run.cases] == [("a", "ok"), ("b", "ok")]
    assert all(case.seconds > 0 for case in run.cases)
