"""The scoring of the comparison with other tools. None of them is needed here."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.peers.local_methods import confidence_map
from benchmarks.peers.score_maps import OWN_LEVEL, read_map, run_method, score_map
from benchmarks.peers.scoring import best_within, curve, point_at, skin_marked, split_by_fruit
from pomograde import simulate
from pomograde.core.labels import FIRST_DEFECT, Label
from pomograde.core.view import Mark
from pomograde.evaluation.labelled import Truth
from pomograde.reports.masks import label_mask


def truth(fruit="a", **boxes):
    return Truth(image=fruit, path=Path(fruit), cells={"fruit": fruit}, **boxes)


def spots(background, **levels_by_left):
    scores = np.full((10, 100), background, np.uint8)
    for left, level in levels_by_left.items():
        scores[2:6, int(left[1:]) : int(left[1:]) + 4] = level
    return scores


TRUTHS = [
    truth(defect_boxes=((0, 0, 8, 8), (20, 0, 28, 8)), box_kinds=(None, None)),
    truth(defect_boxes=((0, 0, 8, 8),), box_kinds=(None,), unsure_boxes=((40, 0, 48, 8),)),
]
MAPS = [spots(50, x2=200, x22=100, x62=150), spots(50, x42=220, x62=90, x82=90)]


def test_the_curve_counts_boxes_and_false_marks_as_the_threshold_falls():
    expected = [(256, 0, 0), (220, 0, 0), (200, 1 / 3, 0), (150, 1 / 3, 0.5), (100, 2 / 3, 0.5)]
    assert np.array(curve(MAPS, TRUTHS, 1)) == pytest.approx(np.array(expected))
    assert point_at(MAPS, TRUTHS, 151).found == pytest.approx(1 / 3)
    assert skin_marked(MAPS, 150) == 3 * 16 / 2000


def test_one_mark_over_the_whole_fruit_does_not_win():
    assert point_at(MAPS, TRUTHS, 50)[1:] == (1, 0)
    points = curve(MAPS, TRUTHS, 5)
    assert [best_within(points, limit).level for limit in (0, 0.5, 1)] == [200, 100, 100]


def test_no_fruit_is_both_fitted_on_and_tested():
    fitting, tested = split_by_fruit([truth(name) for name in "cabacbd"])
    assert [one.image for one in fitting] == list("bbd")
    assert [one.image for one in tested] == list("caac")


def test_a_map_is_kept_whole_and_is_zero_off_the_fruit(tmp_path):
    scores = score_map(np.array([[-5, 127.9, 300, 200]]), np.array([[1, 1, 1, 0]]))
    run_method(tmp_path, [Path("a.jpg")], lambda photo: scores, lambda photo, result: result)
    assert read_map(tmp_path, Path("a.jpg")).tolist() == [[1, 127, 255, 0]]


@pytest.mark.parametrize(("confidence", "drawn"), [(0.499, False), (0.5, True), (1.0, True)])
def test_our_map_at_its_own_level_has_the_marks_that_evaluate_scores(confidence, drawn):
    fruit = simulate.make_fruit(1, blemishes=[simulate.Blemish(Label.ROT, 300, 90, 0)])
    placed = simulate.Placed(fruit, simulate.facing(90, 0))
    [view] = simulate.render([placed], simulate.Camera((160, 120), 600)).views()
    mark = Mark(Label.ROT, np.nonzero(view.labels == Label.ROT), confidence)
    scores = confidence_map(Path(), [replace(view, marks=(mark,))])
    labels = label_mask([view])
    assert (labels >= FIRST_DEFECT).any()
    assert np.array_equal(scores >= OWN_LEVEL, (labels >= FIRST_DEFECT) & drawn)
    assert np.array_equal(scores > 0, labels > 0)
