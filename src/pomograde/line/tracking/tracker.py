"""Follow each fruit through the picture, and report it exactly once.

This is tracking by detection, as in SORT (Bewley et al., "Simple online and realtime tracking",
ICIP 2016). Instead of a Kalman filter for each fruit, one shift of the belt is estimated from all
fruit. It predicts where missed fruit are, and those that have left and may come back.
"""

from collections.abc import Sequence
from itertools import combinations
from statistics import fmean

from pomograde.line.tracking.association import MIN_SIMILARITY, Association
from pomograde.line.tracking.detections import Detection
from pomograde.line.tracking.tracks import CLEARANCE, DIRECTIONS, MIN_HITS, Belt, Track

_MAX_DROPOUT_RADII = 3
"""Belt travel, in fruit radii, after which empty frames count as empty."""
_OVERLAP = 0.76
"""Fruit overlap if their distance is under this share of their summed radii. Touching is 0.85."""
_SAME_FRUIT = 0.6
"""Two tracks closer than this many radii follow the same fruit."""
_EARLY_PICTURES = 3
"""Belt travel, in lengths of the picture, after which its direction is beyond doubt."""

_ShiftAndMatches = tuple[complex, dict[int, int]]
"""The belt's shift, and the index of the detection for the index of each matched track."""


class Tracker:
    """The tracks of one picture of `size_wh` pixels. Call `update` once for each frame.

    `direction` is one of `DIRECTIONS`. Without it, the direction is learnt from the fruit.
    """

    def __init__(self, size_wh: tuple[int, int], direction: str | None = None) -> None:
        self.belt = Belt(size_wh)
        if direction:
            self.belt.heading = DIRECTIONS[direction]
            self.belt.heading_known = self.belt.heading_given = True
        self.tracks: list[Track] = []
        self._frames_ago = 0
        self._after_break = True
        """True if the previous frame is unknown, so that fruit may appear anywhere."""
        self._since_break = 0

    def update(
        self, detections: Sequence[Detection], frames: int = 1, *, broken: bool = False
    ) -> list[Track]:
        """Advance by `frames`. Returns the tracks whose fruit was whole for the last time.

        `broken` says that an unknown time has passed since the last call.
        """
        self._frames_ago += frames
        self._after_break |= broken
        if not detections and self._is_dropout():
            return []
        belt, frames, self._frames_ago = self.belt, self._frames_ago, 0
        self._after_break |= frames > 1 and belt.fastest_px * frames > belt.length_px / 2
        self._since_break = 0 if self._after_break else self._since_break + 1
        shift, lost = belt.step * frames, []
        matches: dict[int, int] = {}
        if self.tracks and detections and self._after_break:
            shift, matches = self._reidentify(detections)
        elif self.tracks and detections:
            shift, matches = self._match(detections, frames)
        if self._after_break and not matches:
            lost = self.finish()
        if not matches:
            # Predict only along the belt. Sideways noise would add up and move fruit off its lane.
            # An empty picture tells nothing of the belt, so the fruit that left wait outside.
            in_view = any(belt.depth(track.centre) > 0 for track in self.tracks)
            shift = belt.forward(shift) * belt.heading * in_view
        self._move(detections, matches, shift, frames)
        taken = set(matches.values())
        self.tracks += [self._new_track(one) for i, one in enumerate(detections) if i not in taken]
        self._after_break = False
        for track in [one for one in self.tracks if one.detection and not one.closed]:
            if belt.heading and not track.in_first_frame:
                self._check_return(track)
        self._check_overlaps()
        leaving = self._close([track for track in self.tracks if self._is_leaving(track)])
        self.tracks = [track for track in self.tracks if self._may_be_seen_again(track)]
        return lost + leaving

    def finish(self) -> list[Track]:
        """Close and return the tracks that are still in view, and start again with none."""
        belt, tracks, self.tracks = self.belt, self.tracks, []
        for track in tracks:
            track.detection = None
        return self._close([t for t in tracks if not _is_fixture(t, belt)])

    def step_px(self, track: Track) -> float:
        """How far forward a fruit goes in one frame."""
        return max(self.belt.forward(self.belt.step + track.slip), 0)

    def _is_dropout(self) -> bool:
        """Whether a fruit must be in view. A frame without detections is then dark or covered."""
        belt = self.belt
        confirmed = [track for track in self.tracks if track.whole and track.hits >= MIN_HITS]
        if self._after_break:
            return bool(confirmed)
        return any(
            belt.shows_whole(track.centre + belt.step, 1.3 * track.radius_px)
            and abs(belt.step) * self._frames_ago < track.radius_px * _MAX_DROPOUT_RADII
            for track in confirmed
        )

    def _match(self, detections: Sequence[Detection], frames: int) -> _ShiftAndMatches:
        belt = self.belt
        association = Association(self.tracks, detections, belt, frames)
        # Between two frames, the speed changes by at most the highest speed so far.
        reach_px = belt.fastest_px * frames if belt.has_moved else 2 * detections[0].radius_px
        shift = association.belt_shift(belt.step * frames, reach_px)
        mid_belt = [not self._is_entering(one, shift) for one in detections]
        return shift, association.assign(shift, mid_belt)

    def _reidentify(self, detections: Sequence[Detection]) -> _ShiftAndMatches:
        """Match after a break, at any shift. Nothing is matched unless most fruit look the same."""
        belt = self.belt
        association = Association(self.tracks, detections, belt, 0)
        shift = association.belt_shift(0, max(belt.size_wh))
        matches = association.assign(shift, [False] * len(detections))
        in_view = [
            track.detection and belt.depth(track.centre + shift) > 0 for track in self.tracks
        ]
        due = [index for index, visible in enumerate(in_view) if visible]
        similar = association.similarity > MIN_SIMILARITY / 2
        known = [index for index in due if index in matches and similar[index, matches[index]]]
        backwards = belt.heading_known and belt.forward(shift) < -2 * detections[0].radius_px
        if backwards or len(known) <= 0.6 * len(due):
            return 0, {}
        for track in self.tracks:
            track.interrupted = True
        return shift, matches

    def _is_entering(self, detection: Detection, shift: complex) -> bool:
        """Whether this fruit was partly or fully outside the previous frame."""
        if self.belt.heading:
            return self.belt.along(detection.centre) - abs(shift) < 2 * detection.radius_px
        return self.belt.depth(detection.centre) - abs(shift) < detection.radius_px

    def _move(
        self, detections: Sequence[Detection], matches: dict[int, int], shift: complex, frames: int
    ) -> None:
        belt, heading, movements = self.belt, self.belt.heading, []
        for index, track in enumerate(self.tracks):
            span = 1 + track.lag / frames
            carried = track.centre + shift * span + track.slip * (not self._after_break) * frames
            speed_known = matches or belt.fastest_px
            track.lag = 0 if speed_known else min(track.lag + frames, MIN_HITS)
            if index in matches:
                detection = detections[matches[index]]
                whole = belt.shows_whole(
                    detection.centre, max(detection.radius_px, track.radius_px)
                )
                if whole and track.whole:
                    track.slip += 0.3 * (detection.centre - carried) / frames
                movements.append(detection.centre - track.centre)
                track.update(detection, whole)
            else:
                track.detection, track.whole, track.centre = None, False, carried
                track.slip *= 0.7
                track.misses += belt.shows_whole(carried, track.radius_px)
        if movements and not self._after_break:
            belt.step = shift / frames
            belt.fastest_px = max(belt.fastest_px, abs(belt.step))
            belt.moved(sum(movements) / len(movements), fmean(one.radius_px for one in detections))
        if belt.heading != heading:
            for track in self.tracks:
                track.returned = False

    def _check_return(self, track: Track) -> None:
        """Notice a fruit that comes in where others have left. It has a result already."""
        belt, radius_px = self.belt, track.radius_px
        by_exit = belt.along(track.first_centre) > belt.length_px / 2
        outwards = 1 if by_exit else -1

        def inside_px(centre: complex) -> float:
            return belt.length_px * by_exit - outwards * belt.along(centre)

        then_px, now_px = inside_px(track.first_centre), inside_px(track.centre)
        if then_px >= 2 * radius_px + abs(belt.step) or now_px - then_px <= 0.3 * radius_px:
            return
        track.returned |= belt.heading_known and by_exit and not track.expected
        if track.whole_hits > MIN_HITS:
            return
        # Fruit have left through the entry too, if the belt started backwards.
        gone = [
            one
            for one in self.tracks
            if one.closed
            and not one.detection
            and abs(belt.across(one.centre - track.centre)) < radius_px
            and inside_px(one.centre) < now_px + 2 * radius_px
        ]
        if gone:
            last = max(gone, key=lambda one: inside_px(one.centre))
            error = belt.forward(track.centre - last.centre) * belt.heading
            for one in gone:
                one.centre += error
            self.tracks.remove(last)
            track.closed = True

    def _new_track(self, detection: Detection) -> Track:
        belt, centre, radius_px = self.belt, detection.centre, detection.radius_px
        first_half = belt.along(centre) <= belt.length_px / 2
        # One that the detector missed in the first frame was there all the same.
        at_start = self._since_break < MIN_HITS and not self._is_entering(detection, belt.step)
        at_start |= self._after_break
        expected = at_start or (first_half and self._is_entering(detection, belt.step))
        track = Track(centre, belt.travel, expected, centre, radius_px, detection.rgb)
        track.in_first_frame = at_start
        track.update(detection, belt.shows_whole(centre, radius_px))
        return track

    def _check_overlaps(self) -> None:
        """Count overlaps, and merge a track without a detection into one at the same place."""
        near = [track for track in self.tracks if self.belt.depth(track.centre) > 0]
        overlapping = set()
        for one, other in combinations(near, 2):
            apart = abs(one.centre - other.centre) / (one.radius_px + other.radius_px)
            if apart >= _OVERLAP:
                continue
            if one.detection and other.detection:
                overlapping |= {track for track in (one, other) if one.whole and other.whole}
            elif (one.detection or other.detection) and 2 * apart < _SAME_FRUIT:
                seen, unseen = (one, other) if one.detection else (other, one)
                if unseen in self.tracks:
                    self.tracks.remove(unseen)
                    seen.closed |= unseen.closed and seen.whole_hits < MIN_HITS
                    seen.interrupted |= unseen.whole_hits >= MIN_HITS
        for track in overlapping:
            track.overlaps += 1

    def _is_leaving(self, track: Track) -> bool:
        belt = self.belt
        front_px = belt.along(track.centre) + self.step_px(track) + CLEARANCE * track.radius_px
        off_the_side = not 0 <= belt.across(track.centre) <= belt.width_px
        at_exit = front_px > belt.length_px and not _is_fixture(track, belt)
        return belt.heading_known and (at_exit or off_the_side)

    def _close(self, tracks: list[Track]) -> list[Track]:
        fruit = [track for track in tracks if not track.closed and track.is_fruit]
        for track in fruit:
            track.closed = True
        return sorted(fruit, key=lambda track: -self.belt.along(track.centre))

    def _may_be_seen_again(self, track: Track) -> bool:
        belt = self.belt
        if track.closed or belt.depth(track.centre) > 0:
            # Early in a run the belt may be going backwards, and will bring them all back.
            early = abs(belt.travel) < _EARLY_PICTURES * belt.length_px
            return belt.depth(track.centre) > -belt.length_px * (_EARLY_PICTURES if early else 1)
        # Drop a fruit that left through the entry. Otherwise another fruit could take its views.
        near_start = abs(track.centre - track.first_centre) < belt.length_px / 3
        backed_out = near_start and not track.in_first_frame
        return not (backed_out or belt.heading_known)


def _is_fixture(track: Track, belt: Belt) -> bool:
    """Whether the track stood still while the belt moved, as a part of the machine does."""
    passed_px = abs(belt.travel - track.first_travel)
    return abs(track.centre - track.first_centre) < 0.5 * track.radius_px < passed_px / 4
