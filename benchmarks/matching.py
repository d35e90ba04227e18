"""Both errors of matching, on real fruit: ``python -m benchmarks.matching DATA [SPLIT]``."""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from pomograde.core.view import Outline
from pomograde.grader import Grader
from pomograde.measure.apple import measure_apple
from pomograde.measure.matching import can_be_one_fruit, match_trays
from pomograde.training.match_weights import FIXED_CAMERA, SETS, draw_group, read_fruit, with_scale

GROUPS, TRAYS = 60, 40
CASES = [(2, 1), (4, 1), (6, 1), (2, 2), (6, 2), (6, 6)]
TURNS = {
    "turntable": {"40°": (0, 1), "80°": (0, 2), "160°": (0, 4)},
    "measured": {"90°": (2, 3), "180°": (2, 4)},
    "light-box": {"the two cheeks": (-2, -1)},
}


def lone_fruit(name, fruit):
    """Print the share of groups that is refused, by the number of views and of apples."""
    rng = np.random.default_rng(1)
    refused = [
        np.mean([not can_be_one_fruit(draw_group(rng, fruit, *case)) for _ in range(GROUPS)])
        for case in CASES
    ]
    refused.append(np.mean([not can_be_one_fruit(ends_and_cheeks(views)) for views in fruit]))
    print(f"{name:20}{len(fruit):6}", *(f"{share:8.0%}" for share in refused))


def ends_and_cheeks(views):
    """The two views that are nearest to the stem and the calyx end, and two of a cheek."""
    z = np.array([view.pose.axis_xyz[2] if view.pose else 0 for view in views])
    return [views[i] for i in dict.fromkeys([z.argmax(), z.argmin(), *np.abs(z).argsort()[:2]])]


def on_tray(rng, view, name, place, size):
    """The view moved to a place (x + iy, in pixels), and scaled by `size`."""
    window = view.window
    points_xy = (view.outline.points_xy - (window.centre_x, window.centre_y)) * size
    x, y = np.array([place.real, place.imag]) + rng.normal(1000, 8, 2)
    window = replace(window, centre_x=x, centre_y=y, side_px=window.side_px * size)
    outline = Outline(points_xy + np.array([x, y]))
    return replace(view, image=name, photo_wh=(2000, 2000), outline=outline, window=window)


def trays(name, fruit):
    """Print what becomes of the fruit of full trays, all turned over between two photos."""
    rng = np.random.default_rng(2)
    columns, rows = (4, 3) if len(fruit) >= 12 else (2, 2)
    count = columns * rows
    cells = np.array([complex(x, y) for y in range(rows) for x in range(columns)])
    cells = 250 * (cells - cells.mean())
    typical_px = np.median([view.outline.diameter_px for views in fruit for view in views])
    results = []
    for gain, moved in ((1, 0), (-1, 0), (np.exp(1j), 0), (1, count), (1, 2)):
        tally = Counter()
        for _ in range(TRAYS):
            photos = [[], []]
            later = rng.permutation(cells) if moved == count else cells * gain
            if moved == 2:
                two = rng.permutation(count)[:2]
                later[two] = later[two[::-1]]
            for cell, apple in enumerate(rng.permutation(len(fruit))[:count]):
                sides = rng.permutation(len(fruit[apple]))[:2]
                for photo, side, place in zip(photos, sides, (cells, later), strict=True):
                    view = fruit[apple][side]
                    # Where the set has no true sizes, the tray is one of evenly sized fruit.
                    own_px = view.outline.diameter_px * rng.normal(1, 0.02)
                    size = 200 / (typical_px if name in FIXED_CAMERA else own_px)
                    photo.append(on_tray(rng, view, str(apple), place[cell], size))
            for match in match_trays(photos):
                right = len(match.views) == 2 and match.views[0].image == match.views[1].image
                tally["review" if match.doubt else "right" if right else "wrong"] += 1
        shares = (tally[fate] / tally.total() for fate in ("right", "review", "wrong"))
        results.append("{:6.0%}{:5.0%}{:5.0%}".format(*shares))
    print(f"{name:12}{count:4}", *results)


def sides(name, fruit):
    """Print the surface that two views are credited with, by how far the fruit turned between."""
    seen = {
        turn: np.array([measure_apple("", [v[first], v[second]]).surface_seen for v in fruit])
        for turn, (first, second) in TURNS[name].items()
    }
    print(f"{name:12}", *(f"{turn}: {np.mean(one > 0.6):4.0%}" for turn, one in seen.items()))


def main(data, split="val"):
    """Print the tables. The weights were fitted on the split `train`."""
    grader = Grader()
    sets = {name: read_fruit(Path(data, name), split, grader) for name in (*SETS, "light-box")}
    sets = {name: fruit for name, fruit in sets.items() if fruit}
    print(
        f"{'Refused; views/apples':21}fruit",
        *(f"{f'{v}/{a}':>8}" for v, a in CASES),
        "2 ends, 2 cheeks",
    )
    for name, fruit in sets.items():
        lone_fruit(name, fruit)
        if name in FIXED_CAMERA:
            lone_fruit(f"{name}, scaled", [list(map(with_scale, views)) for views in fruit])
    print("\nTrays: right, review and wrong, with the camera as before, end for end and at 57°,")
    print("with the fruit shuffled, and with two of them exchanged")
    for name, fruit in sets.items():
        if len(fruit) >= 4:
            trays(name, fruit)
    print("\nPairs of views that count as two whole sides")
    for name in filter(sets.get, TURNS):
        # The rotten apples of `measured` were not turned in a known order.
        sides(name, [v for v in sets[name] if name != "measured" or "healthy" in v[0].image])


if __name__ == "__main__":
    main(*sys.argv[1:])
