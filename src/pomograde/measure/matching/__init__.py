"""Decide which fruit of one photo is which fruit of another.

- `match_trays` groups the views of a set of photos by fruit. Each `Match` names its doubt.
- `TrayMatcher` takes one photo at a time, also over days. A `TrayPairing` gives the pairs, new,
  missing and ambiguous fruit, and whether the photo shows the same tray at all.
- `can_be_one_fruit` tests whether the photos of a lone fruit can all show one apple.
- `NewShot` tells whether a photo repeats the `flecks_of` an earlier one.
- `assign` pairs two sets one to one. The conveyor's tracker uses it too.

Inside, each `layout` that fits the tray is weighed by the fruit's `appearance`.
"""

from pomograde.measure.matching.assignment import assign
from pomograde.measure.matching.identity import can_be_one_fruit
from pomograde.measure.matching.matcher import TrayMatcher, TrayPairing, skin_of
from pomograde.measure.matching.second_shot import NewShot, flecks_of
from pomograde.measure.matching.trays import Match, match_trays

__all__ = [
    "Match",
    "NewShot",
    "TrayMatcher",
    "TrayPairing",
    "assign",
    "can_be_one_fruit",
    "flecks_of",
    "match_trays",
    "skin_of",
]
