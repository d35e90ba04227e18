"""An apple's verdict as measured, and the verdict that counts after the inspector's corrections."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pomograde.core.apple import LIKELY, Apple
from pomograde.core.labels import DEFECTS, Label
from pomograde.core.verdict import POSSIBLE_ROT, REJECT, REVIEW, Graded, Verdict
from pomograde.grader import Grader
from pomograde.grading.judge import judge
from pomograde.grading.uncertainty import DefectRanks
from pomograde.grading.violations import SIZE
from pomograde.station.corrections import NOT_AN_APPLE, Corrections
from pomograde.station.records import LogEntry, LotDetails, MarkId
from pomograde.store import StoredLot

_CAUSE = "inspector"
_ROT = Label.ROT.text


class Judgement(NamedTuple):
    """One apple, before and after its corrections."""

    measured: Verdict
    """From the photos alone."""
    corrected: Graded
    """With corrected marks and diameter, but without a class that was set."""
    verdict: Verdict | None
    """The one that counts, with the original among its reasons; None for no apple."""


class LotJudge:
    """Judges the apples of one lot. One grader serves all lots, so the lot gives the rules."""

    def __init__(self, lot: StoredLot, grader: Grader) -> None:
        self._grader, self.standard, info = grader, lot.standard(), lot.info()
        self._variety, self._brix = info.variety, LotDetails.of(info).brix
        self._grades = list(self.standard.titles)

    def __call__(self, name: str, corrections: Corrections) -> Judgement:
        """Measure and judge one apple."""
        views = tuple(corrections.views.values())
        apple = replace(self._grader.measure(name, views), lot_brix=self._brix)
        verdict = measured = judge(apple, self.standard, self._variety)
        if entries := corrections.in_force:
            views = tuple(map(corrections.corrected, corrections.views))
            apple = self._measure(name, corrections)
            verdict = judge(apple, self.standard, self._variety)
        corrected = Graded(apple, verdict, views)
        history = [f"Corrected{_signed(entry)}: {entry.text}{_noted(entry)}" for entry in entries]
        if chosen := corrections.grade:
            if self._is_outdated(chosen, corrections, verdict):
                verdict = self._reopened(chosen, verdict)
            elif chosen.value == NOT_AN_APPLE:
                return Judgement(measured, corrected, None)
            else:
                verdict = self._overridden(chosen, verdict)
        if entries or chosen:
            original = measured.reasons or (self.standard.titles[measured.grade],)
            history += [f"As measured: {reason}" for reason in original]
        if note := corrections.note:
            history.append(f"Note{_signed(note)}: {note.value}")
        return Judgement(
            measured, corrected, replace(verdict, reasons=(*verdict.reasons, *history))
        )

    def _measure(
        self, name: str, corrections: Corrections, keep: Callable[[MarkId], bool] = bool
    ) -> Apple:
        """The apple with its corrections, and with those marks that `keep` accepts.

        Named marks are measured apart, so that no other mark or view can outvote the inspector.
        """

        def with_marks_named(kind: Label | None) -> Apple:
            corrected = partial(
                corrections.corrected,
                keep=lambda one: keep(one) and corrections.kind_of(one) == kind,
            )
            return self._grader.measure(name, list(map(corrected, corrections.views)))

        apple, kinds = with_marks_named(None), set(map(corrections.kind_of, corrections.marks))
        named = [
            replace(defect, confidence=1.0)
            for kind in DEFECTS
            if kind in kinds
            for defect in with_marks_named(kind).defects
        ]
        share = sum(defect.surface_fraction for defect in named) / max(apple.surface_seen, 1e-9)
        apple = replace(
            apple,
            defects=tuple(sorted((*apple.defects, *named), key=lambda one: -one.surface_fraction)),
            defect_fraction=min(apple.defect_fraction + share, 1.0),
            lot_brix=self._brix,
        )
        return _resized(apple, float(e.value or 0)) if (e := corrections.diameter) else apple

    def _overridden(self, chosen: LogEntry, verdict: Verdict) -> Verdict:
        grade = chosen.value or ""
        # Agreeing keeps the causes: rot still counts as decay, and size not against the quality.
        # Possible rot stays in doubt until the inspector says whether the apple is decayed.
        causes = verdict.causes if grade == verdict.grade else ()
        quality = verdict.quality[:1] * 2 if causes == (SIZE,) and not chosen.decayed else ()
        if chosen.decayed:
            causes = (_ROT,)
        elif chosen.not_decayed:
            causes = tuple(one for one in causes if one not in (_ROT, POSSIBLE_ROT))
        return replace(
            verdict,
            grade=grade,
            best_class=grade,
            worst_class=grade,
            provisional=False,
            reasons=(
                f"{self.standard.titles[grade]}{chosen.decay_text}: "
                f"set{_signed(chosen)}{_noted(chosen)}",
            ),
            causes=causes or (_CAUSE,),
            quality=quality,
        )

    def _reopened(self, chosen: LogEntry, verdict: Verdict) -> Verdict:
        title = self.standard.titles.get(chosen.value or "", "no apple") + chosen.decay_text
        doubt = f"Review: set to {title}{_signed(chosen)}, but more has been found since"
        return Verdict.review([doubt], self.standard.classes[0], verdict.not_assessed)

    def _is_outdated(self, chosen: LogEntry, corrections: Corrections, now: Verdict) -> bool:
        """Whether something that the inspector had not seen speaks against the class."""
        if chosen.value == NOT_AN_APPLE or chosen.before is None:
            return not corrections.views.keys() <= set(chosen.views)
        set_to = self._grades.index(chosen.value or "")
        (best, worst), (best_then, worst_then) = self._span(now), self._span(chosen.before)
        if best > max(best_then, set_to) or worst > max(worst_then, set_to):
            return True
        # An apple that was measured as a reject cannot get worse, but it can show a new fault.
        if worst >= worst_then and worst > set_to and set(now.causes) - set(chosen.before.causes):
            return True
        if not (new := corrections.new_since(chosen)):
            return False
        apple = self._measure("", corrections, new.__contains__)
        if chosen.value == REJECT:
            rotten = any(d.kind is Label.ROT and d.confidence >= LIKELY for d in apple.defects)
            return rotten and chosen.not_decayed
        rules = self.standard.rules(self._variety)
        diameter_mm = apple.diameter_mm or max(rules.evidence.unscaled_diameters_mm)
        return DefectRanks(apple, rules, diameter_mm).worst > set_to

    def _span(self, verdict: Verdict) -> tuple[int, int]:
        """The ranks of the best and the worst class that a verdict leaves open."""
        best, worst = verdict.quality if verdict.grade == REVIEW else (verdict.grade,) * 2
        return self._grades.index(best), self._grades.index(worst)


def _resized(apple: Apple, diameter_mm: float) -> Apple:
    """The apple with another diameter, and with all that follows from it."""

    def scaled(value: float | None, power: int) -> float | None:
        return value and apple.diameter_mm and value * (diameter_mm / apple.diameter_mm) ** power

    defects = (
        replace(
            defect,
            area_mm2=defect.surface_fraction * apple.surface_factor * diameter_mm**2,
            length_mm=defect.length_fraction * diameter_mm,
        )
        for defect in apple.defects
    )
    return replace(
        apple,
        diameter_mm=diameter_mm,
        height_mm=scaled(apple.height_mm, 1),
        volume_ml=scaled(apple.volume_ml, 3),
        estimated_weight_g=scaled(apple.estimated_weight_g, 3),
        defects=tuple(defects),
    )


def _signed(entry: LogEntry) -> str:
    return f" by {entry.by or 'the inspector'}"


def _noted(entry: LogEntry) -> str:
    return f" ({entry.note})" if entry.note else ""
