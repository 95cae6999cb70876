"""The JSON of other tools."""

import gzip
import json

import pytest

import icount
from harness import result, saved
from icount import files
from icount.results import opening
from icount.results.opening import load_runs
from icount.results.reading import File


def google(*rows, **context):
    return {"context": context, "benchmarks": list(rows)}


def row(name, time, unit="ns", **fields):
    return {"name": name, "real_time": time, "cpu_time": 1, "time_unit": unit, **fields}


def aggregate(name, kind, time):
    return row(f"{name}_{kind}", time, run_name=name, run_type="aggregate", aggregate_name=kind)


def pyperf(*runs, version="1.0", **metadata):
    return {
        "version": version,
        "metadata": {"name": "sum", **metadata},
        "benchmarks": [{"runs": runs}],
    }


def record(name, metric, values, mode="inference"):
    metric = {"name": metric, "unit": "us", "benchmark_values": values}
    return {"benchmark": {"mode": mode}, "model": {"name": name}, "metric": metric}


def test_google_units_become_nanoseconds(times):
    rows = [row(unit, 1.5, unit) for unit in ("ns", "us", "ms", "s")]
    assert times(google(*rows)) == {"ns": 1.5, "us": 1.5e3, "ms": 1.5e6, "s": 1.5e9}


def test_google_repetitions_are_one_process_and_outrank_aggregates(write):
    rows = [row("a", time) for time in (10, 11, 30)]
    rows += [aggregate("a", "mean", 17), aggregate("a", "cv", float("nan"))]
    ((_, run, _),) = load_runs(write(google(*rows)))
    (case,) = run.cases
    assert case.time.median_ns == 11
    assert [process.samples_ns for process in case.time.processes] == [[10, 11, 30]]


def test_google_aggregates_alone_give_the_median_or_else_the_mean(times):
    rows = [aggregate("a", "mean", 17), aggregate("a", "median", 11), aggregate("b", "mean", 5)]
    fit = {"name": "c_BigO", "run_name": "c", "run_type": "aggregate", "aggregate_name": "BigO"}
    assert times(google(*rows, fit)) == {"a": 11, "b": 5}


def test_old_google_files_mark_aggregates_only_by_name(times):
    rows = [row("a_mean", 17), row("a_stddev", 0), row("running_mean", 3)]
    assert times(google(*rows)) == {"a": 17, "running_mean": 3}


def test_a_google_error_is_never_a_number(write):
    rows = [
        row("broken", 5),
        row("broken", 5, error_occurred=True, error_message="no device"),
        row("absent", 0, skipped=True, skip_message="no AVX"),
        row("removed", 0),
    ]
    cases = icount.load_run(write(google(*rows))).cases
    assert [(case.status, case.time) for case in cases] == [
        ("failed", None),
        ("skipped", None),
        ("failed", None),
    ]
    assert [case.reason for case in cases[:2]] == ["no device", "no AVX"]


def test_googles_context_gives_the_date_and_a_warning(write):
    context = {"date": "2025-03-01T12:00:00+02:00", "library_build_type": "debug"}
    run = icount.load_run(write(google(row("a", 1), **context)))
    assert run.created == "2025-03-01T10:00:00+00:00"
    assert "debug build" in run.warnings[0]


def test_pytest_benchmark_gives_medians_by_full_name(write):
    benchmarks = [
        {"name": "test_a", "fullname": f"{file}::test_a", "stats": {"median": 2e-6, "mean": 9.0}}
        for file in ("x.py", "y.py")
    ]
    document = {
        "machine_info": {"machine": "x86_64", "python_version": "3.11.2"},
        "commit_info": {"id": "abc1234", "dirty": True},
        "benchmarks": benchmarks,
    }
    run = icount.load_run(write(document))
    assert run["y.py::test_a"].figure("time") == 2000
    assert (run.environment.git.commit, run.environment.python.version) == ("abc1234", "3.11.2")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_pyperf_gives_the_median_of_its_processes_without_warm_ups(write, pack):
    runs = [{"warmups": [[1, 9.0]]}, {"values": [1e-6, 1e-6, 1e-6]}, {"values": [3e-6]}]
    document = pyperf(*runs, loops=8, inner_loops=4, python_version="3.9.1 (64-bit)")
    run = icount.load_run(write(pack(json.dumps(document).encode())))
    assert run["sum"].time.median_ns == 2000
    assert [process.calls for process in run["sum"].time.processes] == [32, 32]
    assert run.environment.python.version == "3.9.1"


@pytest.mark.parametrize("document", [pyperf({"values": [4096]}, unit="byte"), pyperf({})])
def test_pyperf_without_times_is_skipped(write, document):
    assert icount.load_run(write(document))["sum"].status == "skipped"


def test_the_operator_benchmarks_json_files_have_the_ids_of_its_csv(times):
    plain = [
        {"test_name": "mul", "run": run, "latency": latency, "latency unit": "us"}
        for run, latency in (("Forward", 2.5), ("Backward", 40))
    ]
    dashboard = [
        record("mul", "latency", [2, 2.5, 9]),
        record("mul", "peak memory", [0]),
        record("mul", "latency", [40], "training"),
    ]
    assert times(plain) == times(dashboard) == {"mul": 2500, "mul_BACKWARD": 40000}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (google(row("a", -1)), "benchmarks[0]: real_time is negative"),
        (google(row("a", True)), "benchmarks[0]: real_time should be a valid number"),
        (google(row("a", float("inf"))), "benchmarks[0]: real_time should be a finite"),
        (google(row("a", 1, "min")), "benchmarks[0]: the unit 'min'"),
        (google(row("a", 1), 7), "benchmarks[1] should be an object"),
        (google(row("\ud800", 1)), "benchmarks[0].name should be a valid string"),
        (google(*(row("a", 1, family_index=n) for n in (0, 1))), "'a' is a duplicate"),
        (google(aggregate("a", "stddev", 1)), "no repetition, median or mean"),
        (google(), "holds no results"),
        ({"benchmarks": [{"name": "a", "stats": {}}]}, "benchmarks[0].stats.median is missing"),
        (pyperf({"values": [0.0]}), "benchmarks[0].runs[0]: a value is zero"),
        (pyperf({"samples": [1.0]}, version=5), "pyperf convert"),
        ([record("a", "latency", [1])] * 2, "[1]: 'a' is a duplicate of results: [0]"),
        ([record("a", "speedup", [1])], "no record has the metric latency"),
        (b"", "results is empty"),
        (b"PK\x03\x04", "save it as CSV"),
        ("```json\n{}\n```", "code fences"),
        (gzip.compress(b"{}")[:-5], "cut off after 17 bytes"),
        (gzip.compress(b"{}")[:-5] + b"wrong", "the gzip file is damaged"),
    ],
)
def test_a_fault_is_refused_with_its_place(refusal, content, message):
    assert message in refusal(content)


@pytest.mark.parametrize("content", ["hello\n", {"a": 1}, [], bytes(range(256))])
def test_an_unknown_file_is_refused_with_the_formats_that_are_read(refusal, content):
    message = refusal(content)
    for name in ("operator benchmark", "pr_time", "Google Benchmark", "pytest-benchmark", "pyperf"):
        assert name in message


def test_json_that_is_cut_anywhere_says_where_it_ends():
    rows = [row("µ", 1.5e-07, skipped=False, label=None, slope=-1)]
    for data in (json.dumps(google(*rows), indent=1, ensure_ascii=a).encode() for a in (0, 1)):
        for end in range(1, len(data)):
            line = data.count(b"\n", 0, end) + 1
            with pytest.raises(icount.InputError, match=f"f:{line}: the file is cut off"):
                opening.read_run(File("f", data[:end]))


def test_gzip_is_unpacked_only_up_to_the_limit(refusal, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 1 << 20)
    assert "limit of 1 MiB" in refusal(gzip.compress(b" " * (2 << 20)))


def test_icounts_own_files_open_too(write, tmp_path):
    baseline = write("icount baseline 1\ncase a\n  instructions 7\nend\n")
    for path in (baseline, saved(tmp_path / "run.json", result("a", 7))):
        assert [run["a"].figure("instructions") for _, run, _ in load_runs(path)] == [7]


COMPILED = [
    record("loop", "compile_time_instruction_count", [3_086_359_081], "training"),
    record("loop", "instruction_count", [900]),
    record("deep", " compile_time_instruction_count ", [7]),
]
LINES = f"{json.dumps(COMPILED[0])}\r\n\r\n{json.dumps(COMPILED[1:])}\r\n"


@pytest.mark.parametrize("content", [COMPILED, LINES])
def test_the_dashboards_hardware_counts_are_those_of_the_csv(write, content):
    run = icount.load_run(write(content))
    assert {case.id: case.figure("instructions") for case in run.cases} == {
        "loop": 3_086_359_081,
        "loop[metric=instruction_count]": 900,
        "deep": 7,
    }
    expected = write("loop,compile_time_instruction_count,3000000000,0.015\n", "expected.csv")
    assert icount.compare_runs(expected, run)["loop"].verdict == "regressed"
    assert run.environment.counting == icount.load_run(expected).environment.counting


@pytest.mark.parametrize("indent", [None, 2])
def test_a_lone_record_is_a_run(times, indent):
    assert times(json.dumps(record("a", "latency", [2]), indent=indent)) == {"a": 2000}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"model": {"na', "results:4: the file is cut off"),
        ("{,}", "results:4: not valid JSON"),
        ("{}", "results:4: model is missing"),
        (json.dumps(COMPILED[0]), "results:4: 'loop' is a duplicate of results:1"),
        (json.dumps(record("a", "instructions", [5])), "results:1: this is a hardware count"),
    ],
)
def test_a_fault_in_json_lines_names_its_line(refusal, line, message):
    assert refusal(LINES + line).startswith(message)
