"""How a fruit has turned since an earlier time, so that its lesions can be found again."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from pomograde.core.arrays import Floats, Mask
from pomograde.measure.registration.pairwise import PairwiseRegistration
from pomograde.measure.registration.rotation import about_z, angles_between, from_vectors
from pomograde.measure.sphere_model import SphereModel, sample

_UNMOVED, _FITS, _FAILS = 0.85, 0.6, 0.3
"""Mean shares of the earlier lesions that marks cover."""
_SPINS_RAD = np.radians(np.arange(-180, 180, 10))
_MAX_TILT_RAD = np.radians(25)
"""A fruit that is put back with the same side up is tilted no more than this."""
_COST_PER_RAD = 0.03
_MAX_AXIS_ERROR_RAD = np.radians(60)
_MOST_MARKS, _MOST_VIEWS = 3, 4
_MIN_FACING = 0.15


@dataclass(slots=True, eq=False)
class Patch:
    """Skin whose views are related by known rotations. It has its own frame on the unit sphere."""

    views: dict[int, tuple[SphereModel, Floats]] = field(default_factory=dict)
    """The latest, by their place among that time's photos, with the rotation from the frame."""
    turn_rad: float = 0.0
    """That of the tray in those views."""
    lesions: dict[int, Floats] = field(default_factory=dict)
    """Even samples (n, 3) of each lesion, as it was last seen."""


class Alignment(NamedTuple):
    """The rotation from a patch's frame to one new view."""

    patch: Patch
    member: int
    rotation: Floats
    by: str


def align(
    patches: Sequence[Patch], spheres: dict[int, SphereModel], turn_rad: float
) -> Alignment | None:
    """Find new views in one of the patches: by the skin or, failing that, by the lesions' places.

    Args:
        patches: The fruit's earlier ones.
        spheres: Views that are registered with one another, by their place among the photos.
        turn_rad: That of the tray.
    """
    marked = {member: sphere for member, sphere in spheres.items() if sphere.view.marks}
    unmoved = [
        Alignment(patch, member, about_z(np.array([turn_rad - patch.turn_rad]))[0] @ own, "place")
        for patch in patches
        for member, (_, own) in patch.views.items()
        if member in marked
    ]

    def fit(one: Alignment) -> float:
        return float(_fit(one.patch, spheres[one.member], one.rotation[None])[0])

    still = max(unmoved, key=fit, default=None)
    # A single lesion in the middle fits at any turn, so the skin is asked unless there are more.
    if still and len(still.patch.lesions) > 1 and fit(still) >= _UNMOVED:
        return still
    by_skin = _by_skin(patches, dict(list(marked.items())[:_MOST_VIEWS]))
    # Glare stays where it is when the fruit turns, and can pass for skin that has not moved.
    if by_skin and not (still and fit(by_skin) < _FAILS and fit(still) >= _FITS):
        return by_skin
    turned = (_by_place(one, spheres[one.member]) for one in unmoved)
    best = max(turned, key=fit, default=None)
    return best if best and fit(best) >= _FAILS else None


def covered(patch: Patch, sphere: SphereModel, rotations: Floats) -> dict[int, Floats]:
    """For each lesion, (rotations, marks): the share of its earlier skin that each mark covers."""
    marks = sphere.view.marks
    numbers = np.zeros(sphere.view.labels.shape, np.uint16)
    for number, mark in enumerate(marks, 1):
        numbers[mark.pixels_yx] = number
    shares = {}
    for lesion, directions in patch.lesions.items():
        local = (directions @ rotations.transpose(0, 2, 1)).reshape(-1, 3).astype(np.float32)
        under = sample(numbers, sphere.to_pixels(local), cv2.INTER_NEAREST)
        under = (under * (local[:, 2] > _MIN_FACING)).reshape(len(rotations), -1)
        shares[lesion] = (under[..., None] == np.arange(1, len(marks) + 1)).mean(axis=1)
    return shares


def _fit(patch: Patch, sphere: SphereModel, rotations: Floats) -> Floats:
    """For each rotation, the covered share of the earlier lesions. Large ones count more."""
    shares = [one.sum(axis=1) for one in covered(patch, sphere, rotations).values()]
    return np.average(shares, axis=0, weights=list(map(_spread, patch.lesions.values())))


def _spread(directions: Floats) -> float:
    return float(np.linalg.norm(directions.std(axis=0))) + 0.01


def _by_skin(patches: Sequence[Patch], spheres: dict[int, SphereModel]) -> Alignment | None:
    best, best_score = None, 0.0
    for patch in patches:
        for member, sphere in spheres.items():
            same_photo = [patch.views[member]] if member in patch.views else []
            others = [view for place, view in patch.views.items() if place != member]
            for earlier, rotation in (same_photo + others)[:_MOST_VIEWS]:
                links = PairwiseRegistration([earlier, sphere]).in_order(np.arange(2))
                link = max(links, key=lambda link: link.score, default=None)
                if link and link.score > best_score:
                    best = Alignment(patch, member, link.rotation @ rotation, "skin")
                    best_score = link.score
                if link:
                    break
    return best


def _by_place(still: Alignment, sphere: SphereModel) -> Alignment:
    """Try each spin, with the tilt that lays the largest lesion on one of the largest marks."""
    spun = about_z(_SPINS_RAD) @ still.rotation
    largest = max(still.patch.lesions.values(), key=_spread).mean(axis=0)
    starts = spun @ (largest / np.linalg.norm(largest))
    options, costs = [spun], [np.abs(_SPINS_RAD)]
    for mark in sorted(sphere.view.marks, key=lambda one: -len(one.pixels_yx[0]))[:_MOST_MARKS]:
        centre_xy = np.mean(mark.pixels_yx[::-1], axis=1, keepdims=True).T
        target = sphere.to_directions(centre_xy)[0]
        if (near := starts @ target > np.cos(_MAX_TILT_RAD)).any():
            tilts = np.cross(starts[near], target)
            options.append(from_vectors(tilts) @ spun[near])
            costs.append(np.abs(_SPINS_RAD[near]) + 4 * np.linalg.norm(tilts, axis=1))
    rotations = np.concatenate(options)
    scores = _fit(still.patch, sphere, rotations) - _COST_PER_RAD * np.concatenate(costs)
    scores[_against_the_pose(still, sphere, rotations)] = -np.inf
    return still._replace(rotation=rotations[scores.argmax()])


def _against_the_pose(still: Alignment, sphere: SphereModel, rotations: Floats) -> Mask:
    """Which of the rotations would turn the fruit's axis away from where it is seen.

    Some spin lays any mark on any other. A pose may have the two ends mixed up, so it never rules
    out that the fruit lies about as it did.
    """
    earlier, own = still.patch.views[still.member]
    if not (earlier.view.pose and sphere.view.pose):
        return np.zeros(len(rotations), bool)
    axes = rotations @ (own.T @ earlier.view.pose.axis_xyz)
    astray = axes @ sphere.view.pose.axis_xyz < np.cos(_MAX_AXIS_ERROR_RAD)
    return astray & (angles_between(rotations, still.rotation) > _MAX_AXIS_ERROR_RAD)
