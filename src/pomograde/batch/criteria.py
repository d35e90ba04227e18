"""What a batch judges its measurements by: a standard, a variety, and the user's tables."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pomograde.core.apple import Apple
from pomograde.core.verdict import REJECT, REVIEW, Graded, Verdict
from pomograde.core.view import View
from pomograde.grading.judge import judge
from pomograde.grading.metadata import Joined, Metadata, names_of
from pomograde.grading.schema import check_brix
from pomograde.grading.standard import Standard
from pomograde.grading.weight_table import WeightTable

_AT_A_TIME = 64


class Criteria:
    """A standard and variety, and the user's tables and the lot's °Brix if they are given."""

    def __init__(
        self,
        standard: Standard,
        variety: str | None,
        weights: Path | None,
        brix: float | None = None,
        metadata: Metadata | None = None,
    ) -> None:
        check_brix(brix)
        standard.rules(variety)  # An unknown variety is refused before anything is written.
        self.standard, self.variety, self._brix = standard, variety, brix
        self.metadata = metadata
        self.weighings = WeightTable.read(weights) if weights else None
        self.unused_columns = self.weighings.unused if self.weighings else ()
        self.provenance = (
            {"weights_sha256": hashlib.sha256(weights.read_bytes()).hexdigest()} if weights else {}
        )
        if metadata and metadata.sha256:
            self.provenance["metadata_sha256"] = metadata.sha256

    def judge(self, apple: Apple, views: tuple[View, ...] = ()) -> Graded:
        """The apple with its weight, and its verdict."""
        joined = self.metadata.join(names_of(apple)) if self.metadata else Joined(())
        return self.judge_with(apple, joined, views)

    def judge_with(self, apple: Apple, joined: Joined, views: tuple[View, ...] = ()) -> Graded:
        """As `judge`, given what the metadata says of this apple."""
        if measures := joined.measures:
            weight_g, brix = measures.get("weight_g"), measures.get("brix")
            apple = replace(apple, weight_g=weight_g or apple.weight_g, brix=brix or apple.brix)
        if self.weighings:
            apple = self.weighings.join(apple)
        if self._brix is not None:
            apple = replace(apple, lot_brix=self._brix)
        basis = self.standard.known_basis(joined.variety or self.variety)
        return Graded(apple, judge(apple, self.standard, basis.variety), views, basis)

    def unknown_varieties(self) -> tuple[str, ...]:
        """Those of the metadata that the standard does not list. They are judged as unnamed."""
        named = self.metadata.varieties if self.metadata else ()
        return tuple(name for name in named if not self.standard.known_basis(name).variety)

    def judge_all(self, apples: Iterator[Apple]) -> Iterator[Graded]:
        """Judge a stream, in chunks, which is faster because each step stays in the CPU cache."""
        while some := list(islice(apples, _AT_A_TIME)):
            yield from [self.judge(apple) for apple in some]

    def judge_again(self, stored: Graded, before: "Criteria") -> Graded:
        """Judge a fruit whose class may have been overruled, by an inspector or a line's fault.

        That class is kept if the new rules give the same verdict as the rules `before`. Otherwise
        the fruit goes to review.
        """
        new, was = self.judge(stored.apple), stored.verdict
        measured = before.judge(stored.apple).verdict
        if was.grade == measured.grade and (was.grade != REJECT or was.causes == measured.causes):
            return new
        if new.verdict == measured and self.standard.classes == before.standard.classes:
            return Graded(new.apple, was)
        reasons = was.reasons
        if was.grade != REVIEW:
            title = before.standard.titles[was.grade]
            reasons = (f"Review: set to {title} under the earlier rules", *reasons)
        unsettled = Verdict.review(reasons, self.standard.classes[0], new.verdict.not_assessed)
        return Graded(new.apple, unsettled)

    def unmatched(self) -> tuple[str, ...]:
        """The names in the table of weights that no apple so far had."""
        return tuple(self.weighings.unmatched()) if self.weighings else ()
