"""From frames to fruit that have passed, with their views on the way to being graded."""

import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from pomograde.core.photo import Photo
from pomograde.grader import Grader
from pomograde.line.choosing import is_due, is_sharp
from pomograde.line.frames import Frame, Source
from pomograde.line.options import LineOptions
from pomograde.line.result import Place
from pomograde.line.spots import Spotter, sharpness
from pomograde.line.tracker import Tracker
from pomograde.line.tracks import Belt, Track
from pomograde.line.workers import Seen, Workers

_BREAK_S = 1
"""After so long without a frame the belt may have done anything."""


class Look(NamedTuple):
    """One view of a fruit, among those that were asked of a frame."""

    views: Future[list[Seen | None]]
    number: int
    at: complex


@dataclass(frozen=True, slots=True, eq=False)
class Passage:
    """A fruit that has had its last frame."""

    track: Track
    belt: Belt
    looks: list[Look]
    place: Place
    arrived: float
    """When the frame of `place` came, by `time.monotonic`."""
    left: float
    """When it was known to have left: later only where it was lost, or the source ended."""


class Watcher:
    """Tracks the fruit, and gives the workers the best views."""

    def __init__(
        self, grader: Grader, workers: Workers, source: Source, options: LineOptions
    ) -> None:
        self._grader, self._workers, self._source, self._options = grader, workers, source, options
        self._spotter = Spotter(grader.locator)
        self.tracker = Tracker((0, 0))
        self.dropped_frames = 0
        self.behind = False
        """Whether views of the last frame were put off, as the workers were busy."""
        self._looks: dict[Track, list[Look]] = {}
        self._busy: set[Future[list[Seen | None]]] = set()
        self._last: Frame | None = None
        self._last_with_fruit: Frame | None = None
        self._frame_s = 0.0

    def watch(self, frame: Frame) -> list[Passage]:
        """Take the next frame, and return the fruit that leave with it."""
        photo = Photo.from_array(frame.rgb, f"{self._source.name}#{frame.number}")
        passages = self._begin(photo) if photo.size_wh != self.tracker.belt.size_wh else []
        frames, broken = self._time(frame)
        self.behind = False
        spots = self._spotter(photo)
        leaving = self.tracker.update(spots, frames, broken=broken)
        if spots:
            self._choose(photo, [t for t in self.tracker.tracks if not t.closed or t in leaving])
        # Fruit that the tracker has given up are where an earlier frame left them.
        followed = set(self.tracker.tracks)
        for track in leaving:
            last = frame if track in followed else self._last_with_fruit or frame
            passages.append(self._passage(track, last, frame.arrived))
        self._looks = {track: looks for track, looks in self._looks.items() if track in followed}
        if spots:
            self._last_with_fruit = frame
        return passages

    def finish(self) -> list[Passage]:
        """The fruit that are still in view."""
        last, now = self._last_with_fruit, time.monotonic()
        return [self._passage(track, last, now) for track in self.tracker.finish()] if last else []

    def _begin(self, photo: Photo) -> list[Passage]:
        """Start on frames of a new size. A profile that is for another size raises its error."""
        passages = self.finish()
        if self._grader.profile:
            self._grader.profile.ground_for(photo)
        self.tracker, self._spotter = Tracker(photo.size_wh), Spotter(self._grader.locator)
        return passages

    def _time(self, frame: Frame) -> tuple[int, bool]:
        """How many frames on this one is, and whether there was a break before it."""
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

    def _choose(self, photo: Photo, tracks: list[Track]) -> None:
        belt, views = self.tracker.belt, self._options.views
        chosen = [
            (track, spot.outline)
            for track in tracks
            if (spot := track.whole_spot(belt))
            and is_sharp(track, sharpness(photo.rgb, spot))
            and is_due(track, belt, self.tracker.step_px(track), views)
        ]
        if not chosen:
            return
        self._busy = {task for task in self._busy if not task.done()}
        if len(self._busy) >= 2 * self._workers.size:
            if self._source.live:
                self.behind = True
                for track, _ in chosen:
                    track.put_off = True
                return
            wait(self._busy, return_when=FIRST_COMPLETED)
        task = self._workers.look(photo, [outline for _, outline in chosen])
        self._busy.add(task)
        for number, (track, _) in enumerate(chosen):
            track.viewed_at.append(track.at)
            self._looks.setdefault(track, []).append(Look(task, number, track.at))

    def _passage(self, track: Track, frame: Frame, left: float) -> Passage:
        belt, lanes = self.tracker.belt, self._options.lanes
        arrived = datetime.now(UTC) - timedelta(seconds=time.monotonic() - frame.arrived)
        place = Place(
            frame=frame.number,
            time_s=frame.time_s,
            time=arrived.isoformat(timespec="milliseconds"),
            lane=min(max(int(belt.across(track.at) / belt.width_px * lanes), 0), lanes - 1) + 1,
            position_px=round(belt.along(track.at), 1),
            across_px=round(belt.across(track.at), 1),
            speed_px_s=round(
                self.tracker.step_px(track) / self._frame_s if self._frame_s else 0, 1
            ),
        )
        return Passage(track, replace(belt), self._looks.pop(track, []), place, frame.arrived, left)
