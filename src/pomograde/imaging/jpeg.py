"""JPEG through libjpeg-turbo in strict mode, in which corrupt data is an error.

Other decoders fill in what is lost, and an apple's rot may be among it. Strict mode also stops at
faults that harm no pixel, and that some cameras always make. Those are mended first.
"""

import re

import simplejpeg
from PIL import Image

from pomograde.core.arrays import Bytes

_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_START, _END, _SCAN = b"\xff\xd8", b"\xff\xd9", 0xDA
_SEQUENTIAL = (0xC0, 0xC1)
_JFIF, _ADOBE = 0xE0, 0xEE


def decode_jpeg(content: bytes, header: Image.Image, factor: int) -> Bytes:
    """The RGB or CMYK pixels of a file that Pillow has opened as `header`, reduced by `factor`.

    The factor is 1, 2, 4 or 8.

    Raises:
        ValueError: The data is corrupt or cut short.
    """
    width, height = (-(-side // factor) for side in header.size)

    def decode(data: bytes) -> Bytes:
        pixels = simplejpeg.decode_jpeg(data, header.mode, min_height=height, min_width=width)
        return ~pixels if header.mode == "CMYK" else pixels  # JPEG stores the inks inverted.

    head, scans = _split(content)
    try:
        return decode(head + scans)
    except ValueError as error:
        if "extraneous bytes before marker 0xd9" not in str(error):
            raise
    # Webcams pad the data with zeros. If the zeros stand for lost data, it now ends too early.
    unpadded = head + scans.partition(_END)[0].rstrip(b"\0")
    try:
        return decode(unpadded + _END)
    except ValueError:
        return decode(unpadded + b"\0" + _END)


def _split(content: bytes) -> tuple[bytes, bytes]:
    """A header with only what decoding needs, in its standard form; and all that follows it."""
    head, end, sequential = bytearray(_START), len(_START), False
    while found := _MARKER.search(content, end):
        start, kind = found.start(), found[0][1]
        end = found.end() + int.from_bytes(content[start + 2 : start + 4])
        segment = bytearray(content[start:end])
        sequential |= kind in _SEQUENTIAL
        if kind == _JFIF and segment[4:9] == b"JFIF\0":
            segment[9:10] = b"\1"  # The major version.
        elif kind == _SCAN and sequential:
            segment[-3:] = (0, 63, 0)  # The range of coefficients, which some phones leave at 0.
        if kind <= _JFIF or kind == _ADOBE:
            head += segment
        if kind == _SCAN:
            break
    return bytes(head), content[end:]
