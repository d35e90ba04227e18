"""Follow each fruit through the picture, and hand it on exactly once.

All fruit ride one belt, so its movement is found first, from all of them together. That carries
the fruit that the locator missed, and those that have left and may come back.
"""

from collections.abc import Sequence
from itertools import combinations
from statistics import fmean

from pomograde.line.pairs import ALIKE, Pairs
from pomograde.line.spots import Spot
from pomograde.line.tracks import CLEARANCE, SURE_SIGHTINGS, Belt, Track

_BLIND_RADII = 3
"""How far the belt may go in frames without fruit before those are taken at their word."""
_OVERLAP = 0.76
"""Centres closer than this share of both radii overlap. Flat-sided fruit that touch reach 0.85."""
_SAME_FRUIT = 0.6


class Tracker:
    """Takes the spots of each frame in turn."""

    def __init__(self, size_wh: tuple[int, int]) -> None:
        self.belt = Belt(size_wh)
        self.tracks: list[Track] = []
        self._frames_ago = 0
        self._fresh = True
        """Whether fruit may appear anywhere, as nothing is known of the frame before."""

    def update(
        self, spots: Sequence[Spot], frames: int = 1, *, broken: bool = False
    ) -> list[Track]:
        """Move on by `frames`, and return the fruit that have now had their last whole frame.

        `broken` says that an unknown time has passed since the last call.
        """
        self._frames_ago += frames
        self._fresh |= broken
        if not spots and self._is_blind():
            return []
        belt, frames, self._frames_ago = self.belt, self._frames_ago, 0
        self._fresh |= frames > 1 and belt.fastest_px * frames > belt.length_px / 2
        shift, lost = belt.step * frames, []
        spot_of: dict[int, int] = {}
        if self.tracks and spots:
            shift, spot_of = self._match(spots, frames)
        if self._fresh and not spot_of:
            lost = self.finish()
        if not spot_of:
            # Carried on blindly, the noise of the last step would take fruit off their lanes.
            shift = belt.forward(shift) * belt.heading
        self._move(spots, spot_of, shift, frames)
        taken = set(spot_of.values())
        self.tracks += [self._start(spot) for i, spot in enumerate(spots) if i not in taken]
        self._fresh = False
        self._note_neighbours()
        leaving = self._close([track for track in self.tracks if self._is_leaving(track)])
        self.tracks = [track for track in self.tracks if self._may_be_seen_again(track)]
        return lost + leaving

    def finish(self) -> list[Track]:
        """Hand on the fruit that are still in view, and forget all."""
        belt, tracks, self.tracks = self.belt, self.tracks, []
        for track in tracks:
            track.spot = None
        return self._close([t for t in tracks if not _is_fixture(t, belt)])

    def step_px(self, track: Track) -> float:
        """How far forward a fruit goes in one frame."""
        return max(self.belt.forward(self.belt.step + track.slip), 0)

    def _is_blind(self) -> bool:
        """Whether fruit must be in view, so that a frame without any is dark or covered."""
        belt = self.belt
        return any(
            track.whole
            and track.sightings >= SURE_SIGHTINGS
            and (self._fresh or belt.shows_whole(track.at + belt.step, 1.3 * track.radius_px))
            and (self._fresh or abs(belt.step) * self._frames_ago < track.radius_px * _BLIND_RADII)
            for track in self.tracks
        )

    def _match(self, spots: Sequence[Spot], frames: int) -> tuple[complex, dict[int, int]]:
        belt = self.belt
        pairs = Pairs(self.tracks, spots, belt, 0 if self._fresh else frames)
        if not self._fresh:
            # From one frame to the next a belt can start or stop, but no more.
            reach_px = belt.fastest_px * frames if belt.heading else 2 * spots[0].radius_px
            shift = pairs.belt_shift(belt.step * frames, reach_px)
            return shift, pairs.assign(shift, [not self._is_entering(s, shift) for s in spots])
        shift = pairs.belt_shift(0, max(belt.size_wh))
        spot_of = pairs.assign(shift, [False] * len(spots))
        due = [i for i, t in enumerate(self.tracks) if t.spot and belt.depth(t.at + shift) > 0]
        known = [i for i in due if i in spot_of and pairs.likeness[i, spot_of[i]] > ALIKE / 2]
        backwards = belt.sure and belt.forward(shift) < -2 * spots[0].radius_px
        if backwards or len(known) <= 0.6 * len(due):
            return 0, {}
        for track in self.tracks:
            track.interrupted = True
        return shift, spot_of

    def _is_entering(self, spot: Spot, shift: complex) -> bool:
        """Whether a fruit here was at best partly in the frame before."""
        if self.belt.heading:
            return self.belt.along(spot.at) - abs(shift) < 2 * spot.radius_px
        return self.belt.depth(spot.at) - abs(shift) < spot.radius_px

    def _move(
        self, spots: Sequence[Spot], spot_of: dict[int, int], shift: complex, frames: int
    ) -> None:
        belt, heading, movements = self.belt, self.belt.heading, []
        for index, track in enumerate(self.tracks):
            carried = track.at + shift + track.slip * (not self._fresh) * frames
            if index in spot_of:
                spot = spots[spot_of[index]]
                whole = belt.shows_whole(spot.at, max(spot.radius_px, track.radius_px))
                if whole and track.whole:
                    track.slip += 0.3 * (spot.at - carried) / frames
                movements.append(spot.at - track.at)
                track.see(spot, whole)
                track.returned |= self._came_back(track)
            else:
                track.spot, track.whole, track.at = None, False, carried
                track.slip *= 0.7
                track.misses += belt.shows_whole(carried, track.radius_px)
        if movements and not self._fresh:
            belt.step = shift / frames
            belt.fastest_px = max(belt.fastest_px, abs(belt.step))
            belt.moved(sum(movements) / len(movements), fmean(s.radius_px for s in spots))
        if belt.heading != heading:
            for track in self.tracks:
                track.returned = False

    def _came_back(self, track: Track) -> bool:
        belt, radius_px = self.belt, track.radius_px
        by_exit = belt.along(track.born_at) > belt.length_px - 2 * radius_px - abs(belt.step)
        backwards = belt.forward(track.at - track.born_at) < -0.3 * radius_px
        return belt.sure and not track.expected and by_exit and backwards

    def _start(self, spot: Spot) -> Track:
        belt = self.belt
        by_entry = self._is_entering(spot, belt.step) and belt.along(spot.at) <= belt.length_px / 2
        whole = belt.shows_whole(spot.at, spot.radius_px)
        expected = self._fresh or by_entry
        track = Track(spot.at, belt.travel, expected, spot.at, spot.radius_px, spot.rgb)
        track.from_the_start = self._fresh
        track.see(spot, whole)
        return track

    def _note_neighbours(self) -> None:
        """Count overlaps, and merge a track without a spot into one that has taken its place."""
        near = [track for track in self.tracks if self.belt.depth(track.at) > 0]
        overlapping = set()
        for one, other in combinations(near, 2):
            apart = abs(one.at - other.at) / (one.radius_px + other.radius_px)
            if apart >= _OVERLAP:
                continue
            if one.spot and other.spot:
                overlapping |= {track for track in (one, other) if one.whole and other.whole}
            elif (one.spot or other.spot) and 2 * apart < _SAME_FRUIT:
                seen, unseen = (one, other) if one.spot else (other, one)
                if unseen in self.tracks:
                    self.tracks.remove(unseen)
                    seen.closed |= unseen.closed and seen.whole_sightings < SURE_SIGHTINGS
                    seen.interrupted |= unseen.whole_sightings >= SURE_SIGHTINGS
        for track in overlapping:
            track.overlaps += 1

    def _is_leaving(self, track: Track) -> bool:
        belt = self.belt
        front_px = belt.along(track.at) + self.step_px(track) + CLEARANCE * track.radius_px
        off_the_side = not 0 <= belt.across(track.at) <= belt.width_px
        at_exit = front_px > belt.length_px and not _is_fixture(track, belt)
        return belt.sure and (at_exit or off_the_side)

    def _close(self, tracks: list[Track]) -> list[Track]:
        fruit = [track for track in tracks if not track.closed and track.is_fruit]
        for track in fruit:
            track.closed = True
        return sorted(fruit, key=lambda track: -self.belt.along(track.at))

    def _may_be_seen_again(self, track: Track) -> bool:
        belt = self.belt
        if track.closed or belt.depth(track.at) > 0:
            return belt.depth(track.at) > -belt.length_px
        # One that has backed out will start afresh: its views must not pass to another fruit.
        as_it_came = not track.from_the_start and abs(track.at - track.born_at) < belt.length_px / 3
        return not (as_it_came or belt.sure)


def _is_fixture(track: Track, belt: Belt) -> bool:
    """Whether it has stayed where it was while the fruit went by, like a part of the machine."""
    passed_px = abs(belt.travel - track.travel_at_birth)
    return abs(track.at - track.born_at) < 0.5 * track.radius_px < passed_px / 4
