from collections import Counter
from pathlib import Path

import pytest

import icount
from harness import cli
from icount.compare.operators import operator_of

NET = """\
import torch
from torch import nn

words, layer = nn.EmbeddingBag(50, 8), nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
image = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(True), nn.MaxPool2d(2))
tokens, pixels, labels = torch.randint(50, (4, 5)), torch.rand(4, 3, 8, 8), torch.arange(4)

def step():
    x = image(pixels).flatten(2).transpose(1, 2) + words(tokens)[:, None]
    x = layer(x).mean(1)
    x[x > 0] = x[x > 0] * 2
    nn.functional.cross_entropy(x, labels).backward()

if __name__ == "__main__":
    raise SystemExit("only a statement was to be recorded")
"""
LIBRARY = """\
import torch

torch.library.define("mylib::pick", "(Tensor(a!) x, Tensor at) -> ()")

@torch.library.impl("mylib::pick", "cpu")
def pick(x, at):
    assert at.min() >= 3
    x[at] += 1
"""
SCRIPT = """\
import os, sys, torch, mylib

x = torch.ones(int(sys.argv[2]), int(os.environ["WIDTH"]))
for _ in range(3):
    torch.add(x.t(), 1)
torch.ops.mylib.pick(x, torch.tensor([3, 5]))
torch.ones(2, device="meta").neg()
sys.exit(0)
"""
VALUES = """\
x, m = torch.randn(8, 8), torch.arange(64).view(8, 8) == 0
torch.nn.utils.rnn.pack_padded_sequence(torch.randn(5, 3, 4), [5, 3, 2])
torch.normal(x, x.abs())
x[m], x.masked_select(m[:1].expand(8, 8)), m.float().nonzero()
x[:, :4][m[:, ::2]] = torch.ones(1)
torch.repeat_interleave(torch.tensor([1, 0, 6]), output_size=7)
torch.linalg.inv(x), torch.linalg.cholesky_ex(x @ x.t() + torch.eye(8), check_errors=True)
"""


@pytest.mark.slow
def test_every_call_of_a_training_step_is_counted_and_replays(write, replay):
    outcome = cli("capture", write(NET, "net.py"), "--stmt", "step(); step()", "-o", "net.yaml")
    assert (outcome.code, "100.0%" in outcome.err) == (0, True), outcome.err
    calls = Counter()
    for case in icount.load_cases("net.yaml", tags=["net"]):
        replay(case)
        calls[operator_of(case.id)] += case.weight
    assert (calls["aten::convolution"], calls["aten::convolution_backward"]) == (2, 2)
    assert (calls["aten::native_layer_norm"], calls["aten::rand"]) == (4, 0)


@pytest.mark.slow
def test_a_call_that_depends_on_values_does_the_same_work_or_is_dropped(replay):
    told = cli("capture", "--stmt", VALUES, "--format", "json", "-o", "s.yaml").json()
    (dropped,) = told["dropped"]
    assert "fails on made-up inputs" in dropped["reasons"][0]
    assert "cholesky" in dropped["reasons"][0]
    made = {
        operator_of(case.id).removeprefix("aten::"): eval(case.stmt.source, replay(case))
        for case in icount.load_cases("s.yaml")
    }
    assert made["_pack_padded_sequence"][1].tolist() == [3, 3, 2, 1, 1]
    assert made["repeat_interleave"].tolist() == [0, *[2] * 6]
    assert [len(made[op]) for op in ("index", "masked_select", "nonzero")] == [1, 8, 1]
    assert made["normal"].shape == (8, 8)


@pytest.mark.slow
def test_a_script_is_recorded_with_its_arguments_and_its_own_operators(write):
    write(LIBRARY, "code/mylib.py")
    options = ["--env", "WIDTH=4", "--import", "mylib", "--format", "json", "-o", "out/s.yaml"]
    told = cli("capture", write(SCRIPT, "code/main.py"), *options, "--", "--rows", 6).json()
    assert [call["reasons"] for call in told["dropped"]] == [
        ["meta tensors cannot be rebuilt from their sizes"]
    ]
    add, pick = icount.load_cases("out/s.yaml", patterns=["aten.add*", "mylib*"])
    assert (add.weight, add.setup[-1].source) == (3, "a = T([4, 6], f32, stride=(1, 4))")
    assert (pick.path, bool(pick.before_each)) == ((Path("code").resolve(),), True)
    run = icount.run([pick], options=icount.Options(measure="time", max_pairs=1))
    assert run.cases[0].status == "ok", run.cases[0].reason


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stmt", "code", "cause"),
    [
        ("torch.ones(2)\n1 / 0", 3, 'File "--stmt", line 2'),
        ("torch.ones(", 2, "--stmt:1: "),
        ("1 + 1", 2, "called no operator"),
    ],
)
def test_code_that_gives_no_suite_says_why(stmt, code, cause):
    outcome = cli("capture", "--stmt", stmt, "-o", "s.yaml")
    assert (outcome.code, Path("s.yaml").exists()) == (code, False)
    assert cause in outcome.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give a script"),
        (["--setup", "x = 1"], "give a script"),
        (["absent.py"], "absent.py: No such file"),
        (["--stmt", "x", "--python", "no-such-python"], "cannot start"),
        (["--stmt", "x", "--dtype", "int8"], "--dtype"),
    ],
)
def test_bad_usage_is_refused_before_anything_runs(arguments, cause):
    outcome = cli("capture", *arguments, "-o", "s.yaml")
    assert (outcome.code, cause in outcome.err) == (2, True)
