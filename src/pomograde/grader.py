"""The composition of the stages, from photos to verdicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pomograde import __version__
from pomograde.core.errors import PhotoError, PomogradeError
from pomograde.core.photo import Photo
from pomograde.core.verdict import Graded
from pomograde.core.view import Outline, View
from pomograde.grading.judge import judge
from pomograde.grading.shape_model import ShapeModel
from pomograde.grading.standard import Standard
from pomograde.imaging.profile import Profile
from pomograde.imaging.scene import calibrate_photo
from pomograde.measure.apple import measure_apple
from pomograde.measure.trays import match_trays
from pomograde.segment.doubles import without_doubles
from pomograde.segment.locator import Locator
from pomograde.segment.quality import photo_flags
from pomograde.segment.shem_view import shem_view
from pomograde.segment.skin import SkinMapper

METHODS = ("network", "shem")


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """How to grade. The fields are the options of ``pomograde grade``."""

    method: str = "network"
    variety: str | None = None
    standard: Standard | str | Path = "eu"
    profile: Profile | str | Path | None = None
    mm_per_px: float | None = None
    model: str | Path | None = None
    shape_model: str | Path | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise PomogradeError(f"the method is {' or '.join(METHODS)}, not {self.method!r}")
        if self.model and self.method != "network":
            raise PomogradeError("a skin model needs the network method")
        if self.profile and self.mm_per_px is not None:
            raise PomogradeError("give a profile or millimetres per pixel, not both")
        if self.mm_per_px is not None and not 0 < self.mm_per_px < math.inf:
            raise PomogradeError(f"millimetres per pixel must be over 0, not {self.mm_per_px}")


def _path(file: str | Path | None) -> Path | None:
    return None if file is None else Path(file)


class Grader:
    """Loads the models and the standard once, then grades any number of photos."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings = settings or Settings()
        self.standard = Standard.load(settings.standard)
        if settings.variety:
            self.standard.variety(settings.variety)
        profile = settings.profile
        self.profile = Profile.load(Path(profile)) if isinstance(profile, str | Path) else profile
        self.shape_model = ShapeModel.load(_path(settings.shape_model))
        self.locator = Locator()
        self.skin = SkinMapper(_path(settings.model)) if settings.method == "network" else None

    @property
    def provenance(self) -> dict[str, Any]:
        """All that a result depends on besides its photos, as JSON values."""
        return {
            "version": __version__,
            "method": self.settings.method,
            "variety": self.settings.variety,
            "mm_per_px": self.settings.mm_per_px,
            "profile": self.profile and repr(self.profile),
            "standard": self.standard.name,
            "standard_sha256": self.standard.sha256,
            "locator_sha256": self.locator.network.sha256,
            "skin_model_sha256": self.skin and self.skin.network.sha256,
            "shape_model_sha256": self.shape_model.sha256,
        }

    def views(
        self, photo: Photo, outlines: Sequence[Outline] | None = None, *, search: bool = True
    ) -> list[View]:
        """A view of each apple in the photo, in reading order; none if it shows no apple.

        A caller that has found the fruit already, as a tracker has, gives their rough `outlines`.
        Without `search`, no mat or colour card is looked for.
        """
        outlines = self.locator(photo) if outlines is None else outlines
        if not outlines:
            return []
        fruit = outlines if search else ()
        scene = calibrate_photo(photo, fruit, self.profile, self.settings.mm_per_px)
        segment = self.skin or shem_view
        views = without_doubles([view for one in outlines if (view := segment(scene.photo, one))])
        return [
            replace(
                view,
                flags=view.flags | flags,
                to_mm=scene.to_mm(view.outline, view.pose),
                focal_px=scene.focal_px,
                scale_source=scene.scale_source,
                delta_e=scene.delta_e,
                mat_turn_rad=scene.mat_turn_rad,
            )
            for view, flags in zip(views, photo_flags(views), strict=True)
        ]

    def judge(self, name: str, views: Sequence[View]) -> Graded:
        """Measure one apple from its views, and give it a class."""
        apple = measure_apple(name, views)
        if shape := self.shape_model.classify(apple.views):
            apple = replace(apple, shape_class=shape[0], shape_confidence=shape[1])
        standard, variety = self.standard, self.settings.variety
        return Graded(apple, judge(apple, standard, variety), tuple(views), standard.basis(variety))

    def judge_photos(self, views_per_photo: Sequence[Sequence[View]], name: str) -> list[Graded]:
        """Grade the fruit that these photos share. Several are called `name`#1, `name`#2, ..."""
        fruit = match_trays(views_per_photo)
        if len(fruit) == 1:
            return [self.judge(name, fruit[0])]
        return [self.judge(f"{name}#{number}", views) for number, views in enumerate(fruit, 1)]

    def grade(self, photos: Photo | Sequence[Photo], name: str | None = None) -> list[Graded]:
        """Grade the apples of one photo, or of several photos of the same fruit or tray."""
        photos = [photos] if isinstance(photos, Photo) else photos
        if not all(isinstance(photo, Photo) for photo in photos):
            raise PomogradeError("Grader.grade takes photos from read_photo or Photo.from_array")
        views_per_photo = [views for photo in photos if (views := self.views(photo))]
        if not views_per_photo:
            raise PhotoError("no apple found")
        return self.judge_photos(views_per_photo, name or photos[0].name or "apple")
