"""Keyframe selection: choose the frames that become a fruit's views, while it still passes.

A fruit turns as it travels, so views at even distances show different sides.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil
from statistics import median

from pomograde.core.photo import Photo
from pomograde.core.view import Outline, View
from pomograde.line.tracking.tracks import CLEARANCE, Belt, Track, TrackFrame
from pomograde.measure.registration.rolling import Thumbnail, follow_rolling

_BLURRED = 0.7
"""A frame with less than this share of the fruit's recent sharpness is skipped."""
_RECENT_FRAMES = 3
_WIDEST_GAP = 0.4
"""The share of its path over which a fruit may go unseen."""
_STEPS = 10
"""A fruit's rotation is followed in at least so many steps: 30° each, if it turns about once."""


def is_due(track: Track, belt: Belt, step_px: float, views: int) -> bool:
    """Whether this frame is the nearest to the next place from which a view is wanted."""
    taken = len(track.keyframe_centres)
    if track.returned or taken >= views:
        return False
    if not taken:
        return True
    first_px, last_px = _path(track, belt)
    spacing_px = (last_px - first_px) / (views - 1)
    previous_px, now_px = belt.along(track.keyframe_centres[-1]), belt.along(track.centre)
    if now_px - previous_px < 0.4 * spacing_px:
        return False
    if track.closed or last_px - now_px < (views - taken) * step_px:
        return True  # Every remaining frame is needed.
    # Take the last view a frame early, so that it is segmented before the fruit leaves.
    last_px -= max(1.5 * step_px, 0.25 * track.radius_px)
    wanted_px = max((last_px - previous_px) / (views - taken), 0.6 * spacing_px)
    if taken > 1:
        # Equal steps register best. So repeat the first step, if that ends at most a frame early.
        first_step_px = belt.forward(track.keyframe_centres[1] - track.keyframe_centres[0])
        if 0 < (wanted_px - first_step_px) * (views - taken) < 1.25 * step_px:
            wanted_px = first_step_px
    return now_px - previous_px + step_px / 2 >= wanted_px


def is_due_between(track: Track, belt: Belt, step_px: float, views: int) -> bool:
    """Whether this frame is wanted between two keyframes, to follow the fruit's rotation."""
    if track.returned or not 0 < len(track.keyframe_centres) < views or views > _STEPS:
        return False
    gone_px = belt.forward(track.centre - track.frames[-1].centre)
    return gone_px + step_px / 2 >= _step_spacing_px(track, belt, views)


def add_frame(
    track: Track, belt: Belt, views: int, photo: Photo, outline: Outline, *, is_keyframe: bool
) -> None:
    """Add this frame to the track's `frames`. It replaces one that came just before it."""
    frames, least_px = track.frames, _step_spacing_px(track, belt, views) / 2
    if frames and not frames[-1].is_keyframe and abs(track.centre - frames[-1].centre) < least_px:
        frames.pop()
    travel_px = abs(track.centre - frames[-1].centre) if frames else 0
    frames.append(TrackFrame(Thumbnail.of(photo, outline, travel_px), track.centre, is_keyframe))


def rolled_views(frames: Sequence[TrackFrame], views: Sequence[View | None]) -> list[View]:
    """`follow_rolling` for a track's `frames`. `views` has one entry for each keyframe."""
    places = (index for index, frame in enumerate(frames) if frame.is_keyframe)
    found = {place: view for place, view in zip(places, views, strict=True) if view}
    return follow_rolling(list(found.values()), [one.thumbnail for one in frames], list(found))


def is_sharp(track: Track, sharpness: float) -> bool:
    """Record a frame's sharpness. False if it is blurred and a later frame can be used instead."""
    recent = track.sharpness
    track.sharpness = [*recent, sharpness][-_RECENT_FRAMES:]
    return track.closed or not recent or sharpness >= _BLURRED * median(recent)


def covers_path(centres: list[complex], track: Track, belt: Belt, views: int) -> bool:
    """Whether views at these centres cover the fruit's path without a long gap."""
    if not centres or not belt.heading:
        return False
    first_px, last_px = _path(track, belt)
    stops = sorted([first_px, *map(belt.along, centres), last_px])
    widest_px = max(after - before for before, after in pairwise(stops))
    return widest_px <= max(_WIDEST_GAP, 1.3 / (views - 1)) * (last_px - first_px)


def _step_spacing_px(track: Track, belt: Belt, views: int) -> float:
    """The distance between two views, in the fewest equal parts that give `_STEPS` in all."""
    first_px, last_px = _path(track, belt)
    return (last_px - first_px) / (views - 1) / ceil(_STEPS / (views - 1))


def _path(track: Track, belt: Belt) -> tuple[float, float]:
    """The first and last position along the belt at which the whole fruit is in the picture."""
    first_px = CLEARANCE * track.radius_px
    return first_px, max(belt.length_px - first_px, first_px + 1)
