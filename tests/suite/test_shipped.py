import contextlib
import importlib
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import jsonschema  # type: ignore[import-untyped]
import pytest
import yaml

from icount.suite import Case, definition_schema, load_cases

ROOT = Path(__file__).resolve().parents[2]
CORE = ROOT / "definitions" / "core"


def test_the_built_in_name_finds_the_checkouts_suite(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    assert load_cases("core") == load_cases(CORE)


def test_core_has_over_100_short_single_threaded_cases_each_with_a_topic() -> None:
    cases = load_cases(CORE)
    assert len(cases) > 100
    assert all(case.threads == 1 and "short" in case.tags[1:] for case in cases)


def test_the_checked_in_schema_is_current() -> None:
    stored = json.loads((ROOT / "docs/schemas/definitions.schema.json").read_text())
    assert stored == definition_schema(), "write it again as docs/definitions.md shows"


def test_the_schema_accepts_the_shipped_suites_and_refuses_a_typo() -> None:
    validator = jsonschema.Draft202012Validator(definition_schema())
    for file in (ROOT / "definitions").rglob("*.yaml"):
        validator.validate(yaml.safe_load(file.read_text()))
    assert not validator.is_valid({"benchmarks": {"a": {"stmt": "x", "setpu": "y"}}})


def test_the_examples_in_the_docs_load_and_fit_the_schema(tmp_path: Path) -> None:
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/definitions.md").read_text(), re.S)
    assert examples
    for example in examples:
        (tmp_path / "example.yaml").write_text(example)
        assert load_cases(tmp_path / "example.yaml")
        jsonschema.validate(yaml.safe_load(example), definition_schema())


def test_loading_imports_no_numerical_library() -> None:
    code = (
        "import sys, icount.suite; icount.suite.load_cases(sys.argv[1]); "
        "print(*{'torch', 'numpy', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, CORE], text=True) == "\n"


@pytest.mark.slow
def test_every_core_case_runs_and_leaves_its_tensors_as_they_were() -> None:
    import torch

    for case in load_cases(CORE):
        scope: dict[str, Any] = {"torch": torch, **case.params}
        for module in case.imports:
            importlib.import_module(module)
        for snippet in case.setup:
            exec(snippet.source, scope)
        call(case, scope, times=2)
        before = tensors(scope)
        call(case, scope, times=3)
        torch.testing.assert_close(tensors(scope), before, rtol=0, atol=0, msg=f"{case.id} drifts")


def call(case: Case, scope: dict[str, Any], times: int) -> None:
    with eval(case.context.source, scope) if case.context else contextlib.nullcontext():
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
