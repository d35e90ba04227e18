"""What a user of either peer would set for this rig. It was set by eye, on the fitting fruit."""

BACKGROUND_VALUE = 30
"""The light box is darker than this. Every apple is lighter, also in its red alone."""
RIM_PX = 31
"""Eroding by a square of this side takes off the shaded rim."""
ENDS_VALUE = 40
"""Stalk and calyx have pixels darker than this."""
ENDS_PX = 101
"""A square of this side round each of those pixels covers the cavity."""
