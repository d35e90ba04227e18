"""From the colour space that a file states to sRGB."""

import io
from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageCms

from pomograde.core.arrays import Bytes
from pomograde.core.errors import PhotoError
from pomograde.imaging import colour

Conversion = Callable[[Bytes], Bytes]

_ICC_MODES = {b"RGB ": "RGB", b"CMYK": "CMYK", b"GRAY": "L", b"Lab ": "LAB"}
_HEIF_PRIMARIES = {9: colour.BT2020, 12: colour.DISPLAY_P3}
_HEIF_HDR_CURVES = (16, 18)


def to_srgb(
    pixels: Bytes, icc: bytes | None, nclx: dict[str, int] | None, adobe_rgb: bool
) -> Bytes | None:
    """RGB or CMYK pixels by their ICC profile, else by what a HEIC or a camera states.

    None if the profile cannot be read.
    """
    mode = _mode(pixels)
    # Editors leave a profile in place when they change the mode, and viewers then ignore it.
    if icc and _ICC_MODES.get(icc[16:20], mode) == mode:
        convert = _by_profile(icc, mode)
        return convert(pixels) if convert else None
    if mode == "CMYK":
        return as_stored(pixels)
    if nclx and nclx["transfer_characteristics"] in _HEIF_HDR_CURVES:
        raise PhotoError("HDR (PQ or HLG) colours cannot be graded: export the photo as sRGB")
    if nclx and (primaries := _HEIF_PRIMARIES.get(nclx["color_primaries"])):
        return colour.convert_to_srgb(pixels, primaries)
    return colour.convert_to_srgb(pixels, colour.ADOBE_RGB, 2.2) if adobe_rgb else pixels


def as_stored(pixels: Bytes) -> Bytes:
    """RGB or CMYK pixels as RGB, without a profile."""
    return pixels if _mode(pixels) == "RGB" else np.asarray(_image(pixels).convert("RGB"))


def avif_nclx(header: bytes) -> dict[str, int] | None:
    """The colour space that an AVIF file states, which Pillow does not pass on."""
    codes = header.partition(b"colrnclx")[2]
    primaries, transfer = int.from_bytes(codes[:2]), int.from_bytes(codes[2:4])
    return {"color_primaries": primaries, "transfer_characteristics": transfer} if codes else None


@lru_cache(maxsize=8)
def _by_profile(icc: bytes, mode: str) -> Conversion | None:
    try:
        transform = ImageCms.buildTransform(
            ImageCms.ImageCmsProfile(io.BytesIO(icc)), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except (OSError, ImageCms.PyCMSError):
        return None

    def convert(pixels: Bytes) -> Bytes:
        return np.asarray(transform.apply(_image(pixels)))

    if mode == "RGB":
        # Phones write sRGB or Display P3 under many names. Both have a far quicker way.
        probe = (np.indices((6, 6, 6)).T.reshape(1, -1, 3) * 51).astype(np.uint8)
        quick_ways: list[Conversion] = [np.asarray, _from_display_p3]
        for quick in quick_ways:
            if cv2.absdiff(convert(probe), quick(probe)).max() <= 1:
                return quick
    return convert


def _from_display_p3(rgb: Bytes) -> Bytes:
    return colour.convert_to_srgb(rgb, colour.DISPLAY_P3)


def _mode(pixels: Bytes) -> str:
    return "RGB" if pixels.shape[2] == 3 else "CMYK"


def _image(pixels: Bytes) -> Image.Image:
    return Image.frombytes(_mode(pixels), pixels.shape[1::-1], pixels.tobytes())
