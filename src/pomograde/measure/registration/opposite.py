"""Opposite sides of a fruit share no skin, so they cannot be registered. They are told apart here.

The outlines from opposite sides are mirror images. After a small turn, an outline is more like the
earlier one than like its mirror image, and the skin matches a little even where it does not
register. A fitted model weighs these. Smooth, round fruit may still pass at a small angle, so only
one pair of a fruit's views gets this credit, and it can never complete the surface.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import asin, radians

import numpy as np

from pomograde.core.arrays import Floats
from pomograde.core.view import Flag, Pose
from pomograde.measure.matching.appearance import Appearance
from pomograde.measure.matching.weights import load_weights
from pomograde.measure.registration.pairwise import PairwiseRegistration
from pomograde.measure.registration.pose_graph import Component
from pomograde.measure.sphere_model import SphereModel

_SIDE_RAD = radians(45)
"""A view is of a side up to this latitude, which leaves room for the error of its pose."""
_ANGLES_RAD = np.linspace(0, 2 * np.pi, 64, endpoint=False)
_HARMONICS = np.arange(2, 13)
_OUTLINE_NOISE = 0.005
_OTHER_PATTERN = 0.3
"""Patterns that correlate more may be one skin, however well round outlines fit. Nine in ten
opposite sides stay under it."""
_LEAST_SCORE = -0.05
"""Lower registration scores come from unlike colours, and say no more about the angle."""


def mark_opposite_sides(
    spheres: Sequence[SphereModel], components: Sequence[Component]
) -> list[Component]:
    """The components, with the two views marked that are half a turn apart, if there are any."""
    marked, views = list(components), [sphere.view for sphere in spheres]
    clear = [index for index, view in enumerate(views) if view.flags <= {Flag.GLARE}]
    sides = [i for i in clear if len(clear) == 2 or _latitude(views[i].pose) < _SIDE_RAD]
    if len(components) < 2 or len(sides) < 2:
        return marked
    pair = sides[0], sides[len(sides) // 2]
    owners = [next(n for n, c in enumerate(components) if view in c.members) for view in pair]
    both, weights = [spheres[view] for view in pair], load_weights().opposite
    if owners[0] == owners[1] or _latitude_gap(both) >= _SIDE_RAD:
        return marked
    features = side_features(both)
    if features[-1] < _OTHER_PATTERN and features @ weights.slopes < weights.intercept:
        for owner, view in zip(owners, pair, strict=True):
            slot = components[owner].members.index(view)
            marked[owner] = replace(components[owner], opposite=slot, turned_over=len(sides) == 2)
    return marked


def side_features(pair: Sequence[SphereModel]) -> Floats:
    """What speaks against two views that did not register being half a turn apart.

    Returns:
        The log misfit of one outline to the other's mirror image, alone and less its log misfit to
        the other as it is; the gap between their latitudes; their best registration score; and the
        correlation of their patterns, which is NaN for skin without any.
    """
    mirrored, direct = _log_misfits(pair)
    [score] = PairwiseRegistration(pair).scores(np.array([[0, 1]]))
    skin = Appearance.of(pair)
    correlation = skin.correlation(skin)[0, 1]
    gap_rad = _latitude_gap(pair)
    return np.array([mirrored, mirrored - direct, gap_rad, max(score, _LEAST_SCORE), correlation])


def _log_misfits(pair: Sequence[SphereModel]) -> Floats:
    """How badly one outline fits the other's mirror image, and the other, each at its best turn.

    The slopes of the radii are compared, since the lobes say more of a side than the ellipse does.
    """
    radii = np.array([sphere.radii_px(_ANGLES_RAD) for sphere in pair])
    spectra = np.fft.rfft(radii / radii.sum(axis=1, keepdims=True))
    first, second = spectra[:, _HARMONICS] * _HARMONICS
    turns = np.exp(1j * np.outer(np.radians(np.arange(0, 360, 2)), _HARMONICS))
    others = np.array([second.conj(), second])[:, None] * turns
    return np.log(np.linalg.norm(first - others, axis=2).min(axis=1) + _OUTLINE_NOISE)


def _latitude_gap(pair: Sequence[SphereModel]) -> float:
    first, second = (sphere.view.pose for sphere in pair)
    return abs(_latitude(first) - _latitude(second)) if first and second else 0.0


def _latitude(pose: Pose | None) -> float:
    """From 0 for a cheek, or an unknown pose, to a right angle for either end."""
    return asin(min(abs(pose.axis_xyz[2]), 1)) if pose else 0.0
