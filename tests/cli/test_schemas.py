"""What the commands print fits the schemas in docs/schemas, which name every key of it."""

import json
import runpy

import pytest
from jsonschema import Draft202012Validator

import icount
from harness import RECORDED, ROOT, cli, result, run_of
from icount.workflows.commits.bisection import Finding, Move
from icount.workflows.commits.repository import Commit
from readers import CALLGRIND, LOG, STORED

A, B = RECORDED / "a.json", RECORDED / "b.json"
FP16 = ROOT / "examples/tensorrt/fp16.profile.json"
SCHEMAS = ROOT / "docs/schemas"


@pytest.fixture(scope="module")
def schemas():
    return runpy.run_path(ROOT / "scripts/schemas.py")["schemas"]()


@pytest.fixture
def check(schemas, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def closed(part):
        return part | {"additionalProperties": False} if "properties" in part else part

    def check(name, document):
        schema = json.loads(json.dumps(schemas[name]), object_hook=closed)
        Draft202012Validator(schema).validate(document)

    return check


def printed(*command):
    return cli(*command, "--format", "json").json()


def test_a_run(check):
    check("run", json.loads(B.read_text()))
    check("run", json.loads((STORED / "run_1.json").read_text()))


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("comparison", ["compare", A, B]),
        ("comparison", ["compare", A, B, "--group-by", "op"]),
        ("explanation", ["explain", B, "add"]),
        ("explanation", ["explain", B, "total", "--against", A]),
        ("explanation", ["explain", "callgrind.out"]),
        ("explanation", ["explain", ROOT / "examples/tvm/fused.txt"]),
        ("explanation", ["explain", FP16, "--against", FP16.with_name("fp32.profile.json")]),
        ("list", ["list", RECORDED / "suite.yaml"]),
        ("workload", ["import", "log.txt", "-o", "suite.yaml", "--max-elements", "300"]),
        ("tvm_suite", ["import", ROOT / "examples/tvm/fused.txt", "--dim=n=1", "-o", "s.yaml"]),
    ],
)
def test_what_a_command_prints(check, tmp_path, name, command):
    (tmp_path / "callgrind.out").write_bytes(CALLGRIND)
    (tmp_path / "log.txt").write_bytes(LOG)
    check(name, printed(*command))


def test_ratios_within_a_run(check):
    cases = (
        result(f"a[variant={name}]", 900, ns, member={"family": "a", "variant": name})
        for name, ns in (("x", 50), ("y", 70))
    )
    run_of(*cases).save("run.json")
    check("comparison", printed("compare", "run.json", "--across", "variant"))


def test_each_schema_is_checked_in_as_it_is_now_and_listed(schemas):
    stored = {
        path.name.partition(".")[0]: json.loads(path.read_text()) for path in SCHEMAS.glob("*.json")
    }
    assert stored == schemas, "run `python scripts/schemas.py`"
    listed = (SCHEMAS / "README.md").read_text()
    assert [name for name in schemas if f"({name}.schema.json)" not in listed] == []


def test_trends(check):
    for commit, (count, definition) in enumerate([(900, "a"), (1000, "b"), (1100, "b")]):
        run = run_of(result("add", count, 50, definition=definition))
        icount.add_to_history("h.db", run, commit=f"v{commit}")
    document = printed("history", "show", "h.db")
    assert all(document["cases"][0]["instructions"][key] for key in ("change_points", "breaks"))
    check("trends", document)


def test_a_bisection(check):
    good, broken, bad = (Commit(digit * 40, "subject", ()) for digit in "123")
    moves = (
        Move(
            "add",
            "instructions",
            100.0,
            110.0,
            0.1,
            "regressed",
            (icount.Cause("aten::to", 10.0, 1.0),),
        ),
    )
    findings = (Finding("range", (broken, bad), moves),)
    found = icount.Bisection(good, bad, moves, findings, {good: {"add": 100.0}}, {broken: "why"})
    check("bisection", json.loads(json.dumps(found.to_dict())))


def test_a_diagnosis(check):
    document = printed("doctor", "--quick", "--python", "no-such-python", "--valgrind", "none")
    assert "failed" in {found["status"] for found in document["checks"]}
    check("doctor", document)


def test_the_fixed_keys_are_required(schemas):
    validator = Draft202012Validator(schemas["comparison"])
    document = printed("compare", A, B)
    del document["format"], document["cases"][0]["verdict"]
    assert len(list(validator.iter_errors(document))) == 2
