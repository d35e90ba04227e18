"""Grade apples from ordinary camera images.

The names here load when first used, so that the command line starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from pomograde.batch.library import grade as grade
    from pomograde.core.apple import Apple as Apple
    from pomograde.core.errors import PomogradeError as PomogradeError
    from pomograde.core.photo import Photo as Photo
    from pomograde.core.verdict import Verdict as Verdict
    from pomograde.grader import Grader as Grader
    from pomograde.grader import Settings as Settings
    from pomograde.grading.standard import Standard as Standard
    from pomograde.imaging.decode import read_photo as read_photo
    from pomograde.imaging.profile import Profile as Profile
    from pomograde.reports.report import write_report as write_report
    from pomograde.training.calibration import calibrate as calibrate

_HOMES = {
    "Apple": "core.apple",
    "Grader": "grader",
    "Photo": "core.photo",
    "PomogradeError": "core.errors",
    "Profile": "imaging.profile",
    "Settings": "grader",
    "Standard": "grading.standard",
    "Verdict": "core.verdict",
    "calibrate": "training.calibration",
    "grade": "batch.library",
    "read_photo": "imaging.decode",
    "write_report": "reports.report",
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pomograde' has no attribute {name!r}")
    return getattr(importlib.import_module(f"pomograde.{_HOMES[name]}"), name)
