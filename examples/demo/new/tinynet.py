"""The library that the demo measures. The copy in old/ is a little faster."""

from torch import Tensor, nn


def network() -> nn.Module:
    return nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 1))


def normalise(x: Tensor) -> Tensor:
    x = x.clone()  # the regression: a copy that nothing needs
    return (x - x.mean()) / x.std()


def loss(model: nn.Module, x: Tensor) -> Tensor:
    return model(normalise(x)).square().mean()


def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return (q @ k.T).softmax(-1) @ v
