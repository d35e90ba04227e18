"""The pixel measures of Moradi et al. (2012), Eq. 19 to 22, and intersection over union."""

import numpy as np

from pomograde.core.arrays import Mask


def iou(first: Mask, second: Mask) -> float | None:
    """Intersection over union of two boolean masks; None where both are empty."""
    union = np.count_nonzero(first | second)
    return np.count_nonzero(first & second) / union if union else None


def pixel_measures(found: Mask, true: Mask, fruit: Mask) -> dict[str, float | None]:
    """``sa_defect``, ``sa_health``, ``e1``, ``e2`` and ``iou`` of one photo, over `fruit`.

    All three masks are boolean. The accuracy of a class that is absent is None, and E2 then uses
    the other class alone.
    """
    found, true = found & fruit, true & fruit
    pixels, defective = np.count_nonzero(fruit), np.count_nonzero(true)
    missed, false = np.count_nonzero(true & ~found), np.count_nonzero(found & ~true)
    sa_defect = 1 - missed / defective if defective else None
    sa_health = 1 - false / (pixels - defective) if pixels > defective else None
    errors = [1 - accuracy for accuracy in (sa_defect, sa_health) if accuracy is not None]
    return {
        "sa_defect": sa_defect,
        "sa_health": sa_health,
        "e1": (missed + false) / pixels if pixels else None,
        "e2": sum(errors) / len(errors) if errors else None,
        "iou": iou(found, true) if defective else None,
    }
