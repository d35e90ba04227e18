"""The training loop that both networks use."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from pomograde.core.arrays import Floats

Sampler = Callable[[np.random.Generator], Sequence[Floats]]
"""Makes one example: the picture, then its targets."""
Loss = Callable[..., dict[str, Tensor]]
"""Takes the network's outputs, then the targets; gives named terms to be summed."""
Report = Callable[[int, dict[str, float]], None]

_CHECKPOINT_STEPS = 250


def fit(
    network: nn.Module,
    sample: Sampler,
    loss: Loss,
    *,
    steps: int,
    rate: float,
    report: Report,
    batch: int = 16,
    seed: int = 0,
    checkpoint: Path | None = None,
) -> None:
    """Train `network` in place, going on from `checkpoint` where that file exists.

    `rate` is relative: each filter moves by about this share of its own size in a step. Folding
    leaves filters whose sizes differ a thousandfold, so no one absolute rate would suit them.
    """
    # Denormal numbers arise in dead filters and slow a CPU down several times.
    torch.set_flush_denormal(True)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    network.get_submodule("encoder.conv_stem").requires_grad_(False)
    named = [(name, p) for name, p in network.named_parameters() if p.requires_grad]
    weights = [p for _, p in named]
    # The optimiser works on moves from zero; they are scaled before the weights take them.
    moves = [torch.zeros_like(p) for p in weights]
    sizes = [_step_size(name, p.detach()) for name, p in named]
    optimiser = torch.optim.Adam(moves, betas=(0.9, 0.99), foreach=True)
    first = 0
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        first = saved["step"]
    for step in range(first, steps):
        rng = np.random.default_rng([seed, step])
        examples = [sample(rng) for _ in range(batch)]
        rgb, *targets = (torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))
        terms = loss(*network(rgb), *targets)
        network.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        for move, weight, size in zip(moves, weights, sizes, strict=True):
            move.zero_()
            move.grad = None if weight.grad is None else weight.grad * size
        nn.utils.clip_grad_norm_(moves, 0.5)
        warm_up, cool_down = (step + 1) / min(150, steps / 5), (steps - step) / (0.7 * steps)
        optimiser.param_groups[0]["lr"] = rate * min(warm_up, cool_down, 1)
        optimiser.step()
        with torch.no_grad():
            for move, weight, size in zip(moves, weights, sizes, strict=True):
                weight.addcmul_(move, size)
        if checkpoint and ((step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == steps):
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save({**state, "step": step + 1}, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
        report(step + 1, {name: term.item() for name, term in terms.items()})


def _step_size(name: str, weight: Tensor) -> Tensor:
    """The unit in which a parameter moves; the pretrained encoder moves more slowly."""
    pretrained = name.startswith("encoder.")
    if weight.ndim == 1:
        return torch.tensor(0.1 if pretrained else 0.3)
    if pretrained:
        return 0.4 * weight.square().mean((1, 2, 3), keepdim=True).sqrt()
    return torch.tensor(weight[0].numel() ** -0.5)
