"""The rotation between a line's views, with and without the frames between them.

python -m benchmarks.line_rolling DATA [--split val|train]

Every second frame is a view, so the views are some 60° apart. The frames get the rough outlines
that a line's tracker has. The numbers in `rolling` were chosen on `train`.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from benchmarks.line_apples import DIAMETER_PX, turntable
from benchmarks.surface_real import view_on_black
from pomograde.core.arrays import Bytes, Floats
from pomograde.core.photo import Photo
from pomograde.core.table import read_table
from pomograde.core.view import Outline, View
from pomograde.grader import Grader, Settings
from pomograde.imaging.decode import read_photo
from pomograde.measure.registration.pose_graph import register_views
from pomograde.measure.registration.rolling import RolledView, Thumbnail, follow_rolling
from pomograde.measure.sphere_model import SphereModel
from pomograde.simulate.conveyor import Conveyor

WAYS = ("the views alone", "with the frames between")
_FRAMES = 11
_BORDER_PX = 200
_SHUFFLED = (0, 4, 8, 1, 5, 10, 2, 7, 11, 3, 9)
"""Of twelve frames round a fruit, an order in which no step is under 90°."""


def _found(grader: Grader, rgb: Bytes, fruit_px: float) -> tuple[Photo, Outline]:
    """A frame and the rough outline of its fruit."""
    photo = Photo.from_array(cv2.copyMakeBorder(rgb, *[_BORDER_PX] * 4, cv2.BORDER_CONSTANT))
    outlines = grader.detector(photo, fruit_px) or grader.detector(photo)
    return photo, max(outlines, key=lambda outline: outline.area_px2)


def _both_ways(views: list[View], frames: Sequence[tuple[Photo, Outline]]) -> Iterator[list[View]]:
    yield views
    thumbnails = [Thumbnail.of(*frame, travel_px=1) for frame in frames]
    yield follow_rolling(views, thumbnails, range(0, len(frames), 2))


def _turns(views: Sequence[View]) -> list[Floats | None]:
    """The rotation from each view to the next; None where they are not registered."""
    placed = {
        member: (number, rotation)
        for number, component in enumerate(register_views([SphereModel.of(v) for v in views]))
        for member, rotation in zip(component.members, component.rotations, strict=True)
    }
    steps = pairwise(placed[view] for view in range(len(views)))
    return [b @ a.T if one == other else None for (one, a), (other, b) in steps]


def _transfer_error(source: View, target: View, turn: Floats | None, *points_xy: Floats) -> float:
    if turn is None:
        return np.inf
    start, goal = points_xy
    direction = SphereModel.of(source).to_directions(source.window.to_crop(start, len(source.rgb)))
    landed = SphereModel.of(target).to_pixels(direction @ turn.T)
    apart_xy = target.window.to_photo(landed, len(target.rgb)) - goal
    return float(np.linalg.norm(apart_xy)) / target.outline.diameter_px


def print_rollers(grader: Grader, data: Path, split: str) -> None:
    """Mandarins and tomatoes on real rollers, against the points that the publishers matched."""
    errors = defaultdict(list)
    for folder in (data / "rolling/mandarins", data / "rolling/tomatoes"):
        matches = defaultdict(dict)
        for row in read_table(folder / "matches.csv", ("fruit",)):
            if int(row.text("fruit")[3:]) % 2 == (split == "val"):
                start, goal = (
                    tuple(row.number(f"{end}_{name}") for name in ("view", "x", "y"))
                    for end in ("from", "to")
                )
                matches[row.text("fruit")][start] = goal
        for fruit, onwards in matches.items():
            paths = sorted((folder / fruit).glob("*.jpg"))
            views = [view_on_black(path) for path in paths]
            frames = [
                _found(grader, read_photo(p).rgb, views[0].outline.diameter_px) for p in paths
            ]
            for first in (0, 1):
                for way, own in zip(WAYS, _both_ways(views[first::2], frames[first:]), strict=True):
                    turns = _turns(own)
                    for start, middle in onwards.items():
                        goal, (step, odd) = onwards.get(middle), divmod(int(start[0]) - first, 2)
                        if goal and goal[0] == start[0] + 2 and not odd:
                            points_xy = np.array([[start[1:]], [goal[1:]]])
                            pair = own[step : step + 2]
                            errors[way].append(_transfer_error(*pair, turns[step], *points_xy))
    for way, own in errors.items():
        print(
            f"rollers, {way}: {len(own)} points, median error {np.median(own):.1%} of the diameter;"
            f" within 6% {np.mean(np.less(own, 0.06)):.0%};"
            f" not registered {np.isinf(own).mean():.0%}"
        )


def print_turntable(grader: Grader, data: Path, split: str) -> None:
    """The apples of ``benchmarks.line``. Their views are 60° apart on average, not exactly."""
    angles_deg, whole, sure, shuffled = defaultdict(list), defaultdict(list), [], []
    for turn in (turn for turn in turntable(data) if turn.split == split):
        conveyor = Conveyor.in_rows([turn.looks])
        frames = [_found(grader, conveyor.still(look), DIAMETER_PX) for look in turn.looks[::2]]
        views = [grader.segmenter(*frame) for frame in frames[:_FRAMES:2]]
        if not all(views):
            continue
        for way, own in zip(WAYS, _both_ways(views, frames[:_FRAMES]), strict=True):
            turns = [one for one in _turns(own) if one is not None]
            angles_deg[way] += [np.degrees(np.linalg.norm(cv2.Rodrigues(t)[0])) for t in turns]
            whole[way].append(len(turns) == len(views) - 1)
        sure += [isinstance(view, RolledView) and view.sure for view in own[1:]]
        *_, own = _both_ways(views, [frames[index] for index in _SHUFFLED])
        shuffled.append(isinstance(own[1], RolledView))
    for way in WAYS:
        low, median, high = np.percentile(angles_deg[way], (5, 50, 95))
        print(
            f"turntable, {way}: all six registered in {sum(whole[way])} of {len(whole[way])} turns;"
            f" steps of {median:.0f}°, 90% from {low:.0f}° to {high:.0f}°"
        )
    print(f"sure steps {np.mean(sure):.0%}; shuffled frames taken for rolling: {sum(shuffled)}")


def main() -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("val", "train"), default="val")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    grader = Grader(Settings(model="fast"))
    print_rollers(grader, options.data, options.split)
    print_turntable(grader, options.data, options.split)


if __name__ == "__main__":
    main()
