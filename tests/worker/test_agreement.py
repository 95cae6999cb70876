"""What `same_output` takes for the same, and how it words a difference."""

import pytest

pytestmark = pytest.mark.slow

SETUP = """
import collections, dataclasses, io, numpy as np, scipy.sparse, torch
x = torch.arange(1.0, 7.0).view(2, 3); a = x.numpy(); nan, inf = float("nan"), float("inf")
class Packed:
    __dlpack__, __dlpack_device__ = x.__dlpack__, x.__dlpack_device__
class Foreign:
    def numpy(self): return a
class Subclass(torch.Tensor): pass
@dataclasses.dataclass
class Record:
    y: object
def huge(value): return torch.sparse_coo_tensor([[7], [9]], [value], (10**6, 10**6))
torch.manual_seed(0); big = torch.randn(256, 256)
logits = (torch.randn(8, 32000) * 0.2).bfloat16(); ids = torch.arange(100000, 100100)
p, q = torch.rand(32, 512).bfloat16(), torch.rand(512, 32).bfloat16()
def block(dtype):
    h, w = big.to(dtype), big.T.to(dtype) / 16
    return torch.nn.functional.layer_norm(h + (h @ w.T).relu() @ w.T, [256])
"""


@pytest.fixture(scope="module")
def differ():
    from icount.worker.outputs.agreement import difference
    from icount.worker.outputs.values import plain

    scope = {"__name__": "builtins"}
    exec(SETUP, scope)

    def found(ours, theirs, rtol=None, atol=None):
        stored = scope["io"].BytesIO()
        scope["torch"].save(plain("output", eval(theirs, scope)), stored)
        stored.seek(0)
        kept = scope["torch"].load(stored, weights_only=False)
        return difference("output", plain("output", eval(ours, scope)), kept, rtol, atol)

    return found


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *(
            (same, "x")
            for same in (
                *("a", "a.astype('>f4')", "a.astype(np.longdouble)", "a[::-1].copy()[::-1]"),
                *("np.matrix(a)", "x.tolist()", "x.long()", "x.bfloat16()", "x + 0j", "list(x)"),
                *("Packed()", "Foreign()", "x.as_subclass(Subclass)", "x.to_sparse_csr()"),
                *("scipy.sparse.dok_array(a)", "x.to_mkldnn()", "x.clone().requires_grad_() * 1"),
                *("torch.quantize_per_tensor(x, 0.5, 0, torch.qint8)", "x * (1 + 1e-5)"),
            )
        ),
        ("big @ big", "big.double().numpy() @ big.double().numpy()"),
        ("x.sum()", "a.sum()"),
        ("21", "x.sum()"),
        ("float(big.sum())", "float(big.numpy().sum())"),
        ("x > 2", "a > 2"),
        ("x.max(0)", "[a.max(0), a.argmax(0)]"),
        ("{'y': [x, 'text', None]}", "Record((a, 'text', None))"),
        ("torch.tensor([nan, inf, -inf])", "[nan, inf, -inf]"),
        ("x[:0]", "a[:0]"),
        ("x.shape", "a.shape"),
        ("[]", "()"),
        ("2 ** 80", "2 ** 80"),
        ("np.array(['a', 'b'])", "['a', 'b']"),
        ("huge(2.0)", "scipy.sparse.coo_array(([2.0], ([7], [9])), (10**6, 10**6))"),
    ],
)
def test_the_same_values_agree_in_any_container(differ, one, other):
    assert (differ(one, other), differ(other, one)) == (None, None)


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        (
            "a + (a > 4) * a",
            "x",
            "2 of 6 elements of output differ (rtol 0.0001, atol 0.0003); "
            "the worst, at [1, 2], is 12, not 6",
        ),
        ("x.T", "x", "output is an array of shape [3, 2], not an array of shape [2, 3]"),
        ("x[0, :1]", "1.0", "an array of shape [1], not the number 1.0"),
        ("[a]", "x", "output is a sequence of 1, not an array of shape [2, 3]"),
        ("x.where(x != 2, nan)", "x", "at [0, 1], is nan, not 2"),
        ("x", "x.where(x != 2, nan)", "at [0, 1], is 2, not nan"),
        ("[inf]", "[-inf]", "is inf, not -inf"),
        ("x * 2e-12", "x * 1e-12", "6 of 6 elements"),
        ("[1.0, 2.5, 3.0, -1e9]", "[1.0, 2.0, 3.0, -1e9]", "at [1], is 2.5, not 2"),
        ("[77.0, -1e9, -1e9]", "[1.0, -1e9, -1e9]", "at [0], is 77, not 1"),
        ("x.double() + 1e-6", "x.double()", "rtol 1e-09"),
        ("2 ** 60 + 1", "2 ** 60", f"output is {2**60 + 1}, not {2**60}"),
        ("{'y': (x, 1j)}", "{'y': (x, -1j)}", "output['y'][1] is 0+1j, not -0-1j"),
        ("{'y': x}", "{'z': x}", "a mapping with the keys ['y'], not a mapping with the keys"),
        ("'a'", "'b'", "output is 'a', not 'b'"),
        ("huge(2.0).T", "huge(2.0)", "2 of 1,000,000,000,000 elements"),
    ],
)
def test_a_difference_says_how_and_where(differ, ours, theirs, message):
    assert message in differ(ours, theirs)


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        ("torch.full_like(logits, -10.39)", "logits.log_softmax(1)", "of output"),
        ("torch.full_like(big, 10.4).bfloat16()", "10.4 + big.sign() / 5", "vary by only"),
        ("torch.full_like(big, 1000)", "1000 + big / 64", "vary by only"),
        ("p[:, :496] @ q[:496]", "p @ q", "of output"),
        ("p[:, :504] @ q[:504]", "p @ q", "off in one direction, by 1.5%"),
        ("(big * 1.02).bfloat16()", "big", "off in one direction, by 2%"),
        ("(big + 0.015).bfloat16()", "big", "off in one direction"),
        ("(big * 1.15).to(torch.float8_e4m3fn)", "big", "rtol 0.0312"),
        ("(p.sum() * 1.05)", "p.sum()", "rtol 0.0312"),
        ("(ids + 8).float()", "ids", "integers must match exactly"),
        ("ids + 0.25", "ids", "integers must match exactly"),
        ("float(2 ** 60)", "2 ** 60 + 1", "integers must match exactly"),
    ],
)
def test_a_dtype_excuses_only_its_own_rounding(differ, ours, theirs, message):
    assert message in differ(ours, theirs)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("big.bfloat16().sum(1)", "big.bfloat16().float().sum(1).bfloat16()"),
        ("logits.log_softmax(1)", "logits.float().log_softmax(1)"),
        ("logits.log_softmax(1)", "logits - logits.exp().sum(1, keepdim=True).log()"),
        ("logits.softmax(1)", "logits.exp() / logits.exp().sum(1, keepdim=True)"),
        ("logits.float().softmax(1).sum(1)", "logits.float().softmax(1).numpy().cumsum(1)[:, -1]"),
        ("p @ q", "p.float() @ q.float()"),
        ("p @ q", "p[:, :256] @ q[:256] + p[:, 256:] @ q[256:]"),
        ("big.bfloat16() @ big.bfloat16()", "big @ big"),
        ("big.half() @ big.half()", "big @ big"),
        ("big.bfloat16().softmax(1)", "big.softmax(1)"),
        ("block(torch.bfloat16)", "block(torch.float32)"),
        ("block(torch.float16)", "block(torch.float32)"),
    ],
)
def test_other_orders_and_half_precision_agree(differ, one, other):
    assert (differ(one, other), differ(other, one)) == (None, None)


def test_given_tolerances_replace_the_defaults(differ):
    assert differ("x + 0.01", "x", atol=0.02) is None
    assert differ("x.long() + 1", "x.long()", atol=1) is None
    assert differ("x * 1.01", "x", rtol=0.02, atol=0) is None
    assert differ("x * (1 + 1e-6)", "x", rtol=0)


@pytest.mark.parametrize("value", ["[x, object()]", "iter(x)", "x.to('meta')"])
def test_what_has_no_values_never_passes(differ, value):
    from icount.worker.outputs.values import Incomparable

    with pytest.raises(Incomparable):
        differ(value, value)
