"""`variants`, `variants_from` and `same_output` as the loader reads them."""

import jsonschema
import pytest
import yaml

from harness import ROOT
from icount import InputError, load_cases
from icount.suite import definition_schema
from icount.suite.case import Tolerance


@pytest.fixture
def load(tmp_path):
    def loaded(keys):
        text = "benchmarks:\n  f:\n" + "".join(f"    {line}\n" for line in keys.split("\n"))
        (tmp_path / "suite.yaml").write_text(text)
        return {case.id: case for case in load_cases(tmp_path / "suite.yaml")}

    return loaded


def test_a_variant_adds_to_some_keys_and_replaces_others(load):
    cases = load(
        "setup: x = 1\nbefore_each: y = 1\nrequires: cuda\ntags: a\nvariants:\n  torch: x @ y\n"
        "  sp: {setup: z = 2, before_each: y = 2, stmt: z, imports: scipy.fft, tags: b}"
    )
    torch, other = cases["f[variant=torch]"], cases["f[variant=sp]"]
    assert (torch.stmt.source, torch.stmt.line, torch.imports) == ("x @ y", 8, ())
    assert [part.source for part in other.setup] == ["x = 1", "z = 2"]
    assert (torch.before_each.source, other.before_each.source) == ("y = 1", "y = 2")
    assert (other.imports, other.requires) == (("scipy.fft",), ("cuda", "scipy"))
    assert other.tags == ("a", "b")


def test_the_docs_show_the_example_as_it_is():
    assert (ROOT / "examples/variants.yaml").read_text() in (
        ROOT / "docs/how-to/variants.md"
    ).read_text()


def test_a_family_differs_only_in_variant_and_mode(load):
    cases = load(
        "params: {n: [1, 2]}\nthreads: [1, 2]\n"
        "variants: {a: {stmt: x, modes: [eager, script]}, b: y}"
    )
    family = [id for id, case in cases.items() if case.family == "f[n=2,threads=2,variant=a]"]
    assert family == [
        "f[n=2,threads=2,variant=a]",
        "f[mode=script,n=2,threads=2,variant=a]",
        "f[n=2,threads=2,variant=b]",
    ]
    assert len({case.family for case in cases.values()}) == 4


def test_adding_variants_leaves_the_benchmarks_own_case_alone(load):
    before, after = load("stmt: x"), load("stmt: x\nvariants: {other: y}")
    assert {id: c.variant for id, c in after.items()} == {
        "f": "default",
        "f[variant=other]": "other",
    }
    assert after["f"].definition_hash == before["f"].definition_hash


def test_a_statement_that_variants_inherit_is_no_case_of_its_own(load):
    cases = load("stmt: g(x)\nvariants: {a: {setup: g = abs}, b: }")
    assert {id: c.stmt.source for id, c in cases.items()} == dict.fromkeys(
        ["f[variant=a]", "f[variant=b]"], "g(x)"
    )


@pytest.mark.parametrize(("stmt", "hashes"), [("g(x)", 1), ("g(variant)", 2)])
def test_a_name_is_hashed_only_where_the_code_reads_it(load, stmt, hashes):
    cases = load(f"stmt: {stmt}\nvariants: [a, b]")
    assert len({case.definition_hash for case in cases.values()}) == hashes


def test_a_parameter_can_be_the_variant_with_no_new_id_or_hash(load):
    keys = "stmt: x\nparams: {n: [1, 2], fused: [false, true]}"
    before, after = load(keys), load(keys + "\nvariants_from: fused")
    assert list(after) == list(before)
    assert all(after[id].definition_hash == case.definition_hash for id, case in before.items())
    case = after["f[fused=True,n=2]"]
    assert (case.variant, case.family) == ("True", "f[fused=False,n=2]")


def test_a_variants_alias_is_the_benchmark_that_it_was(load):
    cases = load("params: {n: [4]}\naliases: g\nvariants: {a: {stmt: x, aliases: f_a}, b: y}")
    assert cases["f[n=4,variant=a]"].aliases == ("g[n=4,variant=a]", "f_a[n=4]", "f_a")
    assert cases["f[n=4,variant=b]"].aliases == ("g[n=4,variant=b]",)


@pytest.mark.parametrize(
    ("written", "tolerance"),
    [
        ("true", Tolerance()),
        ("false", None),
        ("1e-3", Tolerance(1e-3, 1e-3)),
        ("{rtol: 0}", Tolerance(0.0, None)),
        ("{rtol: 1e-2, atol: 0.5}", Tolerance(0.01, 0.5)),
    ],
)
def test_tolerances(load, tmp_path, written, tolerance):
    cases = load(f"variants: {{a: x, b: {{stmt: y}}}}\nsame_output: {written}")
    assert {case.same_output for case in cases.values()} == {tolerance}
    jsonschema.validate(yaml.safe_load((tmp_path / "suite.yaml").read_text()), definition_schema())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("variants: {}", ":3: variants: expected statements by name"),
        ("variants: x @ y", ":3: variants: expected statements by name"),
        ("stmt: x\nvariants: [a, a]", ":4: variants: expected distinct names"),
        ("variants: {a: {setup: x}}", "the variant 'a' has no statement"),
        ("variants:\n  a: x +", ":4: stmt: invalid syntax"),
        ("variants:\n  a: [x]", ":4: variant 'a': expected keys"),
        ("variants: {a: f(x, y), b: z}", "inside braces"),
        ("variants:\n  a: {stmt: x, setpu: y}", ":4: unknown key 'setpu': did you mean 'setup'"),
        ("variants:\n  a: {stmt: x, threads: 2}", "move it up to the benchmark"),
        ("variants:\n  a: x\n  same_output: true", ":5: variants: `same_output` is a key"),
        ("variants:\n  stmt: x", ":4: variants: `stmt` is a key"),
        ("variants: {' a': x}", "cannot name a variant"),
        ("stmt: x\nvariants: {default: y}", "rename the variant"),
        ("stmt: x\nvariants_from: n", "must name one of its `params`"),
        ("params: {n: 1}\nvariants_from: n\nvariants: {a: x}", "exclude each other"),
        ("params: {os: 1}\nvariants: {a: {stmt: x, imports: os}}", "hides the import"),
        ("stmt: x\nsame_output: true", "nothing to compare"),
        ("variants: {a: x, b: pass}\nsame_output: true", ":3: `same_output` compares the"),
        ("variants: {a: x}\nsame_output: -1", ":4: same_output: expected true, false"),
        ("variants: {a: x}\nsame_output: {rtol: .nan}", "expected a number from zero up"),
        ("variants: {a: x}\nsame_output: {tol: 1}", "did you mean 'rtol' or 'atol'"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, keys, message):
    with pytest.raises(InputError) as raised:
        load(keys)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("keys", "reads"),
    [
        ("variants: {a: f(variant), b: g()}", [True, False]),
        ("setup: f = table[variant]\nstmt: f()\nvariants: [a, b]", [True, True]),
        ("stmt: f(variant)\nvariants: {b: g()}", [True, False]),
        ("stmt: f(f'{variant}')\nparams: {k: [1]}\nvariants_from: k", [True]),
        ("stmt: x.variant('variant', variant=1)\nvariants: [a]", [False]),
        ("stmt: f(variant)", [False]),
    ],
)
def test_a_case_says_whether_it_reads_the_name_of_its_variant(load, keys, reads):
    assert [case.reads_variant for case in load(keys).values()] == reads
