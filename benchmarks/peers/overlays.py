"""A sheet of one method's marks, to check by eye that it was set up fairly."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from pomograde.evaluation.labelled import Truth
from pomograde.imaging.decode import read_photo

_TILE_PX, _ACROSS = 200, 8
_FRUIT, _MARK, _DEFECT, _UNSURE = (255, 255, 255), (255, 255, 0), (255, 0, 255), (150, 150, 150)


def write_sheet(
    path: Path, maps: Sequence[np.ndarray], truths: Sequence[Truth], level: int
) -> None:
    """The fruit in white, marks in cyan, true defects in magenta and unsure ones in grey."""
    sheet = np.zeros((-(-len(maps) // _ACROSS) * _TILE_PX, _ACROSS * _TILE_PX, 3), np.uint8)
    for index, (scores, truth) in enumerate(zip(maps, truths, strict=True)):
        bgr = cv2.cvtColor(read_photo(truth.path).rgb, cv2.COLOR_RGB2BGR)
        for boxes, colour in ((truth.unsure_boxes, _UNSURE), (truth.defect_boxes or (), _DEFECT)):
            for corners in np.round(boxes).astype(int).reshape(-1, 2, 2):
                cv2.rectangle(bgr, *corners, colour, 4)
        for low, colour in ((1, _FRUIT), (level, _MARK)):
            mask = (scores >= low).view(np.uint8)
            rings, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            cv2.polylines(bgr, rings, True, colour, 5)
        spare = max(bgr.shape[1] - bgr.shape[0], 0) // 2
        top, left = (_TILE_PX * place for place in divmod(index, _ACROSS))
        sheet[top : top + _TILE_PX, left : left + _TILE_PX] = cv2.resize(
            bgr[:, spare : spare + len(bgr)], (_TILE_PX, _TILE_PX), interpolation=cv2.INTER_AREA
        )
    cv2.imencode(".png", sheet)[1].tofile(path)
