"""Trying a skin model on labelled photos that it was not fitted on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from pomograde.core.apple import LIKELY
from pomograde.core.arrays import Bytes, Floats, Ints, Mask
from pomograde.core.labels import DEFECTS
from pomograde.core.photo import Photo
from pomograde.core.view import Mark, Outline
from pomograde.evaluation.pixels import pixel_measures
from pomograde.evaluation.scores import Mean, Scores, summarise
from pomograde.segment.marks import find_marks
from pomograde.segment.skin import NetworkSegmenter
from pomograde.segment.skin_spec import MarkRule
from pomograde.training.data.labelled import (
    ANY_DEFECT,
    ANYTHING,
    OWN_KINDS,
    LabelledPhoto,
    bits,
    crop_labels,
    disc,
    surely_defect,
)

_LEAST_FRUIT_PX = 64
_LEAST_DEFECT_SHARE = 0.0003
"""Of the crop: a spot of 1.5 mm. Smaller labels are not counted as missed."""


@dataclass(frozen=True, slots=True, eq=False)
class HeldOutCrop:
    """One apple's crop, the model's maps as in `Prediction`, and the labels of the same pixels."""

    camera: str
    rgb: Bytes
    body: Mask
    defect: Floats
    kinds: Floats
    allowed: Ints
    boxes: Bytes
    apple_log_odds: float = 0
    own_kinds: dict[str, Floats] = field(default_factory=dict)

    def marks(self, rule: MarkRule) -> tuple[Mark, ...]:
        """The marks that `rule` makes of the maps."""
        return find_marks(self.defect, self.kinds, self.rgb, rule, self.own_kinds)

    def true_defects(self) -> Ints:
        """A number for each labelled defect, on its pixels and a little round them."""
        true = ((surely_defect(self.allowed) | (self.boxes > 0)) & self.body).view(np.uint8)
        return cv2.connectedComponents(cv2.dilate(true, disc(len(true) / 100)))[1]

    def is_real(self, pixels_yx: tuple[Ints, Ints], true_defects: Ints) -> bool | None:
        """Whether a mark touches a labelled defect; None if the labels leave it open."""
        if true_defects[pixels_yx].any():
            return True
        return None if np.mean(self.allowed[pixels_yx] & ANY_DEFECT > 0) > 0.3 else False

    def true_kinds(self, pixels_yx: tuple[Ints, Ints]) -> Mask:
        """Which of `DEFECTS` the labels allow for a mark."""
        under = self.allowed[pixels_yx]
        counts = np.array([np.count_nonzero(under & bits(kind)) for kind in DEFECTS])
        return counts > 0.9 * counts.max()

    def is_named(self, mark: Mark) -> bool:
        """Whether the labels allow a mark's kind, and the user's own kind too."""
        under = self.allowed[mark.pixels_yx]
        usual = int(np.bincount(under[surely_defect(under)], minlength=1).argmax())
        sets = dict[str | None, int](zip(self.own_kinds, OWN_KINDS, strict=False))
        own_right = usual == ANY_DEFECT or (usual ^ sets.get(mark.own_kind, 0)) & ~ANYTHING == 0
        return own_right and bool(self.true_kinds(mark.pixels_yx)[DEFECTS.index(mark.kind)])


def held_out_crops(
    segmenter: NetworkSegmenter, photos: Iterable[LabelledPhoto]
) -> Iterator[HeldOutCrop]:
    """Run the model on each labelled apple that is large enough to grade."""
    for photo in photos:
        boxes = np.zeros(photo.allowed.shape, np.uint8) if photo.boxes is None else photo.boxes
        for outline in map(Outline, photo.bodies if photo.is_apple else ()):
            if outline.diameter_px < _LEAST_FRUIT_PX:
                continue
            if found := segmenter.predict(Photo.from_array(photo.rgb), outline):
                yield HeldOutCrop(
                    photo.camera,
                    found.rgb,
                    found.body > 0,
                    found.defect,
                    found.kinds.astype(np.float16),
                    crop_labels(photo.allowed, found.window, len(found.rgb)),
                    crop_labels(boxes, found.window, len(found.rgb)),
                    found.apple_log_odds,
                    found.own_kinds,
                )


def crop_scores(tried: Iterable[HeldOutCrop], rule: MarkRule) -> Scores:
    """The paper's measures over the pixels whose labels are sure, and the defects found."""
    return summarise(_scores(crop, rule) for crop in tried)


def _scores(crop: HeldOutCrop, rule: MarkRule) -> Scores:
    marks = [mark for mark in crop.marks(rule) if mark.confidence >= LIKELY]
    found = np.zeros_like(crop.body)
    for mark in marks:
        found[mark.pixels_yx] = True
    true, numbered = surely_defect(crop.allowed), crop.true_defects()
    measures = pixel_measures(found, true, crop.body & (true | (crop.allowed & ANY_DEFECT == 0)))
    scores = {name: Mean(value) for name, value in measures.items() if value is not None}
    real = [crop.is_real(mark.pixels_yx, numbered) for mark in marks]
    scores["false_marks"] = Mean(real.count(False))
    areas = np.bincount(numbered[true | (crop.boxes > 0)], minlength=1)
    if len(counted := np.setdiff1d(np.flatnonzero(areas > _LEAST_DEFECT_SHARE * true.size), 0)):
        scores["boxes_touched"] = Mean(np.isin(counted, numbered[found]).mean(), len(counted))
    named = [crop.is_named(mark) for mark, is_real in zip(marks, real, strict=True) if is_real]
    if named:
        scores["boxes_named"] = Mean(float(np.mean(named)), len(named))
    return scores
