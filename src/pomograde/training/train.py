"""The training loop that all networks use."""

import io
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR

from pomograde.core.arrays import Floats
from pomograde.core.files import write_whole
from pomograde.training.optimiser import optimisers, relative_steps

Sampler = Callable[[np.random.Generator], tuple[Sequence[Floats], Sequence[Floats]]]
"""Makes one example: the network's inputs, and the targets."""
Loss = Callable[..., dict[str, Tensor]]
"""Takes the network's outputs, then the targets; gives named terms to be summed."""
Report = Callable[[int, dict[str, float]], None]

_BATCH = 16
_CHECKPOINT_STEPS = 250
_MAX_GRADIENT_NORM = 0.5


@dataclass(frozen=True, slots=True, kw_only=True)
class Schedule:
    """How long, how fast and where to train."""

    steps: int
    rate: float
    report: Report
    weight_decay: float = 0
    device: str = "cpu"
    checkpoint: Path | None = None
    """Training goes on from this file where it exists."""

    def share_of_rate(self, step: int) -> float:
        """A short warm-up, and a linear decay over the last four fifths."""
        warm_up = (step + 1) / min(100, self.steps / 5)
        return min(warm_up, (self.steps - step) / (0.8 * self.steps), 1)


def train(network: nn.Module, sample: Sampler, loss: Loss, schedule: Schedule) -> None:
    """Train `network` in place. It is left on the CPU, ready for export."""
    device, checkpoint = torch.device(schedule.device), schedule.checkpoint
    with _without_denormals(), relative_steps(network):
        network.train().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        steppers = optimisers(network, schedule.rate, schedule.weight_decay)
        rates = [LambdaLR(stepper, schedule.share_of_rate) for stepper in steppers]
        parts: list[Any] = [network, *steppers, *rates]
        if checkpoint and checkpoint.exists():
            for part, state in zip(parts, torch.load(checkpoint, weights_only=True), strict=True):
                part.load_state_dict(state)
        to_do = range(rates[0].last_epoch, schedule.steps)
        for step, (inputs, targets) in zip(to_do, _batches(sample, to_do, device), strict=False):
            with half_precision(device):
                outputs = network(*inputs)
            terms = loss(*(output.float() for output in outputs), *targets)
            torch.stack(list(terms.values())).sum().backward()
            nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM)
            for part in parts[1:]:
                part.step()
            network.zero_grad()
            if checkpoint and ((step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == schedule.steps):
                saved = io.BytesIO()
                torch.save([part.state_dict() for part in parts], saved)
                write_whole(checkpoint, saved.getvalue())
            schedule.report(step + 1, {name: term.item() for name, term in terms.items()})
    network.eval().cpu()


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Denormal numbers arise in dead filters and slow a CPU down several times."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def half_precision(device: torch.device) -> torch.autocast:
    """A context in which networks compute in bfloat16, if the device is fast at it."""
    fast = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=fast)


def _batches(sample: Sampler, steps: range, device: torch.device) -> Iterator[list[list[Tensor]]]:
    """Each step's inputs and targets. The next batch is made while the network learns."""

    def batch(step: int) -> list[list[Tensor]]:
        rng = np.random.default_rng(step)
        halves = zip(*(sample(rng) for _ in range(_BATCH)), strict=True)
        return [
            [torch.from_numpy(np.stack(part)).to(device) for part in zip(*half, strict=True)]
            for half in halves
        ]

    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(batch, steps.start)
        for step in steps:
            ready, coming = coming, maker.submit(batch, step + 1)
            yield ready.result()
