"""Generated cases run on real torch, as logged and shrunk."""

import pytest

import icount
from icount.importers.workloads.parsing import parse_call
from icount.importers.workloads.shrinking.results import result_bytes

pytestmark = pytest.mark.slow

IMAGE = "T([6, 8, 21, 21], f32)"
CONV = "[2, 2], [1, 1], [1, 1], False, [0, 0]"
WINDOWS = "[3, 3], [1, 1], [1, 1], [2, 2]"
CALLS = [
    "add.Tensor T([40, 1, 50], f16), T([30, 50], f16, stride=(1, 60))",
    "addmm.default T([70], f32), T([90, 80], f32), T([80, 70], f32, stride=(1, 80))",
    "bmm.default T([9, 40, 30], bf16), T([9, 30, 40], bf16, stride=(0, 40, 1))",
    "cat.default [T([30, 50], f16), T([30, 70], f16), T([0], f16)], 1",
    "masked_fill.Scalar T([40, 40], f16), T([1, 40], b8), -inf",
    "floor_divide.default T([5000], i64), T([5000], i64)",
    "mul.Tensor T([5000], c64), (1-2j)",
    "_to_copy.default ((T([5000], f8e4m3fn),), {'dtype': torch.bool, 'device': 'cuda'})",
    "new_zeros.default ((T([2], f16), [90, 90]), {'layout': torch.strided, 'pin_memory': True,"
    " 'device': \"torch.device('cpu')\"})",
    "new_empty_strided.default T([90, 80], f16), [90, 80], [1, 90]",
    "sum.SymInt T([90, 80], f16), [0], True",
    "_softmax.default T([90, 80], f16), -1, True",
    "_softmax_backward_data.default T([90, 80], f32), T([90, 80], f32), -1, f16",
    "native_layer_norm_backward.default T([90, 64], f16), T([90, 64], f16), [64], T([90, 1], f32),"
    " T([90, 1], f32), T([64], f16), T([64], f16), [True, True, True]",
    f"native_batch_norm_backward.default {'T([6, 8, 21, 21], f16), ' * 2}{'T([8], f16), ' * 3}"
    "T([8], f32), T([8], f32), True, 1e-05, [True, True, True]",
    f"convolution.default {IMAGE}, T([16, 4, 3, 3], f32), T([16], f32), {CONV}, 2",
    f"convolution.default {IMAGE}, T([8, 6, 3, 3], f32), T([12], f32), [2], [1], [1], True, [1], 2",
    "convolution_backward.default T([6, 64, 11, 11], f32), T([6, 64, 21, 21], f32),"
    f" T([64, 1, 3, 3], f32), [64], {CONV}, 64, [True, True, True]",
    f"avg_pool2d.default {IMAGE}, [3]",
    f"max_pool2d_with_indices_backward.default T([6, 8, 11, 11], f32), {IMAGE}, [2, 2], [], [0, 0],"
    " [1, 1], True, T([6, 8, 11, 11], i64)",
    f"upsample_bilinear2d.vec {IMAGE}, [30, 30], False, None",
    "upsample_nearest2d_backward.vec T([6, 8, 42, 42], f32), None, [6, 8, 21, 21], [2.0, 2.0]",
    f"col2im_backward.default {IMAGE}, {WINDOWS}",
    f"im2col_backward.default T([6, 72, 121], f32), [21, 21], {WINDOWS}",
    f"grid_sampler_2d.default {IMAGE}, T([6, 21, 21, 2], f32), 0, 0, False",
    f"native_group_norm.default {IMAGE}, None, None, 6, 8, 441, 2, 1e-05",
    f"native_group_norm_backward.default {IMAGE}, {IMAGE}, T([6, 2], f32), T([6, 2], f32),"
    " T([8], f32), 6, 8, 441, 2, [True, True, True]",
    "_adaptive_avg_pool2d_backward.default T([6, 90, 3, 3], f32), T([6, 90, 7, 7], f32)",
    f"constant_pad_nd.default {IMAGE}, [-9, -9, 1, 1], 0.0",
    "_unsafe_view.default T([60, 96], f16), [6, 10, 8, -1]",
    "view.default T([32, 24, 10], f16, stride=(10, 320, 1)), [4, 8, 24, 10]",
    "view.default T([128, 6, 12], f16), [48, 192]",
    "split_with_sizes.default T([9, 900], f16), [100, 800], 1",
    "split.Tensor T([9, 900], f16), 300, 1",
    "topk.default T([4, 2000], f32), 1500",
    "slice_backward.default T([9, 450], f16), [9, 900], 1, 1, 9223372036854775807, 2",
    "select_backward.default T([64], f16), [90, 64], 0, -5",
    "unfold_backward.default T([90, 2, 12], f32), [90, 20], 1, 12, 8",
    "as_strided.default T([4], f32), [50, 50], [1, 50], 7",
    "embedding.default T([900, 16], f16), T([4, 50], i64, stride=(0, 1))",
    "embedding_dense_backward.default T([5, 16], f32), T([5], i64), 900, 1, False",
    "_embedding_bag.default T([90, 16], f32), T([700], i64), T([30], i64), False, 0, True,"
    " None, True",
    "gather.default T([90, 70], f16), 1, T([80, 5], i64)",
    "scatter_add_.default T([90, 70], f32), 0, T([200, 70], i64), T([200, 70], f32)",
    "index.Tensor T([9, 70, 30], f16), [None, T([50], i64), T([50], i64)]",
    "index_put_.default T([90, 40], f32), [T([90], b8)], T([7, 40], f32)",
    "nll_loss_forward.default T([90, 70], f32), T([90], i64), None, 1, -100",
    "add.Tensor T([90, 70], f32), ST([90, 70], f32, torch.sparse_coo, False, 800)",
    "mm.default ST([90, 70], f32, torch.sparse_csr, True), T([70, 30], f32)",
    "relu.default T([0, 90], f16)",
    "normal.Tensor_Tensor T([90, 70], f32), T([90, 70], f32)",
]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.split()[0])
def test_a_call_runs_as_logged_and_shrunk(log, imported, replay, call):
    import torch

    replay(*imported(log(call)))
    for limit in (2000, 200):
        scope = replay(*imported("net.txt", "--max-elements", limit))
        values = [x for v in scope.values() for x in (v if isinstance(v, list) else [v])]
        inputs = [x for x in values if torch.is_tensor(x) and x.layout == torch.strided]
        assert max(x.numel() for x in inputs) <= limit


@pytest.mark.parametrize(
    "call",
    [
        "mm.default T([90, 1], f32), T([1, 80], f32)",
        "baddbmm.default T([1], f32), T([3, 40, 2], f32), T([3, 2, 50], f32)",
        "where.self T([90, 1], b8), T([80], f64), T([], f32)",
        "lt.Tensor T([90, 1], f32), T([80], f32)",
        "relu.default T([90, 80], f32, stride=(0, 0))",
        "repeat.default T([9, 8], f32), [3, 10, 20]",
        "embedding.default T([9, 16], f16), T([4, 30], i64)",
        "cat.default [T([9, 20], f32), T([9, 20], f32)], 1",
        "index.Tensor T([5, 30], f32), [T([9, 1], i64), None]",
        "index_select.default T([5, 30], f32), 0, T([70], i64)",
        "constant_pad_nd.default T([12, 12], f32), [2, 3]",
        f"convolution.default T([2, 1, 9, 9], f32), T([16, 1, 3, 3], f32), None, {CONV}, 1",
        "upsample_nearest2d.vec T([2, 2, 6, 6], f32), None, [2.0, 3.0]",
        f"im2col.default T([2, 2, 7, 7], f32), {WINDOWS}",
    ],
    ids=lambda call: call.split()[0],
)
def test_a_result_is_estimated_and_shrunk(log, imported, replay, call):
    def result(*options):
        (case,) = imported(log(call), *options)
        return eval(case.stmt.source, replay(case))

    op, args = call.split(" ", 1)
    assert result_bytes(parse_call(f"aten.{op}", f"(({args},), {{}})")) == result().nbytes
    assert result("--max-elements", 200).numel() <= 200


def test_strides_are_kept_and_shrinking_keeps_their_order(log, imported, replay):
    file = log(
        "mul.Tensor T([8, 6, 5, 4], f16, stride=(240, 1, 48, 12)),"
        " T([8, 6, 5, 4], f16, stride=(1, 0, 0, 0))"
    )
    scope = replay(*imported(file))
    assert [scope[name].stride() for name in "ab"] == [(240, 1, 48, 12), (1, 0, 0, 0)]
    scope = replay(*imported(file, "--max-elements", 60))
    assert scope["a"].shape == scope["b"].shape == (1, 3, 5, 4)
    assert [scope[name].stride() for name in "ab"] == [(120, 1, 24, 6), (1, 0, 0, 0)]


def test_indices_are_valid_and_spread_out(log, imported, replay):
    scope = replay(
        *imported(log("_embedding_bag.default T([9, 4], f32), T([50000], i64), T([4], i64)"))
    )
    assert scope["b"].unique().tolist() == list(range(9))
    assert scope["c"].tolist() == [0, 12500, 25000, 37500]


def test_no_value_is_left_uninitialised_or_outside_the_operators_domain(log, imported, replay):
    values = replay(*imported(log("rsqrt.default T([40000], f32)")))["a"]
    assert 0.1 <= values.min() < values.max() <= 0.9


@pytest.mark.parametrize(
    "call",
    [
        "mul_.Tensor T([8, 2], f32, stride=(5, 1)), 0.5",
        "unsqueeze_.default T([8], f32), 0",
        "_foreach_mul_.Scalar [T([8], f32), T([2], f32)], 0.5",
    ],
)
def test_an_in_place_call_starts_from_the_same_input_each_time(log, imported, replay, call):
    (case,) = imported(log(call))
    scope = replay(case)

    def after(snippet):
        exec(snippet.source, scope)
        return str(scope["a"])

    first, changed = after(case.before_each), after(case.stmt)
    assert after(case.before_each) == first != changed


def test_a_suite_from_a_larger_machine_refuses_to_allocate(log, imported, monkeypatch):
    monkeypatch.setattr("icount.importers.workloads.planning._memory", lambda: 1e18)
    cases = imported(log("mul_.Tensor T([8], f32), 0.5", "relu.default T([1000000, 1000000], f32)"))
    fine, huge = icount.run(cases, options=icount.Options(measure="time", max_pairs=1)).cases
    assert (fine.status, fine.noted("drift"), huge.status) == ("ok", False, "failed")
    assert "MemoryError: an input needs 3,725.3 GiB" in huge.reason
