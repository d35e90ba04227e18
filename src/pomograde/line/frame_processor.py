"""The work on each frame: detect, track, and choose the keyframes."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Generic, TypeVar

from pomograde.core.photo import Photo
from pomograde.core.view import Outline
from pomograde.line.io.frames import Frame
from pomograde.line.result import BeltPosition
from pomograde.line.tracking.detections import FrameDetector, sharpness
from pomograde.line.tracking.keyframes import add_frame, is_due, is_due_between, is_sharp
from pomograde.line.tracking.tracker import Tracker
from pomograde.line.tracking.tracks import Belt, Track
from pomograde.segment.protocols import Detector

V = TypeVar("V")
"""What the caller keeps of one fruit in one keyframe."""

_BREAK_S = 1
"""After this long without a frame, the tracker cannot predict where the fruit are."""


@dataclass(frozen=True, slots=True, eq=False)
class FinishedTrack(Generic[V]):
    """A fruit that is leaving the picture, with all that is needed to sort it."""

    track: Track
    belt: Belt
    views: list[V]
    """One for each of the track's `keyframe_centres`."""
    place: BeltPosition
    arrived: float
    """When the frame of `place` came, by `time.monotonic`."""
    left: float
    """When the track was closed. This is after `arrived` if it was lost, or the source ended."""


class FrameProcessor(Generic[V]):
    """Tracks the fruit, and chooses up to `views` keyframes for each.

    `take` is given each keyframe with the outlines of its chosen fruit. It returns what to keep
    for each of them. `admits` is asked once for each fruit, before its first keyframe. A fruit
    that it refuses gets none.
    """

    def __init__(
        self,
        detector: Detector,
        take: Callable[[Photo, list[Outline]], Sequence[V]],
        name: str,
        views: int,
        lanes: int = 1,
        direction: str | None = None,
        admits: Callable[[], bool] = lambda: True,
    ) -> None:
        self._take, self._name, self._views, self._lanes = take, name, views, lanes
        self._locator, self._detector = detector, FrameDetector(detector)
        self._direction, self._admits = direction, admits
        self.tracker = Tracker((0, 0))
        self.dropped_frames = 0
        self.shed = False
        """Whether a fruit was refused in the last frame."""
        self.complete: dict[Track, list[V]] = {}
        """The fruit that got the last of their views in the last frame, with all of these."""
        self._taken: dict[Track, list[V]] = defaultdict(list)
        self._last: Frame | None = None
        self._last_with_fruit: Frame | None = None
        self._frame_s = 0.0

    def process(self, frame: Frame) -> list[FinishedTrack[V]]:
        """Take the next frame, and return the fruit that leave with it."""
        photo = Photo.from_array(frame.rgb, f"{self._name}#{frame.number}")
        finished = self._restart(photo) if photo.size_wh != self.tracker.belt.size_wh else []
        frames, broken = self._frame_gap(frame)
        self.shed, self.complete = False, {}
        detections = self._detector(photo)
        leaving = self.tracker.update(detections, frames, broken=broken)
        if detections:
            tracks = [t for t in self.tracker.tracks if not t.closed or t in leaving]
            self._select_keyframes(photo, tracks)
        # A lost track has its position from the last frame that showed fruit.
        followed = set(self.tracker.tracks)
        for track in leaving:
            last = frame if track in followed else self._last_with_fruit or frame
            finished.append(self._finished(track, last, frame.arrived))
        for track in self._taken.keys() - followed:
            del self._taken[track]
        if detections:
            self._last_with_fruit = frame
        return finished

    def finish(self) -> list[FinishedTrack[V]]:
        """The fruit that are still in view."""
        last, now = self._last_with_fruit, time.monotonic()
        return [self._finished(track, last, now) for track in self.tracker.finish()] if last else []

    def _restart(self, photo: Photo) -> list[FinishedTrack[V]]:
        """Start on frames of a new size."""
        finished = self.finish()
        self.tracker = Tracker(photo.size_wh, self._direction)
        self._detector = FrameDetector(self._locator)
        return finished

    def _frame_gap(self, frame: Frame) -> tuple[int, bool]:
        """The number of frames since the previous one, and whether there was a break between."""
        last, self._last = self._last, frame
        if last is None:
            return 1, False
        frames = frame.number - last.number
        self.dropped_frames += frames - 1
        each_s = (frame.time_s - last.time_s) / frames
        stalled = self._frame_s and each_s > max(_BREAK_S, 3 * self._frame_s)
        if stalled or frame.breaks != last.breaks:
            return frames, True
        self._frame_s = 0.9 * (self._frame_s or each_s) + 0.1 * each_s
        return frames, False

    def _select_keyframes(self, photo: Photo, tracks: list[Track]) -> None:
        belt, views, chosen = self.tracker.belt, self._views, []
        for track in tracks:
            detection, step_px = track.whole_detection(belt), self.tracker.step_px(track)
            if track.shed or not detection or not is_sharp(track, sharpness(photo.rgb, detection)):
                continue
            if is_due(track, belt, step_px, views):
                if not track.keyframe_centres and not self._admits():
                    track.shed = self.shed = True
                    continue
                chosen.append((track, detection.outline))
            elif is_due_between(track, belt, step_px, views):
                add_frame(track, belt, views, photo, detection.outline, is_keyframe=False)
        if not chosen:
            return
        taken = self._take(photo, [outline for _, outline in chosen])
        for (track, outline), view in zip(chosen, taken, strict=True):
            track.keyframe_centres.append(track.centre)
            add_frame(track, belt, views, photo, outline, is_keyframe=True)
            self._taken[track].append(view)
            if len(self._taken[track]) == views:
                self.complete[track] = self._taken[track]

    def _finished(self, track: Track, frame: Frame, left: float) -> FinishedTrack[V]:
        belt, lanes = self.tracker.belt, self._lanes
        arrived = datetime.now(UTC) - timedelta(seconds=time.monotonic() - frame.arrived)
        place = BeltPosition(
            frame=frame.number,
            time_s=frame.time_s,
            time=arrived.isoformat(timespec="milliseconds"),
            lane=min(max(int(belt.across(track.centre) / belt.width_px * lanes), 0), lanes - 1) + 1,
            position_px=round(belt.along(track.centre), 1),
            across_px=round(belt.across(track.centre), 1),
            speed_px_s=round(
                self.tracker.step_px(track) / self._frame_s if self._frame_s else 0, 1
            ),
        )
        return FinishedTrack(
            track, replace(belt), self._taken.pop(track, []), place, frame.arrived, left
        )
