"""The frames that show each fruit of a video, with nothing drawn on them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pomograde.core.arrays import Bytes
from pomograde.core.photo import Photo
from pomograde.core.view import Outline
from pomograde.line.frame_processor import FinishedTrack, FrameProcessor
from pomograde.line.io.frames import Source
from pomograde.line.io.sources import open_source
from pomograde.segment.detector import StarDistDetector
from pomograde.segment.protocols import Detector

_KEPT, _FADED = 1.2, 1.35
"""In radii from a fruit's centre: how far `alone` keeps the frame, and where nothing is left."""


class Keyframe(NamedTuple):
    """One fruit in one frame."""

    photo: Photo
    """The whole frame, named ``video#number``. Fruit in the same frame share it."""
    outline: Outline
    """The detector's rough outline of the fruit, as `Grader.segment` takes it."""

    def alone(self) -> Bytes:
        """The frame with all but this fruit painted over, in the colour around the fruit.

        Size and position stay as they were, so the camera's profile still applies.
        """
        rgb, radius_px = self.photo.rgb, self.outline.diameter_px / 2
        centre_xy = self.outline.points_xy.mean(axis=0)
        left, top = np.maximum(centre_xy - _FADED * radius_px, 0).astype(int)
        right, bottom = (centre_xy + _FADED * radius_px + 2).astype(int)
        part = rgb[top:bottom, left:right]
        y, x = np.indices(part.shape[:2], np.float32)
        radii = np.hypot(x + left - centre_xy[0], y + top - centre_xy[1]) / radius_px
        around = part[radii > min(_KEPT, 0.9 * radii.max())]
        plain = np.tile(np.median(around, axis=0).astype(np.uint8), (*rgb.shape[:2], 1))
        kept = np.clip((_FADED - radii) / (_FADED - _KEPT), 0, 1).astype(np.float32)
        there = plain[top:bottom, left:right]
        there[:] = cv2.blendLinear(part, there, kept, 1 - kept)
        return plain


def fruit_keyframes(
    video: Path | str | Source, views: int = 6, detector: Detector | None = None
) -> Iterator[list[Keyframe]]:
    """Track the fruit of a video as the line does, and yield the keyframes of each.

    Args:
        video: A video file, or any other source of a `Line`.
        views: The most keyframes for a fruit, 2 or more. They are evenly spread along its path.
        detector: Finds the fruit, in place of the shipped network.

    Yields:
        One list for each fruit that was whole in the picture, in the order in which they leave.

    Example:
        >>> for keyframes in fruit_keyframes("belt.mp4"):  # doctest: +SKIP
        ...     views = [grader.segmenter(photo, outline) for photo, outline in keyframes]
    """
    return (fruit.views for fruit in tracked_fruit(video, views, detector) if fruit.views)


def tracked_fruit(
    video: Path | str | Source, views: int, detector: Detector | None
) -> Iterator[FinishedTrack[Keyframe]]:
    """As `fruit_keyframes`, but with each fruit's track."""
    source = open_source(video) if isinstance(video, Path | str) else video
    processor = FrameProcessor(detector or StarDistDetector(), keyframes_of, source.name, views)
    for frame in filter(None, source):
        yield from processor.process(frame)
    yield from processor.finish()


def keyframes_of(photo: Photo, outlines: list[Outline]) -> list[Keyframe]:
    """A keyframe for each of these fruit."""
    return [Keyframe(photo, outline) for outline in outlines]
