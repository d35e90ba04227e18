"""Measurements of apples, made up for testing what is done with them."""

import math

from pomograde.core.apple import Apple, Defect, ShapeFeatures, ViewMeasures
from pomograde.core.labels import DEFECTS, Label
from pomograde.core.verdict import Graded
from pomograde.grading.judge import judge
from pomograde.grading.standard import Standard

EU, USDA = Standard.load("eu"), Standard.load("usda")
DIAMETER_MM = 76.2
SURFACE_CM2 = math.pi * 7.62**2
SHAPE = ShapeFeatures(
    circularity=1.02,
    rectangularity=0.81,
    length_to_diameter=0.9,
    asymmetry=0.01,
    eccentricity=1.05,
    eta30=5.1e-4,
    eta03=-8.8e-4,
    phi1=0.1603,
    phi2=7.8e-5,
    harmonics=tuple(0.03 / number for number in range(1, 16)),
)


def view(*flags, **changes):
    values = {"image": "a.jpg", "centre_x": 320.0, "centre_y": 240.0, "diameter_px": 400.0}
    values |= {"pose": None, "defect_fraction": 0.0, "shape": SHAPE, "flags": flags}
    return ViewMeasures(**values | changes)


def mark(kind, cm2=0.0, *, percent=None, cm=None, rivals=None, scaled=True, **changes):
    """A defect on a 3-inch apple. `rivals` gives other kinds some of the probability."""
    kind = Label[kind.upper().replace(" ", "_")]
    cm2 = cm2 if percent is None else SURFACE_CM2 * percent / 100
    length_mm = 10 * (cm or math.sqrt(cm2))
    shares = {Label[name.upper().replace(" ", "_")]: p for name, p in (rivals or {}).items()}
    shares[kind] = 1 - sum(shares.values())
    values = {
        "kind": kind,
        "surface_fraction": cm2 / SURFACE_CM2,
        "length_fraction": length_mm / DIAMETER_MM,
        "area_mm2": 100 * cm2 if scaled else None,
        "length_mm": length_mm if scaled else None,
        "confidence": 0.97,
        "kind_probabilities": tuple(shares.get(label, 0.0) for label in DEFECTS),
        "elongated": cm is not None,
    }
    return Defect(**values | changes)


def apple(*defects, **changes):
    """A well-shaped red apple of 3 inches that was seen all round."""
    share = sum(defect.surface_fraction for defect in defects)
    values = {"fruit": "a.jpg", "views": (view(defect_fraction=share),), "surface_seen": 1.0}
    values |= {"defect_fraction": share, "defects": defects, "surface_factor": math.pi}
    values |= {"diameter_mm": DIAMETER_MM, "red_fraction": 0.9}
    values |= {"shape_class": "A", "shape_confidence": 0.95}
    return Apple(**values | changes)


def graded(*defects, standard=EU, variety=None, **changes):
    one = apple(*defects, **changes)
    return Graded(one, judge(one, standard, variety), (), standard.basis(variety))
