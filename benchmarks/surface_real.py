"""Rotation, repeatability and classes on real photos.

python -m benchmarks.surface_real DATA [rotation] [fruit] [lab] [--split val|train]
    [--model accurate|fast] [--step N]
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from math import comb
from pathlib import Path

import cv2
import numpy as np

from pomograde.core.arrays import Floats
from pomograde.core.labels import Label
from pomograde.core.photo import Window
from pomograde.core.table import read_table
from pomograde.core.verdict import REVIEW
from pomograde.core.view import Outline, View
from pomograde.grader import Grader, Settings
from pomograde.imaging.decode import read_photo
from pomograde.measure.apple import measure_apple
from pomograde.measure.registration.rotation import angles_between
from pomograde.measure.sphere_model import SphereModel
from pomograde.simulate import turn
from pomograde.training.fruit_views import Seen, read_views

_CROP_PX = 192
_FRAMES = 6
"""A turntable's views are this many frames apart."""


def view_on_black(path: Path) -> View:
    """A fruit that was cut out on black, which need not be an apple."""
    photo = read_photo(path)
    mask = (photo.rgb.max(axis=2) > 12).view(np.uint8)
    edge = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    points_xy = edge[::-4, 0].astype(float)
    window = Window.around(points_xy)
    labels = window.fill(points_xy, _CROP_PX) * np.uint8(Label.SOUND)
    rgb = photo.crop(window, _CROP_PX)
    return View(path.name, photo.size_wh, Outline(points_xy), window, rgb, labels)


def transfer_errors(folder: Path, split: str) -> list[float]:
    """How far each matched point lands from its partner, in diameters; infinite if unregistered.

    The fruit with even numbers served for tuning, and the odd ones are the `val` split.
    """
    matches = defaultdict(list)
    for row in read_table(folder / "matches.csv", ("fruit",)):
        if int(row.text("fruit")[3:]) % 2 == (split == "val"):
            matches[row.text("fruit")].append(row)
    errors = []
    for fruit, rows in matches.items():
        views = [view_on_black(path) for path in sorted((folder / fruit).glob("*.jpg"))]
        turned = [view.rotation for view in measure_apple(fruit, views).views]
        for row in rows:
            first, second = (int(row.number(f"{end}_view")) for end in ("from", "to"))
            if turned[first] is None or turned[second] is None:
                errors.append(np.inf)
                continue
            start, goal = (
                np.array([[row.number(f"{e}_x"), row.number(f"{e}_y")]]) for e in ("from", "to")
            )
            source, target = views[first], views[second]
            direction = SphereModel.of(source).to_directions(source.window.to_crop(start, _CROP_PX))
            direction = direction @ _matrix(turned[first]) @ _matrix(turned[second]).T
            landed = target.window.to_photo(SphereModel.of(target).to_pixels(direction), _CROP_PX)
            errors.append(float(np.linalg.norm(landed - goal)) / target.outline.diameter_px)
    return errors


def _matrix(rotation: Sequence[float] | None) -> Floats:
    return np.array(rotation, np.float32).reshape(3, 3)


def read_fruit(grader: Grader, folder: Path, split: str, step: int = 1) -> dict[str, Seen]:
    """The views of each fruit, in the order of the files' names, as `grade` would take them."""
    return read_views(folder, split, grader, _FRAMES * step)


def angle_errors_deg(seen: Seen) -> list[float]:
    """The error of the rotation between every two registered views of known direction."""
    apple = measure_apple("", [view for _, view in seen])
    placed = [
        (
            _matrix(view.rotation),
            turn((-1, 0, 0), 90 - row.number("polar_deg"))
            @ turn((0, -1, 0), row.number("azimuth_deg")),
        )
        for (row, _), view in zip(seen, apple.views, strict=True)
        if view.rotation
    ]
    pairs = combinations(placed, 2)
    return [
        np.degrees(angles_between(b @ a.T, true_b @ true_a.T)) for (a, true_a), (b, true_b) in pairs
    ]


def view_sets(seen: Seen, step: int) -> Iterator[tuple[str, list[list[View]]]]:
    """Ways to deal a fruit's views into sets that share none."""
    views = [view for _, view in seen]
    hands = 4 if step == 1 or "turn" not in seen[0][0].cells else 2
    yield "views dealt in turn", [views[start::hands] for start in range(hands)]
    circles = defaultdict(list)
    for row, view in seen:
        if "turn" in row.cells or row.number("polar_deg") == 90:
            circles[row.cells.get("turn")].append(view)
    yield (
        "six views round one circle",
        [
            [circle[(2 * view + start) * len(circle) // 12] for view in range(6)]
            for circle in circles.values()
            if len(circle) >= 12
            for start in range(2)
        ],
    )


def print_repeatability(grader: Grader, fruit: dict[str, Seen], step: int) -> None:
    """Compare every two sets of views of the same fruit. Review counts as a class of its own."""
    ways = defaultdict(dict)
    for name, seen in fruit.items():
        for way, sets in view_sets(seen, step):
            ways[way][name] = [grader.judge(name, views) for views in sets]
    for way, graded in ways.items():
        pairs = [pair for sets in graded.values() for pair in combinations(sets, 2)]
        same = [a.verdict.grade == b.verdict.grade for a, b in pairs]
        gaps = np.abs([(a.apple.red_fraction or 0) - (b.apple.red_fraction or 0) for a, b in pairs])
        grades = {name: [one.verdict.grade for one in sets] for name, sets in graded.items()}
        every = [grade for own in grades.values() for grade in own]
        flawed = [grade for name in grades if _is_flawed(fruit[name]) for grade in grades[name]]
        print(
            f"{way}: {len(fruit)} fruit, {len(every)} sets, {len(pairs)} pairs; "
            f"same class {np.mean(same):.0%}; review {every.count(REVIEW) / len(every):.0%}; "
            f"{flawed.count('extra') + flawed.count('I')} of {len(flawed)} flawed in Extra or I; "
            f"red fraction within 0.05 {np.mean(gaps <= 0.05):.0%}, at most {max(gaps):.3f} apart",
            *(f"{name} {'/'.join(own)}" for name, own in grades.items()),
            sep="\n    ",
        )


def _is_flawed(seen: Seen) -> bool:
    return seen[0][0].cells.get("obvious_defects") == "1"


def print_class_counts(grader: Grader, data: Path, split: str) -> None:
    """The classes of the fruit that a lab photographed from four or six sides."""
    for name in ("measured", "light-box"):
        counts = defaultdict(Counter)
        for fruit, seen in read_fruit(grader, data / name, split).items():
            grade = grader.judge(fruit, [view for _, view in seen]).verdict.grade
            counts[seen[0][0].cells.get("label", "all")][grade] += 1
        for label, count in counts.items():
            print(f"{name}, {label}: {dict(count)}")


def print_classes(grader: Grader, fruit: dict[str, Seen]) -> None:
    """Grade each fruit from all of its views."""
    for name, seen in fruit.items():
        graded = grader.judge(name, [view for _, view in seen])
        flawed = _is_flawed(seen)
        flags = Counter(flag.value for _, view in seen for flag in view.flags)
        print(
            f"{name}, {'obvious defects' if flawed else 'sound'}, {len(seen)} views, "
            f"{graded.apple.surface_seen:.0%} seen: {graded.verdict.grade}",
            *graded.verdict.reasons[:3],
            *(f"{count} views {flag}" for flag, count in flags.items()),
            sep="\n    ",
        )


def print_lab_views(grader: Grader, data: Path, split: str) -> None:
    """The surface that is proven seen from quarter turns, and from fruit that are not the same."""
    rings = [
        [view for row, view in seen if row.number("polar_deg") == 90]
        for seen in read_fruit(grader, data / "studio", split).values()
    ]
    sound = [
        [view for _, view in seen]
        for name, seen in read_fruit(grader, data / "measured", split).items()
        if name.startswith("healthy") and len(seen) == 6
    ]
    for way, sets in {
        "four cheeks": [ring[start::4] for ring in rings for start in range(4)],
        "two ends and four cheeks": sound,
        "the same, each view of another apple": [
            [sound[(start + view) % len(sound)][view] for view in range(6)]
            for start in range(len(sound))
        ],
    }.items():
        apples = [measure_apple("", views) for views in sets]
        seen = [apple.surface_seen for apple in apples]
        joined = sum(sum(bool(view.rotation) for view in apple.views) > 1 for apple in apples)
        print(
            f"{way}: {len(sets)} sets, {joined} with views registered; surface seen "
            f"{np.mean(seen):.2f}, from {min(seen):.2f} to {max(seen):.2f}"
        )


def main() -> None:
    """Print the figures of the parts asked for, or of all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["rotation", "fruit", "lab"])
    parser.add_argument("--split", choices=("val", "train"), default="val")
    parser.add_argument("--model", default="accurate")
    parser.add_argument("--step", type=int, default=1, help="use every Nth view of a turntable")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    if "rotation" in options.parts:
        for kind in ("mandarins", "tomatoes"):
            errors = np.array(transfer_errors(options.data / "rolling" / kind, options.split))
            print(
                f"{kind}: {len(errors)} points, median error {np.median(errors):.1%} of the "
                f"diameter; within 3% {np.mean(errors <= 0.03):.0%}; "
                f"not registered {np.isinf(errors).mean():.0%}"
            )
    grader = Grader(Settings(model=options.model))
    if "fruit" in options.parts:
        studio = read_fruit(grader, options.data / "studio", options.split)
        turntable = read_fruit(grader, options.data / "turntable", options.split, options.step)
        for name, seen in studio.items():
            errors_deg = angle_errors_deg(seen) or [np.nan]
            print(
                f"{name}: {len(errors_deg)} of {comb(len(seen), 2)} pairs registered; "
                f"median error {np.median(errors_deg):.1f}°, "
                f"95% under {np.percentile(errors_deg, 95):.1f}°"
            )
        print_repeatability(grader, studio | turntable, options.step)
        print_classes(grader, turntable)
    if "lab" in options.parts:
        print_lab_views(grader, options.data, options.split)
        print_class_counts(grader, options.data, options.split)


if __name__ == "__main__":
    main()
