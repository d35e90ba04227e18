"""Areas, counts, sizes and colour of rendered apples against their exact truth.

python -m benchmarks.surface_rendered [--fruit N] [--masks true|network]
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pomograde.core.apple import LIKELY, Apple
from pomograde.core.arrays import Floats
from pomograde.core.labels import Label
from pomograde.core.view import View
from pomograde.grader import Grader
from pomograde.measure.apple import measure_apple
from pomograde.simulate import (
    Blemish,
    Camera,
    Fruit,
    Placed,
    Scene,
    facing,
    grid,
    make_fruit,
    random_rotation,
    render,
    turn,
)

SERIES = (
    "6 cheeks and 2 ends",
    "rolling, 12 x 30°",
    "rolling, 6 x 60°",
    "4 at random",
    "1 view",
    "4 cheeks and 2 ends",
)
_KINDS = (Label.ROT, Label.SCAB, Label.BRUISE, Label.OTHER_BLEMISH)
_IN_SIGHT = np.cos(np.radians(50))


@dataclass(frozen=True)
class Trial:
    """One fruit, and its photos."""

    fruit: Fruit
    scenes: Sequence[Scene]


def rotations(series: str, rng: np.random.Generator) -> list[Floats]:
    """How the fruit lies in each photo. Hands and rollers both stray by some degrees."""
    if "cheeks" in series:
        step = 360 // int(series[0])
        places = [(90, azimuth) for azimuth in range(0, 360, step)] + [(0, 0), (180, 0)]
        exact = [facing(polar, azimuth) for polar, azimuth in places]
    elif series in SERIES[1:3]:
        start, step = random_rotation(rng), 30 if series == SERIES[1] else 60
        exact = [turn((0, 1, 0), angle) @ start for angle in range(0, 360, step)]
    else:
        exact = [random_rotation(rng) for _ in range(int(series[0]))]
    return [turn(rng.normal(size=3), rng.normal(0, 5)) @ rotation for rotation in exact]


def trials(series: str, seeds: range) -> Iterator[Trial]:
    """Fruit with one to three defects of 0.2 to 3 cm², each within 50° of some view's middle."""
    for seed in seeds:
        rng = np.random.default_rng([seed, SERIES.index(series)])
        lying = rotations(series, rng)
        places: list[Floats] = []
        for _ in range(rng.integers(1, 4) * 40):
            place = grid.direction(np.arccos(rng.uniform(-0.75, 0.75)), rng.uniform(0, 2 * np.pi))
            apart = all(place @ other < np.cos(np.radians(35)) for other in places)
            if apart and max(-rotation[2] @ place for rotation in lying) > _IN_SIGHT:
                places.append(place)
        blemishes = [
            Blemish(
                _KINDS[rng.integers(len(_KINDS))],
                20 * 15 ** rng.uniform(),
                polar_deg=np.degrees(np.arccos(z)),
                azimuth_deg=np.degrees(np.arctan2(y, x)),
            )
            for x, y, z in places[: rng.integers(1, 4)]
        ]
        fruit = make_fruit(seed, blemishes=blemishes)
        distance_mm = rng.uniform(300, 800)
        camera = Camera((400, 400), focal_px=3.3 * distance_mm, distance_mm=distance_mm)
        yield Trial(fruit, [render([Placed(fruit, r)], camera, seed=seed) for r in lying])


def network_views(grader: Grader, scene: Scene) -> list[View]:
    """The grader's own outlines, masks and poses, with the true scale."""
    return [replace(view, to_mm=scene.sights[0].to_mm) for view in grader.views(scene.photo())[:1]]


def score(results: Sequence[tuple[Fruit, Apple]]) -> dict[str, str]:
    """Defects are paired with the truth in order of area, in the fruit whose count is right."""
    once, over, errors, totals = 0, 0, [], []
    for fruit, apple in results:
        truth = sorted(blemish.area_mm2 for blemish in fruit.blemishes)
        found = sorted(d.area_mm2 or 0 for d in apple.defects if d.confidence >= LIKELY)
        over += len(found) > len(truth)
        if len(found) == len(truth):
            once += 1
            errors += [a / b - 1 for a, b in zip(found, truth, strict=True)]
        if truth:
            totals.append(sum(found) / sum(truth) - 1)
    placed = [view.rotation is not None for _, apple in results for view in apple.views]
    return {
        "fruit": f"{len(results)}",
        "counted once": f"{once / len(results):.1%}",
        "too many": f"{over / len(results):.1%}",
        "defects": f"{len(errors)}",
        "area within 10%": f"{np.mean(np.abs(errors) <= 0.1):.1%}",
        "mean error": f"{np.mean(np.abs(errors)):.1%}",
        "bias": f"{np.mean(errors):+.1%}",
        "median error of the total": f"{np.median(np.abs(totals)):.1%}",
        "registered": f"{np.mean(placed):.0%}",
        "seen": f"{np.mean([apple.surface_seen for _, apple in results]):.2f}",
    }


def overclaim(trial: Trial, apple: Apple) -> float:
    """`surface_seen` less the share of the true surface that slants by at most 73° in some view."""
    form, seen = trial.fruit.form, False
    for scene in trial.scenes:
        sight = scene.sights[0]
        rays = -sight.centre_mm @ sight.rotation - form.points_mm
        seen = seen | ((rays * form.normals).sum(axis=-1) > 0.3 * np.linalg.norm(rays, axis=-1))
    return apple.surface_seen - float(np.average(seen, weights=form.cell_mm2))


def body(results: Sequence[tuple[Fruit, Apple]]) -> dict[str, str]:
    """Bias and root mean square error of the sizes and of the red fraction."""
    pairs = {
        "diameter_mm": [(a.diameter_mm, f.form.diameter_mm) for f, a in results],
        "height_mm": [(a.height_mm, f.form.height_mm) for f, a in results],
        "volume_ml": [(a.volume_ml, f.form.volume_ml) for f, a in results],
        "surface_cm2": [
            (a.surface_factor * (a.diameter_mm or 0) ** 2 / 100, f.form.surface_mm2 / 100)
            for f, a in results
        ],
        "red_fraction": [(a.red_fraction, f.red_fraction) for f, a in results],
    }
    errors = {
        name: [a - b for a, b in both if a is not None] or [np.nan] for name, both in pairs.items()
    }
    return {
        name: f"{np.mean(error):+.2f}, {np.sqrt(np.mean(np.square(error))):.2f}"
        for name, error in errors.items()
    }


def main() -> None:
    """Print three lines for each series of views."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fruit", type=int, default=100)
    parser.add_argument("--masks", choices=("true", "network"), default="true")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    grader = Grader() if options.masks == "network" else None
    for series in SERIES:
        results, excess, spent_s = [], [], 0.0
        for trial in trials(series, range(options.fruit)):
            views = [
                view
                for scene in trial.scenes
                for view in (network_views(grader, scene) if grader else scene.views())
            ]
            if views:
                start_s = time.process_time()
                results.append((trial.fruit, measure_apple("", views)))
                spent_s += time.process_time() - start_s
                excess.append(overclaim(trial, results[-1][1]))
        print(
            f"{series}: {1000 * spent_s / len(results):.1f} ms of processor time a fruit; "
            f"surface_seen is over the truth by at most {max(excess):.2f}"
        )
        for row in (score(results), body(results)):
            print("   ", "; ".join(f"{name} {value}" for name, value in row.items()))


if __name__ == "__main__":
    main()
