"""The refusals that the API tells apart from plain bad input."""

from pomograde.core.errors import PomogradeError


class NotFound(PomogradeError):
    """There is no such lot, tray, photo or apple."""


class Locked(PomogradeError):
    """The lot is finished, or was not made at the station."""


class OtherTray(PomogradeError):
    """The apples of a photo do not lie as those of the tray that it was sent to."""
