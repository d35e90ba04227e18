"""Fuse the marks of all views into defects, each counted once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from pomograde.core.apple import Defect
from pomograde.core.arrays import Floats
from pomograde.core.labels import Label
from pomograde.measure.coverage import LEAST_FACING, Coverage, trusted
from pomograde.measure.globe import Globe
from pomograde.measure.grouping import could_be_same, gather, worth
from pomograde.measure.placement import Patch
from pomograde.measure.relief import fit_reliefs
from pomograde.measure.sightings import Sighting, sight_marks
from pomograde.measure.size import Size

_DISSENT = 0.5
"""The vote of a view that finds nothing, against 1 for a view that finds a mark. Defects are
missed more often than made up, so it takes two good views to overrule one."""
_GOOD_FACING = 0.5
_ONLY_AT_THE_RIM = 0.65
"""What is left of the confidence of a mark seen only at the rim, where shadows look the same."""
_DENSE_COVER = 0.75
_NEARLY_ALL = 0.85
_USUAL_VOTE = 0.33
"""The mean vote of a view that has a place in sight."""
_BAD_LUCK = 3
"""So many unregistered views that were expected to show a defect may all happen not to."""


@dataclass(slots=True, eq=False)
class _Finding:
    """A defect as one patch shows it, to which other patches may then be added."""

    sightings: list[Sighting]
    patches: list[int]
    area: float
    against: float


def fuse_defects(
    globes: Sequence[Globe], patches: Sequence[Patch], coverage: Coverage, size: Size
) -> tuple[Defect, ...]:
    """The defects of a fruit, largest first."""
    if not any(globe.view.marks for globe in globes):
        return ()
    trust = trusted([globe.view for globe in globes])
    reliefs = fit_reliefs(globes, patches)
    findings = []
    for index, patch in enumerate(patches):
        groups = gather(
            [
                sighting
                for place, member in enumerate(patch.members)
                for sighting in sight_marks(reliefs[member], place, size.diameter_px[member])
            ]
        )
        against = _votes_against(groups, patch, globes, trust)
        findings += [
            _Finding(group, [index], _area(group, patch), votes)
            for group, votes in zip(groups, against, strict=True)
        ]
    if len(patches) > 1:
        findings = _across_patches(findings, patches)
        for finding in findings:
            finding.against += _unregistered_votes(finding, patches, coverage)
    defects = (_defect(finding, size) for finding in findings)
    return tuple(sorted(defects, key=lambda defect: -defect.surface_fraction))


def _vote(facing: Floats) -> Floats:
    return (np.maximum(facing - LEAST_FACING, 0) / (1 - LEAST_FACING)) ** 2


def _area(group: Sequence[Sighting], patch: Patch) -> float:
    """Share each spot of skin among the views that mark the defect, by how squarely they face it.

    For a small defect that is a weighted mean of its areas; one larger than a view is stitched
    together. The shares change slowly over the surface, so a misplaced view neither adds nor loses.
    """
    places = sorted({sighting.place for sighting in group})
    if len(places) == 1:
        return sum(sighting.area for sighting in group)
    cameras, area = patch.rotations[places, 2], 0.0
    for sighting in group:
        shares = np.maximum(cameras @ sighting.directions.T, 0.01) ** 4
        area += float(sighting.areas @ (shares[places.index(sighting.place)] / shares.sum(axis=0)))
    return area


def _votes_against(
    groups: Sequence[Sequence[Sighting]], patch: Patch, globes: Sequence[Globe], trust: list[bool]
) -> list[float]:
    """For each group, the weight of the views that show sound skin or a cavity in its place."""
    if not groups or len(patch.members) == 1:
        return [0.0] * len(groups)
    centres = np.array([group[0].centre for group in groups])
    votes = np.zeros((len(groups), len(patch.members)))
    for place, member in enumerate(patch.members):
        if trust[member]:
            globe, local = globes[member], (centres @ patch.rotations[place].T).astype(np.float32)
            labels = globe.labels_at(globe.to_pixels(local))
            sound = (labels == Label.SOUND.value) | (labels == Label.CAVITY.value)
            votes[:, place] = _vote(globe.facing(local[:, 2])) * sound
    for row, group in zip(votes, groups, strict=True):
        row[[sighting.place for sighting in group]] = 0
    return list(votes.sum(axis=1))


def _across_patches(findings: Sequence[_Finding], patches: Sequence[Patch]) -> list[_Finding]:
    """The conservative rule: what could be one defect seen in unregistered views counts once."""
    kept: list[_Finding] = []
    for finding in sorted(findings, key=lambda finding: -worth(finding.sightings[0])):
        (patch,), best = finding.patches, finding.sightings[0]
        for other in kept:
            both = patches[patch], patches[other.patches[0]]
            if patch not in other.patches and could_be_same(other.sightings[0], best, both):
                other.patches.append(patch)
                other.against += finding.against
                other.area = _pooled_area(other, finding)
                other.sightings += finding.sightings
                break
        else:
            kept.append(finding)
    return kept


def _unregistered_votes(finding: _Finding, patches: Sequence[Patch], coverage: Coverage) -> float:
    """The weight of other patches, which count only if they can hardly have missed the place.

    That is so for one that shows nearly all of its latitude, and for a great many that show some.
    """
    own = patches[finding.patches[0]]
    z = float(finding.sightings[0].centre[2])
    chances = coverage.bands_seen.mean(axis=1)
    level = np.array([own.upright and patch.upright for patch in patches])
    same_end = np.array([own.stem_known and patch.stem_known for patch in patches])
    here, mirrored = coverage.band_at(z), coverage.band_at(-z)
    chances[level] = np.where(same_end, here, np.minimum(here, mirrored))[level]
    missing = max(float(chances[level].sum()) - len(finding.patches) - _BAD_LUCK, 0)
    chances[finding.patches] = 0
    # About a third of the views of a whole surface have any one place in sight.
    missing += sum(len(patch.members) / 3 for patch in compress(patches, chances >= _NEARLY_ALL))
    return _USUAL_VOTE * missing


def _pooled_area(kept: _Finding, other: _Finding) -> float:
    """The mean where both show a defect whole; otherwise it is at least as large as either."""
    if not (kept.sightings[0].whole and other.sightings[0].whole):
        return max(kept.area, other.area) if other.sightings[0].facing > _GOOD_FACING else kept.area
    weights = [sum(s.facing**4 for s in finding.sightings) for finding in (kept, other)]
    return (kept.area * weights[0] + other.area * weights[1]) / sum(weights)


def _defect(finding: _Finding, size: Size) -> Defect:
    sightings, best = finding.sightings, finding.sightings[0]
    votes = _vote(np.array([s.facing for s in sightings])) + 0.02
    # Each piece of a mark that a view broke up has only its share of that view's vote.
    votes *= [min(2 * s.area / best.area, 1) for s in sightings]
    agreed = votes * [s.mark.confidence for s in sightings] + 1e-9
    kind = Label(int(np.bincount([s.mark.kind for s in sightings], agreed).argmax()))
    belief = float(agreed.sum() / (votes.sum() + _DISSENT * finding.against))
    belief *= float(np.interp(max(s.facing for s in sightings), (0.2, 0.4), (_ONLY_AT_THE_RIM, 1)))
    probabilities = None
    if all(named := [s.mark.kind_probabilities for s in sightings]):
        probabilities = tuple((agreed @ np.array(named) / agreed.sum()).tolist())
    dense = None
    covers = [(s.russet_cover, worth(s) + 1e-12) for s in sightings if s.russet_cover is not None]
    if kind is Label.RUSSET and covers:
        values, weights = zip(*covers, strict=True)
        dense = bool(np.average(values, weights=weights) >= _DENSE_COVER)
    return Defect(
        kind=kind,
        surface_fraction=min(finding.area / size.surface_factor, 1.0),
        length_fraction=best.length,
        area_mm2=size.diameter_mm and finding.area * size.diameter_mm**2,
        length_mm=size.diameter_mm and best.length * size.diameter_mm,
        confidence=min(belief, 1.0),
        kind_probabilities=probabilities,
        elongated=best.elongated and kind is not Label.RUSSET,
        dense=dense,
    )
