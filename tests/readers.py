"""Every parser of icount's own, as a function of bytes, with files to start fuzzing from.

Each either works or raises InputError. What a parser accepts is also put to its uses, since a
figure that is read but overflows later is the same fault. scripts/fuzz.py runs these for longer.
"""

import base64
import contextlib
import json
import math
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import engine_files
import icount
import tvm_dumps
from icount.importers.workloads.importing import read_calls
from icount.importers.workloads.planning import Choice, plan
from icount.metrics import Thresholds
from icount.profile import codec
from icount.profile.profile import Profile
from icount.results.baseline import format_baseline, parse_baseline
from icount.results.formats.opbench import with_times
from icount.results.opening import OPBENCH_CSV, read_run
from icount.results.reading import File
from icount.results.run import Count, Result, Run, Timing
from icount.workflows.baselines.rows import METRICS, mean_row

STORED = Path(__file__).parent / "stored"


class Reader(NamedTuple):
    read: Callable[[bytes, Path], object]
    """Takes the data, and a file that it may write."""
    seeds: list[bytes]

    def survives(self, data: bytes, scratch: Path) -> None:
        with contextlib.suppress(icount.IcountError):
            self.read(data, scratch)


def _definitions(data, scratch):
    scratch.write_bytes(data)
    ids = [case.id for case in icount.load_cases(scratch)]
    assert len(set(ids)) == len(ids)
    "".join(ids).encode()


def _use(run):
    text = run.to_json()
    assert _never_refused(read_run, File("f", text.encode())).to_json() == text
    usual = {"instructions": Count(per_call=1000.0), "time": Timing(median_ns=50.0)}
    other = Run(cases=[Result(id=case.id, **usual) for case in run.cases])
    for old, new in ((run, run), (run, other), (other, run)):
        comparison = icount.compare_runs(old, new, threshold="1%")
        for format in ("json", "table"):
            icount.render(comparison, format)
    rows = [mean_row([case], METRICS, None) for case in run.cases if case.status == "ok"]
    _never_refused(parse_baseline, format_baseline(run.model_copy(update={"cases": rows})), "f")


def _results(data, _):
    run = read_run(File("f", data))
    _use(run)
    if OPBENCH_CSV.recognises(File("f", data)):
        with_times(data, "f", {run.cases[-1].id: 7125.0})


def _explain(source):
    for by in ("op", "function", "component"):
        icount.render(icount.explain(source, by=by), "json")


def _callgrind(data, scratch):
    scratch.write_bytes(data)
    _explain(scratch)


def _explained_beside(whole):
    """Alone, and as the new side of a difference from the file `whole`."""

    def read(data, scratch):
        old = scratch.with_suffix(".old")
        old.write_text(whole)
        scratch.write_bytes(data)
        for against in (None, old):
            found = icount.explain(scratch, against=against)
            for rows in (found.rows, *getattr(found, "views", {}).values()):
                assert math.isclose(math.fsum(row.self for row in rows), found.total)
            for format in ("json", "table"):
                icount.render(found, format)

    return read


def _encoded(*texts):
    return [text.encode() for text in texts]


def _profile(data, _):
    """The two parts as plain JSON, one a line: random bytes would never pass zlib's checksum."""
    parts = (base64.b64encode(zlib.compress(part)).decode() for part in data.split(b"\n"))
    count = Count(per_call=10.0, calls=2, profile=".".join(["1", *parts]))
    run = Run(cases=[Result(id="a", instructions=count)])
    _explain(run)
    _use(run)


def _calls(data, _):
    workload = plan(read_calls(File("f", data)) or [], Choice.parse((), None, "f32", 300, ()))
    assert workload.to_yaml().count("\n    stmt:") == len(workload.entries)
    icount.render(workload, "json")


def _tvm_suite(data, scratch):
    scratch.write_bytes(data)
    suite, file = icount.import_tvm(scratch, dims={"n": 2}), scratch.with_suffix(".yaml")
    suite.save(file)
    cases = _never_refused(icount.load_cases, file)
    assert [case.id for case in cases] == [entry.id for entry in suite.entries]
    for format in ("json", "table"):
        icount.render(suite, format)


def _thresholds(data, _):
    text = str(Thresholds.parse(data.decode(errors="replace")))
    assert str(_never_refused(Thresholds.parse, text)) == text


def _never_refused(read, *arguments):
    try:
        return read(*arguments)
    except icount.InputError as error:
        raise AssertionError(f"icount refuses what it wrote: {error}") from None


DEFINITIONS = b"""\
imports: [os]
path: [.]
benchmarks:
  a: &a
    params: {n: [4, 1e-3, {k: "v"}]}
    setup: >
      f(x,
      y)
    stmt: |
      x + y
    threshold: {time: 5%}
    threads: [1, 2]
    timeout: 2m
  b: {<<: *a, aliases: "old_{n}_{threads}", requires: torch>=2}
"""
CALLGRIND = b"""\
creator: callgrind-3.19.0
positions: instr line
events: Ir Dr
ob=(1) /usr/lib/app
fn=(1) main
0x10 16 20 2
cfn=(2) at::_ops::add_Tensor::call(at::Tensor const&)'main
calls=2 0x40 50
+4 * 400 40
fn=(2)
0x40 50 400 40
totals: 420 42
"""
LOG = b"""\
Operator: aten.convolution.default
cnt: 2, ((T([2, 4, 9, 9], f16), T([8, 4, 3, 3], f16), None, [1], [0], [1], False, [0], 1), {})
Operator: aten.index_put_.default
cnt: 1, ((T([90, 4], f16, stride=(1, 90)), [T([90], b8)], T([5, 4], f16)), {})
Operator: aten.new_zeros.default
cnt: 1, ((ST([9, 9], f32, torch.sparse_coo, True), [90, 9]), {'dtype': f16, 'device': 'cuda'})
"""
TABLES = [
    b'Case Name,tag,Execution Time\n"a(1,2)",short,2.5\nb,long,1234.125\n',
    b"Case Name\tbaseline\tr1\tr2\tr3\na\t8\t5.5\t5\t4.5\n",
    b"a,compile_time_instruction_count,2000,0.015\n\nb,instruction_count,900,0.2\n",
    b"Case Name,Execution Time,Unit\na,1.5,ms\nb,2,us\nsum,9,ns\n",
    b'{"model": {"name": "a"}, "metric": {"name": "instruction_count", "benchmark_values": [9]}}\n'
    b'[{"model": {"name": "b"}, "metric": {"name": "speedup"}}]\n',
]
_GOOGLE_ROW = {"name": "a", "real_time": 2.5, "time_unit": "us", "iterations": 9, "threads": 1}
DOCUMENTS = [
    {"context": {"date": "2025-01-01T00:00:00+01:00"}, "benchmarks": [_GOOGLE_ROW]},
    {
        "machine_info": {"python_version": "3.11", "cpu": {"brand": "x"}},
        "commit_info": {"id": "abc1234", "dirty": False},
        "benchmarks": [{"name": "a", "fullname": "f::a", "stats": {"median": 1e-6}}],
        "datetime": "2025-01-01T00:00:00",
    },
    {
        "version": "1.0",
        "metadata": {"unit": "second", "loops": 4, "python_version": "3.11"},
        "benchmarks": [{"metadata": {"name": "a"}, "runs": [{"values": [1e-6], "metadata": {}}]}],
    },
    [{"test_name": "a", "run": "Forward", "latency": 2.5, "latency unit": "us"}],
    [
        {
            "benchmark": {"mode": "training"},
            "model": {"name": "a"},
            "metric": {"name": "latency", "unit": "us", "benchmark_values": [2.5]},
        }
    ],
]
PROFILE = Profile(
    {"main": [0, 6, 20], "at::f(int)": [2, 14, 14]},
    {"main": "python3", "at::f(int)": "libtorch_cpu.so"},
    {("main", "at::f(int)"): [2, 14]},
    {(): [0, 6], ("aten::add",): [2, 14]},
    repeats=2,
)
_PARTS = codec.encode(PROFILE).split(".")[1:]
PROFILE_PARTS = [json.loads(zlib.decompress(base64.b64decode(part))) for part in _PARTS]
RUN = {
    "format": 1,
    "created": "2025-01-01T00:00:00+00:00",
    "environment": {"arch": "x86_64", "env": {"A": "b"}, "unknown": 1},
    "warnings": ["w"],
    "cases": [
        {
            "id": "a",
            "instructions": {
                "per_call": 10.0,
                "raw_per_call": 12.0,
                "calls": 2,
                "spread": 0.5,
                "simulated": {"D1mr": 3.0},
                "profile": codec.encode(PROFILE),
            },
            "time": {"median_ns": 5.0, "processes": [{"calls": 9, "samples_ns": [5.0]}]},
            "notes": [{"code": "drift", "text": "t"}],
            "weight": 2.0,
            "threads": 1,
            "aliases": ["b"],
            "threshold": "2%",
            "unknown": 1,
        }
    ],
}

READERS = {
    "definitions": Reader(_definitions, [DEFINITIONS]),
    "run": Reader(_results, [json.dumps(RUN).encode()]),
    "baseline": Reader(_results, [(STORED / "baseline_1.baseline").read_bytes()]),
    "tables": Reader(_results, TABLES),
    "journal": Reader(_results, [(STORED / "journal_1.journal").read_bytes()]),
    "documents": Reader(_results, [json.dumps(document).encode() for document in DOCUMENTS]),
    "profile": Reader(_profile, ["\n".join(map(json.dumps, PROFILE_PARTS)).encode()]),
    "callgrind": Reader(_callgrind, [CALLGRIND, b"events: Ir\nfn=f\n1 5\ncfn=g\ncalls=1 1\n2 6\n"]),
    "calls": Reader(
        _calls,
        [
            LOG,
            b'operator name,used in model,args\naten.relu.default,net,"((T([8], f32),), {})"\n',
            b"aten.view.default | net | ((T([80, 9], f32), [-1, 3]), {})\n",
        ],
    ),
    "tensorrt": Reader(_explained_beside(engine_files.TEXTS[-2]), _encoded(*engine_files.TEXTS)),
    "tvm": Reader(
        _explained_beside(tvm_dumps.OLD),
        _encoded(tvm_dumps.OLD, tvm_dumps.HANDLES, tvm_dumps.CURRENT),
    ),
    "tvm_suite": Reader(_tvm_suite, _encoded(*tvm_dumps.BUILDABLE)),
    "thresholds": Reader(_thresholds, [b"instructions=20instr, time=1.3x", b"0.5%"]),
}
