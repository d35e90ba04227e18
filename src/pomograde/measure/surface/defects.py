"""Fuse the marks of all views into defects, each counted once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pomograde.core.apple import LIKELY, Defect
from pomograde.core.arrays import Floats
from pomograde.core.labels import Label
from pomograde.measure.registration.pose_graph import Component
from pomograde.measure.size import Size
from pomograde.measure.sphere_model import SphereModel
from pomograde.measure.surface.evidence import load_model
from pomograde.measure.surface.grouping import could_be_same, importance
from pomograde.measure.surface.observations import Observation
from pomograde.measure.surface.tracks import DefectTrack, find_tracks

_GOOD_FACING = 0.5
_DENSE_COVER = 0.75


@dataclass(slots=True, eq=False)
class _Candidate:
    """A defect as one component shows it. The observations of others may be added later."""

    observations: list[Observation]
    weights: list[float]
    tracks: list[DefectTrack]
    area: float
    probability: float

    @property
    def likely(self) -> bool:
        return self.probability >= LIKELY


def fuse_defects(
    spheres: Sequence[SphereModel], components: Sequence[Component], size: Size
) -> tuple[Defect, ...]:
    """The defects of a fruit, largest first."""
    defects = (_defect(candidate, size) for candidate in _candidates(spheres, components, size))
    return tuple(sorted(defects, key=lambda defect: -defect.surface_fraction))


def group_tracks(
    spheres: Sequence[SphereModel], components: Sequence[Component], size: Size
) -> list[list[DefectTrack]]:
    """The tracks that `fuse_defects` makes each defect of, with the best of each first."""
    return [candidate.tracks for candidate in _candidates(spheres, components, size)]


def _candidates(
    spheres: Sequence[SphereModel], components: Sequence[Component], size: Size
) -> list[_Candidate]:
    if not any(sphere.view.marks for sphere in spheres):
        return []
    model = load_model()
    candidates = [
        _Candidate(
            list(track.observations),
            model.weights(track).tolist(),
            [track],
            _area(track.observations, components[track.component]),
            model.probability(track),
        )
        for track in find_tracks(spheres, components, size)
    ]
    return _merge_components(candidates, components) if len(components) > 1 else candidates


def _area(group: Sequence[Observation], component: Component) -> float:
    """A defect's area. Each point is shared among the views that mark it, by how they face it.

    For a small defect that is a weighted mean of its areas. One that is larger than a view is
    stitched together. The shares change slowly over the surface, so a small registration error
    hardly changes the sum.
    """
    slots = sorted({observation.slot for observation in group})
    if len(slots) == 1:
        return sum(observation.area for observation in group)
    cameras, area = component.rotations[slots, 2], 0.0
    for observation in group:
        shares = np.maximum(cameras @ observation.directions.T, 0.01) ** 4
        area += float(
            observation.areas @ (shares[slots.index(observation.slot)] / shares.sum(axis=0))
        )
    return area


def _merge_components(
    candidates: Sequence[_Candidate], components: Sequence[Component]
) -> list[_Candidate]:
    """Merge candidates of different components that may be one defect, so that it counts once.

    Unregistered views cannot weaken a mark, so the higher probability stands.
    """
    kept: list[_Candidate] = []
    for candidate in sorted(
        candidates, key=lambda one: (not one.likely, -importance(one.observations[0]))
    ):
        (track,), best = candidate.tracks, candidate.observations[0]
        for other in kept:
            both = components[other.tracks[0].component], components[track.component]
            if all(one.component != track.component for one in other.tracks) and could_be_same(
                other.observations[0], best, both
            ):
                other.tracks.append(track)
                if other.likely == candidate.likely:
                    other.probability = max(other.probability, candidate.probability)
                    other.area = _pooled_area(other, candidate)
                    other.observations += candidate.observations
                    other.weights += candidate.weights
                break
        else:
            kept.append(candidate)
    return kept


def _pooled_area(kept: _Candidate, other: _Candidate) -> float:
    """The weighted mean if both show the whole defect, and otherwise the larger reliable area."""
    if not (kept.observations[0].whole and other.observations[0].whole):
        return (
            max(kept.area, other.area) if other.observations[0].facing > _GOOD_FACING else kept.area
        )
    weights = [sum(s.facing**4 for s in candidate.observations) for candidate in (kept, other)]
    return (kept.area * weights[0] + other.area * weights[1]) / sum(weights)


def _defect(candidate: _Candidate, size: Size) -> Defect:
    observations, best = candidate.observations, candidate.observations[0]
    agreed = np.array(candidate.weights) * [s.mark.confidence for s in observations]
    kind = Label(int(np.bincount([s.mark.kind for s in observations], agreed).argmax()))
    probabilities = None
    if all(named := [s.mark.kind_probabilities for s in observations]):
        probabilities = tuple((agreed @ np.array(named) / agreed.sum()).tolist())
    dense = None
    covers = [
        (s.russet_cover, importance(s) + 1e-12) for s in observations if s.russet_cover is not None
    ]
    if kind is Label.RUSSET and covers:
        values, weights = zip(*covers, strict=True)
        dense = bool(np.average(values, weights=weights) >= _DENSE_COVER)
    return Defect(
        kind=kind,
        surface_fraction=min(candidate.area / size.surface_factor, 1.0),
        length_fraction=best.length,
        area_mm2=size.diameter_mm and candidate.area * size.diameter_mm**2,
        length_mm=size.diameter_mm and best.length * size.diameter_mm,
        confidence=candidate.probability,
        kind_probabilities=probabilities,
        elongated=best.elongated and kind is not Label.RUSSET,
        dense=dense,
        own_kind=_own_kind(observations, agreed) if kind is Label.OTHER_BLEMISH else None,
        width_mm=size.diameter_mm and best.width * size.diameter_mm,
        image=best.image,
        centre_xy=best.centre_xy,
    )


def _own_kind(observations: Sequence[Observation], votes: Floats) -> str | None:
    """The user's kind that the views agree on; None for a plain other blemish."""
    totals: defaultdict[str | None, float] = defaultdict(float)
    for observation, vote in zip(observations, votes.tolist(), strict=True):
        if observation.mark.kind is Label.OTHER_BLEMISH:
            totals[observation.mark.own_kind] += vote
    return max(totals, key=totals.__getitem__, default=None)
