"""Past each limit on results there is a refusal that names it. Definitions: tests/suite."""

import base64
import gzip
import json
import os
import subprocess
import zlib
from pathlib import Path

import pytest

import icount
from engine_files import LAYERS, ROWS_10, TEXTS, log
from harness import ROOT, cli, result, saved
from icount import files, metrics
from icount.importers.tensorrt import model as engine_limits
from icount.importers.tvm.reading import MAX_CHARACTERS
from icount.importers.workloads import parsing
from icount.importers.workloads import table as call_tables
from icount.profile import callgrind, codec
from icount.results import history as histories
from icount.results import reading, run
from icount.results.formats import sheet
from icount.results.run import Count, Result
from icount.suite import faults
from readers import CALLGRIND, RUN

MIB = 1 << 20


@pytest.fixture
def lowered(monkeypatch):
    """To 1 MiB, so that no test needs gigabytes."""
    for module in (files, histories, call_tables):
        monkeypatch.setattr(module, "MAX_UNPACKED_BYTES", MIB)
    monkeypatch.setattr(codec, "MAX_BYTES", MIB)


def refusal(*command):
    outcome = cli(*command)
    assert outcome.code == 2, outcome
    return outcome.err


def with_profile(stacks):
    packed = base64.b64encode(zlib.compress(stacks)).decode()
    count = Count(per_call=1.0, profile=f"1.{packed}.{packed}")
    return saved(Path("f"), Result(id="a", instructions=count))


READING = [
    ("compare", "f", "f"),
    ("import", "f", "-o", "out.json"),
    ("export", "f", "--format", "go"),
    ("history", "add", "h.db", "f", "--commit", "v1"),
    ("baseline", "update", "b", "f"),
]


@pytest.mark.parametrize("command", READING, ids=lambda command: command[0])
def test_a_huge_file_an_endless_one_and_a_gzip_bomb_are_refused(command, lowered):
    with open("f", "wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)  # sparse, so it takes no disk
    assert "f is over the limit of 2 GiB" in refusal(*command)
    Path("f").write_bytes(gzip.compress(bytes(MIB + 1)))
    assert "f unpacks to more than the limit of 1 MiB" in refusal(*command)
    os.remove("f")
    os.symlink("/dev/zero", "f")
    assert "f is over the limit of 1 MiB for a pipe or a device" in refusal(*command)


def test_a_pipe_is_read_whole_up_to_the_limit_and_a_file_beyond_it(lowered):
    text = json.dumps(RUN)
    Path("f").write_text(text.rjust(MIB))
    with subprocess.Popen(["cat", "f"], stdout=subprocess.PIPE) as cat:
        assert icount.load_run(f"/dev/fd/{cat.stdout.fileno()}")["a"].weight == 2
    Path("f").write_text(text.rjust(2 * MIB))
    assert icount.load_run("f")["a"].weight == 2


def test_a_callgrind_file_may_be_gzipped_but_not_endless(lowered):
    Path("f").write_bytes(gzip.compress(CALLGRIND))
    assert icount.explain("f").total == 420
    Path("f").write_bytes(gzip.compress(CALLGRIND + b"\n" * MIB))
    assert "unpacks to more than the limit of 1 MiB" in refusal("explain", "f")
    Path("f").write_bytes(CALLGRIND + bytes(17 * MIB))
    assert "a line is over the limit of 16 MiB" in refusal("explain", "f")
    assert "the limit of 1 MiB for a pipe or a device" in refusal("explain", "/dev/zero")


def test_explain_holds_no_huge_file_no_bomb_and_no_deep_json(lowered):
    text = log(*ROWS_10).encode() + b" " * MIB
    Path("f").write_bytes(text)
    assert "held to the limit of 1 MiB" in refusal("explain", "f")
    Path("f").write_bytes(gzip.compress(text))
    assert "unpacks to more than the limit of 1 MiB" in refusal("explain", "f")
    Path("f").write_text('{"Layers": ' + "[" * 100_000)
    assert "f:1: JSON is nested too deeply" in refusal("explain", "f")


@pytest.mark.parametrize("text", [*TEXTS, LAYERS[2][1:] + "\n" + LAYERS[3][1:]], ids=range(7))
def test_every_form_of_an_engine_has_a_limit_on_its_layers(text, monkeypatch):
    Path("f").write_text(text)
    count = len(icount.explain("f", by="layer").rows)
    monkeypatch.setattr(engine_limits, "MAX_LAYERS", count)
    assert cli("explain", "f").code == 0
    monkeypatch.setattr(engine_limits, "MAX_LAYERS", count - 1)
    assert f"f is over the limit of {count - 1} layers" in refusal("explain", "f")


@pytest.mark.parametrize("end", ["\n", "\r"])
def test_a_log_has_a_limit_on_its_lines(end):
    Path("f").write_text(log(*ROWS_10) + end * (engine_limits.MAX_LINES + 1))
    assert "over the limit of 4,000,000 lines" in refusal("explain", "f")


def test_json_is_read_and_written_again_up_to_its_depth():
    def nested(depth):
        Path("f").write_text(f'{json.dumps(RUN)[:-1]},\n"x": {"[" * depth}{"]" * depth}}}')
        return "f"

    assert "[" * 199 in "".join(icount.load_run(nested(199)).to_json().split())
    for depth in (300, 100_000):
        assert "f:2: JSON is nested too deeply: the limit is 200" in refusal(
            "compare", nested(depth), "f"
        )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(RUN).replace("10.0", "1e308"), "case 'a': instructions.per_call is outside"),
        (json.dumps(RUN).replace("[5.0]", "[5e-324]"), "case 'a': time.processes is outside"),
        (json.dumps(RUN).replace('calls": 2', f'calls": {2**63}'), "instructions.calls is outside"),
        (json.dumps(RUN).replace('unknown": 1', 'unknown": "\\ud800"'), "not valid JSON"),
        ("icount baseline 1\ncase a\n  time_ns 1e-300\nend", "f:2: case 'a': time.median_ns is"),
        ("Case Name," + ",".join(f"r{n}" for n in range(1024)), "limit of 1,024 columns"),
        (
            "icount baseline 1\ncase a\n instructions 1\n operators\n"
            + "".join(f"{' ' * n}op 1x 1\n" for n in range(2, 1003))
            + "end",
            "f:1005: operators are nested over the limit of 1,000",
        ),
    ],
    ids=range(7),
)
def test_results_that_no_measurement_gives_are_refused(content, message):
    Path("f").write_text(content)
    assert message in refusal("compare", "f", "f")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"events: Ir\nfn=f\n1 {'9' * 400}\n", "is not a count"),
        ("events: " + " ".join(f"e{n}" for n in range(257)), "limit of 256 names"),
    ],
    ids=range(2),
)
def test_a_callgrind_file_that_no_counter_gives_is_refused(content, message):
    Path("f").write_text(content)
    assert message in refusal("explain", "f")


def test_a_threshold_is_never_infinite():
    run = saved(Path("f"), result("a", 1))
    assert "limit of 1e+18" in refusal("compare", run, run, "--threshold", "9" * 400 + "%")


def test_a_stored_profile_is_unpacked_only_up_to_its_limits(lowered):
    assert "limit of 1 MiB" in refusal("explain", with_profile(b" " * (MIB + 1)))
    deep = json.dumps({"repeats": 1, "stacks": [[["op"] * 1001, 1, 1]]})
    assert "is damaged" in refusal("baseline", "update", "b", with_profile(deep.encode()))


def test_a_run_in_a_history_may_be_large_but_no_bomb(history, lowered):
    large = icount.Run(cases=[result("add", 1, reason=os.urandom(MIB).hex())])
    icount.add_to_history("h.db", large, commit="v3")
    assert icount.runs_in_history("h.db", "v3") == [large]
    history("UPDATE runs SET document = ?", zlib.compress(bytes(2 * MIB)))
    assert "h.db, run 1 unpacks to more than" in refusal("history", "get", "h.db", "v1")


COLUMNS = {
    "commits": "date subject parents depth",
    "runs": "created environment document",
    "figures": "id status definition threshold aliases measurements",
}


@pytest.mark.parametrize(
    ("table", "column"), [(table, name) for table in COLUMNS for name in COLUMNS[table].split()]
)
def test_any_value_in_a_history_is_used_or_refused(history, table, column):
    for value in ("x", "[1]", -1, 0, 5e-324, float("inf"), zlib.compress(b"7")):
        history(f"UPDATE {table} SET {column} = ?", value)
        try:
            if column == "document":
                icount.runs_in_history("h.db", "v1")
            json.dumps(icount.find_trends("h.db").to_dict(), allow_nan=False)
        except icount.InputError as error:
            assert "damaged" in str(error) or "threshold" in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    ("rows", "length", "message"), [(101, 1, "200 cells"), (9, MIB // 8, "1 MiB")]
)
def test_a_parquet_bomb_is_refused(lowered, monkeypatch, rows, length, message):
    import pyarrow.parquet

    monkeypatch.setattr(call_tables, "MAX_CELLS", 200)
    table = pyarrow.table({"op": ["aten.relu.default"] * rows, "args": ["x" * length] * rows})
    pyarrow.parquet.write_table(table, "f")
    assert f"the limit of {message}" in refusal("import", "f", "-o", "suite.yaml")


def test_the_manual_states_the_limits_that_hold():
    rows = (ROOT / "docs/reference/limits.md").read_text().splitlines()
    for what, limit in {
        "a file of definitions": f"{faults.MAX_FILE_BYTES >> 20} MiB",
        "nesting of YAML": faults.MAX_DEPTH,
        "values in a file": faults.MAX_VALUES,
        "cases in all files": faults.MAX_CASES,
        "parameters": faults.MAX_PARAMS,
        "`aliases`": faults.MAX_ALIASES,
        "`imports`": faults.MAX_IMPORTS,
        "an id": faults.MAX_ID_LENGTH,
        "`threads`": faults.MAX_THREADS,
        "a file of results": f"{files.MAX_FILE_BYTES >> 30} GiB",
        "a pipe": f"{files.MAX_UNPACKED_BYTES >> 20} MiB",
        "nesting of JSON": reading.MAX_DEPTH,
        "a count": f"{run.SMALLEST:g} to {run.LARGEST:g}",
        "a threshold": f"{metrics.MAX_AMOUNT:g}",
        "a case's profile": f"{codec.MAX_BYTES >> 20} MiB",
        "nesting of operators": codec.MAX_DEPTH,
        "a run in a history": histories.MAX_PACKING,
        "columns": sheet.MAX_COLUMNS,
        "a line of a Callgrind": f"{callgrind.MAX_LINE >> 20} MiB",
        "events": callgrind.MAX_EVENTS,
        "a file of an engine": f"{files.MAX_UNPACKED_BYTES >> 20} MiB",
        "lines of a log": engine_limits.MAX_LINES,
        "layers": engine_limits.MAX_LAYERS,
        "a TVM dump": f"{MAX_CHARACTERS >> 20} MiB",
        "cells": call_tables.MAX_CELLS,
        "the arguments": parsing.MAX_TEXT,
        "nesting of lists": parsing.MAX_DEPTH,
        "dimensions": parsing.MAX_DIMENSIONS,
    }.items():
        (row,) = (row for row in rows if row.startswith(f"| {what}"))
        assert f" {limit:{',' * isinstance(limit, int)}} " in row.split("|")[2], what
