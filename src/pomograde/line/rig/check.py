"""Run a rig's video through the line, and look closely at some of its fruit."""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from pomograde.core.apple import Apple
from pomograde.core.arrays import Bytes
from pomograde.core.errors import PomogradeError
from pomograde.core.photo import Photo, Window
from pomograde.core.view import View
from pomograde.grader import Grader, Settings
from pomograde.line.clean_views import tracked_fruit
from pomograde.line.io.frames import Frame
from pomograde.line.io.sources import VideoFile, open_video
from pomograde.line.options import LineOptions
from pomograde.line.result import FruitResult
from pomograde.line.rig import findings
from pomograde.line.rig.colour_cast import CROP_PX, ColourCast
from pomograde.line.rig.findings import RigFinding
from pomograde.line.runner import Line, line_settings
from pomograde.line.tracking.keyframes import rolled_views

_CLOSE_LOOKS = 30
_TURN_LOOKS, _TURN_VIEWS = 12, 16
"""The turn is measured on more views than the line takes, because small steps register best."""


def check_rig(
    video: Path, again: Path | None, settings: Settings, options: LineOptions
) -> Iterator[RigFinding]:
    """The findings, each as soon as it is known. `again` shows the same fruit a second time."""
    runs = [_TimedVideo(open_video(path)) for path in (video, again) if path]
    grader = Grader(line_settings(settings))
    apples, crops = _look_closely(video, grader, options.views, _CLOSE_LOOKS)
    yield findings.size(apples)
    yield findings.blur(apples)
    yield findings.exposure(apples)
    yield findings.colour(ColourCast.of(crops))
    yield findings.turn(_look_closely(video, grader, _TURN_VIEWS, _TURN_LOOKS)[0])
    yield findings.coverage(apples, options.views)
    first = runs[0].sort(settings, options)
    yield findings.tracking(first.crossed())
    yield findings.rate(len(first.results), first.video_s, first.took_s)
    if again:
        yield findings.repeatability(first.results, runs[1].sort(settings, options).results)


def _look_closely(
    video: Path, grader: Grader, views: int, most: int
) -> tuple[list[Apple], list[Bytes]]:
    """The first apples that have more than one view, and a crop of each view."""
    apples: list[Apple] = []
    crops: list[Bytes] = []
    tracked = (one for one in tracked_fruit(video, views, grader.detector) if len(one.views) > 1)
    for fruit in islice(tracked, most):
        found = [grader.segment(one.photo, [one.outline], search=False)[0] for one in fruit.views]
        if any(found):
            seen = rolled_views(fruit.track.frames, found)
            apples.append(grader.measure("", seen))
            crops += map(_tight_crop, seen)
    if not apples:
        raise PomogradeError(
            f"no apple moves through {video.name}. Each must be wholly in the picture for "
            "several frames, well lit, sharp, and at least a 24th of the picture wide"
        )
    return apples, crops


def _tight_crop(view: View) -> Bytes:
    points_xy = view.window.to_crop(view.outline.points_xy, len(view.rgb))
    return Photo.from_array(view.rgb).crop(Window.around(points_xy, 0), CROP_PX)


class _TimedVideo:
    """A video as the source of a line, timed from its first frame to its last result."""

    live, recorded = False, True

    def __init__(self, video: VideoFile) -> None:
        self._video, self.name = video, video.name
        self.results: list[FruitResult] = []
        self.video_s = self.took_s = self._started = 0.0

    def __iter__(self) -> Iterator[Frame]:
        self._started = time.perf_counter()
        for frame in filter(None, self._video):
            self.video_s = (frame.number + 1) / self._video.fps
            yield frame
        self._note_time()

    def sort(self, settings: Settings, options: LineOptions) -> "_TimedVideo":
        with TemporaryDirectory() as folder:
            Line(self, folder, settings, options, on_result=self._take).run()
        if self._video.shortfall:
            raise PomogradeError(f"{self.name} is damaged or cut short: {self._video.shortfall}")
        return self

    def crossed(self) -> list[FruitResult]:
        """The results, less those of fruit that were in view in the first or the last frame."""

        def entered_and_left(result: FruitResult) -> bool:
            place = result.place
            entered = place.speed_px_s * place.time_s >= place.position_px
            return entered and place.time_s < self.video_s - 1.5 / self._video.fps

        return list(filter(entered_and_left, self.results))

    def _take(self, result: FruitResult) -> None:
        self.results.append(result)
        self._note_time()

    def _note_time(self) -> None:
        self.took_s = time.perf_counter() - self._started
