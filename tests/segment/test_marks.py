import cv2
import numpy as np
import pytest

from pomograde.core.labels import DEFECTS, Label
from pomograde.segment.marks import find_marks
from pomograde.segment.skin_spec import MarkRule


def painted(area):
    return np.where(area[..., None] > 0, (90, 50, 30), (200, 190, 70)).astype(np.uint8)


def marks_of(side, probability, kinds, **rule):
    defect = np.zeros((192, 192), np.float32)
    defect[50 : 50 + side, 50 : 50 + side] = probability
    maps = np.array([np.full((96, 96), kinds.get(kind, 0)) for kind in DEFECTS], np.float32)
    return find_marks(defect, maps, painted(defect), MarkRule(**rule))


@pytest.mark.parametrize("side", [5, 30])
def test_the_default_rule_keeps_the_networks_probabilities(side):
    [mark] = marks_of(side, 0.9, {Label.ROT: 0.54, Label.BRUISE: 0.36})
    assert (mark.kind, len(mark.pixels_yx[0])) == (Label.ROT, side**2)
    assert mark.confidence == pytest.approx(0.9)
    assert mark.kind_probabilities == pytest.approx((0.6, 0, 0.4, 0, 0, 0), abs=0.001)


def test_a_calibration_changes_the_probabilities():
    rule = {"confidence": (2, 0, 0, 0, -np.log(4)), "kind_power": 2}
    [mark] = marks_of(30, 0.8, {Label.ROT: 0.2, Label.BRUISE: 0.6}, **rule)
    assert mark.confidence == pytest.approx(0.8)  # Odds of 4, squared, over 4.
    assert mark.kind == Label.BRUISE
    assert max(mark.kind_probabilities) == pytest.approx(0.9, abs=0.001)


def test_a_blurred_mark_is_trimmed_to_the_edge_in_the_picture():
    spot = cv2.circle(np.zeros((192, 192), np.float32), (90, 70), 9, 1, cv2.FILLED)
    defect = np.minimum(1.3 * cv2.GaussianBlur(spot, (0, 0), 2.5), 1)
    kinds = np.ones((len(DEFECTS), 96, 96), np.float32)
    [mark] = find_marks(defect, kinds, painted(spot), MarkRule())
    assert (defect > 0.45).sum() > 1.15 * spot.sum()
    assert spot[mark.pixels_yx].sum() == spot.sum()
    assert len(mark.pixels_yx[0]) < 1.05 * spot.sum()


def test_a_faint_area_is_a_mark_only_if_it_has_a_likelier_pixel():
    defect = np.zeros((192, 192), np.float32)
    defect[20:40, 20:40] = defect[100:120, 100:120] = 0.3
    kinds, rgb = np.ones((len(DEFECTS), 96, 96), np.float32), painted(defect)
    defect[110, 110] = 0.45
    [mark] = find_marks(defect, kinds, rgb, MarkRule())
    assert (len(mark.pixels_yx[0]), mark.pixels_yx[0].min()) == (400, 100)
