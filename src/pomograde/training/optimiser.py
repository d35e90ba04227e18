"""Optimisers for networks without normalisation layers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

_MOMENTUM = 0.9


class Muon(torch.optim.Optimizer):
    """Orthogonalised momentum (Jordan et al., 2024), which needs fewer steps than Adam here.

    torch's own works in bfloat16, which takes 40 times as long on processors without it.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        """Move each entry by about 0.4 times the learning rate."""
        for group in self.param_groups:
            for weight in group["params"]:
                mean = self.state[weight].setdefault("mean", torch.zeros_like(weight))
                mean.lerp_(weight.grad, 1 - _MOMENTUM)
                move = _orthogonalised(weight.grad.lerp(mean, _MOMENTUM).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(move.view(weight.shape), alpha=group["lr"])


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that bring the singular values near each other."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / (x.norm() + 1e-12)
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return (x.T if tall else x) * (0.4 * max(matrix.shape) ** 0.5)


def optimisers(network: nn.Module, rate: float, decay: float) -> list[torch.optim.Optimizer]:
    """Muon for the matrices, and AdamW for the rest."""
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    matrices = {
        weight: None for weight in weights if weight.ndim > 1 and min(weight.shape[:2]) >= 16
    }
    others = [weight for weight in weights if weight not in matrices]
    return [
        Muon(list(matrices), {"lr": rate, "weight_decay": decay}),
        torch.optim.AdamW(others, rate, (_MOMENTUM, 0.99), weight_decay=0),
    ]


class _Scaled(nn.Module):
    def __init__(self, unit: Tensor) -> None:
        super().__init__()
        self.register_buffer("unit", unit)

    def forward(self, raw: Tensor) -> Tensor:
        return raw * self.unit  # type: ignore[operator]

    def right_inverse(self, weight: Tensor) -> Tensor:
        return weight / self.unit  # type: ignore[operator]


@contextmanager
def relative_steps(network: nn.Module) -> Iterator[None]:
    """While training, express each filter in units of its own size.

    Folding batch normalisation leaves filters whose sizes differ a thousandfold, and one learning
    rate could not suit them all. The pretrained encoder gets smaller units, so it moves slowly.
    """
    scaled = []
    for name, weight in list(network.named_parameters()):
        pretrained = "encoder" in name.split(".")
        if weight.ndim == 1:
            unit = torch.tensor(0.1 if pretrained else 0.3)
        elif pretrained:
            unit = 0.4 * weight.detach().square().mean((1, 2, 3), keepdim=True).sqrt() + 1e-12
        else:
            unit = torch.tensor(weight[0].numel() ** -0.5)
        owner, _, part = name.rpartition(".")
        scaled.append((network.get_submodule(owner), part))
        parametrize.register_parametrization(*scaled[-1], _Scaled(unit))
    try:
        yield
    finally:
        for module, part in scaled:
            parametrize.remove_parametrizations(module, part)
