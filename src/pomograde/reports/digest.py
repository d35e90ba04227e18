"""Gathering what a report shows from a stream of fruit, in bounded memory."""

import heapq

from pomograde.core.verdict import REJECT, REVIEW, Graded
from pomograde.grading.tally import Tally
from pomograde.reports.context import Context

MOST_FRUIT = 2000
MOST_TRAYS = 24
MOST_ERRORS = 100


class Digest:
    """The counts of all the fruit, the worst fruit, the first trays and the first errors."""

    def __init__(self, context: Context) -> None:
        self.tally = Tally(context.standard, context.variety)
        self.errors: list[tuple[str, str]] = []
        self.error_count = 0
        self.trays: list[list[Graded]] = []
        """The fruit of each of the first trays."""
        self.tray_count = 0
        self.scale_sources: set[str] = set()
        self.worst_delta_e: float | None = None
        self.photos = self.corrected_photos = 0
        """All photos with fruit, and those whose colour was corrected by a card."""
        order = (*context.standard.classes, REVIEW, REJECT)
        self._badness = {grade: rank for rank, grade in enumerate(order)}
        self._worst: list[tuple[int, float, int, Graded]] = []
        self._count = 0
        self._tray_name = ""
        self._tray: list[Graded] = []
        self._tray_photos: set[str] = set()

    def add(self, graded: Graded) -> None:
        """Add the next fruit. The fruit of a tray must come together."""
        apple = graded.apple
        self.tally.add(graded)
        self._count += 1
        entry = (self._badness[graded.verdict.grade], apple.defect_fraction, -self._count, graded)
        if len(self._worst) < MOST_FRUIT:
            heapq.heappush(self._worst, entry)
        else:
            heapq.heappushpop(self._worst, entry)

        if (tray_name := apple.fruit.rpartition("#")[0]) != self._tray_name or not tray_name:
            self._tray_name, self._tray, self._tray_photos = tray_name, [], set()
        self._tray.append(graded)
        if len(self._tray) == 2:
            self.tray_count += 1
            if len(self.trays) < MOST_TRAYS:
                self.trays.append(self._tray)
        for view in apple.views:
            if view.image not in self._tray_photos:
                self._tray_photos.add(view.image)
                self.photos += 1
                self.corrected_photos += view.delta_e is not None
            if view.scale_source:
                self.scale_sources.add(view.scale_source)
            if view.delta_e is not None:
                self.worst_delta_e = max(view.delta_e, self.worst_delta_e or 0)

    def merge(self, later: "Digest") -> None:
        """Append the digest of later fruit. That must be from other photos, and have no errors."""
        self.tally.merge(later.tally)
        moved = [
            (rank, share, order - self._count, one) for rank, share, order, one in later._worst
        ]
        self._worst = sorted(self._worst + moved)[-MOST_FRUIT:]
        self._count += later._count
        self.photos += later.photos
        self.corrected_photos += later.corrected_photos
        self.tray_count += later.tray_count
        self.trays = (self.trays + later.trays)[:MOST_TRAYS]
        self.scale_sources |= later.scale_sources
        if later.worst_delta_e is not None:
            self.worst_delta_e = max(later.worst_delta_e, self.worst_delta_e or 0)

    def add_error(self, image: str, error: str) -> None:
        """Add a file that was not graded."""
        self.error_count += 1
        if len(self.errors) < MOST_ERRORS:
            self.errors.append((image, error))

    def worst_first(self) -> list[Graded]:
        """Rejects, then fruit for review, then the classes upwards; in each, most defect first."""
        return [entry[-1] for entry in sorted(self._worst, reverse=True)]
