"""What `icount import` makes of calls, and what it says of the rest."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import icount
from harness import cli

SMALL, LARGE = "relu.default T([8], f16)", "relu.default T([64, 100], f16)"
ADD = "add.Tensor T([8, 4], f16, stride=(1, 8)), T([4], f32)"


def report(*arguments):
    return cli("import", *arguments, "-o", "suite.yaml", "--format", "json").json()


def test_a_case_is_readable_and_its_id_never_changes(log, imported):
    (case,) = imported(log(f"3 {ADD}"))
    assert case.id == "aten.add.Tensor[f16=8x4,f32=4,call=594160e8]"
    assert case.setup[-1].source == "a = T([8, 4], f16, stride=(1, 8)); b = T([4], f32)"
    assert case.stmt.source == "torch.ops.aten.add.Tensor(a, b)"
    assert icount.load_cases("suite.yaml", patterns=["aten.add.Tensor"]) == [case]


def test_other_calls_change_neither_a_cases_id_nor_its_hash(log, imported):
    (alone,) = imported(log(ADD))
    among = imported(log(SMALL, f"9 {ADD}", "add.Tensor T([8, 4], f16), T([4], f32)"))[0]
    assert (among.id, among.definition_hash) == (alone.id, alone.definition_hash)


def test_duplicates_are_merged_into_a_weight_and_models_become_tags(log, imported):
    first = log(f"2 {SMALL}", f"3 {SMALL}", name="hf_train/Bert_training.txt")
    (case,) = imported(first, log(f"10 {SMALL}", name="my net, v2.txt"))
    assert (case.weight, case.tags) == (15, ("Bert", "HuggingFace/Bert", "my_net_v2"))


def test_a_row_without_a_count_adds_nothing_to_its_models_log(log, write, imported):
    rows = "".join(f"aten.relu.default\t{name}\t((T([8], f16),), {{}})\n" for name in ("net", "b"))
    (case,) = imported(log(f"5 {SMALL}"), write(rows, "table.tsv"))
    assert case.weight == 6


def test_equal_numbers_of_other_types_are_other_calls(log, imported):
    assert len(imported(log(*(f"mul.Tensor T([8], i64), {x}" for x in ("1", "1.0", "True"))))) == 3


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        (["--op", "relu"], [4, 2]),
        (["--op", "aten::add", "--op", "sum.dim_IntList"], [3, 1]),
        (["--op", "aten.sum.SymInt,r*"], [4, 2, 1]),
        (["--model", "b"], [3, 1]),
        (["--top", 2], [3, 4]),
        (["--model", "a", "--top", 1], [4]),
    ],
)
def test_calls_are_chosen(log, imported, options, weights):
    a = log(f"4 {SMALL}", f"2 {LARGE}", name="a.txt")
    b = log(f"3 {ADD}", "sum.SymInt T([8], f16), [0]", name="b.txt")
    assert [case.weight for case in imported(a, b, *options)] == weights


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--op", "rellu", "did you mean 'relu'"),
        ("--model", "other", "there are net"),
        ("--dtype", "i64", "none of f16"),
        ("--top", 0, "above zero"),
        ("--max-elements", -1, "above zero"),
        ("--import", "a b", "not the name of a module"),
    ],
)
def test_a_mistaken_option_is_refused(log, refusal, option, value, cause):
    assert cause in refusal(log(SMALL), option, value)


def test_a_cast_spares_integers_and_merges_what_becomes_equal(log, imported):
    calls = (f"embedding.default T([9, 4], {dtype}), T([3], i64)" for dtype in ("f16", "bf16"))
    (case,) = imported(log(*calls), "--dtype", "float32")
    assert case.setup[-1].source == "a = T([9, 4], f32); b = T([3], i64, high=9)"
    assert case.weight == 2


def test_every_altered_or_dropped_call_is_reported_with_the_share_that_remains(log):
    file = log(
        f"4 {SMALL}",
        "sum.SymInt T([8], f16), [0]",
        LARGE,
        "2 _cudnn_rnn.default T([8], f16)",
        "pixel_shuffle.default T([1, 4, 64, 64], f16), 2",
        "gather.default T([8], f16)",
    )
    told = report(file, "--max-elements", 100)
    reasons = {
        key: {c["place"]: c["reasons"][0] for c in told[key]} for key in ("altered", "dropped")
    }
    assert reasons["altered"] == {
        "net.txt:4": "aten.sum.SymInt is now aten.sum.dim_IntList",
        "net.txt:6": "shrunk by --max-elements 100",
    }
    assert list(reasons["dropped"]) == ["net.txt:8", "net.txt:10", "net.txt:12"]
    for reason, cause in zip(
        reasons["dropped"].values(), ("CUDA", "no rule", "not arg"), strict=True
    ):
        assert cause in reason
    assert told["models"] == [{"name": "net", "calls": 10, "kept": 6, "share": 0.6}]
    assert {call["id"] for call in told["altered"]} < {
        c.id for c in icount.load_cases("suite.yaml")
    }


def test_the_report_folds_long_lists_unless_asked(log):
    file = log(*(f"{n} relu.default T([{n}], f16)" for n in range(1, 7)))
    short = cli("import", file, "-o", "suite.yaml", "--top", 1)
    assert "Dropped 5 distinct calls: not among the --top 1" in short.err
    assert "28.5%" in short.err
    assert short.err.endswith("Wrote suite.yaml: 1 case, for 1 of 6 distinct calls.\n")
    full = cli("import", file, "-o", "suite.yaml", "--top", 1, "--all")
    assert [outcome.err.count("net.txt:") for outcome in (short, full)] == [3, 5]


@pytest.mark.parametrize(
    "huge",
    [
        "relu.default T([10000000, 10000000], f32)",
        f"relu.default T([2, 2], f32, stride=({10**15}, 1))",
        "new_zeros.default T([2], f32), [10000000, 10000000]",
        "mm.default T([10000000, 1], f32), T([1, 10000000], f32)",
        "add.Tensor T([10000000, 1], f32), T([10000000], f32)",
        "relu.default T([10000000, 10000000], f32, stride=(0, 0))",
        "repeat.default T([1000, 1000], f32), [10000, 10000]",
        f"arange.default {10**14}",
    ],
)
def test_a_tensor_too_large_for_memory_becomes_no_case(log, refusal, huge):
    assert "net.txt:2: " in refusal(log(huge))
    assert "too large" in report(log(SMALL, huge))["dropped"][0]["reasons"][0]


@pytest.mark.parametrize("call", ["t.default {}", "sum.default {}", "sum.dim_IntList {}, [0]"])
def test_a_view_or_a_sum_of_a_broadcast_needs_little_memory(log, imported, call):
    assert imported(log(call.format("T([10000000, 10000000], f32, stride=(0, 0))")))


def test_an_operator_outside_torch_needs_its_module(write, imported, refusal):
    file = write("Operator: mylib.scale.default\ncnt: 1, ((T([8], f16),), {})\n")
    assert "--import" in refusal(file)
    assert imported(file, "--import", "mylib.ops")[0].imports == ("mylib.ops",)


def test_text_from_a_log_stays_data(write, imported):
    text = "a: b #\n\"'); import os \u2028"
    row = f"aten.gelu.default\tnull\t((T([8], f16),), {{'from': {text!a}}})\n"
    (case,) = imported(write(row))
    assert case.stmt.source.strip() == f"torch.ops.aten.gelu.default(a, **{{'from': {text!a}}})"
    assert case.tags == ("null",)


def test_only_a_generated_suite_is_replaced(log, write):
    assert "Wrote" in cli("import", log(SMALL), "-o", "suite.yaml").err
    assert "Replaced" in cli("import", log(LARGE), "-o", "suite.yaml").err
    for output in (write("benchmarks: {}\n", "mine.yaml"), "net.txt", "run.json"):
        assert cli("import", "net.txt", "-o", output).code == 2
    assert Path("mine.yaml").read_text() == "benchmarks: {}\n"


def test_a_folder_gets_a_suite_and_keeps_one_that_differs(log):
    assert [cli("import", log(c), "-o", "out").code for c in (SMALL, SMALL, LARGE)] == [0, 0, 2]
    assert os.listdir("out") == ["operators.yaml"]


def test_a_suite_that_would_not_load_is_not_written(log, refusal, monkeypatch):
    monkeypatch.setattr("icount.importers.workloads.writing.MAX_CASES", 1)
    assert "choose fewer" in refusal(log(SMALL, LARGE))


@pytest.mark.slow
def test_importing_needs_no_torch(log):
    program = "import sys; sys.modules['torch'] = None; import icount.cli; icount.cli.main()"
    subprocess.run([sys.executable, "-c", program, "import", log(ADD), "-o", "s.yaml"], check=True)
    assert "torch.ops.aten.add" in Path("s.yaml").read_text()
