"""What is known of one fruit on its way, and of the belt under it."""

from dataclasses import dataclass, field, replace

import numpy as np

from pomograde.core.view import Outline
from pomograde.line.spots import Spot

CLEARANCE = 1.15
"""A fruit is whole from this many radii off the border: rough outlines shrink where it cuts."""
SURE_SIGHTINGS = 3
_SURE_RADII = 2.5


@dataclass(slots=True)
class Belt:
    """The picture, and the way that fruit cross it."""

    size_wh: tuple[int, int]
    step: complex = 0j
    """Its movement from one frame to the next."""
    fastest_px: float = 0
    """The longest step so far."""
    travel: complex = 0j
    """The net movement of fruit so far, so that running back a little does not turn it round."""
    heading: complex = 0j
    """1, -1, 1j or -1j: the side of the picture at which fruit leave; 0 before any movement."""
    sure: bool = False
    """Whether the fruit have moved far enough for `heading` to be trusted."""

    def moved(self, shift: complex, radius_px: float) -> None:
        """Add a movement of the fruit, and see where they are heading."""
        self.travel += shift
        x, y = self.travel.real, self.travel.imag
        self.sure = abs(self.travel) > _SURE_RADII * radius_px
        if abs(self.travel) > (1 if self.heading else 0.3) * radius_px:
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

    def along(self, at: complex) -> float:
        """How far a place is from the side at which fruit enter."""
        return self.forward(at - complex(*self.size_wh) / 2) + self.length_px / 2

    def across(self, at: complex) -> float:
        """How far a place is from the top or, where fruit go up or down, from the left."""
        return at.real if self.heading.imag else at.imag

    def depth(self, at: complex) -> float:
        """How far a place is inside the picture; negative outside."""
        return min(at.real, at.imag, self.size_wh[0] - at.real, self.size_wh[1] - at.imag)

    def shows_whole(self, at: complex, radius_px: float) -> bool:
        """Whether a fruit is clear of both ends. A narrow picture may always touch its sides."""
        along = self.along(at)
        depth = min(along, self.length_px - along) if self.heading else self.depth(at)
        return depth >= CLEARANCE * radius_px


@dataclass(slots=True, eq=False, weakref_slot=True)
class Track:
    """One fruit, followed from frame to frame."""

    born_at: complex
    travel_at_birth: complex
    expected: bool
    """Whether it appeared where fruit can: at the entry, or in the first frame."""
    at: complex
    """Where it was seen, or where the belt must have carried it."""
    radius_px: float
    rgb: tuple[float, ...]
    spot: Spot | None = None
    """Its sighting in the present frame."""
    whole: bool = False
    """Whether that sighting is of the whole fruit."""
    last_whole: Spot | None = None
    slip: complex = 0j
    """Its own movement per frame, beyond the belt's."""
    sightings: int = 0
    whole_sightings: int = 0
    overlaps: int = 0
    """Sightings in which it lay partly on or under another fruit."""
    misses: int = 0
    """Frames in which it should have been seen, and was not."""
    interrupted: bool = False
    """Whether it was recognised after a break in the frames, and so may be another fruit."""
    from_the_start: bool = False
    """Whether it was in view in the first frame, or the first after a break."""
    returned: bool = False
    """Whether it came in by the exit, and so has had its result."""
    closed: bool = False
    """Whether it has been handed on. It is still followed, lest it be counted again."""
    viewed_at: list[complex] = field(default_factory=list)
    """The places from which views were chosen."""
    put_off: bool = False
    """Whether a view was due while the workers were behind."""
    sharpness: list[float] = field(default_factory=list)
    """In its last few frames."""

    def see(self, spot: Spot, whole: bool) -> None:
        """Take a sighting."""
        self.spot, self.whole, self.at, self.rgb = spot, whole, spot.at, spot.rgb
        self.sightings += 1
        if whole:
            self.whole_sightings += 1
            self.last_whole = spot
            self.radius_px += (spot.radius_px - self.radius_px) / min(self.whole_sightings, 5)
        elif not self.whole_sightings:
            self.radius_px = max(self.radius_px, spot.radius_px)

    def whole_spot(self, belt: Belt) -> Spot | None:
        """The whole fruit in the present frame: as seen or, if it was missed, as it must lie."""
        last = self.last_whole
        if self.spot or not last or not belt.shows_whole(self.at, self.radius_px):
            return self.spot if self.whole else None
        if self.sightings < SURE_SIGHTINGS or self.misses > self.sightings:
            return None
        moved = self.at - last.at
        outline = Outline(last.outline.points_xy + np.array([moved.real, moved.imag]))
        return replace(last, outline=outline, at=self.at)

    @property
    def doubled(self) -> bool:
        """Whether it often lay on or under another fruit, so that both go the same way."""
        return self.overlaps > max(self.whole_sightings / 5, 1)

    @property
    def is_fruit(self) -> bool:
        """Whether it was seen too often to be a slip of the locator."""
        if self.returned or (self.misses >= SURE_SIGHTINGS and not self.whole_sightings):
            return False
        if self.expected:
            return self.sightings >= min(self.misses + 1, SURE_SIGHTINGS)
        return self.whole_sightings >= SURE_SIGHTINGS
