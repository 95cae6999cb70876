"""The library that the demo measures. The copy in new/ is a little slower."""

from torch import Tensor, nn


def network() -> nn.Module:
    return nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 1))


def normalise(x: Tensor) -> Tensor:
    return (x - x.mean()) / x.std()


def loss(model: nn.Module, x: Tensor) -> Tensor:
    return model(normalise(x)).square().mean()


def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return (q @ k.T).softmax(-1) @ v
