import contextlib
import json
import re
from pathlib import Path
from typing import Any

import jsonschema  # type: ignore[import-untyped]
import pytest
import yaml

import icount
from harness import cli, result, saved
from icount.suite import definition_schema
from icount.suite.case import Case
from icount.suite.loader import load_cases

ROOT = Path(__file__).resolve().parents[2]
CORE = ROOT / "definitions" / "core"
SUITES = [
    "core",
    "operators",
    "rnn",
    "dynamo",
    "autograd",
    "overrides",
    "sparse",
    "fusion",
    "frameworks",
]
OF_THE_CLOCK = {"unsettled", "below_resolution"}
"""Notes that depend on the machine and on timing only once, not on the definition."""
ONCE = icount.Options(measure="time", max_pairs=1, timeout=600, budget=3600)


def test_the_built_in_names_find_all_the_checkouts_suites(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    assert load_cases("core") == load_cases(CORE)
    together = {case.id for case in load_cases(*SUITES)}
    assert together == {case.id for case in load_cases(ROOT / "definitions")}


def test_every_case_has_a_topic_and_is_either_short_or_long() -> None:
    for case in load_cases(*SUITES):
        assert len({"short", "long"} & set(case.tags[1:])) == 1, case.id


def test_core_is_short_and_has_cpp_for_every_topic_but_never_compiles() -> None:
    cases = load_cases(CORE)
    assert all("short" in case.tags for case in cases)
    assert {case.mode for case in cases} == {"eager", "script", "cpp"}
    assert {case.backward for case in cases} == {False, True, "both"}
    assert {case.threads for case in cases} == {1, 2}
    assert {c.tags[0] for c in cases if c.mode == "cpp"} == {c.tags[0] for c in cases}


def test_core_cases_keep_the_hashes_that_stored_baselines_have() -> None:
    stored = {
        "add[n=4]": "6beabf2ee1e068af",
        "linear": "1066e9c54d6e7176",
        "backward": "33530f03e30f3a2c",
    }
    assert {c.id: c.definition_hash for c in load_cases(CORE) if c.id in stored} == stored


@pytest.mark.parametrize("suite", SUITES)
def test_the_docs_give_each_suites_size_and_tags(suite: str) -> None:
    cases = load_cases(suite)
    lines = (ROOT / "docs/reference/suites.md").read_text().splitlines()
    (row,) = (line for line in lines if line.startswith(f"| [`{suite}`]"))
    *_, tags, short, long = row.strip("| ").split("|")
    assert int(short) == sum("short" in case.tags for case in cases)
    assert int(long) == sum("long" in case.tags for case in cases)
    assert {*re.findall(r"\w+", tags), "short", "long"} == {"long"}.union(*(c.tags for c in cases))


def test_operators_compare_against_results_under_upstreams_names(tmp_path: Path) -> None:
    quint8 = "_contigFalse_inplaceFalse_dtypetorch.quint8"
    upstream = {
        "add[K=1,M=1,N=1]": "add_M1_N1_K1_cpu",
        "add_grad[K=1,M=1,N=1,backward=True,wrt=2]": "add_M1_N1_K1_cpu_bwd2_BACKWARD",
        "layer_norm_batch[N=32]": "LayerNormBenchmark_dims(32,8,16)",
        "quantised_relu6[M=512,N=512,dtype=quint8]": "relu6_dims(512 512)" + quint8,
        "quantised_relu6[M=256,N=1024,dtype=quint8]": "relu6_dims(256,1024)" + quint8,
        "quantised_hardtanh[M=512,N=512,dtype=quint8]": "functional.hardtanh_dims(512,512)"
        + quint8,
        "quantised_hardtanh[M=256,N=1024,dtype=quint8]": "functional.hardtanh_dims(256 1024)"
        + quint8,
    }
    old = saved(tmp_path / "old.json", *(result(name, ns=100) for name in upstream.values()))
    ours = (result(c.id, ns=200, aliases=list(c.aliases)) for c in load_cases("operators"))
    new = saved(tmp_path / "new.json", *ours)
    cases = cli("compare", old, new, "--threshold", "10%", "--format", "json").json()["cases"]
    paired = {case["id"]: case["verdict"] for case in cases if case["verdict"] != "added"}
    assert paired == dict.fromkeys(upstream, "regressed")


def test_the_checked_in_schema_is_current() -> None:
    stored = json.loads((ROOT / "docs/schemas/definitions.schema.json").read_text())
    assert stored == definition_schema(), "run `python scripts/schemas.py`"


def test_the_schema_accepts_the_shipped_suites_and_refuses_a_typo() -> None:
    validator = jsonschema.Draft202012Validator(definition_schema())
    for file in (ROOT / "definitions").rglob("*.yaml"):
        validator.validate(yaml.safe_load(file.read_text()))
    assert not validator.is_valid({"benchmarks": {"a": {"stmt": "x", "setpu": "y"}}})


def test_the_examples_in_the_docs_load_and_fit_the_schema(tmp_path: Path) -> None:
    examples = re.findall(
        r"```yaml\n(.*?)```", (ROOT / "docs/reference/definitions.md").read_text(), re.S
    )
    assert examples
    for example in examples:
        (tmp_path / "example.yaml").write_text(example)
        assert load_cases(tmp_path / "example.yaml")
        jsonschema.validate(yaml.safe_load(example), definition_schema())


@pytest.mark.parametrize("suite", ["overrides", "fusion"])
def test_suites_that_gained_variants_keep_their_released_ids_and_hashes(suite: str) -> None:
    released = json.loads(Path(__file__).with_name("released_cases.json").read_text())[suite]
    assert {c.id: c.definition_hash for c in load_cases(suite)}.items() >= released.items()


@pytest.mark.slow
@pytest.mark.exhaustive
def test_every_case_that_needs_no_long_compilation_runs_with_no_note() -> None:
    check_runs_with_no_note([c for c in load_cases(*SUITES) if not compiles_at_length(c)])


@pytest.mark.slow
def test_a_sample_of_cases_and_a_kernel_in_every_framework_run_with_no_note() -> None:
    # Even an unfused case of `fusion` has its parent load inductor.
    firsts = [next(filter(is_plain, load_cases(suite))) for suite in SUITES if suite != "fusion"]
    check_runs_with_no_note([*firsts, *load_cases("frameworks", patterns=["frameworks_softmax"])])


@pytest.mark.slow
def test_the_code_of_every_short_eager_case_runs() -> None:
    """In this process, at a small part of what measuring costs."""
    failures = {}
    for case in filter(is_plain, load_cases(*SUITES)):
        if "frameworks" not in case.tags or case.variant not in ("onnxruntime", "tvm"):
            try:
                call(case, prepared(case), times=1)
            except Exception as error:
                failures[case.id] = error
    assert failures == {}


@pytest.mark.slow
def test_the_torch_variants_need_no_numpy(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("torch.Tensor.numpy", None)
    for case in load_cases("frameworks", patterns=["*variant=torch]"]):
        assert eval(case.stmt.source, prepared(case)).numel(), case.id


def test_a_framework_is_asked_for_only_by_its_own_variants() -> None:
    assert {(case.variant, case.requires) for case in load_cases("frameworks")} == {
        ("torch", ()),
        ("numpy", ("numpy",)),
        ("scipy", ("scipy",)),
        ("onnxruntime", ("onnxruntime", "onnx")),
        ("tvm", ("tvm>=0.22", "tvm")),
    }


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_fused_case_fails_where_the_compiler_is_off() -> None:
    cases = load_cases("fusion", patterns=["fusion_chain", "fusion_attention"])
    run = icount.run(cases, env={"TORCHDYNAMO_DISABLE": "1"}, options=ONCE)
    for case, found in zip(cases, run.cases, strict=True):
        assert ("not fused" in (found.reason or "")) == case.params["fused"], case.id


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fusion_chain", "fusion_attention"])
def test_a_fused_case_fails_where_nothing_was_compiled(
    name: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr("torch.compile", lambda function, **_: function)
    (case,) = load_cases("fusion", patterns=[f"{name}[fused=True*"])
    with pytest.raises(RuntimeError, match="not fused"):
        prepared(case)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_fused_case_fails_where_inductor_keeps_its_operators_apart(tmp_path: Path) -> None:
    suite = yaml.safe_load((ROOT / "definitions/fusion.yaml").read_text())
    suite["setup"] += "torch._inductor.config.max_fusion_size = 1\n"
    (tmp_path / "apart.yaml").write_text(yaml.safe_dump(suite))
    cases = load_cases(tmp_path / "apart.yaml", patterns=["fusion_softmax[fused=True*"])
    (case,) = icount.run(cases, options=ONCE).cases
    assert case.status == "failed"
    assert re.search(r"not fused: .* has [2-9] loop nests", case.reason or "")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("written", "native"),
    [
        ("lstm_loop", "lstm_native"),
        ("lstm_premultiplied", "lstm_native"),
        ("lstm_multilayer_loop", "lstm_multilayer_native"),
        ("lstm_variable_length_loop", "lstm_variable_length_native"),
    ],
)
def test_the_written_lstms_give_what_the_native_one_does(written: str, native: str) -> None:
    import torch

    cases = (load_cases("rnn", patterns=[f"{name}[size=small]"])[0] for name in (written, native))
    torch.testing.assert_close(*(eval(case.stmt.source, prepared(case)) for case in cases))


@pytest.mark.slow
@pytest.mark.parametrize("derivative", ["vjp", "jvp", "vhp", "hvp", "jacobian", "hessian"])
def test_vectorised_derivatives_give_what_the_plain_ones_do(derivative: str) -> None:
    import torch

    forms = (load_cases("autograd", patterns=[derivative + end]) for end in ("", "_vectorised"))
    for pair in zip(*forms, strict=True):
        plain, vectorised = (eval(case.stmt.source, prepared(case)) for case in pair)
        torch.testing.assert_close(vectorised[0] if len(derivative) == 3 else vectorised, plain)


@pytest.mark.slow
def test_sparse_matrices_are_as_sparse_as_their_ids_say() -> None:
    for case in load_cases("sparse", patterns=["sparse_*"], tags=["short"]):
        matrix = prepared(case)["a"]
        assert str(matrix.layout).endswith(case.params["layout"])
        sparsity = 1 - len(matrix.values()) / matrix.numel()
        assert sparsity == pytest.approx(case.params["sparsity"], abs=0.001)


@pytest.mark.slow
def test_the_plain_core_cases_leave_their_tensors_exactly_as_they_were() -> None:
    import torch

    for case in load_cases(CORE):
        if (case.mode, case.backward, case.threads) != ("eager", False, 1):
            continue
        scope = prepared(case)
        call(case, scope, times=2)
        before = tensors(scope)
        call(case, scope, times=3)
        torch.testing.assert_close(tensors(scope), before, rtol=0, atol=0, msg=f"{case.id} drifts")


def check_runs_with_no_note(cases: list[Case]) -> None:
    run = icount.run(cases, options=ONCE)
    assert len(run.cases) == len(cases)
    assert {case.id: case.reason for case in run.cases if case.status != "ok"} == {}
    notes = [(case.id, note) for case in run.cases for note in case.notes]
    assert [(id, note.text) for id, note in notes if note.code not in OF_THE_CLOCK] == []


def is_plain(case: Case) -> bool:
    """Short, and run by the interpreter alone."""
    scripts = any("jit.script" in snippet.source for snippet in case.setup[1:])
    compiles = case.mode != "eager" or case.params.get("fused")
    return "short" in case.tags and not (scripts or compiles)


def compiles_at_length(case: Case) -> bool:
    return case.mode == "compile" or (bool(case.params.get("fused")) and "long" in case.tags)


def prepared(case: Case) -> dict[str, Any]:
    """The variables after an eager case's set-up, in this process."""
    import torch

    torch.manual_seed(0)
    scope = {"torch": torch, "backward": case.backward, "threads": case.threads, **case.params}
    for module in case.imports:
        scope[module.partition(".")[0]] = __import__(module)
    for snippet in case.setup:
        exec(snippet.source, scope)
    return scope


def call(case: Case, scope: dict[str, Any], times: int) -> None:
    context = eval(case.context.source, scope) if case.context else None
    with context or contextlib.nullcontext():  # a variant's `context: ()` is none
        for _ in range(times):
            if case.before_each:
                exec(case.before_each.source, scope)
            exec(case.stmt.source, scope)


def tensors(scope: dict[str, Any]) -> dict[str, Any]:
    """Copies of the tensors, weights, statistics and gradients in scope."""
    torch = scope["torch"]
    found = {name: value for name, value in scope.items() if isinstance(value, torch.Tensor)}
    for name, value in scope.items():
        if isinstance(value, torch.nn.Module):
            state = [*value.named_parameters(), *value.named_buffers()]
            found |= {f"{name}.{key}": t for key, t in state if key != "num_batches_tracked"}
    found |= {
        f"{name}.grad": t.grad for name, t in found.items() if t.is_leaf and t.grad is not None
    }
    return {name: tensor.detach().clone() for name, tensor in found.items()}
