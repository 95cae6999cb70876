"""Joining an engine's files, and comparing two engines."""

import json
import shutil

import pytest

import icount
from engine_files import EXAMPLES
from harness import RECORDED, cli

OLD, NEW = (
    [EXAMPLES / f"{stem}.{role}.json" for role in ("graph", "profile")] for stem in ("fp32", "fp16")
)


def layer(name, channels=8, kernel=3, kind="CaskConvolution", dtype="Float", nodes=()):
    tensors = [{"Dimensions": [1, channels, 4, 4], "Format/Datatype": dtype}]
    window = {"Kernel": [kernel, kernel]} if "Conv" in kind else {}
    metadata = "\x1f".join(f"[ONNX Layer: {node}]" for node in nodes)
    fields = {"Inputs": tensors, "Outputs": tensors, "Metadata": metadata, **window}
    return {"Name": name, "LayerType": kind, **fields}


@pytest.fixture
def diff(tmp_path):
    def explain(old, new):
        for name, layers in (("old", old), ("new", new)):
            (tmp_path / name).write_text(json.dumps({"Layers": layers}))
        return icount.explain(tmp_path / "new", against=tmp_path / "old")

    return explain


def pairs(found):
    return {row.name: (row.details["match"], row.details.get("was")) for row in found.rows}


@pytest.mark.parametrize("by", ["layer", "kind", "precision", "pattern", "op"])
def test_every_view_adds_up(by):
    against = [word for path in OLD for word in ("--against", path)]
    found = cli("explain", *NEW, *against, "--by", by, "--format", "json").json()
    assert (found["unit"], found["total"], found["warnings"]) == ("ms", pytest.approx(0.68), [])
    assert sum(row["self"] for row in found["rows"]) == pytest.approx(0.68)
    assert sum(row["delta"] for row in found["rows"]) == pytest.approx(0.68 - 1.36)


def test_a_fused_layer_is_set_against_all_that_it_replaces():
    found = icount.explain(NEW, against=OLD)
    assert found.rows[0].name == "/blocks.0/Conv + /blocks.0/Add"
    assert found.rows[0].delta == pytest.approx(0.22 - 0.42 - 0.08)
    assert [c.what for c in found.changes] == ["precision"] * 4 + ["fused"] * 2
    assert found.changes[-1].old == ("/blocks.1/Conv", "/blocks.1/Add")
    assert icount.explain(OLD, against=NEW).changes[-1].what == "split"
    assert (found.old_reformatting.self, found.reformatting.self) == (0, 0.05)


def test_without_shared_names_layers_pair_by_shape_and_in_order(diff):
    old = [layer("a"), layer("b", kernel=1), layer("c"), layer("d", 16)]
    new = [layer("x", kernel=1, dtype="Int8"), layer("y", kind="CudnnConvolution"), layer("z")]
    found = diff(old, new)
    assert pairs(found) == {
        "x": ("shape", "b"),
        "y": ("shape", "a"),
        "z": ("shape", "c"),
        "d": ("removed", None),
    }
    assert [change.text for change in found.changes] == ["Convolution: FP32 -> INT8"]


def test_a_name_that_two_exports_gave_to_different_layers_does_not_pair_them(diff):
    found = diff([layer("Conv_1"), layer("Conv_2", 16)], [layer("Conv_2"), layer("Conv_3", 16)])
    assert pairs(found) == {"Conv_2": ("shape", "Conv_1"), "Conv_3": ("shape", "Conv_2")}


def test_generated_kernels_pair_by_their_stable_names_and_their_nodes(diff):
    def kernel(name, nodes):
        return layer(f"__myl_{name}", kind="kgen", nodes=nodes)

    old = [kernel("Cast_myl0_1", "c"), kernel("Add_myl0_2", "a"), kernel("Mul_myl0_3", "m")]
    found = diff(old, [kernel("Cast_myl2_0", "c"), kernel("AddMul_myl2_1", "am")])
    assert pairs(found) == {
        "__myl_Cast_myl2_0": ("name", "__myl_Cast_myl0_1"),
        "__myl_AddMul_myl2_1": ("nodes", "__myl_Add_myl0_2; __myl_Mul_myl0_3"),
    }


@pytest.mark.parametrize(
    ("name", "relu", "changes"),
    [
        ("c.weight + /c/Conv + /r/Relu", 1, []),
        ("c.weight + Conv_9", 1, []),
        ("node_conv2d + node_relu", 1, []),
        ("Conv_9", 0, [("fuses fewer", "Conv + Relu -> Conv")]),
        ("Conv_9 + PWN(Tanh_3)", 0, [("fuses others", "Conv + Relu -> Conv + Tanh")]),
        ("c.weight + Q_2 + Conv_9", 1, [("fuses more", "Conv + Relu -> Q + Conv + Relu")]),
    ],
)
def test_a_fusion_is_of_operators_so_a_weight_or_an_unnamed_relu_is_none(diff, name, relu, changes):
    found = diff([layer("Conv_0 + Relu_1")], [layer(name) | {"HasReLU": relu}])
    assert [(change.what, change.text) for change in found.changes] == changes


def test_no_number_of_iterations_gives_a_verdict(tmp_path):
    assert (
        "No verdicts: these are means of 200 and 200" in icount.explain(NEW, against=OLD).notes[-1]
    )
    (tmp_path / "once").write_text(NEW[1].read_text().replace(": 200", ": 1"))
    outcome = cli("explain", OLD[1], "--against", tmp_path / "once")
    assert outcome.code == 0
    assert "0.680 -> 1.360 ms" in outcome.out
    assert "No verdicts: a profile of one iteration" in outcome.out


def test_a_profile_brings_the_graph_beside_it_and_says_so():
    found = icount.explain(NEW[1])
    assert found.rows == icount.explain(NEW).rows == icount.explain(NEW[0], str(NEW[1])).rows
    assert "fp16.graph.json" in found.warnings[0]
    assert icount.explain(NEW[0]).unit == "layers"
    assert icount.explain(NEW, against=OLD[0]).old_total == pytest.approx(1.36)


def test_a_graph_of_another_build_is_not_taken_on_trust(tmp_path):
    graph = shutil.copy(OLD[0], tmp_path / "x.graph.json")
    profile = shutil.copy(NEW[1], tmp_path / "x.profile.json")
    found = icount.explain(profile)
    assert "is not used" in found.warnings[0]
    assert not any(row.details for row in found.rows)
    joined = icount.explain([graph, profile])
    assert "lacks 3 of the 5 layers" in joined.warnings[0]
    assert joined.total == found.total


def test_times_on_one_side_alone_are_left_out(tmp_path):
    found = icount.explain(NEW, against=shutil.copy(OLD[0], tmp_path / "old.json"))
    assert (found.unit, found.old_total, found.total) == ("layers", 6, 5)
    assert "has no times" in found.warnings[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*NEW, "--against", *OLD], "write --against before each file"),
        ([NEW[0], "conv"], "An engine has no cases"),
        ([NEW[0], "--by", "component"], "by layer, kind, precision or pattern"),
        ([NEW[0], "--format", "folded"], "holds no instruction counts"),
        ([NEW[0], "--against", RECORDED / "a.json"], "is not TensorRT's"),
        ([RECORDED / "a.json", "--against", NEW[0]], "holds no instruction counts"),
        ([RECORDED / "a.json", "--by", "kind"], "is for TensorRT engines"),
    ],
)
def test_a_request_that_does_not_fit_an_engine_says_why(arguments, message):
    outcome = cli("explain", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
