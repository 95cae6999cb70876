"""Each of TensorRT's files gives the same layers, or says what is wrong with it."""

import gzip
import json

import pytest

import icount
from engine_files import (
    COPY,
    GRAPH,
    LAYERS,
    PROFILE,
    ROWS_8,
    ROWS_8_0,
    ROWS_10,
    SUMMARY,
    TEXTS,
    VERBOSE,
    log,
)
from harness import cli
from icount.importers.tensorrt import model


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / "engine.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def table(found):
    return {row.name: row.self for row in found.rows}


@pytest.mark.parametrize("rows", [ROWS_8_0, ROWS_8, ROWS_10])
def test_a_logged_profile_gives_the_time_of_one_inference(file, rows):
    found = icount.explain(file(log(*rows)))
    assert table(found) == pytest.approx({"conv 1": 0.03012, COPY: 0.01004})
    assert (found.unit, found.warnings) == ("ms", ())
    assert found.reformatting.share == pytest.approx(0.25)


def test_one_iteration_keeps_the_digits_of_the_mean(file):
    rows = ["=== Profile (1 iterations ) ===", ROWS_10[1], "0.01 0.0123 0.0123 100.0 a"]
    assert icount.explain(file(log(*rows, "0.01 0.0123 0.0123 100.0 Total"))).total == 0.0123


@pytest.mark.parametrize("layers", [LAYERS, VERBOSE])
def test_a_log_joins_its_own_layers_and_profile(file, layers):
    found = icount.explain(file(log(*layers, *ROWS_10)))
    assert [row.details for row in found.rows] == [
        {"kind": "CaskConvolution", "precision": "FP16"},
        {"kind": "Reformat", "precision": "FP32"},
    ]


BUILDERS = ["[TRT] Layers:", *LAYERS[2:]]
CALIBRATING = [line.replace("conv 1", "conv 2") for line in BUILDERS]


@pytest.mark.parametrize(
    "lines",
    [
        BUILDERS,
        [*BUILDERS[:-2], "[TRT] [MemUsageStats] Peak"],
        [*CALIBRATING, *BUILDERS],
        [*CALIBRATING, *LAYERS],
        [*LAYERS, *LAYERS],
    ],
    ids=range(5),
)
def test_a_log_may_list_its_engine_more_than_once(file, lines):
    found = icount.explain(file(log(*lines)), by="layer")
    assert (table(found), found.warnings) == ({COPY: 1, "conv 1": 1}, ())


def test_a_build_log_goes_with_a_run_log_of_the_same_engine_only(file, tmp_path):
    build = tmp_path / "build.log"
    build.write_text(log("Precision: FP32+FP16", *BUILDERS))
    run = log(*LAYERS, *ROWS_10, command="trtexec --loadEngine=a.plan")
    found = icount.explain([file(run), build])
    assert (found.unit, found.settings["Precision"]) == ("ms", "FP32+FP16")
    named = icount.explain([file(json.dumps({"Layers": [COPY, "conv 1"]})), build])
    assert table(named) == {"Reformat": 1, "CaskConvolution": 1}
    with pytest.raises(icount.InputError, match="both hold layer information"):
        icount.explain([file(run.replace("FP16", "Int8")), build])


def test_layers_may_be_plain_names(file):
    for text in (
        json.dumps({"Layers": ["a", COPY]}),
        log("Layers:", "|a", f"|{COPY}", "|Bindings:"),
    ):
        assert table(icount.explain(file(text))) == {"a": 1, COPY: 1}
        assert "--profilingVerbosity=detailed" in cli("explain", file(text), "--by", "kind").err


def test_a_loaded_engine_is_not_given_default_build_options(file):
    options = ["Precision: FP32", "TensorRT version: 8.5.2", *ROWS_8]
    assert icount.explain(file(log(*options))).settings["Precision"] == "FP32"
    loaded = icount.explain(file(log(*options, command="trtexec --loadEngine=a.plan"))).settings
    assert loaded == {"Command": "trtexec --loadEngine=a.plan", "TensorRT version": "8.5.2"}


@pytest.mark.parametrize(
    "text",
    [
        SUMMARY,
        " ".join(SUMMARY.split()),
        SUMMARY.replace(" - ", " \u2013 "),
        SUMMARY + "Done in 3 s\n",
    ],
)
def test_a_summary_reads_with_or_without_its_line_breaks(file, text):
    found = icount.explain(file(text))
    assert (found.unit, found.total, found.warnings) == ("layers", 4, ())
    assert table(found) == {"gemm": 2, "shape_call": 1, "Reformat": 1}
    assert found.settings == {"MAX_BATCH": "4", "PRECISION": "fp16", "tensors": "Half 9"}
    assert table(icount.explain(file(text), by="pattern"))["/net/layers_*/fc1/MatMul"] == 2
    assert table(icount.explain(file(text), by="precision"))["FP16"] == 2


@pytest.mark.parametrize(
    ("text", "total", "warning"),
    [
        (SUMMARY.replace("gemm: 2", "gemm: 3"), 4, "says 3 gemm, and the list has 2"),
        (SUMMARY.replace("Layers: 4", "Layers: 3"), 4, "says 3 layers, and the list has 4"),
        (log(*ROWS_8[:2], *ROWS_8[3:]), 0.03012, "the rows add up to 30.12 ms"),
        (log(*LAYERS).rpartition("&&&&")[0], 2, ":7: the log is cut off here"),
        (log(*LAYERS, end="FAILED"), 2, "trtexec failed"),
        (json.dumps(json.loads(PROFILE)[:-1]), 0.64, "add up to 94.1"),
    ],
)
def test_a_file_at_odds_with_itself_says_so(file, text, total, warning):
    found = icount.explain(file(text))
    assert found.total == pytest.approx(total)
    assert warning in "".join(found.warnings)


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_a_file_reads_as_other_tools_save_it(file, text):
    expected = icount.explain(file(text)).rows
    saved = [text.replace("\n", "\r\n").encode("utf-16"), gzip.compress(text.encode())]
    if text[0] not in "[{":
        saved.append("".join(f"2025-03-04T10:20:30.123Z {x}\n" for x in text.split("\n")))
    for content in saved:
        assert icount.explain(file(content)).rows == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SUMMARY.partition("3   gemm")[0], ":17: the file is cut off after 3 of its 4 layers"),
        (SUMMARY[:120], "cut off before the first layer"),
        (log(*ROWS_10).partition("0.0300")[0], ":6: the file is cut off after 1 layer,"),
        (log(*LAYERS).partition("Kernel")[0], ":5: the file is cut off in the list of layers"),
        (log("Precision: FP32")[:70], ":2: the file is cut off before any layer"),
        (GRAPH[:300], ":3: the file is cut off"),
        (PROFILE[:200], ":4: the file is cut off"),
        (PROFILE.replace("0.14,", "-0.14,"), "layer 2: averageMs"),
        (PROFILE.replace("0.14,", "NaN,"), "layer 2: averageMs: Input should be a finite"),
        (f"```json\n{PROFILE}```", ":1: JSON has no comments or code fences"),
        (b"\x08\x07\0", "it is not text, since byte 3 is zero"),
        ('[{"count": 0}]', "the profile is empty"),
        ('{"Layers": []}', "lists no layers"),
        ('[{"computeMs": 1, "latencyMs": 2}]', "use --exportProfile"),
        (log("Precision: FP32"), "run trtexec with --dumpProfile"),
        (log(*ROWS_8, *ROWS_10), ":7: a second profile"),
        (log(*LAYERS, *LAYERS[:3], "|Bindings:"), ":9: another engine's list"),
        (log(*LAYERS[:3], *LAYERS), ":6: the list of layers above is unfinished"),
        (b"ftrt\0\0\0\0", "a serialised engine"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_faulty_file_is_refused_with_the_place(file, content, message):
    with pytest.raises(icount.InputError) as raised:
        icount.explain(file(content))
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("name", "folded"),
    [
        ("/model/layers_21/attn/Wo/MatMul_myl0_200", "/model/layers_*/attn/Wo/MatMul"),
        ("_gemm_mha_v2_myl0_10", "_gemm_mha_v2"),
        ("__myl_MulSum_0xf51780477f7b66ba", "__myl_MulSum"),
        ("layer2.0.conv1.weight + Conv_72", "layer*.*.conv1.weight + Conv"),
        ("PWN(Sigmoid_3, Mul_4)", "PWN(Sigmoid, Mul)"),
        ("conv_3x3", "conv_3x3"),
    ],
)
def test_counters_fold_and_other_digits_stay(name, folded):
    assert model.pattern(name) == folded
