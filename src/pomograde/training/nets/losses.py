"""What the networks are asked to minimise."""

import torch
from torch import Tensor
from torch.nn import functional

from pomograde.core.labels import Label
from pomograde.training.data.labelled import ANY_DEFECT, ANY_SKIN, ANYTHING
from pomograde.training.nets.layers import FIRST_DEFECT_MAP

_BITS = (1 << torch.arange(len(Label), dtype=torch.int32))[:, None, None]
_OWN_GAIN = 10
"""From a score to log-odds. New maps start at zero, and would otherwise grow too slowly."""


def detector_loss(
    cells: Tensor, inside: Tensor, score: Tensor, shape: Tensor, mask: Tensor
) -> dict[str, Tensor]:
    """Cross-entropy of scores and mask, and the error of offsets and rays on cells inside fruit."""
    errors = functional.binary_cross_entropy_with_logits(
        cells[:, 0], score.clamp(min=0), reduction="none"
    )
    # Mistaken cells count for more, or the easy background would drown them.
    focus = 0.2 + (cells[:, 0].detach().sigmoid() - score).abs()
    # Large fruit hold many cells; each of those counts for less.
    weight = score.clamp(min=0) * torch.exp(-shape[:, 2:].mean(1))
    off = (cells[:, 1:] - shape).abs()
    geometry = (off[:, :2].mean(1) + 2 * off[:, 2:].mean(1)) * weight
    pixels = functional.binary_cross_entropy_with_logits(
        inside[:, 0], mask.clamp(min=0), reduction="none"
    )
    return {
        "mask": 4 * (pixels * (mask >= 0)).mean(),
        "score": 12 * (errors * focus * (score >= 0)).mean(),
        "outline": 2 * geometry.sum() / weight.sum().clamp(min=1),
    }


def skin_loss(
    logits: Tensor,
    axis: Tensor,
    apple: Tensor,
    allowed: Tensor,
    boxes: Tensor,
    true_axis: Tensor,
    is_apple: Tensor,
) -> dict[str, Tensor]:
    """Each pixel's answer must lie in its set of labels, and each box must hold a defect."""
    own_terms = {}
    if logits.shape[1] > len(Label):
        own_terms["own kind"] = 0.3 * _own_kind_loss(_OWN_GAIN * logits[:, len(Label) :], allowed)
        logits, allowed = logits[:, : len(Label)], allowed & ANYTHING
    probability = logits.contiguous().softmax(1)
    in_set = (
        (probability * (allowed[:, None] & _BITS.to(allowed.device) != 0)).sum(1).clamp(min=1e-6)
    )
    defect = probability[:, FIRST_DEFECT_MAP:].sum(1)
    is_defect, is_not = allowed & ~ANY_DEFECT == 0, allowed & ANY_DEFECT == 0
    # Cross-entropy hardly notices a small defect, so overlap is also scored picture by picture.
    hit, missed, false = (
        part.sum((1, 2)) for part in (defect * is_defect, (1 - defect) * is_defect, defect * is_not)
    )
    slack = allowed[0].numel() / 500
    pixels = is_defect.sum((1, 2), keepdim=True)
    kind = -(in_set / defect.clamp(min=1e-6)).clamp(max=1).log() * is_defect / (pixels + slack)
    # Edges of defects count for more, or outlines stay coarse for a long time.
    weight = 1 + 3 * (_dilated(is_defect) & _dilated(is_not))
    # Where either answer is allowed, marks would swell unchecked without a slight push back.
    either = ~is_defect & ~is_not & (allowed != ANY_SKIN)
    return {
        "pixels": -2 * (weight * in_set.log()).mean(),
        "doubt": 0.3 * (defect * either).mean(),
        "overlap": 0.6 * (1 - (2 * hit + slack) / (2 * hit + missed + false + slack)).mean(),
        "kind": 0.2 * kind.sum() / len(logits),
        "boxes": 0.22 * _box_loss(defect, boxes) / len(logits),
        "axis": 0.3 * _axis_loss(axis, true_axis),
        "apple": 0.2 * functional.binary_cross_entropy_with_logits(apple, is_apple),
        **own_terms,
    }


def _own_kind_loss(log_odds: Tensor, allowed: Tensor) -> Tensor:
    """Each of the user's kinds against all other named defects. Both sides weigh the same."""
    named = (allowed & ANYTHING & ~ANY_DEFECT == 0) & (allowed != ANY_DEFECT)
    its_bits = _BITS[: log_odds.shape[1]].to(allowed.device) << len(Label)
    is_own = allowed[:, None] & its_bits != 0
    total = log_odds.new_zeros(())
    for side, sign in ((is_own, -1), (~is_own, 1)):
        pixels = side & named[:, None]
        # Each picture counts once, so that a large rot does not drown the small marks.
        weight = pixels / (pixels.sum((2, 3), keepdim=True) + allowed[0].numel() / 500)
        errors = functional.softplus(sign * log_odds) * weight
        total = total + (errors.sum((0, 2, 3)) / weight.sum((0, 2, 3)).clamp(min=1)).sum()
    return total


def _dilated(mask: Tensor) -> Tensor:
    """Masks (n, h, w) grown by two pixels. Shifts cost far less than max pooling."""
    for dimension in (1, 2, 1, 2):
        mask = mask | mask.roll(1, dimension) | mask.roll(-1, dimension)
    return mask


def _box_loss(defect: Tensor, boxes: Tensor) -> Tensor:
    """The likeliest sixth of each box should be defect."""
    total = defect.new_zeros(())
    boxed = (boxes > 0).flatten(1).any(1)
    for probabilities, numbered in zip(defect[boxed].unbind(), boxes[boxed], strict=True):
        inside, numbers = probabilities[numbered > 0], numbered[numbered > 0]
        present = numbers.unique()
        for number in present:
            box = inside[numbers == number]
            likeliest = box.topk(len(box) // 6 + 1).values
            total = total - likeliest.clamp(min=1e-4).log().mean() / len(present) ** 0.5
    return total


def _axis_loss(predicted: Tensor, axis: Tensor) -> Tensor:
    """The axis as a vector and as its products, which stay right when the two ends look alike."""
    x, y, z = axis.T
    target = torch.stack([x, y, z, x * x, y * y, z * z, 2 * x * y, 2 * x * z, 2 * y * z], 1)
    errors = functional.smooth_l1_loss(predicted, target.nan_to_num(), beta=0.2, reduction="none")
    return (errors * target.isfinite()).sum(1).mean() / 2
