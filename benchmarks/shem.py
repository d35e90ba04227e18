"""SHEM against EM on every pixel: ``python -m benchmarks.shem [PHOTO...]``.

Without photos it uses rendered apples. All three fits get the same a* values, start and stopping
rule. SHEM's time includes making its histogram.
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from pomograde.core.arrays import Bytes
from pomograde.core.labels import Label
from pomograde.imaging.colour import rgb_to_lab
from pomograde.segment.shem import VARIANCE_FLOOR, even_start, histogram, pixel_em, shem
from pomograde.simulate import Blemish, Camera, Placed, facing, make_fruit, render

TARGET = 500


def rendered_skins() -> Iterator[tuple[str, Bytes]]:
    """The pixels of six apples 400 px wide, each with a rot of another size."""
    for seed in range(6):
        colour, area_mm2 = ("green", "yellow")[seed % 2], 100 * (seed + 1)
        rot = Blemish(Label.ROT, area_mm2, polar_deg=80)
        fruit = make_fruit(seed, colour=colour, diameter_mm=75, blemishes=[rot])
        pose = facing(80, fruit.blemishes[0].azimuth_deg)
        scene = render([Placed(fruit, pose)], Camera(focal_px=2200))
        yield f"{colour}, {area_mm2} mm² of rot", scene.rgb[scene.labels > 0]


def photographed_skins(paths: list[str]) -> Iterator[tuple[str, Bytes]]:
    """The pixels of the apples in each photo."""
    from pomograde.grader import Grader, Settings
    from pomograde.imaging.decode import read_photo

    grader = Grader(Settings(method="shem"))
    for photo in map(read_photo, paths):
        for view in grader.views(photo):
            size = round(view.window.side_px * photo.scale)
            inside = view.window.fill(view.outline.points_xy, size) > 0
            yield photo.name, photo.crop(view.window, size)[inside]


def seconds(fit: Callable[[], object], repeats: int = 1) -> float:
    """Processor time for one call."""
    start = time.process_time()
    for _ in range(repeats):
        fit()
    return (time.process_time() - start) / repeats


def compare(name: str, rgb: Bytes) -> float:
    """Print one apple's row, and return SHEM's speed over scikit-learn's."""
    a_star = np.rint(rgb_to_lab(rgb)[:, 1] + 128).astype(np.uint8)
    start = even_start(*histogram(a_star), 2)
    reference = GaussianMixture(
        2,
        tol=1e-6,
        max_iter=500,
        reg_covar=VARIANCE_FLOOR,
        init_params="random_from_data",  # Replaced by the start below; k-means would cost time.
        weights_init=start.weights,
        means_init=np.array(start.means)[:, None],
        precisions_init=1 / np.array(start.variances)[:, None, None],
    )
    theirs = seconds(partial(reference.fit, a_star[:, None].astype(np.float64)))
    per_pixel, ours = seconds(partial(pixel_em, a_star)), seconds(partial(shem, a_star), 100)
    mixture = shem(a_star)
    gap = np.abs(mixture.means - reference.means_.ravel()).max()
    print(
        f"{name[-26:]:26} {len(a_star):7} {mixture.iterations:4} {reference.n_iter_:4} {gap:8.0e}"
        f" {theirs * 1e3:8.1f} {per_pixel * 1e3:8.1f} {ours * 1e3:7.3f} {theirs / ours:6.0f}x"
    )
    return theirs / ours


def main() -> None:
    """Print a row for each apple, and end with status 1 if the median misses the target."""
    skins = photographed_skins(sys.argv[1:]) if sys.argv[1:] else rendered_skins()
    print(f"{'apple':26}  pixels iterations mean gap  sklearn pixel EM    SHEM (ms)")
    with threadpool_limits(1):
        ratio = statistics.median(compare(*skin) for skin in skins)
    print(f"median: {ratio:.0f}x GaussianMixture (target {TARGET}x)")
    sys.exit(ratio < TARGET)


if __name__ == "__main__":
    main()
