"""Measure a whole apple from its views."""

from collections.abc import Sequence

import cv2
import numpy as np

from pomograde.core.apple import LIKELY, Apple, ViewMeasures
from pomograde.core.arrays import Floats
from pomograde.core.labels import FIRST_DEFECT
from pomograde.core.view import View
from pomograde.measure.colour import BLUSH_HUE_DEG, SkinColour, skin_colour
from pomograde.measure.registration.opposite import mark_opposite_sides
from pomograde.measure.registration.pose_graph import Component, register_views
from pomograde.measure.shape import shape_features
from pomograde.measure.shape_vector import Silhouettes
from pomograde.measure.size import measure_size
from pomograde.measure.sphere_model import SphereModel
from pomograde.measure.surface.coverage import measure_coverage
from pomograde.measure.surface.defects import fuse_defects, group_tracks
from pomograde.measure.surface.tracks import DefectTrack


def measure_apple(name: str, views: Sequence[View], blush_hue_deg: float = BLUSH_HUE_DEG) -> Apple:
    """Register the views of one fruit, and measure its size, colour and defects on the surface.

    Args:
        name: The fruit's name in the tables.
        views: One or more, in any order. They register best in the order in which they were taken.
        blush_hue_deg: Skin is red up to this HSV hue.

    Returns:
        The measurements, without a shape class. Millimetres are None if no view has a scale.

    >>> from pomograde import simulate
    >>> scene = simulate.render([simulate.Placed(simulate.make_fruit(1))])
    >>> round(measure_apple("a", scene.views()).surface_seen, 1)
    0.3
    """
    spheres, components = _register(views)
    coverage = measure_coverage(spheres, components)
    size = measure_size(views)
    defects = fuse_defects(spheres, components, size)
    colour = SkinColour()
    if all(view.colour_known for view in views):
        colour = skin_colour(coverage.rgb, coverage.weights, coverage.sound, blush_hue_deg)
    defective = sum(defect.surface_fraction for defect in defects if defect.confidence >= LIKELY)
    rotations = dict(zip(components[0].members, components[0].rotations, strict=True))
    measures = tuple(_view_measures(sphere, rotations.get(i)) for i, sphere in enumerate(spheres))
    return Apple(
        fruit=name,
        views=measures,
        surface_seen=coverage.surface_seen,
        defect_fraction=defective / max(coverage.surface_seen, defective, 1e-9),
        defects=defects,
        surface_factor=size.surface_factor,
        diameter_mm=size.diameter_mm,
        height_mm=size.height_mm,
        volume_ml=size.volume_ml,
        estimated_weight_g=size.weight_g,
        red_fraction=colour.red_fraction,
        ground_lab=colour.ground_lab,
        ground_hue_deg=colour.ground_hue_deg,
        blush_lab=colour.blush_lab,
        blush_hue_deg=colour.blush_hue_deg,
        browning_fraction=colour.browning_fraction,
        height_to_width=size.height_to_width,
        shape=Silhouettes.of(measures).summary(),
    )


def tracks_by_defect(views: Sequence[View]) -> list[list[DefectTrack]]:
    """The marks of one fruit's views, grouped as `measure_apple` counts its defects."""
    return group_tracks(*_register(views), measure_size(views))


def _register(views: Sequence[View]) -> tuple[list[SphereModel], list[Component]]:
    spheres = [SphereModel.of(view) for view in views]
    return spheres, mark_opposite_sides(spheres, register_views(spheres))


def _view_measures(sphere: SphereModel, rotation: Floats | None) -> ViewMeasures:
    view = sphere.view
    centre_x, centre_y = view.window.to_photo(sphere.centre_xy, len(view.labels)).tolist()
    fruit_px = max(cv2.countNonZero(view.labels), 1)
    return ViewMeasures(
        image=view.image,
        centre_x=centre_x,
        centre_y=centre_y,
        diameter_px=view.outline.diameter_px,
        pose=view.pose.kind if view.pose else None,
        defect_fraction=int(np.count_nonzero(view.labels >= int(FIRST_DEFECT))) / fruit_px,
        shape=shape_features(view.outline, view.pose),
        flags=tuple(sorted(view.flags)),
        snake_stop=view.outline.stop,
        scale_source=view.scale_source,
        delta_e=view.delta_e,
        colour_known=view.colour_known,
        rotation=None if rotation is None else tuple(rotation.ravel().tolist()),
    )
