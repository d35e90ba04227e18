"""Results as labels that people can correct in LabelMe or any tool that reads COCO."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TextIO

import cv2
import numpy as np

from pomograde.core.arrays import Floats
from pomograde.core.labels import Label
from pomograde.core.view import View

APPLE = "apple"
_PARTS = [label for label in Label if label > Label.SOUND]
_CATEGORIES = [APPLE, *(label.text for label in _PARTS)]
_ZOOM = 4


def labelme(views: Sequence[View], image_path: str | None = None) -> dict[str, Any]:
    """The views of one photo as a LabelMe document.

    `image_path` leads from the document to the photo; by default they lie side by side.
    """
    width, height = views[0].photo_wh
    return {
        "version": "5.5.0",
        "flags": {},
        "shapes": [
            {
                "label": name,
                # Both formats put the corner of the first pixel at 0, not its centre.
                "points": np.clip(points_xy + 0.5, 0, (width, height)).round(1).tolist(),
                "group_id": number,
                "shape_type": "polygon",
                "flags": {},
            }
            for number, view in enumerate(views, 1)
            for name, points_xy in _polygons(view)
        ],
        "imagePath": image_path or views[0].image.rpartition("/")[2],
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
    }


def _polygons(view: View) -> Iterator[tuple[str, Floats]]:
    """The fruit, then its parts from large to small, so that one inside another lies on top."""
    yield APPLE, view.outline.points_xy
    parts = []
    for label in _PARTS:
        mask = (view.labels == label).view(np.uint8)
        if mask.any():
            # Contours run through the centres of pixels; on finer ones they lose less area.
            fine = cv2.resize(mask, None, fx=_ZOOM, fy=_ZOOM, interpolation=cv2.INTER_NEAREST)
            rings, _ = cv2.findContours(fine, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            parts += [(label.text, _simplified(ring)) for ring in rings]
    for name, ring in sorted(parts, key=lambda part: -cv2.contourArea(part[1])):
        yield name, view.window.to_photo(ring[:, 0], _ZOOM * len(view.labels))


def _simplified(ring: Floats) -> Floats:
    fewer = cv2.approxPolyDP(ring, 0.7 * _ZOOM, closed=True)
    return fewer if len(fewer) > 5 else ring


def write_coco(documents: Iterable[dict[str, Any]], file: TextIO) -> None:
    """Write LabelMe documents as one COCO file, holding only one of them in memory."""
    categories = [{"id": number, "name": name} for number, name in enumerate(_CATEGORIES, 1)]
    file.write(f'{{"info": {{}}, "categories": {json.dumps(categories)}, "images": [')
    count = 0
    with tempfile.TemporaryFile("w+", encoding="utf-8") as annotations:
        for image_id, document in enumerate(documents, 1):
            image = {
                "id": image_id,
                "file_name": document["imagePath"],
                "width": document["imageWidth"],
                "height": document["imageHeight"],
            }
            file.write((",\n" if image_id > 1 else "\n") + json.dumps(image))
            for shape in document["shapes"]:
                count += 1
                annotation = {"id": count, "image_id": image_id, **_annotation(shape)}
                annotations.write((",\n" if count > 1 else "\n") + json.dumps(annotation))
        file.write('],\n"annotations": [')
        annotations.seek(0)
        shutil.copyfileobj(annotations, file)
    file.write("]}\n")


def _annotation(shape: dict[str, Any]) -> dict[str, Any]:
    points = np.array(shape["points"])
    return {
        "category_id": _CATEGORIES.index(shape["label"]) + 1,
        "segmentation": [points.ravel().tolist()],
        "area": round(cv2.contourArea(points.astype(np.float32)), 1),
        "bbox": [*points.min(axis=0).tolist(), *np.ptp(points, axis=0).round(1).tolist()],
        "iscrowd": 0,
    }
