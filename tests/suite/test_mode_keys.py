"""`modes`, `backward` and `cpp` in the loader, and the reading of a compiler's errors."""

import pytest

import icount
from harness import result, run_of
from icount.measure.cpp import blame
from icount.results.run import Note


@pytest.fixture
def load(tmp_path):
    def load(keys):
        (tmp_path / "s.yaml").write_text(f"benchmarks:\n  b: {{{keys}}}\n")
        return {case.id: case for case in icount.load_cases(tmp_path / "s.yaml")}

    return load


def test_only_what_differs_from_the_default_joins_an_id(load):
    cases = load("stmt: x, modes: [eager, script], backward: [false, true, both], cpp: {stmt: x}")
    assert list(cases) == [
        *("b", "b[backward=True]", "b[backward=both]", "b[mode=script]"),
        *("b[backward=True,mode=script]", "b[backward=both,mode=script]", "b[mode=cpp]"),
    ]
    assert len({case.definition_hash for case in cases.values()}) == len(cases)
    assert cases["b"].definition_hash == load("stmt: x")["b"].definition_hash


def test_an_edit_in_one_language_leaves_the_other_comparable(load):
    def hashes(python, cpp):
        cases = load(f"stmt: {python}, cpp: {{stmt: {cpp}}}")
        return [case.definition_hash for case in cases.values()]

    first, python, cpp = hashes("x", "x"), hashes("y", "x"), hashes("x", "y")
    assert (first[0] == python[0], first[1] == python[1]) == (False, True)
    assert (first[0] == cpp[0], first[1] == cpp[1]) == (True, False)


def test_a_whole_alias_goes_to_the_cases_that_it_can_tell_apart(load):
    aliases = 'aliases: ["old_{n}", "old_{n}_{mode}", former]'
    cases = load(f"stmt: x, params: {{n: [1]}}, modes: [eager, script], {aliases}")
    assert cases["b[n=1]"].aliases == ("old_1", "old_1_eager", "former[n=1]", "former")
    assert cases["b[mode=script,n=1]"].aliases == ("old_1_script", "former[mode=script,n=1]")
    (only,) = load('stmt: x, params: {n: [1]}, backward: true, aliases: "old_{n}"').values()
    assert only.aliases == ("old_1",)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("stmt: x, modes: [jit]", "expected eager, script or compile"),
        ("stmt: x, modes: [cpp]", "add the key `cpp`"),
        ("stmt: x, modes: []", "expected eager"),
        ("stmt: x, backward: yes", "true (backward alone)"),
        ("stmt: y = x, backward: true", "end `stmt` with the output"),
        ("stmt: y = x @ x, modes: script", "nothing uses `y`"),
        ("stmt: x = x @ x, modes: compile", "nothing uses `x`"),
        ("stmt: x @ x; x.sum(), modes: script", "nothing uses the result of `x @ x`"),
        ("stmt: 'for _ in range(4): x @ x', modes: script", "a compiler would drop that work"),
        ("cpp: x + y", "expected keys like"),
        ("cpp: {setup: x}", "add `stmt: CODE`"),
        ("cpp: {stmnt: x}", "did you mean 'stmt'"),
        ("cpp: {stmt: x}, setup: y", "`setup` applies only to a Python `stmt`"),
        ("cpp: {stmt: x}, params: {n: [null]}", "no type for n=None"),
        ("cpp: {stmt: x}, params: {n: [[1, a]]}", "no type for n=[1,a]"),
    ],
)
def test_a_fault_is_named_with_its_line(load, keys, said):
    with pytest.raises(icount.InputError) as caught:
        load(keys)
    assert "s.yaml:2: " in str(caught.value)
    assert said in str(caught.value)


@pytest.mark.parametrize(
    "stmt", ["x += 1", "x[0] = 1", "x.add_(1); x * 2", "y = x * 2; y + 1", "y = x * 2; x[0] = y"]
)
def test_a_statement_whose_work_has_an_effect_may_be_compiled(load, stmt):
    assert list(load(f"stmt: '{stmt}', modes: script")) == ["b[mode=script]"]


def test_a_new_need_for_cuda_fails_and_any_new_skip_is_a_warning():
    note = Note(code="undeclared_cuda", text="it reached for CUDA")
    old = run_of(result("same", 10), result("moved", 10), result("native", 10))
    new = run_of(
        result("same", 10),
        result("moved", status="skipped", notes=[note]),
        result("native", status="skipped", reason="needs a C++ compiler"),
    )
    found = icount.compare_runs(old, new)
    assert {case.id: case.verdict for case in found.cases}.items() >= {
        ("moved", "failed"),
        ("native", "removed"),
    }
    assert found.exit_code == 3
    assert "1 case skipped on the new side only, and so not checked: native" in found.warnings
    assert icount.compare_runs(new, new).exit_code == 0


A, B = "icount_case_" + "a" * 16, "icount_case_" + "b" * 16


def test_an_undefined_reference_is_blamed_on_its_case():
    said = (
        f"/usr/bin/ld: x.o: in function `{B}':\n"
        "cases.cpp:(.text+0x5): undefined reference to `absent()'\n"
        "collect2: error: ld returned 1 exit status\n"
    )
    assert list(blame(said, [A, B])) == [B]


def test_an_error_that_names_no_case_fails_them_all():
    blamed = blame("harness.h:2:10: fatal error: torch/torch.h: No such file", [A, B])
    assert list(blamed) == [A, B]
    assert "no C++ can be built" in blamed[A]
