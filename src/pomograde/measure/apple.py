"""Measure a whole apple from its views."""

from collections.abc import Sequence

import cv2
import numpy as np

from pomograde.core.apple import LIKELY, Apple, ViewMeasures
from pomograde.core.arrays import Floats
from pomograde.core.labels import FIRST_DEFECT
from pomograde.core.view import View
from pomograde.measure.colour import skin_colour
from pomograde.measure.coverage import cover
from pomograde.measure.defects import fuse_defects
from pomograde.measure.globe import Globe
from pomograde.measure.placement import place_views
from pomograde.measure.shape import shape_features
from pomograde.measure.size import measure_size


def measure_apple(name: str, views: Sequence[View]) -> Apple:
    """Put one or more views of a fruit, in any order, on its surface and measure it there.

    Views in the order in which they were taken register best. The shape class is left unset.
    """
    globes = [Globe.of(view) for view in views]
    patches = place_views(globes)
    coverage = cover(globes, patches)
    size = measure_size(views)
    defects = fuse_defects(globes, patches, coverage, size)
    colour = skin_colour(coverage.rgb, coverage.weights)
    defective = sum(defect.surface_fraction for defect in defects if defect.confidence >= LIKELY)
    rotations = dict(zip(patches[0].members, patches[0].rotations, strict=True))
    return Apple(
        fruit=name,
        views=tuple(_view_measures(globe, rotations.get(i)) for i, globe in enumerate(globes)),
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
    )


def _view_measures(globe: Globe, rotation: Floats | None) -> ViewMeasures:
    view = globe.view
    centre_x, centre_y = view.window.to_photo(globe.centre_xy, len(view.labels)).tolist()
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
        rotation=None if rotation is None else tuple(rotation.ravel().tolist()),
    )
