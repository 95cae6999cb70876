import json
from collections.abc import Callable
from pathlib import Path

import pytest

from icount.metrics import METRICS, Metric, Threshold, Thresholds
from icount.suite import definition_schema
from icount.suite.case import Case, Snippet

Load = Callable[..., list[Case]]
Refusal = Callable[..., str]


def test_every_key_reaches_the_case(load: Load, tmp_path: Path) -> None:
    (tmp_path / "src").mkdir()
    (case,) = load("""\
        imports: [mylib, mylib.ops]
        path: [., src]
        setup: torch.manual_seed(0)
        benchmarks:
          add:
            params: {n: 4}
            setup: x = torch.ones(n)
            before_each: x.zero_()
            context: torch.no_grad()
            stmt: x + x
            threads: 2
            tags: [short, no, 010]
            threshold: {instructions: 20instr, time: 1.3x}
            cold: true
            timeout: 2m
            requires: [cuda, torch >= 2.10]
            weight: 2.5
            aliases: plus_{n}
        """)
    folder = tmp_path.resolve()
    assert case == Case(
        id="add[n=4,threads=2]",
        file=folder / "s.yaml",
        stmt=Snippet("x + x", 10),
        definition_hash=case.definition_hash,
        params={"n": 4},
        setup=(Snippet("torch.manual_seed(0)", 3), Snippet("x = torch.ones(n)", 7)),
        before_each=Snippet("x.zero_()", 8),
        context=Snippet("torch.no_grad()", 9),
        imports=("mylib", "mylib.ops"),
        path=(folder, folder / "src"),
        requires=("cuda", "torch>=2.10"),
        threads=2,
        cold=True,
        timeout=120.0,
        tags=("short", "no", "010"),
        weight=2.5,
        aliases=("plus_4",),
        thresholds=Thresholds(instructions=Threshold(20, "instr"), time=Threshold(1.3, "x")),
    )


def test_keys_left_out_or_empty_take_their_defaults(bench: Load) -> None:
    (case,) = bench("stmt: x\nsetup:\nparams:\ntags: null")
    assert case == Case("b", case.file, Snippet("x", 3), case.definition_hash)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("30", 30), ("1e2", 100), ("'1.5'", 1.5), ("1.5 s", 1.5), ("250ms", 0.25), ("1h", 3600)],
)
def test_a_timeout_is_read_in_seconds(bench: Load, text: str, seconds: float) -> None:
    assert bench(f"stmt: x\ntimeout: {text}")[0].timeout == seconds


def test_a_lone_threshold_holds_for_both_metrics(bench: Load) -> None:
    percent = Threshold(3, "%")
    assert bench("stmt: x\nthreshold: 3%")[0].thresholds == Thresholds(
        instructions=percent, time=percent
    )


def test_own_keys_outrank_merged_ones_and_earlier_merges_later_ones(load: Load) -> None:
    *_, merged = load("""\
        benchmarks:
          a: &a {stmt: first, tags: one, weight: 2}
          b: &b {stmt: second, tags: two, cold: true}
          c:
            weight: 5
            <<: [*a, *b]
        """)
    assert (merged.stmt, merged.tags) == (Snippet("first", 2), ("one",))
    assert (merged.weight, merged.cold) == (5, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("setpu: x", "unknown key 'setpu': did you mean 'setup'?"),
        ("mode: eager", "unknown key 'mode'"),
        ("imports: [a]", "move it to the top level"),
        ("stmt: y", "duplicate key 'stmt', first on line 3"),
        ("threads: 0", "threads: expected whole numbers from 1 to 1024"),
        ("threads: true", "threads: expected whole numbers"),
        ("threads: []", "threads: expected whole numbers"),
        ("cold: yes", "cold: expected true or false, not 'yes'"),
        ("timeout: 0s", "timeout: expected a time above zero"),
        ("timeout: 1:30", "like 30, 30s or 2m"),
        ("weight: .nan", "weight: expected a number above zero"),
        ("tags: short, nn", "like [short, nn]"),
        ("requires: torch~=2.5", "one comparison like torch>=2.5"),
        ("requires: scikit-learn", "a module name"),
        ("threshold: 0.05", "threshold: '0.05' has no unit"),
        ("threshold: {instruction: 1%}", "did you mean 'instructions'?"),
        ("threshold: {time: 20instr}", "a time threshold cannot be 20instr"),
        ("<<: 3", "the alias of a mapping"),
        ("<<: *base", "no anchor &base"),
        ("setup: !!python/object/apply:os.getcwd []", "YAML tags are not read"),
    ],
)
def test_a_faulty_key_is_named_with_its_line(
    bench: Load, refusal: Refusal, line: str, message: str
) -> None:
    error = refusal(bench, f"stmt: x\n{line}")
    assert error.startswith("s.yaml:4: ")
    assert message in error


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("# nothing\n", 1, "the file is empty"),
        ("- stmt: x\n", 1, "expected keys such as `benchmarks:`, not a list"),
        ("setup: x\n", 1, "the file has no benchmarks"),
        ("benchmarks: {}\n", 1, "there are none"),
        ("benchmarks:\n  - stmt: x\n", 2, "expected benchmarks by name"),
        ("benchmarks:\n  a: x + y\n", 2, "benchmark 'a': expected keys such as `stmt:`"),
        ("benchmarks:\n  a:\n    setup: x\n", 2, "benchmark 'a': there is no statement"),
        ("benchmarks:\n  a: {stmt: x}\n  a: {stmt: y}\n", 3, "duplicate key 'a'"),
        ("benchmarks: {a: {stmt: x}}\ntags: [a]\n", 2, "it is a key of a benchmark"),
        ("benchmarks: {a: {stmt: x}}\npath: [gone]\n", 2, "there is no folder"),
        ("benchmarks: {a: {stmt: x}}\nimports: numpy as np\n", 2, "expected module names"),
        ("benchmarks: {a: {stmt: x}}\n---\nbenchmarks: {}\n", 3, "a second YAML document"),
        ("benchmarks:\n  a:\n    tags: [a\n    stmt: x\n", 3, "close the bracket"),
        ("benchmarks:\n  a:\n    stmt: x\n    cold:true\n", 4, "a space after each key's colon"),
    ],
)
def test_a_faulty_file_is_named_with_its_line(
    load: Load, refusal: Refusal, text: str, line: int, message: str
) -> None:
    error = refusal(load, text)
    assert error.startswith(f"s.yaml:{line}: ")
    assert message in error


def test_the_faults_of_a_file_come_together_in_order_and_once_each(
    load: Load, refusal: Refusal
) -> None:
    text = "benchmarks:\n  a: &a\n    threads: 0\n    stmt: x +\n  b: *a\n  c: {stmnt: x}\n"
    places = [line.split(" ")[0] for line in refusal(load, text).splitlines()]
    assert places == ["s.yaml:3:", "s.yaml:4:", "s.yaml:6:"]


def test_a_threshold_takes_any_metric_of_the_table(
    bench: Load, refusal: Callable[..., str], monkeypatch: pytest.MonkeyPatch
) -> None:
    keys = "stmt: x\nthreshold: {joules: 3%}"
    assert refusal(bench, keys) == (
        f"s.yaml:4: threshold: unknown metric 'joules': the metrics are {', '.join(METRICS)}"
    )
    assert "the metrics are instructions, time" in refusal(bench, "stmt: x\nthreshold: {tim: 3%}")
    joules = Metric(name="joules", unit="joules", exact=True, threshold=Threshold(1, "%"))
    monkeypatch.setitem(METRICS, "joules", joules)
    assert dict(bench(keys)[0].thresholds) == {"joules": Threshold(3, "%")}
    assert '"joules"' in json.dumps(definition_schema())
