"""The tracker's state: a `Track` for each fruit, and one `Belt`."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pomograde.core.view import Outline
from pomograde.line.tracking.detections import Detection
from pomograde.measure.registration.rolling import Thumbnail

CLEARANCE = 1.15
"""A fruit counts as whole this many radii from the border. Over 1, as cut outlines are smaller."""
MIN_HITS = 3
"""The number of detections that confirm a track."""
DIRECTIONS = {"right": 1 + 0j, "left": -1 + 0j, "down": 1j, "up": -1j}
_HEADING_KNOWN_RADII = 2.5


@dataclass(slots=True)
class Belt:
    """The size of the picture, and the motion of the belt in it."""

    size_wh: tuple[int, int]
    step: complex = 0j
    """The belt's shift from one frame to the next."""
    fastest_px: float = 0
    """The longest step so far."""
    travel: complex = 0j
    """The sum of all shifts. `heading` follows it, so a short run backwards does not change it."""
    heading: complex = 0j
    """1, -1, 1j or -1j: the side of the picture at which fruit leave; 0 before any movement."""
    heading_known: bool = False
    """Whether the fruit have moved far enough for `heading` to be trusted."""
    heading_given: bool = False
    """Whether the user stated it. It then never changes."""
    has_moved: bool = False

    def moved(self, shift: complex, radius_px: float) -> None:
        """Add a shift of the fruit to `travel`, and update `heading`."""
        self.travel += shift
        x, y = self.travel.real, self.travel.imag
        self.has_moved |= abs(self.travel) > 0.3 * radius_px
        if self.heading_given:
            return
        self.heading_known = abs(self.travel) > _HEADING_KNOWN_RADII * radius_px
        if abs(self.travel) > radius_px or (self.has_moved and not self.heading):
            self.heading = (1 if x > 0 else -1) if abs(x) > abs(y) else (1j if y > 0 else -1j)

    @property
    def length_px(self) -> int:
        """The picture's extent along the belt."""
        return self.size_wh[bool(self.heading.imag)] if self.heading else max(self.size_wh)

    @property
    def width_px(self) -> int:
        """The picture's extent across the belt."""
        return sum(self.size_wh) - self.length_px

    def forward(self, shift: complex) -> float:
        """The part of a movement that is along the belt."""
        return (shift * self.heading.conjugate()).real

    def along(self, centre: complex) -> float:
        """How far a point is from the side at which fruit enter."""
        return self.forward(centre - complex(*self.size_wh) / 2) + self.length_px / 2

    def across(self, centre: complex) -> float:
        """How far a point is from the top or, where fruit go up or down, from the left."""
        return centre.real if self.heading.imag else centre.imag

    def depth(self, centre: complex) -> float:
        """How far a point is inside the picture; negative outside."""
        width, height = self.size_wh
        return min(centre.real, centre.imag, width - centre.real, height - centre.imag)

    def shows_whole(self, centre: complex, radius_px: float) -> bool:
        """Whether a fruit is away from the entry and the exit. It may touch the other two sides."""
        along = self.along(centre)
        depth = min(along, self.length_px - along) if self.heading else self.depth(centre)
        return depth >= CLEARANCE * radius_px


class TrackFrame(NamedTuple):
    """A fruit in one frame."""

    thumbnail: Thumbnail
    centre: complex
    is_keyframe: bool


@dataclass(slots=True, eq=False, weakref_slot=True)
class Track:
    """One fruit, followed from frame to frame."""

    first_centre: complex
    first_travel: complex
    expected: bool
    """Whether it started at the entry or in the first frame, as real fruit do."""
    centre: complex
    """Detected or, after a miss, predicted."""
    radius_px: float
    rgb: tuple[float, ...]
    detection: Detection | None = None
    """Its detection in the current frame."""
    whole: bool = False
    """Whether that detection shows the whole fruit."""
    last_whole: Detection | None = None
    slip: complex = 0j
    """Its shift per frame relative to the belt."""
    lag: int = 0
    """Frames for which `centre` could not be predicted, because the belt's speed was unknown."""
    hits: int = 0
    whole_hits: int = 0
    overlaps: int = 0
    """Frames in which it lay partly on or under another fruit."""
    misses: int = 0
    """Frames in which it should have been seen, and was not."""
    interrupted: bool = False
    """Whether it was matched across a break in the frames. It may then be another fruit."""
    in_first_frame: bool = False
    """Whether it was in view in the first frame, or the first after a break."""
    returned: bool = False
    """Whether it came back in through the exit. It then has a result already."""
    closed: bool = False
    """Whether it has been reported. It is still tracked, so that it is not counted again."""
    keyframe_centres: list[complex] = field(default_factory=list)
    """Its centre in each frame that was chosen as a view."""
    frames: list[TrackFrame] = field(default_factory=list)
    """Its keyframes and some frames between them, in which its rotation is followed."""
    shed: bool = False
    """Whether it gets no views, because the workers had no time for it."""
    sharpness: list[float] = field(default_factory=list)
    """In its last few frames."""

    def update(self, detection: Detection, whole: bool) -> None:
        """Add a detection."""
        self.detection, self.whole = detection, whole
        self.centre, self.rgb = detection.centre, detection.rgb
        self.hits += 1
        if whole:
            self.whole_hits += 1
            self.last_whole = detection
            self.radius_px += (detection.radius_px - self.radius_px) / min(self.whole_hits, 5)
        elif not self.whole_hits:
            self.radius_px = max(self.radius_px, detection.radius_px)

    def whole_detection(self, belt: Belt) -> Detection | None:
        """The whole fruit in the current frame. After a miss, its last outline is moved there."""
        last = self.last_whole
        if self.detection or not last or not belt.shows_whole(self.centre, self.radius_px):
            return self.detection if self.whole else None
        if self.hits < MIN_HITS or self.misses > self.hits:
            return None
        moved = self.centre - last.centre
        outline = Outline(last.outline.points_xy + np.array([moved.real, moved.imag]))
        return replace(last, outline=outline, centre=self.centre)

    @property
    def doubled(self) -> bool:
        """Whether it often overlapped another fruit. The two cannot be ejected separately."""
        return self.overlaps > max(self.whole_hits / 5, 1)

    @property
    def is_fruit(self) -> bool:
        """Whether it has enough hits to be a real fruit, and not a false detection."""
        if self.returned or (self.misses >= MIN_HITS and not self.whole_hits):
            return False
        if self.expected:
            return self.hits >= min(self.misses + 1, MIN_HITS)
        return self.whole_hits >= MIN_HITS
