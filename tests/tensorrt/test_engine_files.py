"""Each of TensorRT's files gives the same layers, or says what is wrong with it."""

import contextlib
import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import icount
from harness import ROOT, cli
from icount.tensorrt import engines, names
from icount.tensorrt.views import explain_engine

EXAMPLES = ROOT / "examples" / "tensorrt"
GRAPH, PROFILE = ((EXAMPLES / f"fp16.{role}.json").read_text() for role in ("graph", "profile"))
COPY = "Reformatting CopyNode for Input Tensor 0 to conv 1"


def log(*lines, command="trtexec --onnx=net.onnx", end="PASSED"):
    """A line that starts with `|` has no prefix, like all but the first of one message."""
    body = [x[1:] if x[0] == "|" else f"[03/04/2025-10:20:30] [I] {x}" for x in lines]
    banners = (f"&&&& {state} TensorRT.trtexec # {command}" for state in ("RUNNING", end))
    return "\n".join([next(banners), *body, next(banners)]) + "\n"


ROWS_8 = [
    "=== Profile (1000 iterations ) ===",
    "   Layer   Time (ms)   Avg. Time (ms)   Median Time (ms)   Time %",
    f" {COPY}   10.04   0.0100   0.0099   25.0",
    "   conv 1   30.12   0.0301   0.0300   75.0",
    "   Total   40.16   0.0402   0.0399   100.0",
]
ROWS_8_0 = [
    ROWS_8[0],
    "   Layer   Time (ms)   Avg. Time (ms)   Time %",
    f" {COPY}   10.04   0.01   25.0",
    "   conv 1   30.12   0.03   75.0",
    "   Total   40.16   0.04   100.0",
]
ROWS_10 = [
    ROWS_8[0],
    "   Time(ms)     Avg.(ms)   Median(ms)   Time(%)   Layer",
    f"   10.04   0.0100   0.0099   25.0   {COPY}",
    "[TRT] [MemUsageChange] CPU +0",
    "   30.12   0.0301   0.0300   75.0   conv 1",
    "   40.16   0.0402   0.0399   100.0   Total",
]
TENSOR = "[ {{ Name: x, Location: Device, Dimensions: [1,8,4,4], Format/Datatype: {} }}]".format
LAYERS = [
    "Layer Information:",
    "Layers:",
    f"|Name: {COPY}, LayerType: Reformat, Inputs: {TENSOR('Row major linear FP32')}, "
    f"Outputs: {TENSOR('Half')}, Metadata:",
    f"|Name: conv 1, LayerType: CaskConvolution, Inputs: {TENSOR('Channel major FP16 format')}, "
    f"Outputs: {TENSOR('Float')}, Kernel: [3,3], Metadata: [ONNX Layer: a]\x1e[ONNX Layer: b]",
    "|Bindings:",
    "|x",
]
VERBOSE = [
    "|[V] [TRT] Engine Layer Information:",
    f"|Layer(Reformat): {COPY}, Tactic: 0x0, x[Float(1,8,4,4)] -> y[Half(1,8,4,4)]",
    "|Layer(CaskConvolution): conv 1, Tactic: 0x1f, y (Half[1,8,4,4]) -> z (Float[1,8,4,4])",
]
SUMMARY = """\
---- Resolved TRT Profile ----
MAX_BATCH=4
PRECISION=fp16
==== TensorRT Engine ====
Total Layers: 4
==== Precision Statistics ====
Half: 9
==== Layer Type Statistics ====
gemm: 2
shape_call: 1
Reformat: 1
==== Layer List ====
#   Type        Precision  Name
--------------------------------
0   shape_call  -          __mye12_0_myl0_0
1   Reformat    Float      Reformatting CopyNode for Input Tensor 2 to Float x
2   gemm        Half       /net/layers_9/fc1/MatMul_myl0_2
3   gemm        Half       /net/layers_10/fc1/MatMul_myl0_3
"""
TEXTS = [GRAPH, PROFILE, SUMMARY, log(*ROWS_8), log(*LAYERS, *ROWS_10), log(*VERBOSE)]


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


@pytest.mark.parametrize("text", [SUMMARY, " ".join(SUMMARY.split()), SUMMARY + "Done in 3 s\n"])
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
        (PROFILE.replace("0.14,", "NaN,"), "layer 2: averageMs"),
        ('[{"count": 0}]', "the profile is empty"),
        ('{"Layers": []}', "lists no layers"),
        ('[{"computeMs": 1, "latencyMs": 2}]', "use --exportProfile"),
        (log("Precision: FP32"), "run trtexec with --dumpProfile"),
        (log(*ROWS_8, *ROWS_10), ":7: a second profile"),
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
    assert names.pattern(name) == folded


PIECES = ["", "\n", " ", "0", "-1", "1e999", "null", '"', "[", "]", "{}", ",", "²", "Total", "\0"]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.sampled_from(TEXTS), st.data())
def test_any_damage_is_refused_or_still_adds_up(text, data):
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.sampled_from([0, 1, 5, 60, len(text)]))
    damaged = text[:start] + data.draw(st.sampled_from(PIECES)) + text[end:]
    with contextlib.suppress(icount.InputError):
        if reading := engines.read(damaged.encode(), "file"):
            whole = engines.join([engines.read(text.encode(), "file")])
            found = explain_engine(engines.join([reading]), whole, None)
            assert sum(row.self for row in found.rows) == pytest.approx(found.total)
            assert sum(row.delta for row in found.rows) == pytest.approx(found.delta, abs=1e-9)
            assert icount.render(found)
            assert icount.render(found, "json")
