from collections.abc import Callable
from typing import Any

import pytest

from icount.suite.case import Case

Load = Callable[..., list[Case]]
Refusal = Callable[..., str]


def test_a_cross_product_runs_in_written_order_with_sorted_ids(bench: Load) -> None:
    assert [case.id for case in bench("stmt: x\nparams: {n: [4, 64], m: [2, 1]}")] == [
        "b[m=2,n=4]",
        "b[m=1,n=4]",
        "b[m=2,n=64]",
        "b[m=1,n=64]",
    ]


def test_rows_are_not_crossed(bench: Load) -> None:
    cases = bench("stmt: x\nparams: [{n: 1, s: [2, 3]}, {s: [], n: 2}]")
    assert [case.params for case in cases] == [{"n": 1, "s": [2, 3]}, {"n": 2, "s": []}]


def test_threads_join_the_id_only_above_one(bench: Load) -> None:
    cases = bench("stmt: x\nparams: {n: 4, w: 1}\nthreads: [1, 2]")
    assert [case.id for case in cases] == ["b[n=4,w=1]", "b[n=4,threads=2,w=1]"]


@pytest.mark.parametrize(
    ("written", "value", "label"),
    [
        ("1", 1, "1"),
        ("'1'", "1", '"1"'),
        ("1.0", 1.0, "1.0"),
        ("1e-3", 0.001, "0.001"),
        ("1_000", 1000, "1000"),
        ("0x10", 16, "16"),
        ("-.inf", float("-inf"), "-inf"),
        (".nan", float("nan"), "nan"),
        ("'inf'", "inf", '"inf"'),
        ("true", True, "True"),
        ("'True'", "True", '"True"'),
        ("null", None, "None"),
        ("None", None, "None"),
        ("none", "none", "none"),
        ("'no'", "no", "no"),
        ("'010'", "010", '"010"'),
        ("2024-01-02", "2024-01-02", "2024-01-02"),
        ("1:30", "1:30", "1:30"),
        ("''", "", '""'),
        ("'ij,jk->ik'", "ij,jk->ik", '"ij,jk->ik"'),
        ('"a\\n\\e"', "a\n\x1b", '"a\\n\\u001b"'),
        ("größe", "größe", "größe"),
        ("[2, [3, a]]", [2, [3, "a"]], "[2,[3,a]]"),
        ("{b: 1, a: x}", {"b": 1, "a": "x"}, "{a=x,b=1}"),
    ],
)
def test_a_value_keeps_its_type_and_has_its_own_spelling(
    bench: Load, written: str, value: Any, label: str
) -> None:
    (case,) = bench(f"stmt: x\nparams: {{v: [{written}]}}")
    assert (repr(case.params["v"]), case.id) == (repr(value), f"b[v={label}]")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ("{v: [no]}", 'no is ambiguous: write false, or "no" for the text'),
        ("{v: [010]}", "without the leading zero"),
        ("{v: [1,000]}", "000 is ambiguous"),
        ("{v: [inf]}", "write .inf for the number"),
        ("{v: [(2, 3)]}", "write a list like [2, 3]"),
        ("{v: {1: a}}", "the key 1 would reach the code as text"),
        ("{v: }", "a value is missing"),
        ("{v: []}", "'v' has no values"),
        ("[]", "the list has no rows"),
        ("[4, 64]", "expected a row of names and values"),
        ("[{m: 1}, {n: 1}]", "give every row the same names"),
        ("{threads: [1]}", "the benchmark's own `threads` key"),
        ("{mode: [a]}", "rename it, say to 'mode_'"),
        ("{torch: [a]}", "the code needs that word"),
        ("{lambda: [1]}", "the code needs that word"),
        ("{batch-size: [1]}", "a name like batch_size"),
        ("{\u00b5: [1]}", "Python reads it as '\\u03bc'"),
    ],
)
def test_doubtful_parameters_are_refused(
    bench: Load, refusal: Refusal, params: str, message: str
) -> None:
    error = refusal(bench, f"stmt: x\nparams: {params}")
    assert error.startswith("s.yaml:4: params: ")
    assert message in error


def test_a_parameter_may_not_hide_an_import(load: Load, refusal: Refusal) -> None:
    text = "imports: os.path\nbenchmarks: {b: {stmt: x, params: {os: 1}}}"
    assert "the parameter 'os' hides the import 'os.path'" in refusal(load, text)


def test_names_may_hold_odd_characters_but_not_control_ones(load: Load, refusal: Refusal) -> None:
    cases = load("benchmarks:\n  a<b>|'c': {stmt: x}\n  010: {stmt: x}\n  no: {stmt: x}")
    assert [case.id for case in cases] == ["a<b>|'c'", "010", "no"]
    assert "'a\\x1b' cannot name a benchmark" in refusal(load, 'benchmarks: {"a\\e": {stmt: x}}')


def test_a_repeated_value_is_an_error(bench: Load, refusal: Refusal) -> None:
    assert refusal(bench, "stmt: x\nparams: {n: [0.001, 1e-3]}") == (
        "s.yaml:2: the id 'b[n=0.001]' is already used at s.yaml:2: "
        "remove the repeated value from `params` or `threads`"
    )


@pytest.mark.parametrize(
    ("keys", "aliases"),
    [
        ("aliases: old", [("old",)]),
        ("aliases: old\nparams: {n: [1, 2]}", [("old[n=1]",), ("old[n=2]",)]),
        ("aliases: old\nparams: {n: 1}", [("old[n=1]", "old")]),
        ("aliases: b[size={n}]\nparams: {n: [1, a]}", [("b[size=1]",), ("b[size=a]",)]),
        ("aliases: b_{threads}\nthreads: [1, 2]", [("b_1",), ("b_2",)]),
    ],
)
def test_aliases_become_whole_former_ids(
    bench: Load, keys: str, aliases: list[tuple[str, ...]]
) -> None:
    assert [case.aliases for case in bench(f"stmt: x\n{keys}")] == aliases


def test_an_alias_must_lead_to_one_case(bench: Load, refusal: Refusal) -> None:
    keys = "stmt: x\nparams: {size: [1, 2]}\naliases: "
    assert "the alias 'old[n=1]' is already used" in refusal(bench, keys + "old[n=1]")
    assert "{sise} is not a parameter: did you mean 'size'?" in refusal(bench, keys + "a{sise}")
