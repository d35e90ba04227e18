"""The default segmenter: a network labels each pixel of a fruit, and tells its pose."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from pydantic import ValidationError

from pomograde.core.apple import LIKELY
from pomograde.core.arrays import Bytes, Floats
from pomograde.core.errors import PomogradeError
from pomograde.core.labels import DEFECTS, Label
from pomograde.core.photo import Photo, Window
from pomograde.core.view import Flag, Outline, Pose, View
from pomograde.segment.exposure import level_exposure
from pomograde.segment.marks import find_marks
from pomograde.segment.model_file import ModelFile, skin_model_path
from pomograde.segment.orientation import Orientation
from pomograde.segment.skin_spec import FORMAT_1, SkinSpec
from pomograde.segment.snake import refine_outline

MARGIN = 0.06
"""The share of the fruit's extent that a crop leaves free on each side."""

_GROUPS = (
    np.s_[Label.SOUND :],
    np.s_[Label.CAVITY : Label.CAVITY + 1],
    np.s_[Label.COVERED : Label.COVERED + 1],
    np.s_[-len(DEFECTS) :],
)
"""The network's maps that add up to fruit, cavity, covered skin and any defect."""
_STALK_WIDTH = 0.094
"""Of the crop. Whatever is thinner is opened away from the fruit's body."""
_LEAST_SHARE = 0.15
"""Of the crop. Less is no fruit: a whole one fills over 0.6."""
_GLARE_LEVEL = 247


def skin_input(rgb: Bytes) -> Bytes:
    """A crop as the network takes it."""
    return level_exposure(rgb, border=0.2)


@dataclass(frozen=True, slots=True, eq=False)
class Prediction:
    """What the network says of one fruit, before any threshold. Maps are probabilities."""

    outline: Outline
    window: Window
    rgb: Bytes
    body: Bytes
    """1 inside the outline. It and the next three maps have the size of `rgb`."""
    cavity: Floats
    covered: Floats
    defect: Floats
    kinds: Floats
    """One map for each of `DEFECTS`, at half the size."""
    own_kinds: dict[str, Floats]
    """The score of each of the user's kinds, at half the size."""
    pose: Pose | None
    apple_log_odds: float


class NetworkSegmenter:
    """A `Segmenter` that runs ``accurate``, ``fast`` or a skin model's file."""

    def __init__(self, model: str | Path = "accurate") -> None:
        self.path = skin_model_path(model)
        self.network = ModelFile(self.path, "skin")
        self.identity = self.network.sha256
        settings = self.network.settings
        try:
            old = settings["format_version"] == 1
            self.spec = FORMAT_1 if old else SkinSpec.model_validate(settings)
        except ValidationError as error:
            raise PomogradeError(f"{self.path} has faulty settings: {error}") from error

    def __call__(self, photo: Photo, start: Outline) -> View | None:
        """The view of the fruit near `start`; None if that is no apple."""
        found = self.predict(photo, start)
        if found is None or found.apple_log_odds < self.spec.apple_above:
            return None
        marks = find_marks(found.defect, found.kinds, found.rgb, self.spec.marks, found.own_kinds)
        labels = found.body.copy()
        glare = cv2.inRange(found.rgb, (_GLARE_LEVEL,) * 3, (255,) * 3) > 0
        labels[((found.covered > 0.5) | glare) & found.body.view(bool)] = Label.COVERED
        labels[found.cavity > 0.5] = Label.CAVITY
        for mark in marks:
            if mark.confidence >= LIKELY:
                labels[mark.pixels_yx] = mark.kind
        doubtful = found.apple_log_odds < self.spec.sure_apple_above
        return View(
            image=photo.name,
            photo_wh=photo.size_wh,
            outline=found.outline,
            window=found.window,
            rgb=found.rgb,
            labels=labels,
            marks=marks,
            pose=found.pose,
            flags=frozenset({Flag.DOUBTFUL} if doubtful else ()),
        )

    def predict(self, photo: Photo, start: Outline) -> Prediction | None:
        """Run the network; twice if `start` framed the fruit badly. None if it sees no fruit."""
        size, points_xy, widest_px = self.spec.input_px, start.points_xy, 0.0
        for _ in range(2):
            window = Window.around(points_xy, MARGIN)
            widest_px = max(widest_px, window.side_px)
            rgb = photo.crop(window, size)
            orientation = Orientation.of(rgb)
            outputs = self.network(skin_input(orientation.apply(rgb)))
            probabilities = _softmax(outputs["labels"][: len(Label)])
            # A matrix product would round differently with each number of BLAS threads.
            groups = np.array([orientation.undo(probabilities[g].sum(axis=0)) for g in _GROUPS])
            # Enlarged, a scrap of a red bottle looks like skin. It is still only a scrap.
            edge_xy = _body_edge(groups[0], _LEAST_SHARE * (widest_px / window.side_px) ** 2)
            if edge_xy is None:
                return None
            points_xy = window.to_photo(edge_xy, size // 2)
            if _is_framed(edge_xy, size // 2):
                break
        outline = refine_outline(photo, Outline(points_xy), reach=0.05)
        # The snake has settled what is fruit, so at the rim a defect need not beat the background.
        groups[3] /= groups[0] + 1e-3
        cavity, covered, defect = (cv2.resize(group, (size, size)) for group in groups[1:])
        body = window.fill(outline.points_xy, size)
        own_maps = orientation.undo(outputs["labels"][len(Label) :])
        return Prediction(
            outline=outline,
            window=window,
            rgb=rgb,
            body=body,
            cavity=cavity,
            covered=covered,
            defect=defect * body,
            kinds=orientation.undo(probabilities[-len(DEFECTS) :]),
            own_kinds=dict(zip(self.spec.own_kinds, own_maps, strict=True)),
            pose=_pose(outputs["axis"], orientation),
            apple_log_odds=float(outputs["apple"]),
        )


def _softmax(logits: Floats) -> Floats:
    odds = cv2.exp((logits - logits.max(axis=0)).reshape(len(logits), -1))
    odds /= odds.sum(axis=0)
    return odds.reshape(logits.shape)


def _body_edge(fruit: Floats, least_share: float) -> Floats | None:
    """The edge of the largest piece of fruit, without its stalk; None if it is too small."""
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(_STALK_WIDTH * len(fruit)) | 1,) * 2)
    mask = cv2.morphologyEx((fruit > 0.5).view(np.uint8), cv2.MORPH_OPEN, kernel)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    contour = max(contours, key=cv2.contourArea, default=None)
    if contour is None or cv2.contourArea(contour) < least_share * mask.size:
        return None
    # OpenCV goes anticlockwise, through the centres of the outermost pixels.
    points = contour[::-1, 0].astype(float)
    points = cv2.blur(np.concatenate([points[-2:], points, points[:2]]), (1, 5))[2:-2]
    outwards = points - points.mean(axis=0)
    return points + 0.5 * outwards / np.hypot(*outwards.T)[:, None]


def _is_framed(edge_xy: Floats, size: int) -> bool:
    """Whether the fruit fills the crop about as it did in training."""
    low, high = edge_xy.min(axis=0), edge_xy.max(axis=0)
    return bool(low.min() > 0 and high.max() < size - 1 and (high - low).max() > 0.76 * size)


def _pose(output: Floats, orientation: Orientation) -> Pose | None:
    """The axis from its products, which stay right when the ends look alike; None if unsure."""
    xx, yy, zz = output[3:6]
    xy, xz, yz = output[6:9] / 2
    _, strengths, axes = cv2.eigen(np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]], float))
    if strengths[0, 0] - strengths[1, 0] < 0.15:
        return None
    axis = axes[0] if axes[0] @ output[:3] >= 0 else -axes[0]
    x, y = orientation.undo_vectors(axis[:2]).tolist()
    return Pose((x, y, float(axis[2])))
