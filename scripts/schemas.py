"""Writes the JSON Schema of every document that icount prints or stores, to docs/schemas.

    python scripts/schemas.py

They are derived from the classes behind the documents, and tests hold them against real
output. All allow further keys, which a later icount may add within a format version.
"""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_type_hints

from pydantic import BaseModel, create_model
from pydantic.json_schema import GenerateJsonSchema

from icount.compare.model import RATIOS, Across, CaseComparison, Change, Comparison, Mean, Verdict
from icount.compare.operators import Ranked
from icount.importers.tensorrt.views import EngineExplanation, Share
from icount.importers.tvm.listing import ModuleExplanation
from icount.metrics import METRICS, Metric
from icount.profile.explanation import JSON_KEYS, CountExplanation
from icount.results.run import Run
from icount.suite import definition_schema
from icount.suite.case import Backward, Mode
from icount.workflows.commits.bisection import Bisection, Finding
from icount.workflows.doctor import Check
from icount.workflows.history.model import CaseTrends, Trend, Trends
from icount_stats import Estimate

FOLDER = Path(__file__).parents[1] / "docs" / "schemas"


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def _object(title: str, /, **keys: Any) -> Any:
    """A key's value is its type, or its type and None where it may be missing."""
    return create_model(title, **keys)


def _like(source: type, /, *left_out: str, **changed: Any) -> Any:
    """The fields of a class, as its `to_dict` changes them. One with a default may be missing."""
    fields = dataclasses.fields(source) if dataclasses.is_dataclass(source) else ()
    missing = dataclasses.MISSING
    optional = {f.name for f in fields if (f.default, f.default_factory) != (missing, missing)}
    keys = {
        name: (kind, None) if name in optional else kind
        for name, kind in get_type_hints(source).items()
        if name not in left_out
    }
    return _object(source.__name__, **keys | changed)


def _list(item: Any) -> Any:
    return list[item]


def _by_name(item: Any) -> Any:
    return dict[str, item]


def _by_metric(title: str, value: Any) -> Any:
    return _object(title, **_metric_keys(lambda _: value | None))


def _metric_keys(kind: Callable[[Metric], Any]) -> dict[str, Any]:
    """A metric that is not a headline one may be missing."""
    return {name: kind(m) if m.headline else (kind(m), None) for name, m in METRICS.items()}


def _comparison() -> Any:
    ratios: dict[str, Any] = dict.fromkeys(RATIOS, float | None)
    change = _like(Change, **{key: (kind, None) for key, kind in ratios.items()}) | None
    changes = _metric_keys(lambda _: change)
    case = _like(CaseComparison, "old", "new", "changes", old_id=str | None, **changes)
    across = _like(Across, means=_by_name(_like(Mean, "time", **ratios)))
    return _like(
        Comparison,
        "old",
        "new",
        "judging",
        cases=_list(case),
        across=(across, None),
        tally=dict[Verdict, int],
        overall=_by_metric("Overall", _like(Estimate)),
        operators=(_by_metric("Operators", Ranked), None),
    )


def _listing() -> Any:
    case = _object(
        "Case",
        id=str,
        file=str,
        line=int,
        stmt=str,
        threads=int,
        mode=Mode,
        variant=str | None,
        family=str,
        backward=Backward,
        tags=list[str],
        weight=float,
    )
    return _object("Listing", cases=_list(case))


def _bisection() -> Any:
    keys = {"id": str, "subject": str}
    commit = _object("Commit", **keys)
    return _like(
        Bisection,
        "complete",
        exit_code=int,
        outcome=str,
        good=commit,
        bad=commit,
        findings=_list(_like(Finding, commits=_list(commit))),
        measured=_list(_object("Measured", **keys, counts=dict[str, float])),
        skipped=_list(_object("Skipped", **keys, reason=str)),
    )


def _trends() -> Any:
    commit = _object("Commit", commit=str, date=str | None, subject=str | None)
    trend = _like(Trend, "step") | None
    case = _like(CaseTrends, "metrics", **_metric_keys(lambda _: trend))
    return _like(Trends, commits=_list(commit), cases=_list(case))


def _workload() -> Any:
    model = _object("Model", name=str, calls=int, kept=int, share=float)
    call = _object("Call", place=str, call=str, calls=int, id=str | None, reasons=list[str])
    return _object(
        "Workload",
        distinct_calls=int,
        cases=int,
        warnings=list[str],
        models=_list(model),
        altered=_list(call),
        dropped=_list(call),
    )


def _tvm_suite() -> Any:
    case = _object("Case", id=str, tag=Literal["kernel", "whole"], weight=int, notes=list[str])
    dropped = _object("Dropped", place=str, name=str, reason=str)
    return _object("TvmSuite", cases=_list(case), dropped=_list(dropped))


def _explanation() -> Any:
    """The keys of all three kinds."""
    hints: dict[str, Any] = {}
    for kind in (CountExplanation, EngineExplanation, ModuleExplanation):
        hints |= get_type_hints(kind)
    hints |= {"subject": str | None, "reformatting": Share | None}
    required = ("by", "unit", "total", "rows")
    keys = {key: hints[key] if key in required else (hints[key], None) for key in JSON_KEYS}
    return _object("Explanation", **keys, delta=float | None)


def _schema(model: type[BaseModel], description: str) -> dict[str, Any]:
    if "format" not in model.model_fields:
        model = create_model(model.__name__, __base__=model, format=Literal[1])
    schema = model.model_json_schema(schema_generator=_Untitled)
    schema["required"] = sorted({"format", *schema["required"]})
    for part in (schema, *schema.get("$defs", {}).values()):
        for key in part.get("properties", {}).values():
            key.pop("default", None)
    return {"$schema": _Untitled.schema_dialect, **schema, "description": description}


def schemas() -> dict[str, dict[str, Any]]:
    documents = {
        "run": (Run, "What `run -o`, `ab -o`, `merge` and `import` store."),
        "comparison": (_comparison(), "What `compare`, `ab` and `check` print."),
        "explanation": (_explanation(), "What `explain` prints."),
        "list": (_listing(), "What `list` prints."),
        "bisection": (_bisection(), "What `bisect` prints."),
        "trends": (_trends(), "What `history show` prints."),
        "workload": (_workload(), "What `import` and `capture` print about a suite."),
        "tvm_suite": (_tvm_suite(), "What `import` prints about a TVM module."),
        "doctor": (_object("Diagnosis", checks=list[Check]), "What `doctor` prints."),
    }
    found = {name: _schema(*document) for name, document in documents.items()}
    keys = found["run"]["$defs"]["Result"]["properties"]
    for name, metric in METRICS.items():  # a further metric is no declared field of Result
        keys.setdefault(name, {"$ref": f"#/$defs/{'Count' if metric.exact else 'Timing'}"})
    return found | {"definitions": definition_schema()}


if __name__ == "__main__":
    for name, schema in schemas().items():
        (FOLDER / f"{name}.schema.json").write_text(json.dumps(schema, indent=2) + "\n")
