"""The one decoder: any supported file to an upright 8-bit sRGB `Photo`."""

import errno
import io
import math
import os
import re
import stat
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from pomograde.core.arrays import Bytes
from pomograde.core.errors import UNREADABLE, PhotoError
from pomograde.core.photo import Photo
from pomograde.imaging.colour_space import as_stored, avif_nclx, to_srgb
from pomograde.imaging.formats import HEAD_BYTES, HEIF, PILLOW_FORMATS, SIGNATURE, VIDEO_SIGNATURE
from pomograde.imaging.jpeg import decode_jpeg

MAX_PIXELS = 260_000_000
MAX_SIDE_PX = 65_000
MAX_FILE_BYTES = 2_000_000_000
WORKING_PIXELS = 1900 * 1425
"""A photo is halved for as long as it keeps at least this many pixels."""
_MAX_WORKING_SIDE_PX = 32_000
"""OpenCV cannot warp a longer picture."""

# Pillow's own limit would refuse a 200 MP phone photo. It raises an error at twice this figure,
# and between the two `_check_size` does, so its warning says nothing new.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

_JPEGS = ("JPEG", "MPO")
_ANIMATIONS = ("GIF", "PNG", "WEBP", "AVIF")
_AVIF_HEADER_BYTES = 16_384
_THUMBNAIL_OR_MASK = 0b101
"""Bits of a TIFF page's NewSubfileType."""
_NO_MEMORY = "too large for this computer's memory. Use fewer --workers, or a smaller photo"
_CODEC_ERRORS = (OSError, ValueError, TypeError, KeyError, EOFError, SyntaxError, RuntimeError)
_OUT_OF_MEMORY = re.compile("memory|bad_alloc|decoder error -9", re.IGNORECASE)
_TOO_LARGE = f"too large: the limits are {MAX_PIXELS // 10**6} MP and {MAX_SIDE_PX} px a side"
_GREY = "greyscale photo: no apple can be graded without colour"
_GREY_MODES = frozenset({"1", "L", "LA", "La", "I", "I;16", "I;16B", "I;16L", "I;16N", "F"})
_GREY_SPREAD = 3
"""The most that compression moves the channels of a grey pixel apart."""
_TWELVE_BIT_WHITE = 2**12 >> 8
_TRANSPOSED, _FLIP_CODES = (5, 6, 7, 8), {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
"""The EXIF orientations whose axes are swapped, and how OpenCV must then flip each."""
_FILM_DIAGONAL_MM = math.hypot(36, 24)


def read_photo(
    source: str | os.PathLike[str] | bytes, name: str | None = None, *, page: int = 0
) -> Photo:
    """Decode a JPEG, PNG, TIFF, HEIC or other photo file; docs/photos.md lists them.

    The photo is turned as its EXIF says and converted from its colour profile. Transparent parts
    become white.

    Args:
        source: The file's path, or its bytes.
        name: The photo's name in the tables; by default, the file's name.
        page: Which page of a TIFF, from 0.

    Returns:
        The photo. Its `rgb` is (height, width, 3) uint8 sRGB, halved until it has
        under 10.8 MP. Its `size_wh` is the full size.

    Raises:
        PhotoError: The file is unreadable, empty, damaged, no image, greyscale or too large.

    >>> file = io.BytesIO()
    >>> Image.new("RGB", (4000, 3000), "red").save(file, "JPEG")
    >>> photo = read_photo(file.getvalue())
    >>> photo.size_wh, photo.rgb.shape
    ((4000, 3000), (1500, 2000, 3))
    """
    if name is None:
        name = "" if isinstance(source, bytes) else Path(source).name
    with _opened(source) as stream, _decoding():
        image = _identify(stream)
        if page:
            image.seek(page)
        _check_size(*image.size)
        if image.mode in _GREY_MODES:
            raise PhotoError(_GREY)
        if image.format in _ANIMATIONS and getattr(image, "is_animated", False):
            raise PhotoError("an animation: save the frames to grade as photos")
        return _decode(image, stream, name)


def later_pages(path: Path) -> list[int]:
    """The `page` of each further photo in a TIFF. Reading a page that is damaged says so."""
    pages: list[int] = []
    with suppress(PhotoError), _opened(path) as stream, _decoding():
        image = _identify(stream)
        for page in count(1) if image.format == "TIFF" else ():
            pages.append(page)
            try:
                image.seek(page)
            except EOFError:
                return pages[:-1]
            if image.getexif().get(ExifTags.Base.NewSubfileType, 0) & _THUMBNAIL_OR_MASK:
                pages.pop()
    return pages


def read_mask(path: Path) -> Bytes:
    """A mask file as (height, width) uint8: 0 where it is black or transparent, else 1."""
    with _opened(path) as stream, _decoding():
        image = _identify(stream)
        _check_size(*image.size)
        if image.mode in _GREY_MODES and len(image.getbands()) == 1:
            return np.asarray(np.asarray(image) > 0, np.uint8)
        rgba = np.asarray(image.convert("RGBA"))
    return np.asarray(rgba[..., :3].any(axis=2) & (rgba[..., 3] > 0), np.uint8)


def _opened(source: str | os.PathLike[str] | bytes) -> IO[bytes]:
    if isinstance(source, bytes):
        _check_length(len(source))
        return io.BytesIO(source)
    try:
        status = Path(source).stat()
        if not stat.S_ISREG(status.st_mode):  # Opening a pipe would wait for ever.
            raise PhotoError("not a file")
        _check_length(status.st_size)
        return Path(source).open("rb")
    except OSError as error:
        raise PhotoError(f"{UNREADABLE}: {error.strerror}") from error


@contextmanager
def _decoding() -> Iterator[None]:
    """Turn what the codecs raise for a bad file into a `PhotoError`."""
    try:
        yield
    except Image.DecompressionBombError as error:
        raise PhotoError(_TOO_LARGE) from error
    except MemoryError as error:
        raise PhotoError(_NO_MEMORY) from error
    except _CODEC_ERRORS as error:
        cause = " ".join(str(error).split())
        if _OUT_OF_MEMORY.search(cause):
            raise PhotoError(_NO_MEMORY) from error
        # A damaged header can make a decoder seek to an invalid place.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise PhotoError(f"{UNREADABLE}: {error.strerror}") from error
        raise PhotoError(f"truncated or damaged: {cause}") from error


def _check_length(file_bytes: int) -> None:
    if file_bytes == 0:
        raise PhotoError("empty file")
    if file_bytes > MAX_FILE_BYTES:
        raise PhotoError(f"too large: the limit is {MAX_FILE_BYTES // 10**9} GB a file")


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE_PX:
        raise PhotoError(f"{width} x {height} px is {_TOO_LARGE}")


def _identify(stream: IO[bytes]) -> ImageFile.ImageFile:
    """Read the file's header, and no pixels yet."""
    head = stream.read(HEAD_BYTES)
    stream.seek(0)
    if HEIF.match(head):
        # The wheel is under the GPL, so it is loaded only for those who bring HEIC files.
        from pillow_heif import HeifImageFile

        return HeifImageFile(stream)
    try:
        return Image.open(stream, formats=PILLOW_FORMATS)
    except UnidentifiedImageError as error:
        if SIGNATURE.match(head):
            raise PhotoError("truncated or damaged: its header cannot be read") from error
        if VIDEO_SIGNATURE.match(head):
            raise PhotoError(
                "a video, not a photo: use `pomograde line`, whose --save-views gives photos"
            ) from error
        raise PhotoError("not an image: expected JPEG, PNG, TIFF, HEIC or the like") from error


def _reduction(width: int, height: int) -> int:
    """The power of two by which a photo's sides are divided."""
    factor = 1
    while (
        width * height >= WORKING_PIXELS * (2 * factor) ** 2
        or max(width, height) > _MAX_WORKING_SIDE_PX * factor
    ):
        factor *= 2
    return factor


def _decode(file: ImageFile.ImageFile, stream: IO[bytes], name: str) -> Photo:
    width, height = file.size
    factor = _reduction(width, height)
    sixteen_bits = any(";16" in str(tile.args) for tile in file.tile)
    stream.seek(0)
    nclx = avif_nclx(stream.read(_AVIF_HEADER_BYTES)) if file.format == "AVIF" else None
    if file.format in _JPEGS:
        pixels, alpha = decode_jpeg(stream.read(), file, factor), None
    else:
        pixels, alpha = _decode_with_pillow(file, factor)
    orientation, focal_35mm, adobe_rgb = _exif_facts(file)
    icc = file.info.get("icc_profile", b"")
    # Pillow gives None for a profile that it cannot unpack.
    lost = icc is None and file.format in (*_JPEGS, "PNG")
    nclx = file.info.get("nclx_profile", nclx)
    converted = None if lost else to_srgb(pixels, icc, nclx, adobe_rgb)
    rgb = as_stored(pixels) if converted is None else converted
    if alpha is not None:
        white = Image.new("RGB", alpha.size, "white")
        rgb = np.asarray(Image.composite(Image.fromarray(rgb), white, alpha))
    if orientation in _TRANSPOSED:
        rgb, width, height = cv2.transpose(rgb), height, width
    if orientation in _FLIP_CODES:
        rgb = cv2.flip(rgb, _FLIP_CODES[orientation])
    if sixteen_bits and rgb.max() < _TWELVE_BIT_WHITE:
        raise PhotoError(
            "nearly black: it looks like 10- or 12-bit camera data in a 16-bit file. "
            "Save it scaled to the full range"
        )
    # Nearly every photo shows its colour in a coarse sample, which spares the full pass.
    if _is_grey(rgb[::24, ::24]) and _is_grey(rgb):
        raise PhotoError(_GREY)
    focal_px = focal_35mm * math.hypot(width, height) / _FILM_DIAGONAL_MM if focal_35mm else None
    return Photo(rgb, (width, height), name, focal_px, colour_known=converted is not None)


def _decode_with_pillow(file: ImageFile.ImageFile, factor: int) -> tuple[Bytes, Image.Image | None]:
    """The RGB or CMYK pixels, reduced by `factor`, and their opacity if they have any."""
    file.load()  # A TIFF or HEIC turns itself here, and drops its orientation tag.
    mode = "RGBA" if file.has_transparency_data else "CMYK" if file.mode == "CMYK" else "RGB"
    image = file if file.mode == mode else file.convert(mode)
    if factor > 1:
        image = image.reduce(factor)
    if mode == "RGBA":
        return np.asarray(image.convert("RGB")), image.getchannel("A")
    return np.asarray(image), None


def _exif_facts(image: Image.Image) -> tuple[int, float | None, bool]:
    """Orientation, 35 mm equivalent focal length, and whether the camera was set to Adobe RGB."""
    try:
        exif = image.getexif()
    except (SyntaxError, struct.error):  # Viewers show such a photo as it is stored.
        return 1, None, False
    if not exif:
        return 1, None, False
    camera = exif.get_ifd(ExifTags.IFD.Exif)
    focal_35mm = camera.get(ExifTags.Base.FocalLengthIn35mmFilm)
    adobe_rgb = (
        ExifTags.IFD.Interop in camera
        and exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == "R03"
    )
    orientation = exif.get(ExifTags.Base.Orientation, 1)
    return orientation, focal_35mm if isinstance(focal_35mm, int) else None, adobe_rgb


def _is_grey(rgb: Bytes) -> bool:
    red, green, blue = cv2.split(rgb)
    spread = max(cv2.norm(red, green, cv2.NORM_INF), cv2.norm(blue, green, cv2.NORM_INF))
    return spread <= _GREY_SPREAD
