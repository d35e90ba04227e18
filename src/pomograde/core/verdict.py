"""What a standard says of an apple."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from pomograde.core.apple import Apple
from pomograde.core.labels import Label
from pomograde.core.view import View

REVIEW = "review"
POSSIBLE_ROT = "possible rot"
"""The cause of a sure reject with a mark that may be rot, but not certainly."""
REJECT = "reject"


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    """A marketing class with its reasons."""

    grade: str
    """A class of the standard, ``reject``, or ``review`` where the photos support no verdict."""
    provisional: bool
    """Whether unseen skin or a missing scale could still change the class."""
    reasons: tuple[str, ...] = ()
    not_assessed: tuple[str, ...] = ()
    causes: tuple[str, ...] = ()
    """What set the class, as short names for counting: ``scab``, ``shape``, ``size``."""
    quality: tuple[str, ...] = ()
    """The best and the worst class that it may have if size is ignored; empty if both are `grade`.
    A lot needs this, because it has separate tolerances for quality and for size."""
    best_class: str | None = None
    worst_class: str | None = None
    """The classes that the doubt about this fruit lies between, size included. Unseen skin is not
    counted: `provisional` tells of that. If left out, they are `grade`, or a review's `quality`."""

    def __post_init__(self) -> None:
        if self.best_class is None and (self.grade != REVIEW or self.quality):
            best, worst = self.quality if self.grade == REVIEW else (self.grade, self.grade)
            object.__setattr__(self, "best_class", best)
            object.__setattr__(self, "worst_class", worst)

    @property
    def in_doubt(self) -> bool:
        """Whether its quality, or its decay, is left for an inspector to settle."""
        may_be_rot = POSSIBLE_ROT in self.causes and Label.ROT.text not in self.causes
        return len(set(self.quality)) > 1 or may_be_rot

    @classmethod
    def review(
        cls, reasons: Iterable[str], best_class: str, not_assessed: tuple[str, ...] = ()
    ) -> Self:
        """The verdict on a fruit that may have any class from `best_class` down."""
        return cls(
            grade=REVIEW,
            provisional=True,
            reasons=tuple(reasons),
            not_assessed=not_assessed,
            quality=(best_class, REJECT),
        )


class Basis(NamedTuple):
    """The standard and the variety under which a fruit was judged, as text."""

    standard: str
    rules_json: str
    variety: str | None


@dataclass(frozen=True, slots=True, eq=False)
class Graded:
    """One fruit's result, with the views it came from."""

    apple: Apple
    verdict: Verdict
    views: tuple[View, ...] = ()
    """Empty where the result was read without its pictures."""
    basis: Basis | None = field(default=None, repr=False)
    """With this, a report can apply the same rules to the fruit's lot."""
