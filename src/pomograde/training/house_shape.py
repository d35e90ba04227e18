"""The default shape model: ``python -m pomograde.training.house_shape`` rewrites it.

Its grades come from the three-dimensional form of rendered fruit, never from their outlines.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pomograde.core.apple import ShapeFeatures
from pomograde.core.arrays import Floats, Ints
from pomograde.core.view import Outline, Pose
from pomograde.grading.schema import SHAPE_CLASSES
from pomograde.grading.shape_model import DEFAULT, Needs, ShapeModel
from pomograde.measure.shape import shape_features
from pomograde.measure.shape_vector import Silhouettes
from pomograde.simulate.camera import Camera, facing, random_rotation, turn
from pomograde.simulate.form import Form, random_form
from pomograde.simulate.sight import Sight
from pomograde.training.discriminants import (
    ANY_VIEWS,
    CHEEKS,
    POLE,
    Recipe,
    fit_discriminant,
)

_PRIORS = {"A": 0.85, "B": 0.12, "reject": 0.03}
_TIERS = [
    (POLE + CHEEKS, Needs(pole=1, cheek=6)),
    (POLE + CHEEKS, Needs(pole=1, cheek=3)),
    (CHEEKS, Needs(cheek=4)),
    (ANY_VIEWS, Needs(any=5)),
]


@dataclass(frozen=True, slots=True)
class Errors:
    """Standard deviations of what spoils a view."""

    placing_deg: float = 5
    """Of the fruit's axis from where it should be, in each direction."""
    axis_deg: float = 5
    """Of the direction in which the stem is taken to point."""
    outline: float = 0.004
    """Of each point of the outline, as a share of the radius."""


@dataclass(frozen=True, slots=True)
class Sample:
    """A rendered fruit's true grade, the paper's seven views of it, and six from any side."""

    grade: int
    views: Silhouettes

    def vector(self, poles: int = 1, cheeks: int = 6) -> Floats:
        """Its features, from so many of the views."""
        views = self.views
        return Silhouettes(views.pole[:poles], views.cheek[:cheeks], views.any).vector()


def rendered_samples(count: int, seed: int, errors: Errors, even: bool = False) -> Iterator[Sample]:
    """Fruit typical of each grade in turn, or spread evenly across the limits between grades."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        asymmetry = rng.uniform(0.005, 0.13) if even else None
        form = random_form(
            rng, grade=SHAPE_CLASSES[number % len(SHAPE_CLASSES)], asymmetry=asymmetry
        )
        first_deg = rng.uniform(0, 360)
        rotations = [facing(0), *(facing(90, first_deg + 60 * step) for step in range(6))]
        rotations += [random_rotation(rng) for _ in range(6)]
        camera = Camera(distance_mm=rng.uniform(350, 700))
        shapes = [_seen(rng, form, camera, rotation, errors) for rotation in rotations]
        yield Sample(
            SHAPE_CLASSES.index(form.grade), Silhouettes(shapes[:1], shapes[1:7], shapes[7:])
        )


def _seen(
    rng: np.random.Generator, form: Form, camera: Camera, rotation: Floats, errors: Errors
) -> ShapeFeatures:
    tilt_deg = rng.normal(0, errors.placing_deg, 3)
    sight = Sight.resting(form, camera, turn(tilt_deg, float(np.linalg.norm(tilt_deg))) @ rotation)
    points_xy = sight.outline.points_xy[::2]
    centre = points_xy.mean(axis=0)
    # An outline errs in waves, as where a shadow pulls at it, more than from point to point.
    spectrum = rng.normal(size=(24, 2)) @ [1, 1j] / np.arange(3, 27)
    waves = np.fft.irfft(spectrum, len(points_xy))
    points_xy = centre + (points_xy - centre) * (1 + errors.outline * waves / waves.std())[:, None]
    x, y, z = turn((0, 0, 1), rng.normal(0, errors.axis_deg)) @ sight.pose.axis_xyz
    return shape_features(Outline(points_xy), Pose((x, y, z)))


def grades_of(samples: list[Sample]) -> Ints:
    """The true grades, as indices into `SHAPE_CLASSES`."""
    return np.array([sample.grade for sample in samples])


_BY_HAND = Errors(placing_deg=12, axis_deg=9, outline=0.007)


def house_model() -> ShapeModel:
    """Fit on views that err as much as those of real photos, taken by hand, do."""
    samples = list(rendered_samples(1500, 1, _BY_HAND, even=True))
    discriminants = []
    for features, needs in _TIERS:
        vectors = np.array([sample.vector(needs.pole, needs.cheek) for sample in samples])
        grades = grades_of(samples)
        discriminants.append(fit_discriminant(vectors, grades, Recipe(features), needs, _PRIORS))
    origin = f"A house rule, learned from {len(samples)} rendered apples."
    return ShapeModel(origin=origin, discriminants=discriminants)


if __name__ == "__main__":
    DEFAULT.write_text(house_model().model_dump_json() + "\n", encoding="utf-8")
