"""What a pixel can be. The numbers are those of the mask files."""

from enum import IntEnum


class Label(IntEnum):
    """The class of one pixel."""

    BACKGROUND = 0
    SOUND = 1
    CAVITY = 2
    """Stalk, stem cavity or calyx."""
    COVERED = 3
    """Skin that a sticker or glare hides."""
    ROT = 10
    SCAB = 11
    BRUISE = 12
    RUSSET = 13
    BROKEN_SKIN = 14
    OTHER_BLEMISH = 15

    @property
    def text(self) -> str:
        """The name in tables and reports, such as ``broken skin``."""
        return self.name.lower().replace("_", " ")


FIRST_DEFECT = int(Label.ROT)
"""Every label from this value up is a defect."""

DEFECTS = tuple(label for label in Label if label >= FIRST_DEFECT)
