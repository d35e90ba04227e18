"""An optimiser for networks without normalisation layers."""

from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM, _SQUARES = 0.9, 0.99
_MAX_NORM = 0.5


class Optimiser:
    """Orthogonalised momentum (Muon; Jordan et al., 2024) for matrices, and Adam for the rest.

    Without normalisation a few directions dominate each matrix's gradient; orthogonalising lets
    the others learn too. Steps are relative to each filter's own size, because folding leaves
    filters whose sizes differ a thousandfold.
    """

    def __init__(self, network: nn.Module) -> None:
        named = [(name, p) for name, p in network.named_parameters() if p.requires_grad]
        self._weights = [p for _, p in named]
        self._sizes = [_step_size(name, p.detach()) for name, p in named]
        self.state: dict[str, Any] = {
            "step": 0,
            "means": [torch.zeros_like(p) for p in self._weights],
            "squares": [torch.zeros_like(p) for p in self._weights],
        }

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Move each filter by about `rate` times its size, and clear the gradients."""
        self.state["step"] += 1
        gradients = [p.grad * size for p, size in zip(self._weights, self._sizes, strict=True)]  # type: ignore[operator]
        clip = min(_MAX_NORM / float(nn.utils.get_total_norm(gradients) + 1e-12), 1)
        unbiased = (1 - _SQUARES ** self.state["step"]) ** 0.5
        parts = self._weights, self._sizes, gradients, self.state["means"], self.state["squares"]
        for weight, size, gradient, mean, square in zip(*parts, strict=True):
            mean.lerp_(gradient.mul_(clip), 1 - _MOMENTUM)
            if weight.ndim == 4 and min(weight.shape[:2]) >= 16:
                move = _orthogonalised(gradient.lerp_(mean, _MOMENTUM).flatten(1)).view(
                    weight.shape
                )
            else:
                square.lerp_(gradient.square_(), 1 - _SQUARES)
                move = mean * unbiased / (square.sqrt() + 1e-9)
            weight.addcmul_(move, size, value=-rate)
            weight.grad = None


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that bring the singular values near each other; entries of about 0.3."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / (x.norm() + 1e-12)
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return (x.T if tall else x) * (0.4 * max(matrix.shape) ** 0.5)


def _step_size(name: str, weight: Tensor) -> Tensor:
    """The unit in which a parameter moves; the pretrained encoder moves more slowly."""
    pretrained = name.startswith("encoder.")
    if weight.ndim == 1:
        return torch.tensor(0.1 if pretrained else 0.3)
    if pretrained:
        return 0.4 * weight.square().mean((1, 2, 3), keepdim=True).sqrt()
    return torch.tensor(weight[0].numel() ** -0.5)
