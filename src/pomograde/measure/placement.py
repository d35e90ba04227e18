"""Place the views of a fruit on common spheres: one for each set that could be registered."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pomograde.core.arrays import Floats, Ints, Mask
from pomograde.core.view import PoseKind
from pomograde.measure.globe import Globe
from pomograde.measure.links import Link, Linker
from pomograde.measure.rotation import from_vectors

_ROUNDS = 4
_PARTNERS = 4
"""Each round tries each view with this many others, which bounds the time per view."""
_CHEEKS = 4
_LOOP_VIEWS = 7
"""Over fewer views a chain drifts less than a defect may be misplaced, so no loop is closed."""
_LOOP_OVERLAP = np.cos(np.radians(50))


@dataclass(frozen=True, slots=True, eq=False)
class Patch:
    """Views whose rotations to one another are known."""

    members: Sequence[int]
    """Indices of the views."""
    rotations: Floats
    """(members, 3, 3), from the patch's frame to each view's."""
    upright: bool
    """Whether the frame's z axis is known to be the fruit's."""
    stem_known: bool
    """Whether a view shows an end. From the cheeks alone, z may point to the calyx instead."""


def place_views(globes: Sequence[Globe]) -> list[Patch]:
    """Register views in any order. Every view is in one patch; the largest patch comes first."""
    count = len(globes)
    if count == 1:
        return [_stand_up([0], np.eye(3, dtype=np.float32)[None], globes)]
    linker = Linker(globes)
    links = linker.repeats() + linker.in_order(np.arange(count))
    patch_of, rotations = _chain(count, links)
    if len(set(patch_of.tolist())) > 1:
        links += _joining_links(globes, linker, links, patch_of)
        patch_of, rotations = _chain(count, links)
    if count >= _LOOP_VIEWS:
        links += _loop_links(linker, links, patch_of, rotations)
        rotations = _relax(rotations, links)
    groups = (
        np.flatnonzero(patch_of == patch).tolist() for patch in sorted(set(patch_of.tolist()))
    )
    patches = [_stand_up(members, rotations[members], globes) for members in groups]
    return sorted(patches, key=lambda patch: -len(patch.members))


def _joining_links(
    globes: Sequence[Globe], linker: Linker, known: list[Link], patch_of: Ints
) -> list[Link]:
    """Links between the patches that the order of the views left apart."""
    count, links = len(globes), []
    poses = [globe.view.pose for globe in globes]
    cheeks = np.flatnonzero([pose is not None and pose.kind is PoseKind.CHEEK for pose in poses])
    # A lab turns the fruit steadily for its cheeks, and lays it down anew for each end.
    if _CHEEKS <= len(cheeks) < count <= len(cheeks) + 2 and np.ptp(patch_of[cheeks]):
        links += linker.in_order(cheeks)
    tried = np.abs(np.subtract.outer(np.arange(count), np.arange(count))) <= 1
    for _ in range(_ROUNDS):
        patch_of = _chain(count, known + links)[0] if links else patch_of
        untried = (patch_of != patch_of[:, None]) & ~tried
        if not untried.any():
            break
        pairs = _best_partners(linker.likeness(), untried, _PARTNERS)
        tried[tuple(pairs.T)] = tried[tuple(pairs.T[::-1])] = True
        links += linker.between(pairs)
    return links


def _loop_links(linker: Linker, known: list[Link], patch_of: Ints, rotations: Floats) -> list[Link]:
    """Links between views that overlap, but lie far apart along the chain that placed them."""
    overlap = rotations[:, 2] @ rotations[:, 2].T
    far_apart = _steps_between(len(rotations), known) > 3
    loops = (patch_of == patch_of[:, None]) & far_apart & (overlap > _LOOP_OVERLAP)
    if not loops.any():
        return []
    pairs = _best_partners(overlap, loops, 1)
    return linker.confirm(pairs, rotations[pairs[:, 1]] @ rotations[pairs[:, 0]].mT)


def _best_partners(merit: Floats, allowed: Mask, each: int) -> Ints:
    """Every view with up to `each` of its best allowed partners, as distinct pairs (n, 2)."""
    chosen = np.zeros_like(allowed)
    np.put_along_axis(chosen, np.where(allowed, -merit, np.inf).argsort()[:, :each], True, axis=1)
    return np.argwhere(np.triu((chosen | chosen.T) & allowed))


def _chain(count: int, links: Sequence[Link]) -> tuple[Ints, Floats]:
    """Each view's patch and rotation, along the tree of the strongest links (Kruskal)."""
    patch_of, rotations = np.arange(count), np.tile(np.eye(3, dtype=np.float32), (count, 1, 1))
    for link in sorted(links, key=lambda link: -link.evidence):
        if patch_of[link.first] != patch_of[link.second]:
            joining = (patch_of == patch_of[link.second]).nonzero()[0]
            turn = rotations[link.second].T @ link.rotation @ rotations[link.first]
            # Rounding errors would double with every join, so the nearest true rotation is taken.
            rotations[joining] @= cv2.Rodrigues(cv2.Rodrigues(turn)[0])[0]
            patch_of[joining] = patch_of[link.first]
    return patch_of, rotations


def _steps_between(count: int, links: Sequence[Link]) -> Ints:
    """The number of links between each two views; 5 for any more than 4."""
    joined = np.eye(count, dtype=np.float32)
    for link in links:
        joined[link.first, link.second] = joined[link.second, link.first] = 1
    reach, steps = joined, np.ones((count, count), int)
    for _ in range(4):
        steps += reach == 0
        reach = reach @ joined
    return steps


def _relax(rotations: Floats, links: Sequence[Link]) -> Floats:
    """Spread the misfit of closed loops over their links, by reweighted least squares."""
    if not links:
        return rotations
    first, second = np.array([(link.first, link.second) for link in links]).T
    measured = np.array([link.rotation for link in links], np.float32)
    evidence = np.array([link.evidence for link in links])
    incidence = np.zeros((len(links), len(rotations)))
    incidence[np.arange(len(links)), first], incidence[np.arange(len(links)), second] = -1, 1
    for tolerance_rad in (0.7, 0.2, 0.1):
        misfits = rotations[second].swapaxes(1, 2) @ measured @ rotations[first]
        misfit_rad = np.array([cv2.Rodrigues(misfit)[0][:, 0] for misfit in misfits])
        weighted = incidence.T * (evidence / (1 + (misfit_rad**2).sum(axis=1) / tolerance_rad**2))
        # The ridge pins each patch's frame, which the links leave free.
        normal = weighted @ incidence + 1e-6 * np.eye(len(rotations))
        turns = np.linalg.solve(normal, weighted @ misfit_rad)
        rotations = rotations @ from_vectors(turns.astype(np.float32))
    return rotations


def _stand_up(members: Sequence[int], rotations: Floats, globes: Sequence[Globe]) -> Patch:
    """Turn a patch's frame so that z is the stem, or else the top of its first view."""
    poses = [globes[member].view.pose for member in members]
    posed = [(pose.axis_xyz, turn) for pose, turn in zip(poses, rotations, strict=True) if pose]
    # The view that looks most along the axis says which end is which.
    posed.sort(key=lambda pair: -abs(pair[0][2]))
    axes = [axis_xyz @ turn for axis_xyz, turn in posed]
    axis = sum((axis if axis @ axes[0] > 0 else -axis for axis in axes), np.zeros(3))
    upright = bool(axes) and float(axis @ axis) >= (0.8 * len(axes)) ** 2
    z = axis / np.sqrt(axis @ axis) if upright else -rotations[0, 1]
    # x faces the first view's camera, unless that looks along the axis.
    front = rotations[0, 2] if abs(rotations[0, 2] @ z) < 0.95 else rotations[0, 0]
    x = front - (front @ z) * z
    x /= np.sqrt(x @ x)
    y = (z[1] * x[2] - z[2] * x[1], z[2] * x[0] - z[0] * x[2], z[0] * x[1] - z[1] * x[0])
    stem_known = upright and abs(posed[0][0][2]) > 0.5
    return Patch(members, rotations @ np.array([x, y, z], np.float32).T, upright, stem_known)
