"""What the report says and draws for each fruit and each tray."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from markupsafe import Markup

from pomograde.core.apple import Apple, Defect, ViewMeasures
from pomograde.core.arrays import Floats
from pomograde.core.verdict import Graded
from pomograde.measure.fourier import reconstruct
from pomograde.reports.context import Context
from pomograde.reports.pictures import (
    RADII,
    FruitPicture,
    TrayPicture,
    fruit_picture,
    lone_surface,
    read_fruit_picture,
    read_tray_picture,
)
from pomograde.reports.tables import likely_defects

MOST_PICTURE_BYTES = 18_000_000
MOST_PRINTED = 200
"""This many of the worst fruit are printed, and get a map of the surface even from one view."""
HARMONICS_DRAWN = 4
_MOST_DEFECTS = 6
_MOST_ON_SHEET = 6
_POLYGON = " ".join(["%d,%d"] * RADII)


class FruitCard(NamedTuple):
    """One fruit. The `Markup` fields hold only digits and base64, and skip the escaping."""

    graded: Graded
    facts: str
    defects: str
    views: list[tuple[str, Markup]]
    surface: Markup | None = None
    outline: Markup | None = None
    smoothed: Markup | None = None
    harmonic_bars: Markup | None = None


class Pin(NamedTuple):
    """The number on one fruit of a tray, placed in percent of the picture."""

    number: str
    graded: Graded
    left: float
    top: float


class TrayCard(NamedTuple):
    """A photo of several fruit."""

    image: str
    jpeg: Markup
    aspect: float
    pins: list[Pin]


def cards(fruit: list[Graded], context: Context) -> Iterator[FruitCard]:
    """A card for each fruit, with pictures until they reach `MOST_PICTURE_BYTES`."""
    room = MOST_PICTURE_BYTES
    for place, graded in enumerate(fruit):
        apple, packed = graded.apple, _packed(graded, context) if room > 0 else None
        room -= len(packed or b"")
        picture = read_fruit_picture(packed)
        if picture is None:
            yield FruitCard(graded, _facts(apple), _defects(apple), [])
            continue
        outline_xy, surface = picture.outline_xy, picture.surface
        if not surface and place < MOST_PRINTED:
            surface = lone_surface(picture, apple)
        yield FruitCard(
            graded,
            _facts(apple),
            _defects(apple),
            [(image, _base64(jpeg)) for image, jpeg in picture.views],
            _base64(surface),
            _polygon(outline_xy),
            _polygon(reconstruct(outline_xy, HARMONICS_DRAWN, RADII)),
            _harmonic_bars(apple, picture),
        )


def worst(fruit: list[Graded], context: Context) -> Iterator[tuple[Graded, Markup]]:
    """The first few fruit below the best class, each in the view that best shows why."""
    for graded in fruit[:_MOST_ON_SHEET]:
        if graded.verdict.grade != context.standard.classes[0]:
            picture = read_fruit_picture(_packed(graded, context))
            jpegs = dict(picture.views if picture else ())
            images = (image for image in telling_images(graded) if image in jpegs)
            yield graded, _base64(next((jpegs[image] for image in images), b""))


def telling_images(graded: Graded) -> list[str]:
    """The photos of the defects that set the class, largest first; then those with most marks."""
    causes = [one for one in likely_defects(graded.apple) if one.kind.text in graded.verdict.causes]
    causes.sort(key=lambda defect: -defect.surface_fraction)
    views = sorted(graded.apple.views, key=lambda view: -view.defect_fraction)
    return [one.image for one in causes if one.image] + [view.image for view in views]


def trays(fruit_of_trays: list[list[Graded]], context: Context) -> Iterator[TrayCard]:
    """Each tray in the first photo that shows most of its fruit, if that has a picture."""
    for fruit in fruit_of_trays:
        shown = Counter(view.image for graded in fruit for view in graded.apple.views)
        image = max(shown, key=shown.__getitem__, default="")
        if picture := read_tray_picture(context.tray_picture(image)):
            pins = [
                _pin(graded, view, picture)
                for graded in fruit
                for view in graded.apple.views
                if view.image == image
            ]
            yield TrayCard(image, _base64(picture.jpeg), picture.width / picture.height, pins)


def _packed(graded: Graded, context: Context) -> bytes | None:
    if graded.views:
        return fruit_picture(graded.apple, graded.views)
    return context.fruit_picture(graded.apple.fruit)


def _pin(graded: Graded, view: ViewMeasures, picture: TrayPicture) -> Pin:
    left = (view.centre_x - picture.left) / picture.width
    # Low on the fruit, where the number hides little of it.
    top = min(1, (view.centre_y + 0.35 * view.diameter_px - picture.top) / picture.height)
    return Pin(graded.apple.fruit.rpartition("#")[2], graded, 100 * left, 100 * top)


def _base64(jpeg: bytes) -> Markup:
    return Markup(b64encode(jpeg).decode())


def _polygon(points_xy: Floats) -> Markup:
    return Markup(_POLYGON % tuple(points_xy.round().astype(int).ravel().tolist()))


def _harmonic_bars(apple: Apple, picture: FruitPicture) -> Markup:
    """An SVG path of F(2) to F(9) as bars, 50 units tall for each percent of the mean radius."""
    view = next((v for v in apple.views if v.image == picture.outline_image), apple.views[0])
    heights = [min(500, 6 + int(5000 * size)) for size in view.shape.harmonics[1:9]]
    return Markup("".join([f"M{310 + 30 * i} 255v-{h}" for i, h in enumerate(heights)]))


def _facts(apple: Apple) -> str:
    facts = []
    if apple.diameter_mm is not None:
        facts.append(f"{apple.diameter_mm:.1f} mm")
    if apple.weight_g is not None:
        facts.append(f"{apple.weight_g:g} g")
    elif apple.estimated_weight_g is not None:
        facts.append(f"about {apple.estimated_weight_g:.0f} g")
    if apple.brix is not None:
        facts.append(f"{apple.brix:g} °Brix")
    if apple.red_fraction is not None:
        facts.append(f"{apple.red_fraction:.0%} red")
    if apple.shape_class is not None:
        facts.append(f"shape {apple.shape_class}")
    views = "1 view" if len(apple.views) == 1 else f"{len(apple.views)} views"
    facts.append(f"{apple.surface_seen:.0%} seen in {views}")
    if apple.defect_fraction:
        facts.append(f"marks on {apple.defect_fraction:.1%} of the skin seen")
    return " · ".join(facts)


def _defects(apple: Apple) -> str:
    defects = sorted(likely_defects(apple), key=lambda defect: -defect.surface_fraction)
    texts = [_defect(defect) for defect in defects[:_MOST_DEFECTS]]
    if len(defects) > _MOST_DEFECTS:
        texts.append(f"{len(defects) - _MOST_DEFECTS} smaller")
    return ", ".join(texts)


def _defect(defect: Defect) -> str:
    if defect.area_mm2 is None:
        return f"{defect.name} {defect.surface_fraction:.2%} of the whole surface"
    return f"{defect.name} {defect.area_mm2 / 100:.2f} cm²"
