"""Pictures and profiles in colour spaces other than sRGB."""

import struct

import numpy as np
from PIL import ImageCms

# Linear sRGB to linear Display P3 and Adobe RGB, as published.
TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
TO_ADOBE = np.array([[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]])
P3_XYZ_D50 = [(0.51512, 0.2412, -0.00105), (0.29198, 0.69225, 0.04189), (0.1571, 0.06657, 0.78407)]


def in_space(rgb, matrix, gamma=None):
    linear = ((rgb / 255 + 0.055) / 1.055) ** 2.4 @ matrix.T
    encoded = linear ** (1 / gamma) if gamma else 1.055 * linear ** (1 / 2.4) - 0.055
    return np.rint(encoded * 255).astype(np.uint8)


def p3_profile():
    """The sRGB profile with the primaries of Display P3."""
    icc = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, xyz in zip((b"rXYZ", b"gXYZ", b"bXYZ"), P3_XYZ_D50, strict=True):
        (offset,) = struct.unpack_from(">I", icc, icc.index(tag) + 4)
        struct.pack_into(">3i", icc, offset + 8, *(round(value * 65536) for value in xyz))
    return bytes(icc)
