"""The four stages from a photo to a verdict: detect, segment, measure and judge."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pomograde import __version__
from pomograde.core.apple import Apple
from pomograde.core.errors import PhotoError, PomogradeError
from pomograde.core.photo import Photo
from pomograde.core.verdict import Graded
from pomograde.core.view import Flag, Outline, View
from pomograde.grading.judge import judge
from pomograde.grading.schema import check_brix
from pomograde.grading.shape_model import ShapeModel
from pomograde.grading.standard import Standard
from pomograde.imaging.calibration import calibrate_photo
from pomograde.imaging.profile import Profile
from pomograde.measure.apple import measure_apple
from pomograde.measure.colour import BLUSH_HUE_DEG
from pomograde.measure.contour import contour_of
from pomograde.measure.matching import match_trays
from pomograde.segment.detector import StarDistDetector
from pomograde.segment.duplicates import apart_from, behind_another, without_duplicates
from pomograde.segment.moradi import MoradiSegmenter
from pomograde.segment.protocols import Detector, Segmenter
from pomograde.segment.quality import photo_flags
from pomograde.segment.shem_view import ShemSegmenter
from pomograde.segment.silhouette import ThresholdSilhouette
from pomograde.segment.skin import NetworkSegmenter

METHODS = ("network", "shem", "moradi")
SILHOUETTES = ("snake", "leemans")


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """How to grade. The fields are the options of ``pomograde grade``."""

    method: str = "network"
    variety: str | None = None
    standard: Standard | str | Path = "eu"
    profile: Profile | str | Path | None = None
    mm_per_px: float | None = None
    model: str | Path | None = None
    """``accurate``, ``fast`` or a file. None is ``accurate``, and on a line ``fast``."""
    shape_model: str | Path | None = None
    brix: float | None = None
    blush_hue: float | None = None
    """Skin is red up to this HSV hue, in degrees. None is `BLUSH_HUE_DEG`."""
    outlines: bool = False
    """Keep each view's ordered outline and Fourier phases."""
    silhouette: str = "snake"

    def __post_init__(self) -> None:
        check_brix(self.brix)
        if self.blush_hue is not None and not 5 <= self.blush_hue <= 60:
            raise PomogradeError(f"the blush hue is from 5 to 60 degrees, not {self.blush_hue:g}")
        if self.method not in METHODS:
            raise PomogradeError(f"the method is {' or '.join(METHODS)}, not {self.method!r}")
        if self.silhouette not in SILHOUETTES:
            known = " or ".join(SILHOUETTES)
            raise PomogradeError(f"the silhouette is {known}, not {self.silhouette!r}")
        if self.model and self.method != "network":
            raise PomogradeError("a skin model needs the network method")
        if self.profile and self.mm_per_px is not None:
            raise PomogradeError("give a profile or millimetres per pixel, not both")
        if self.mm_per_px is not None and not 0 < self.mm_per_px < math.inf:
            raise PomogradeError(f"millimetres per pixel must be over 0, not {self.mm_per_px}")


class Survey(NamedTuple):
    """What one photo shows."""

    views: list[View]
    other_things: int
    """How many things were left out because they are not apples."""


def no_apple(other_things: int) -> PhotoError:
    """The error for photos without an apple."""
    seen = f"; other things seen: {other_things}" if other_things else ""
    return PhotoError(f"no apple found{seen}")


def _path(file: str | Path | None) -> Path | None:
    return None if file is None else Path(file)


def _segmenter(settings: Settings) -> Segmenter:
    segmenter: Segmenter
    if settings.method == "network":
        segmenter = NetworkSegmenter(settings.model or "accurate")
    else:
        segmenter = ShemSegmenter() if settings.method == "shem" else MoradiSegmenter()
    return ThresholdSilhouette(segmenter) if settings.silhouette == "leemans" else segmenter


class Grader:
    """Loads the models and the standard once, then grades any number of photos.

    Args:
        settings: How to grade.
        detector: Finds the fruit, in place of the shipped network.
        segmenter: Labels their pixels, in place of the method and model of `settings`.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        detector: Detector | None = None,
        segmenter: Segmenter | None = None,
    ) -> None:
        self.settings = settings = settings or Settings()
        self.standard = Standard.load(settings.standard)
        if settings.variety:
            self.standard.variety(settings.variety)
        profile = settings.profile
        self.profile = Profile.load(Path(profile)) if isinstance(profile, str | Path) else profile
        self.shape_model = ShapeModel.load(_path(settings.shape_model))
        self.detector: Detector = detector or StarDistDetector()
        self.segmenter = segmenter or _segmenter(settings)

    @property
    def provenance(self) -> dict[str, Any]:
        """All that a result depends on besides its photos, as JSON values."""
        return {
            "version": __version__,
            "method": self.settings.method,
            "silhouette": self.settings.silhouette,
            "variety": self.settings.variety,
            "brix": self.settings.brix,
            "mm_per_px": self.settings.mm_per_px,
            "profile": self.profile and repr(self.profile),
            "standard": self.standard.name,
            "standard_sha256": self.standard.sha256,
            "locator_sha256": self.detector.identity,
            "skin_model_sha256": self.segmenter.identity,
            "shape_model_sha256": self.shape_model.sha256,
            # Reports list these only where they were asked for.
            **({"blush_hue": self.settings.blush_hue} if self.settings.blush_hue else {}),
            **({"outlines": True} if self.settings.outlines else {}),
        }

    @property
    def own_kinds(self) -> tuple[str, ...]:
        """The kinds of defect that the user taught the skin model."""
        return self.segmenter.spec.own_kinds if isinstance(self.segmenter, NetworkSegmenter) else ()

    def detect(self, photo: Photo) -> list[Outline]:
        """Find the fruit in a photo. Returns a rough outline of each, in reading order."""
        return self.detector(photo)

    def segment(
        self,
        photo: Photo,
        outlines: Sequence[Outline],
        *,
        search: bool = True,
        pool: Executor | None = None,
    ) -> list[View | None]:
        """Label the pixels of each detected fruit.

        Args:
            photo: The photo in which the fruit were found.
            outlines: Their rough outlines in photo pixels, from `detect` or from a tracker.
            search: Whether to look for a mat or a colour card, which give scale and colour.
            pool: Threads on which to segment several fruit at once.

        Returns:
            One entry for each outline, in the same order. It is None where the outline holds no
            apple, or holds the same apple as a larger one.
        """
        if not outlines:
            return []
        fruit = outlines if search else ()
        scene = calibrate_photo(photo, fruit, self.profile, self.settings.mm_per_px)
        raw = list((pool.map if pool else map)(partial(self.segmenter, scene.photo), outlines))
        kept = without_duplicates([view for view in raw if view])
        behind = behind_another(kept)
        calibrated = {
            view: replace(
                view,
                flags=view.flags | flags | ({Flag.HIDDEN} if view in behind else set()),
                to_mm=scene.to_mm(view.outline, view.pose),
                focal_px=scene.focal_px,
                scale_source=scene.scale_source,
                delta_e=scene.delta_e,
                mat_turn_rad=scene.mat_turn_rad,
                colour_known=scene.photo.colour_known,
            )
            for view, flags in zip(kept, photo_flags(kept), strict=True)
        }
        return [calibrated.get(view) if view else None for view in raw]

    def views(self, photo: Photo) -> list[View]:
        """`detect` and `segment`: a view of each apple in the photo, in reading order."""
        return self.survey(photo).views

    def survey(
        self, photo: Photo, outlines: Sequence[Outline] | None = None, pool: Executor | None = None
    ) -> Survey:
        """As `views`, and also counts the things that were found and are not apples.

        `outlines` and `pool` are as in `segment`; without outlines it calls `detect`.
        """
        outlines = self.detect(photo) if outlines is None else outlines
        segmented = self.segment(photo, outlines, pool=pool)
        views = [view for view in segmented if view]
        refused = [one for one, view in zip(outlines, segmented, strict=True) if view is None]
        return Survey(views, len(apart_from([view.outline for view in views], refused)))

    def measure(self, name: str, views: Sequence[View]) -> Apple:
        """Measure one apple from one or more views of it. No standard is applied.

        Args:
            name: The fruit's name in the tables.
            views: Its views, best in the order in which they were taken.

        Returns:
            Its size, shape, colour and defects. Millimetres are None without a scale.
        """
        apple = measure_apple(name, views, self.settings.blush_hue or BLUSH_HUE_DEG)
        if self.profile:
            apple = self.profile.corrected(apple)
        if self.settings.outlines:
            pairs = zip(apple.views, views, strict=True)
            kept = (replace(one, contour=contour_of(v.outline, v.pose)) for one, v in pairs)
            apple = replace(apple, views=tuple(kept))
        if not _is_finite(apple):
            # The store would keep it, and then fail on every later reading of the lot.
            raise ValueError(f"a measurement of {name} is not a number")
        if shape := self.shape_model.classify(apple.views):
            apple = replace(apple, shape_class=shape[0], shape_confidence=shape[1])
        return replace(apple, lot_brix=self.settings.brix)

    def judge(self, name: str, views: Sequence[View]) -> Graded:
        """Give one apple its verdict under this grader's standard and variety.

        The arguments are those of `measure`, which this calls. To apply another standard, or to
        add a weight first, call `measure` and then `pomograde.grading.judge.judge`.
        """
        apple, standard, variety = self.measure(name, views), self.standard, self.settings.variety
        return Graded(apple, judge(apple, standard, variety), tuple(views), standard.basis(variety))

    def grade(self, photos: Photo | Sequence[Photo], name: str | None = None) -> list[Graded]:
        """Run all four stages on one photo, or on several photos of the same fruit or tray.

        Args:
            photos: From `read_photo` or `Photo.from_array`.
            name: The name of the fruit or tray; by default, that of the first photo.

        Returns:
            The measurements, verdict and views of each apple, in reading order.

        Raises:
            PhotoError: No photo shows an apple.

        Example:
            >>> [one] = Grader().grade(read_photo("apple.jpg"))  # doctest: +SKIP
            >>> one.verdict.grade, one.apple.diameter_mm  # doctest: +SKIP
            ('I', None)
        """
        photos = [photos] if isinstance(photos, Photo) else photos
        if not all(isinstance(photo, Photo) for photo in photos):
            raise PomogradeError("Grader.grade takes photos from read_photo or Photo.from_array")
        surveys = [self.survey(photo) for photo in photos]
        views_per_photo = [survey.views for survey in surveys if survey.views]
        if not views_per_photo:
            raise no_apple(sum(survey.other_things for survey in surveys))
        fruit = views_by_fruit(views_per_photo, name or photos[0].name or "apple")
        return [self.judge(*one) for one in fruit.items()]


def views_by_fruit(views_per_photo: Sequence[Sequence[View]], name: str) -> dict[str, list[View]]:
    """Match the fruit between photos, and name them: `name`, or `name`#1, `name`#2 and so on."""
    fruit = [match.flagged_views for match in match_trays(views_per_photo)]
    if len(fruit) == 1:
        return {name: fruit[0]}
    return {f"{name}#{number}": views for number, views in enumerate(fruit, 1)}


def _is_finite(value: Any) -> bool:
    """Whether every number in a record, and in the records inside it, is finite."""
    if isinstance(value, (float, np.floating)):
        return math.isfinite(value)
    if isinstance(value, tuple):
        return all(map(_is_finite, value))
    names = getattr(value, "__dataclass_fields__", None)
    return not names or all(_is_finite(getattr(value, name)) for name in names)
