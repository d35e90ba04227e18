"""Each property of a rig, judged against what grading needs, with its remedy."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from pomograde.core.apple import Apple, ViewMeasures
from pomograde.core.view import Flag
from pomograde.line.result import FruitResult
from pomograde.line.rig.colour_cast import ColourCast

_LEAST_PX = 100
_MOST_FLAGGED = 0.1
_TURN_DEG = (240, 400)
"""From a fruit's first view to its last. Each view shows about 120° well."""
_LEAST_SEEN = 0.6
_MOST_FAULTS = 0.1
_RESERVE = 1.2
"""A computer must be this much faster than the fruit come, or bursts make verdicts late."""
_LEAST_REPEATED = 0.9


class RigFinding(NamedTuple):
    """One line of the check."""

    name: str
    found: str
    remedy: str | None = None
    """None if nothing needs to be done."""


def size(apples: Sequence[Apple]) -> RigFinding:
    """The fruit's size in pixels."""
    px = median(view.diameter_px for view in _views(apples))
    remedy = f"Move the camera closer or raise its resolution, to {_LEAST_PX} px or more."
    return RigFinding("size", f"fruit are {px:.0f} px wide", remedy if px < _LEAST_PX else None)


def blur(apples: Sequence[Apple]) -> RigFinding:
    """Blur by motion or by focus."""
    remedies = {
        Flag.SHAKEN: "Shorten the exposure, to about 1 ms at 1 m/s, and add light.",
        Flag.BLURRED: "Focus on the fruit, close the aperture a little, and shorten the exposure.",
    }
    # Noise hides the blur of a dark view, and a small one is not tested for it.
    views = [view for view in _views(apples) if not {Flag.DARK, Flag.TINY} & set(view.flags)]
    if not views:
        return RigFinding("blur", "not measured", "Mend the size and the exposure first.")
    return _flagged("blur", views, remedies, "sharp")


def exposure(apples: Sequence[Apple]) -> RigFinding:
    """Too little light, too much, or glare."""
    remedies = {
        Flag.DARK: "Add light, or open the aperture.",
        Flag.BRIGHT: "Shorten the exposure, or lower the gain.",
        Flag.GLARE: "Diffuse the light, or cross polarisers on the lamps and the lens.",
    }
    return _flagged("exposure", _views(apples), remedies, "well exposed")


def _views(apples: Sequence[Apple]) -> list[ViewMeasures]:
    return [view for apple in apples for view in apple.views]


def _flagged(
    name: str, views: list[ViewMeasures], remedies: dict[Flag, str], good: str
) -> RigFinding:
    flags = [set(view.flags) & remedies.keys() for view in views]
    share = sum(map(bool, flags)) / len(flags)
    if share <= _MOST_FLAGGED:
        return RigFinding(name, f"{1 - share:.0%} of the views are {good}")
    commonest = max(remedies, key=lambda flag: sum(flag in own for own in flags))
    return RigFinding(
        name, f"{share:.0%} of the views fail, mostly: {commonest}", remedies[commonest]
    )


def colour(cast: ColourCast) -> RigFinding:
    """A colour cast, after any correction by the profile."""
    if cast.tint:
        remedy = "Set the white balance on white paper and fix it, or calibrate with a colour card."
        return RigFinding("colour", f"a {cast.tint} cast", remedy)
    if cast.gloss_rgb is None:
        return RigFinding("colour", "no blue cast; the fruit have too little gloss to tell others")
    return RigFinding("colour", "no strong cast")


def turn(apples: Sequence[Apple]) -> RigFinding:
    """How far a fruit turns between its first view and its last."""
    turns = [degrees for degrees in map(_turn_deg, apples) if degrees is not None]
    if 2 * len(turns) < len(apples):
        remedy = "Slow the rollers to about one turn in the picture, or raise the frame rate."
        return RigFinding("turn", "the views of most fruit could not be joined up", remedy)
    degrees, (low, high) = median(turns), _TURN_DEG
    remedy = f"Make the rollers turn {'faster' if degrees < low else 'slower'}: 300° is best."
    found = f"fruit turn by {degrees:.0f}° in the picture"
    return RigFinding("turn", found, None if low <= degrees <= high else remedy)


def _turn_deg(apple: Apple) -> float | None:
    # The trace of one rotation times the other's inverse is the dot product of their entries.
    cosines = [
        (np.dot(one.rotation, other.rotation) - 1) / 2
        for one, other in pairwise(apple.views)
        if one.rotation and other.rotation
    ]
    if not cosines:
        return None
    return float(np.degrees(np.arccos(np.clip(cosines, -1, 1))).mean()) * (len(apple.views) - 1)


def coverage(apples: Sequence[Apple], views: int) -> RigFinding:
    """The skin seen, and the views that it is seen in."""
    seen = median(apple.surface_seen for apple in apples)
    taken = median(len(apple.views) for apple in apples)
    remedy = None
    if taken < views:
        remedy = f"For {views} views, raise the frame rate, slow the belt or show more of it."
    elif seen < _LEAST_SEEN:
        remedy = "Mend the turn first. Then raise --views."
    return RigFinding("coverage", f"{seen:.0%} of the skin is seen, in {taken:.0f} views", remedy)


def tracking(results: Sequence[FruitResult]) -> RigFinding:
    """The faults among fruit that crossed the whole picture."""
    faults = Counter(result.reasons[-1].partition(": ")[2] for result in results if result.fault)
    found = f"{faults.total()} of {len(results)} fruit had a fault"
    if faults.total() <= _MOST_FAULTS * len(results):
        return RigFinding("tracking", found)
    remedy = "Feed one fruit to a pocket, see that the rollers turn it, and clear the view."
    return RigFinding("tracking", f"{found}, mostly {faults.most_common(1)[0][0]}", remedy)


def rate(fruit: int, video_s: float, took_s: float) -> RigFinding:
    """The rate that this computer holds, beside that of the video."""
    found = (
        f"this computer holds {fruit / took_s:.1f} fruit a second at this spacing; "
        f"the video brings {fruit / video_s:.1f}"
    )
    remedy = (
        f"It needs {_RESERVE - 1:.0%} to spare. Use fewer --views, a lower frame rate or "
        "more cores, or slow the belt. The accurate model takes ten times as long as the fast one."
    )
    return RigFinding("rate", found, remedy if _RESERVE * took_s > video_s else None)


def repeatability(first: Sequence[FruitResult], second: Sequence[FruitResult]) -> RigFinding:
    """How often a fruit has the same class twice. Fruit are paired by their order in each lane."""
    again = "Record the same fruit again, in the same lanes and order, from an empty belt."
    lanes = [_by_lane(results) for results in (first, second)]
    counts = [{lane: len(fruit) for lane, fruit in one.items()} for one in lanes]
    if counts[0] != counts[1]:
        told = [" + ".join(str(one[lane]) for lane in sorted(one)) or "0" for one in counts]
        return RigFinding(
            "repeat", f"not measured: the runs have {' and '.join(told)} fruit", again
        )
    pairs = [pair for lane in lanes[0] for pair in zip(lanes[0][lane], lanes[1][lane], strict=True)]
    if sum(_look_unlike(*pair) for pair in pairs) > len(pairs) / 5:
        return RigFinding("repeat", "not measured: the fruit do not look like the same ones", again)
    changes = Counter(
        " and ".join(sorted((a.grade, b.grade))) for a, b in pairs if a.grade != b.grade
    )
    same = len(pairs) - changes.total()
    found = f"{same} of {len(pairs)} fruit ({same / len(pairs):.0%}) had the same class twice"
    found += "".join(f"; {count} had {classes}" for classes, count in changes.most_common(3))
    remedy = "Mend the points above, then fit the model to this camera with `pomograde adapt`."
    return RigFinding("repeat", found, remedy if same < _LEAST_REPEATED * len(pairs) else None)


def _by_lane(results: Sequence[FruitResult]) -> dict[int, list[FruitResult]]:
    lanes = defaultdict(list)
    for result in results:
        lanes[result.place.lane].append(result)
    return lanes


def _look_unlike(one: FruitResult, other: FruitResult) -> bool:
    """Whether they differ in redness or size by more than two runs of one fruit do."""
    return any(
        a is not None and b is not None and abs(a - b) > most
        for a, b, most in (
            (one.red_fraction, other.red_fraction, 0.3),
            (one.diameter_mm, other.diameter_mm, 5),
        )
    )
