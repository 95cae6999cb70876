"""The backward pass from a statement's output, with gradients of ones."""

import torch


class Backward:
    def __init__(self) -> None:
        self._outputs: list[torch.Tensor] = []
        self._gradients: list[torch.Tensor] = []
        self._made: dict[tuple[torch.Size, ...], list[torch.Tensor]] = {}

    def prepare(self, value: object) -> None:
        """Take the output of an unmeasured forward pass. The graph before it is freed here."""
        self._outputs = _differentiable(value)
        self._gradients = _ones(self._outputs)

    def run(self) -> None:
        torch.autograd.backward(self._outputs, self._gradients)

    def after(self, value: object) -> None:
        """For a measured forward pass. Gradients are made once for each set of shapes."""
        outputs = _differentiable(value)
        shapes = tuple([output.shape for output in outputs])
        if shapes not in self._made:
            self._made[shapes] = _ones(outputs)
        torch.autograd.backward(outputs, self._made[shapes])


def _differentiable(value: object) -> list[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        return [value] if value.requires_grad else []
    if isinstance(value, (tuple, list, dict)):
        parts = value.values() if isinstance(value, dict) else value
        return [tensor for part in parts for tensor in _differentiable(part)]
    return []


def _ones(outputs: list[torch.Tensor]) -> list[torch.Tensor]:
    if not outputs:
        raise ValueError(
            "`backward` needs an output that requires grad: give an input requires_grad=True, "
            "and leave out any `context` that turns autograd off"
        )
    return [
        torch.ones_like(output) if output.layout == torch.strided else output.detach().clone()
        for output in outputs
    ]
