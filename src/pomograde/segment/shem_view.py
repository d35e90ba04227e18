"""The training-free method: snake, L*a*b* and SHEM, for green and yellow fruit."""

import cv2
import numpy as np

from pomograde.core.labels import Label
from pomograde.core.photo import Photo, Window
from pomograde.core.view import Flag, Mark, Outline, View
from pomograde.imaging.colour import rgb_to_lab
from pomograde.segment.shem import shem
from pomograde.segment.snake import refine_outline

SIZE = 128


def shem_view(photo: Photo, start: Outline) -> View:
    """Outline the fruit near `start` and label its skin."""
    outline = refine_outline(photo, start)
    window = Window.around(outline.points_xy)
    rgb = photo.crop(window, SIZE)
    labels = np.zeros((SIZE, SIZE), np.uint8)
    corners = np.rint(window.to_crop(outline.points_xy, SIZE) * 16).astype(np.int32)
    cv2.fillPoly(labels, [corners], (int(Label.SOUND),), shift=4)
    redness = rgb_to_lab(rgb)[..., 1]
    mixture = shem(redness[labels > 0], tolerance=1e-3)
    low, high = sorted(mixture.means)
    marks = []
    if low < 15 and high - low > 15:
        defect = (redness > (low + high) / 2) & (labels > 0)
        count, regions = cv2.connectedComponents(defect.astype(np.uint8))
        for index in range(1, count):
            rows, columns = np.nonzero(regions == index)
            if len(rows) > 8:
                labels[rows, columns] = Label.OTHER_BLEMISH
                marks.append(Mark(Label.OTHER_BLEMISH, (rows, columns), 0.9))
    flags = frozenset({Flag.SKIN_COLOUR} if low >= 15 else ())
    return View(photo.name, photo.size_wh, outline, window, rgb, labels, tuple(marks), None, flags)
