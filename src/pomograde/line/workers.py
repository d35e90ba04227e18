"""The line's two tasks for worker processes: segment a keyframe, and grade a fruit from its views.

Threads would be slower, because half of the work holds Python's global lock. Views return to the
parent between the two tasks, so any idle worker can take the second, and a crash loses one task.
"""

import pickle
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from pomograde.core.arrays import Bytes
from pomograde.core.photo import Photo, Window
from pomograde.core.verdict import REJECT, REVIEW, Graded
from pomograde.core.view import Flag, Outline, View
from pomograde.grader import Grader
from pomograde.line.admission import Admission
from pomograde.line.board import BOARD_EVERY_S
from pomograde.line.futures import Continuation
from pomograde.line.options import LineOptions
from pomograde.line.result import RejectPictures
from pomograde.line.tracking.keyframes import rolled_views
from pomograde.line.tracking.tracks import TrackFrame
from pomograde.measure.registration.rolling import Thumbnail
from pomograde.reports.overlay import overlay
from pomograde.reports.pictures import fruit_picture
from pomograde.runtime.pool import WorkerPool
from pomograde.runtime.worker import GraderSpec, load_grader
from pomograde.simulate import Camera, Placed, facing, make_fruit, render

T = TypeVar("T")

_MARGIN = 0.25
"""Sent around each fruit, as a share of its width, so that its rough outline can be corrected."""

GradeTaskResult = tuple[Graded, RejectPictures | None, bytes | None]
"""A fruit, and the `pictures` and the `sample` of its `SortedFruit`."""


class _FramePatches(NamedTuple):
    """The parts of a frame that show the fruit."""

    shape: tuple[int, ...]
    pieces: list[tuple[tuple[slice, slice], Bytes]]

    def pasted(self) -> Bytes:
        rgb = np.zeros(self.shape, np.uint8)
        for part, piece in self.pieces:
            rgb[part] = piece
        return rgb


class PackedView(NamedTuple):
    """A pickled view. The parent passes it on unopened, which saves a millisecond."""

    pickled: bytes
    hidden: bool

    @classmethod
    def of(cls, view: View) -> "PackedView":
        """Pack a view."""
        return cls(pickle.dumps(view, pickle.HIGHEST_PROTOCOL), Flag.HIDDEN in view.flags)


class PendingView(NamedTuple):
    """A view that a worker is segmenting: entry `number` of the task `views`."""

    views: Future[list[PackedView | None]]
    number: int
    outline: Outline
    photo: Photo | None
    """Its frame, if frames are kept."""

    def result(self) -> PackedView | None:
        """Wait for the view. None if it shows no apple."""
        return self.views.result()[self.number]


def mostly_hidden(views: Sequence[PackedView | None]) -> bool:
    """Whether the views have a notched outline, as two fruit do that are taken for one."""
    hidden = [view.hidden for view in views if view]
    return sum(hidden) > len(hidden) / 2


class GradingWorkers:
    """A pool in which each worker has a copy of one `Grader`.

    `deadline_s` is None for a recording, which waits for the workers.
    """

    def __init__(
        self, pool: WorkerPool, grader: Grader, options: LineOptions, deadline_s: float | None
    ) -> None:
        self._pool, self.size, self._pictures = pool, pool.size, options.rejects_mb > 0
        self._spec, self.standard = GraderSpec.of(grader), grader.standard
        self._keep_frames, self._sample_due = options.save_views, 0.0
        self._segmenting: set[Future[list[PackedView | None]]] = set()
        # Each grades a rendered apple first, so that no real one waits for libraries to load.
        pool.warm_up(_warm_up, self._spec)
        self._admission = Admission(pool, options.views, deadline_s) if deadline_s else None

    def admits(self) -> bool:
        """Whether there is time for all the views of one more fruit."""
        return not self._admission or self._admission.admits()

    def segment(self, photo: Photo, outlines: Sequence[Outline]) -> list[PendingView]:
        """A view for each outline. For a recording, this waits while the workers are busy."""
        self._segmenting = {task for task in self._segmenting if not task.done()}
        if not self._admission and len(self._segmenting) >= 2 * self.size:
            wait(self._segmenting, return_when=FIRST_COMPLETED)
        pieces = [(part, photo.rgb[part]) for part in map(_surroundings, outlines)]
        # Sending all of a large frame that is mostly belt would make the task 50% slower.
        sparse = sum(piece.size for _, piece in pieces) < photo.rgb.size / 4
        frame = _FramePatches(photo.rgb.shape, pieces) if sparse else photo.rgb
        task = self._submit(len(outlines), _segment, photo.name, frame, outlines)
        self._segmenting.add(task)
        kept = photo if self._keep_frames else None
        return [PendingView(task, number, one, kept) for number, one in enumerate(outlines)]

    def grade(
        self, views: Sequence[PendingView], frames: Sequence[TrackFrame], *, doubled: bool
    ) -> Future[GradeTaskResult | None]:
        """Measure and judge a fruit as soon as its views are segmented; None if there are none.

        Pictures are made for reject, review, and fruit that lie on one another.
        """

        def submit() -> Future[GradeTaskResult] | None:
            packed = [pending.result() for pending in views]
            if not any(packed):
                return None
            if sample := time.monotonic() >= self._sample_due:
                self._sample_due = time.monotonic() + BOARD_EVERY_S
            wishes = self._pictures, doubled or mostly_hidden(packed), sample
            return self._submit(0, _grade, frames, packed, *wishes)

        return Continuation([pending.views for pending in views], submit).outcome

    def _submit(self, views: int, function: Callable[..., T], *arguments: object) -> Future[T]:
        task = self._pool.submit(function, self._spec, *arguments)
        if self._admission:
            self._admission.add(task, views)
        return task


def _surroundings(outline: Outline) -> tuple[slice, slice]:
    window = Window.around(outline.points_xy, _MARGIN)
    reach_px = window.side_px / 2
    rows, columns = (
        slice(max(round(centre - reach_px), 0), max(round(centre + reach_px), 0))
        for centre in (window.centre_y, window.centre_x)
    )
    return rows, columns


def _warm_up(spec: GraderSpec) -> None:
    grader, fruit, camera = load_grader(spec), make_fruit(0), Camera((160, 160), 700)
    scenes = [render([Placed(fruit, facing(90, azimuth))], camera) for azimuth in range(0, 160, 40)]
    grader.segmenter(scenes[0].photo(), scenes[0].sights[0].outline)
    views = [PackedView.of(scene.views()[0]) for scene in scenes]
    thumbnails = [Thumbnail.of(scene.photo(), scene.sights[0].outline, 1) for scene in scenes]
    frames = [TrackFrame(thumbnail, 0, is_keyframe=True) for thumbnail in thumbnails]
    # Once with a frame between the views and once without, as each builds tables of its own.
    for kept in (views, [*views[:2], None, *views[3:]]):
        _grade(spec, frames, kept, True, True, True)


def _segment(
    spec: GraderSpec, name: str, frame: Bytes | _FramePatches, outlines: Sequence[Outline]
) -> list[PackedView | None]:
    photo = Photo.from_array(frame.pasted() if isinstance(frame, _FramePatches) else frame, name)
    views = load_grader(spec).segment(photo, outlines, search=False)
    return [
        PackedView.of(view) if view and _stayed_on(outline, view) else None
        for outline, view in zip(outlines, views, strict=True)
    ]


def _stayed_on(outline: Outline, view: View) -> bool:
    """False if the segmenter moved to a neighbouring fruit, whose skin must not count here."""
    moved_xy = view.outline.points_xy.mean(axis=0) - outline.points_xy.mean(axis=0)
    return bool(np.hypot(*moved_xy) < 0.35 * view.outline.diameter_px)


def _grade(
    spec: GraderSpec,
    frames: Sequence[TrackFrame],
    packed: Sequence[PackedView | None],
    pictures: bool,
    rejected: bool,
    sample: bool,
) -> GradeTaskResult:
    views = [pickle.loads(view.pickled) if view else None for view in packed]
    graded = load_grader(spec).judge("the fruit", rolled_views(frames, views))
    bare = Graded(graded.apple, graded.verdict)
    rejected |= graded.verdict.grade in (REJECT, REVIEW)
    if not pictures or not (rejected or sample):
        return bare, None, None
    strip = cv2.cvtColor(np.hstack([overlay(view) for view in graded.views]), cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", strip, (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()
    kept = RejectPictures(fruit_picture(graded.apple, graded.views), jpeg) if rejected else None
    return bare, kept, jpeg if sample else None
