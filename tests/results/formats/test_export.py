import json
from pathlib import Path
from typing import get_args

import pytest

import icount
from harness import cli, result, run_of
from icount import ExportFormat, export_run
from icount.results.run import Count, Process, Result, Timing

PROCESSES = [Process(calls=10, samples_ns=[2400.0, 2400.0]), Process(samples_ns=[2600.0])]
ADD = Result(
    id="add[m=[1,2],n=4]",
    tags=["short"],
    instructions=Count(per_call=9000.5, calls=20),
    time=Timing(median_ns=2500.0, low_ns=2400.0, high_ns=2600.0, processes=PROCESSES),
)
RUN = run_of(ADD, result("mul_BACKWARD", ns=40), result("broken", status="failed"))


def test_the_operator_benchmarks_csv():
    assert export_run(RUN, "opbench-csv").splitlines() == [
        "Benchmarking Framework,Benchmarking Module Name,Case Name,tag,run_backward,Execution Time",
        'PyTorch,add,"add[m=[1,2],n=4]",short,False,2.5',
        "PyTorch,mul_BACKWARD,mul_BACKWARD,,True,0.04",
    ]


def test_a_csv_survives_import_and_export(write):
    header = export_run(RUN, "opbench-csv").splitlines()[0]
    text = f'{header}\nPyTorch,as_strided,"as_strided_size(2,2)",long,False,2746443.218\n'
    cli("import", write(text), "-o", "run.json")
    assert cli("export", "run.json", "--format", "opbench-csv") == (0, text, "")


def test_the_dashboards_records_read_back(write):
    text = export_run(RUN, "pytorch-v3")
    last = json.loads(text)[-1]
    assert (last["benchmark"]["mode"], last["model"]["name"]) == ("training", "mul")
    assert last["metric"] == {
        "name": "latency",
        "benchmark_values": [0.04],
        "extra_info": {"unit": "us"},
    }
    cases = icount.load_run(write(text)).cases
    assert [(case.id, case.figure("instructions"), case.figure("time")) for case in cases] == [
        (ADD.id, 9000.5, 2500),
        ("mul_BACKWARD", None, 40),
    ]


def test_benchers_metrics():
    assert json.loads(export_run(RUN, "bencher")) == {
        ADD.id: {
            "instructions": {"value": 9000.5},
            "latency": {"value": 2500, "lower_value": 2400, "upper_value": 2600},
        },
        "mul_BACKWARD": {"latency": {"value": 40}},
    }


def test_bencher_gets_cycles_as_its_own_measure_and_no_name_that_it_refuses(write):
    fits, over = (Result(id="é" * n, cycles=Count(per_call=5.0)) for n in (512, 513))
    outcome = cli("export", write(run_of(fits, over).to_json()), "--format", "bencher")
    assert json.loads(outcome.out) == {fits.id: {"estimated-cycles": {"value": 5}}}
    assert "over 1,024 bytes" in outcome.err


def test_bencher_never_merges_two_cases():
    with pytest.raises(icount.InputError, match="'relu' for the slug of 'ReLU'"):
        export_run(run_of(result("ReLU", 1), result("relu", 2)), "bencher")


def test_github_action_benchmarks_entries():
    assert json.loads(export_run(RUN, "github-action-benchmark")) == [
        {"name": f"{ADD.id} (instructions)", "unit": "instructions", "value": 9000.5},
        {"name": f"{ADD.id} (time)", "unit": "ns", "value": 2500, "range": "2400 to 2600"},
        {"name": "mul_BACKWARD (time)", "unit": "ns", "value": 40},
    ]


def test_go_gets_one_line_a_process():
    assert export_run(RUN, "go").splitlines() == [
        "Unit instructions/op assume=exact",
        "BenchmarkAdd/m=[1,2]/n=4\t20\t9000.5 instructions/op",
        "BenchmarkAdd/m=[1,2]/n=4\t20\t2400 ns/op",
        "BenchmarkAdd/m=[1,2]/n=4\t1\t2600 ns/op",
        "BenchmarkMul_BACKWARD\t1\t40 ns/op",
    ]


@pytest.mark.parametrize(
    ("id", "name"),
    [
        ("sum[dim=-1]", "BenchmarkSum/dim=-1-1"),
        ("a b\nc", "BenchmarkA_b_c"),
        ("[1]*1000", "BenchmarkCase[1]*1000"),
    ],
)
def test_go_names_are_valid(id, name):
    assert export_run(run_of(result(id, ns=1)), "go").split() == [name, "1", "1", "ns/op"]


def test_go_never_merges_two_cases():
    with pytest.raises(icount.InputError, match="'relu' and 'Relu'"):
        export_run(run_of(result("relu", 1), result("Relu", 2)), "go")


@pytest.mark.parametrize("format", get_args(ExportFormat))
def test_a_failed_case_is_left_out_with_a_warning(write, format):
    outcome = cli("export", write(RUN.to_json()), "--format", format, "-o", "out")
    assert outcome == (0, "", "warning: 'broken' is left out: it failed\nWrote out.\n")
    assert Path("out").read_text() == export_run(RUN, format)
    assert "broken" not in export_run(RUN, format).lower()


def test_an_export_of_nothing_is_refused(write):
    counts = write(run_of(result("a", 5)).to_json())
    outcome = cli("export", counts, "--format", "opbench-csv")
    assert (outcome.code, outcome.out) == (2, "")
    assert "holds only times" in outcome.err


def test_an_export_never_replaces_its_run(write):
    assert cli("export", write(RUN.to_json()), "--format", "go", "-o", "results").code == 2
    assert icount.load_run("results") == RUN


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(icount.InputError, match="opbench-csv, pytorch-v3"):
        export_run(RUN, "xml")
