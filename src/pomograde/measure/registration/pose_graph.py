"""The pose graph of a fruit: its views are the nodes, and the rotations between them the edges.

A maximum spanning tree gives each view a first rotation. Loop closures are then added, and robust
rotation averaging (Chatterjee and Govindu, 2013) spreads their error over the graph.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pomograde.core.arrays import Floats, Ints, Mask
from pomograde.core.view import PoseKind
from pomograde.measure.registration.pairwise import Link, PairwiseRegistration
from pomograde.measure.registration.rotation import from_vectors
from pomograde.measure.sphere_model import SphereModel

_ROUNDS = 4
_PARTNERS = 4
"""Each round tries each view with this many others, which bounds the time per view."""
_CHEEKS = 4
_LOOP_VIEWS = 7
"""With fewer views the drift is too small to split a defect in two, so no loop is closed."""
_LOOP_OVERLAP = np.cos(np.radians(50))
_FOLLOWED_CHAIN = 3
"""Rotations from rough outlines drift, so a longer chain of them is not sure. On real apples, the
first and the last of six views are often 20° out of place."""


@dataclass(frozen=True, slots=True, eq=False)
class Component:
    """A connected component of the pose graph: views whose rotations to one another are known."""

    members: Sequence[int]
    """Indices of the views."""
    rotations: Floats
    """(members, 3, 3), from the component's frame to each view's."""
    sure: Mask
    """(members, members): whether a chain of sure links joins two views."""
    upright: bool
    """Whether the frame's z axis is known to be the fruit's."""
    stem_known: bool
    """Whether a view shows an end. From the cheeks alone, z may point to the calyx instead."""
    opposite: int | None = None
    """The position among the members of a view whose opposite side is in another component."""
    turned_over: bool = False
    """Whether those two are the fruit's only views of a side, so that it was turned over once."""


def register_views(spheres: Sequence[SphereModel]) -> list[Component]:
    """Register views in any order. Each view is in one component; the largest comes first."""
    count = len(spheres)
    if count == 1:
        return [
            _align_to_axis([0], np.eye(3, dtype=np.float32)[None], np.ones((1, 1), bool), spheres)
        ]
    pairwise = PairwiseRegistration(spheres)
    followed = pairwise.followed()
    links = [*followed] or pairwise.repeats() + pairwise.in_order(np.arange(count))
    component_of, rotations = _spanning_tree(count, links)
    if len(set(component_of.tolist())) > 1:
        links += _joining_links(spheres, pairwise, links, component_of)
        component_of, rotations = _spanning_tree(count, links)
    if count >= _LOOP_VIEWS:
        links += _loop_links(pairwise, links, component_of, rotations)
        rotations = _optimise(rotations, links)
    groups = (
        np.flatnonzero(component_of == component).tolist()
        for component in sorted(set(component_of.tolist()))
    )
    sure_links = [link for link in links if link.sure]
    sure_of = _spanning_tree(count, sure_links)[0]
    sure = sure_of == sure_of[:, None]
    if followed:
        sure &= _link_distances(count, sure_links) <= _FOLLOWED_CHAIN
    components = [
        _align_to_axis(members, rotations[members], sure[np.ix_(members, members)], spheres)
        for members in groups
    ]
    return sorted(components, key=lambda component: -len(component.members))


def _joining_links(
    spheres: Sequence[SphereModel],
    pairwise: PairwiseRegistration,
    known: list[Link],
    component_of: Ints,
) -> list[Link]:
    """Links between components, from pairs of views that are not consecutive."""
    count, links = len(spheres), []
    poses = [sphere.view.pose for sphere in spheres]
    cheeks = np.flatnonzero([pose is not None and pose.kind is PoseKind.CHEEK for pose in poses])
    # A lab turns the fruit steadily for its cheeks, and lays it down anew for each end.
    if _CHEEKS <= len(cheeks) < count <= len(cheeks) + 2 and np.ptp(component_of[cheeks]):
        links += pairwise.in_order(cheeks)
    tried = np.abs(np.subtract.outer(np.arange(count), np.arange(count))) <= 1
    for _ in range(_ROUNDS):
        component_of = _spanning_tree(count, known + links)[0] if links else component_of
        untried = (component_of != component_of[:, None]) & ~tried
        if not untried.any():
            break
        pairs = _best_partners(pairwise.colour_similarity(), untried, _PARTNERS)
        tried[tuple(pairs.T)] = tried[tuple(pairs.T[::-1])] = True
        links += pairwise.between(pairs)
    return links


def _loop_links(
    pairwise: PairwiseRegistration, known: list[Link], component_of: Ints, rotations: Floats
) -> list[Link]:
    """Loop closures: links between views that overlap but are far apart in the graph."""
    overlap = rotations[:, 2] @ rotations[:, 2].T
    far_apart = _link_distances(len(rotations), known) > 3
    loops = (component_of == component_of[:, None]) & far_apart & (overlap > _LOOP_OVERLAP)
    if not loops.any():
        return []
    pairs = _best_partners(overlap, loops, 1)
    return pairwise.confirm(pairs, rotations[pairs[:, 1]] @ rotations[pairs[:, 0]].mT)


def _best_partners(score: Floats, allowed: Mask, each: int) -> Ints:
    """Every view with up to `each` of its best allowed partners, as distinct pairs (n, 2)."""
    chosen = np.zeros_like(allowed)
    np.put_along_axis(chosen, np.where(allowed, -score, np.inf).argsort()[:, :each], True, axis=1)
    return np.argwhere(np.triu((chosen | chosen.T) & allowed))


def _spanning_tree(count: int, links: Sequence[Link]) -> tuple[Ints, Floats]:
    """Each view's component and rotation, along the maximum spanning tree (Kruskal, 1956)."""
    component_of, rotations = np.arange(count), np.tile(np.eye(3, dtype=np.float32), (count, 1, 1))
    for link in sorted(links, key=lambda link: -link.score):
        if component_of[link.first] != component_of[link.second]:
            joining = (component_of == component_of[link.second]).nonzero()[0]
            turn = rotations[link.second].T @ link.rotation @ rotations[link.first]
            # Rounding errors would double with every join, so the nearest true rotation is taken.
            rotations[joining] @= cv2.Rodrigues(cv2.Rodrigues(turn)[0])[0]
            component_of[joining] = component_of[link.first]
    return component_of, rotations


def _link_distances(count: int, links: Sequence[Link]) -> Ints:
    """The number of links between each two views; 5 for any more than 4."""
    joined = np.eye(count, dtype=np.float32)
    for link in links:
        joined[link.first, link.second] = joined[link.second, link.first] = 1
    reach, steps = joined, np.ones((count, count), int)
    for _ in range(4):
        steps += reach == 0
        reach = reach @ joined
    return steps


def _optimise(rotations: Floats, links: Sequence[Link]) -> Floats:
    """Spread the error of loops over their links, by iteratively reweighted least squares."""
    if not links:
        return rotations
    first, second = np.array([(link.first, link.second) for link in links]).T
    measured = np.array([link.rotation for link in links], np.float32)
    score = np.array([link.score for link in links])
    incidence = np.zeros((len(links), len(rotations)))
    incidence[np.arange(len(links)), first], incidence[np.arange(len(links)), second] = -1, 1
    for tolerance_rad in (0.7, 0.2, 0.1):
        residuals = rotations[second].swapaxes(1, 2) @ measured @ rotations[first]
        residual_rad = np.array([cv2.Rodrigues(residual)[0][:, 0] for residual in residuals])
        weighted = incidence.T * (score / (1 + (residual_rad**2).sum(axis=1) / tolerance_rad**2))
        # The ridge pins each component's frame, which the links leave free.
        normal = weighted @ incidence + 1e-6 * np.eye(len(rotations))
        turns = np.linalg.solve(normal, weighted @ residual_rad)
        rotations = rotations @ from_vectors(turns.astype(np.float32))
    return rotations


def _align_to_axis(
    members: Sequence[int], rotations: Floats, sure: Mask, spheres: Sequence[SphereModel]
) -> Component:
    """Turn a component's frame so that z points to the stem, or else up in its first view."""
    poses = [spheres[member].view.pose for member in members]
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
    rotations = rotations @ np.array([x, y, z], np.float32).T
    return Component(members, rotations, sure, upright, stem_known)
