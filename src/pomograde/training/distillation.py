"""Knowledge distillation (Hinton et al., 2015): the fast network learns from the accurate one.

Besides the labels, the student copies the teacher's probabilities and, as in FitNets (Romero et
al., 2015), its features. Those tell it what stays the same from one camera to the next.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pomograde.core.arrays import Floats
from pomograde.segment.orientation import Orientation
from pomograde.segment.skin import skin_input
from pomograde.training.augment.camera import photograph
from pomograde.training.augment.noise import Rng
from pomograde.training.augment.skin_examples import halved_labels
from pomograde.training.feature_cache import Shards, write_shard
from pomograde.training.nets.decoder import DEEP_CHANNELS, Decoder
from pomograde.training.nets.layers import conv
from pomograde.training.nets.losses import skin_loss
from pomograde.training.nets.mobilenet import FAST_INPUT_PX, MIDDLE_CHANNELS, FastNetwork
from pomograde.training.train import Sampler, half_precision

_TEMPERATURE = 2
_LOGIT_STEP = 0.06
"""The teacher's logits are kept as bytes: so many steps under each pixel's greatest."""
_BATCH = 20
_NEW_CAMERA_SHARE = 0.5


class Student(FastNetwork):
    """The fast network with one more output, its guess of the teacher's features."""

    def __init__(self) -> None:
        super().__init__()
        self.hint = conv(MIDDLE_CHANNELS, DEEP_CHANNELS)
        self.hint.weight.data *= 0.1

    def forward(self, rgb: Tensor) -> tuple[Tensor, ...]:
        """The guess, and then the outputs of the fast network."""
        middle, *outputs = self.features_and_outputs(rgb)
        return self.hint(middle), *outputs


def cache_answers(
    teacher: Decoder, features: Sequence[Path], folder: Path, device: str, left_out: Collection[str]
) -> None:
    """Write the cached examples at the student's size, with the teacher's answers to them."""
    teacher.eval().to(device)
    for source in features:
        for path, shard, cameras in Shards(source):
            kept = [n for n, shown in enumerate(cameras) if set(shown).isdisjoint(left_out)]
            if kept and not (target := folder / f"{source.name}-{path.name}").exists():
                answers = list(_answers(teacher, shard[kept], device))
                write_shard(target, answers, [cameras[n] for n in kept])


def _answers(teacher: Decoder, shard: Floats, device: str) -> Iterator[dict[str, Floats]]:
    for rows in np.array_split(shard, -(-len(shard) // _BATCH)):
        rgb, patches, summary = (
            torch.tensor(rows[name], device=device) for name in ("rgb", "patches", "summary")
        )
        with torch.no_grad(), half_precision(torch.device(device)):
            deep, logits, axis, apple = teacher.features_and_outputs(rgb, patches, summary)
        logits = functional.interpolate(logits.float(), FAST_INPUT_PX // 2, mode="bilinear")
        steps = (logits.amax(1, keepdim=True) - logits) / _LOGIT_STEP
        hint = functional.adaptive_avg_pool2d(deep.float(), FAST_INPUT_PX // 16)
        answers = steps.clamp(max=255).round().byte(), hint.half(), axis.float(), apple.float()
        for row, *answer in zip(rows, *(part.cpu().numpy() for part in answers), strict=True):
            allowed, boxes = halved_labels(row["allowed"], row["boxes"], FAST_INPUT_PX)
            yield {
                "rgb": cv2.resize(row["rgb"], (FAST_INPUT_PX,) * 2, interpolation=cv2.INTER_AREA),
                "allowed": allowed,
                "boxes": boxes,
                "is_apple": row["is_apple"],
                **dict(zip(("steps", "hint", "axis", "apple"), answer, strict=True)),
            }


def student_sampler(folder: Path, left_out: Collection[str] = ()) -> Sampler:
    """Draws the cached answers, turned or mirrored, and some as another camera would see them."""
    places = Shards(folder).without(left_out)
    hints = np.array([shard["hint"][index] for shard, index in islice(places, 400)], np.float32)
    mean, spread = hints.mean((0, 2, 3), keepdims=True)[0], hints.std((0, 2, 3)).mean()

    def sample(rng: Rng) -> tuple[Sequence[Floats], Sequence[Floats]]:
        shard, index = places[rng.integers(len(places))]
        row, turn = shard[index], Orientation(*(rng.random(3) < 0.5))
        rgb = np.array(turn.undo(row["rgb"].transpose(2, 0, 1)).transpose(1, 2, 0), order="C")
        if rng.random() < _NEW_CAMERA_SHARE:
            rgb = skin_input(photograph(rng, rgb.astype(np.float32), softest=1.2))
        hint = (row["hint"].astype(np.float32) - mean) / spread
        maps = map(turn.undo, (hint, row["steps"], row["allowed"], row["boxes"]))
        is_apple = np.nan_to_num(row["is_apple"], nan=1 / (1 + np.exp(-row["apple"])))
        return [rgb], [*maps, turned_axis(row["axis"], turn), is_apple]

    return sample


def turned_axis(output: Floats, turn: Orientation) -> Floats:
    """A network's ``axis`` output, for maps that went through `turn.undo`."""
    xx, yy, zz, xy, xz, yz = output[3:]
    products = np.array([[2 * xx, xy, xz], [xy, 2 * yy, yz], [xz, yz, 2 * zz]])
    matrix = np.eye(3)
    matrix[:2, :2] = turn.undo_vectors(np.eye(2)).T
    products = matrix @ products @ matrix.T
    parts = matrix @ output[:3], products.diagonal() / 2, products[np.triu_indices(3, 1)]
    return np.concatenate(parts, dtype=np.float32)


def distillation_loss(
    hint: Tensor,
    logits: Tensor,
    axis: Tensor,
    apple: Tensor,
    teacher_hint: Tensor,
    teacher_steps: Tensor,
    allowed: Tensor,
    boxes: Tensor,
    teacher_axis: Tensor,
    is_apple: Tensor,
) -> dict[str, Tensor]:
    """The loss on the labels, and the distances to the teacher's answers."""
    logits = logits.contiguous()
    unknown_axis = torch.full_like(axis[:, :3], torch.nan)
    wanted = (teacher_steps * (-_LOGIT_STEP / _TEMPERATURE)).softmax(1)
    found = (logits / _TEMPERATURE).log_softmax(1)
    divergence = (wanted * (wanted.log() - found)).sum(1).mean()
    return skin_loss(logits, axis, apple, allowed, boxes, unknown_axis, is_apple) | {
        "soft": _TEMPERATURE**2 * divergence,
        "hint": functional.mse_loss(hint, teacher_hint),
        "apple": 0.6 * functional.binary_cross_entropy_with_logits(apple, is_apple),
        "axis": 1.5 * functional.smooth_l1_loss(axis, teacher_axis, beta=0.2),
    }
