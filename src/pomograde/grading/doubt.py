"""The readings of an apple's defects that its photos leave open."""

from pomograde.core.apple import LIKELY, Apple, Defect
from pomograde.core.labels import DEFECTS, Label
from pomograde.grading.faults import Fault, Spot, defect_faults, worst_rank
from pomograde.grading.rules import Rules

_MOST_DOUBTS = 3


class Readings:
    """The likeliest reading of the defects, and the best and worst ranks of the plausible ones.

    `scale` shrinks the defects for the best reading, where they were measured on a poor view.
    """

    __slots__ = ("_doubtful", "best", "faults", "worst")

    def __init__(self, apple: Apple, rules: Rules, assumed_mm: float, scale: float = 1) -> None:
        evidence, factor = rules.evidence, apple.surface_factor
        likely: list[Spot] = []
        certain: list[tuple[Spot, list[Label]]] = []
        possible: list[tuple[Spot, list[Label]]] = []
        self._doubtful: list[tuple[Defect, tuple[Label, ...], bool]] = []
        for defect in apple.defects:
            if defect.confidence < evidence.possible_defect:
                continue
            kind, rivals = defect.kind, _rivals(defect, evidence.rival_kind)
            sure = defect.confidence >= evidence.certain_defect
            if rivals or not sure:
                if defect.surface_fraction < evidence.speck:
                    kind, rivals = Label.OTHER_BLEMISH, []
                self._doubtful.append((defect, (kind, *rivals), sure))
            spot = _spot(defect, kind, factor, assumed_mm)
            possible.append((spot, rivals))
            if defect.confidence >= LIKELY:
                likely.append(spot)
            if sure:
                certain.append((spot if scale == 1 else _shrunk(spot, scale), rivals))

        self.faults: list[Fault] = defect_faults(likely, rules, factor)
        self.best = self.worst = worst_rank(self.faults)
        if self._doubtful or scale != 1:
            if self.best > 0:
                self.best = min(self.best, *_ranks(certain, rules, factor))
            if self.worst < rules.reject:
                self.worst = max(self.worst, *_ranks(possible, rules, factor))

    def doubts(self) -> list[str]:
        """The largest marks that are in doubt, in words."""
        doubts = []
        for defect, kinds, sure in sorted(self._doubtful, key=lambda d: -d[0].surface_fraction):
            text = f"a mark may be {' or '.join(kind.text for kind in kinds)}"
            doubts.append(
                text if sure else f"{text} or nothing (confidence {defect.confidence:.2f})"
            )
        return doubts[:_MOST_DOUBTS]


def _rivals(defect: Defect, ratio: float) -> list[Label]:
    """The other kinds that the defect may well be."""
    if defect.kind_probabilities is None:
        return []
    least = ratio * max(defect.kind_probabilities)
    return [
        kind
        for kind, probability in zip(DEFECTS, defect.kind_probabilities, strict=True)
        if probability >= least and kind != defect.kind
    ]


def _spot(defect: Defect, kind: Label, surface_factor: float, assumed_mm: float) -> Spot:
    area_mm2, length_mm = defect.area_mm2, defect.length_mm
    return Spot(
        kind,
        defect.surface_fraction,
        defect.surface_fraction * surface_factor * assumed_mm**2 if area_mm2 is None else area_mm2,
        defect.length_fraction * assumed_mm if length_mm is None else length_mm,
        defect.elongated,
        # Russet of unknown texture is held to the stricter limit.
        defect.dense is not False,
    )


def _shrunk(spot: Spot, scale: float) -> Spot:
    return spot._replace(
        surface_fraction=spot.surface_fraction * scale,
        area_mm2=spot.area_mm2 * scale,
        length_mm=spot.length_mm * scale**0.5,
    )


def _ranks(marks: list[tuple[Spot, list[Label]]], rules: Rules, factor: float) -> list[int]:
    """The rank as the marks were read, and with each rival kind given to all that may be of it."""
    readings = [[spot for spot, _ in marks]]
    for kind in {kind for _, rivals in marks for kind in rivals}:
        readings.append([s._replace(kind=kind) if kind in rivals else s for s, rivals in marks])
    return [worst_rank(defect_faults(spots, rules, factor)) for spots in readings]
