import numpy as np
import pytest

from pomograde.core.labels import DEFECTS, Label
from pomograde.training.data.labelled import SOUND, bits
from pomograde.training.held_out import HeldOutCrop
from pomograde.training.mark_calibration import fit_mark_rule


def crop(camera, probability, real):
    """One square mark, on a labelled scab or on sound skin."""
    defect, allowed = np.zeros((96, 96), np.float32), np.full((96, 96), SOUND, np.uint16)
    defect[40:52, 40:52] = probability
    allowed[40:52, 40:52] = bits(Label.SCAB) if real else SOUND
    rgb = np.repeat(200 - 120 * (defect > 0).astype(np.uint8)[..., None], 3, axis=2)
    kinds = np.ones((len(DEFECTS), 48, 48), np.float32)
    return HeldOutCrop(
        camera, rgb, np.ones((96, 96), bool), defect, kinds, allowed, 0 * rgb[..., 0]
    )


def confidence(rule, probability):
    [mark] = crop("", probability, True).marks(rule)
    return mark.confidence


def test_a_confidence_is_the_share_of_such_marks_that_are_real():
    # 100 real defects in 200 views are the rate that confidences are meant for.
    sure = [crop("a", 0.9, real) for real in [True] * 80 + [False] * 20]
    faint = [crop("a", 0.5, real) for real in [True] * 20 + [False] * 80]
    rule = fit_mark_rule(sure + faint)
    assert confidence(rule, 0.9) == pytest.approx(80 / 100, abs=0.02)
    assert confidence(rule, 0.5) == pytest.approx(20 / 100, abs=0.02)


def test_more_photos_of_defects_raise_confidences_less_than_their_count():
    tried = [crop("a", 0.9, real) for real in [True] * 160 + [False] * 40]
    # At the rate that confidences are meant for, the odds are 100 to 40.
    assert confidence(fit_mark_rule(tried), 0.9) == pytest.approx(100 / 140, abs=0.02)
